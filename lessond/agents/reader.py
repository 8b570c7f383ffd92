"""The base of every agent's reader. It follows a conversation and adds messages to a batch."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any, ClassVar

from lessond.agents.actions import Command, Edit, effects_of
from lessond.agents.fields import Record, mapping, only, parse, string, without_surrogates
from lessond.agents.records import (
    Batch,
    LoadedFile,
    LoggedAction,
    LoggedMessage,
    MessageSequence,
    PassedOver,
    ToolCall,
)
from lessond.text.dates import moment
from lessond.text.redaction import redact

SUBJECT_CHARS = 200
PREVIOUS_CHARS = 600
# No log marks a skill's end. What is said about its work comes soon after it.
SKILL_LASTS_MESSAGES = 3
UNIQUE_CALL_CHARS = 16  # a shorter id is a counter, which starts again

# For a run of two or three messages, the characters that the replies between them must hold. A
# person may type the same few orders every day, but a model does not answer in the same words.
_TELLING_REPLIES = {2: 120, 3: 20}
# An editor's button sends this, under the plan's title, to whichever agent it drives.
_CANNED = re.compile(r"(?:.*\n+)?Implement the plan as specified, it is attached")
_SUBJECT_KEYS = (
    *("command", "cmd", "pattern", "query", "url"),
    *(
        "file_path",
        "filePath",
        "path",
        "absolute_path",
        "notebook_path",
        "dir_path",
        "skill",
        "name",
    ),
)
_RULE_TAG = re.compile(r"<!-- lessond:([0-9a-f]{6}) -->")
ARGUMENTS = only(" ".join((*_SUBJECT_KEYS, "prompt")))  # those that are read without actions
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n\\]+)")
_WRAPPED_COMMAND = re.compile(r'\bcmd"?:\s*("(?:[^"\\]|\\.)*")')
_SKILL_READ = re.compile(
    r"(?:^read(?:_file)?|\b(?:cat|sed -n|head|nl|Get-Content))\s[^|;&>]*?"
    r"([^/\\\s'\"*]+)[/\\]SKILL\.md"
)


@dataclass(frozen=True, slots=True)
class LogSource:
    """The file being read, and the batch that receives what it holds."""

    path: Path
    inode: int
    modified: datetime
    batch: Batch
    is_ignored: Callable[[str], bool]  # given a working folder
    home: str = ""  # see `FoundLog`

    @property
    def stem(self) -> str:
        """The part of the name that rotation and compression leave alone."""
        return without_surrogates(self.path.name.partition(".")[0])


@dataclass
class Reader(ABC):
    """Finds the owner's messages and the agent's tool calls in one format's records.

    A subclass's fields are saved in the cursor between reads, so they hold JSON values and
    never a message's unredacted text.
    """

    loads_skills_by_reading: ClassVar[bool] = False
    keeps_own_time: ClassVar[bool] = True  # so that no two messages share an instant by chance

    source: LogSource
    conversation: str = ""
    cwd: str = ""
    time: Any = None  # as the log spells it: most records never need it parsed
    unattended: bool = False  # a script, a schedule or another agent drives this conversation
    skill: str = ""
    skill_turns_left: int = 0
    previous: str = ""
    replied: bool = False  # since the last message
    # The last two messages: each one's id, its digest, and the preceding reply's digest and size.
    recent: list[list[Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._timed: tuple[object, datetime] = (None, self.source.modified)
        self._calls: dict[str, list[LoggedAction]] = {}
        self._unredacted_reply = ""

    @abstractmethod
    def feed(self, record: Record) -> None:
        """Take the log's next record."""

    def skim(self, line: bytes) -> Any:
        """Parse a line, perhaps without the parts that only actions need, or that nothing does."""
        return parse(line)

    def feed_all(self, records: Iterable[object]) -> None:
        count = 0
        for record in records:
            count += 1
            if not isinstance(record, dict):
                self.source.batch.skipped_lines += 1
                continue
            try:
                self.feed(record)
            except (AttributeError, LookupError, TypeError, ValueError):
                # Checking every record's shape beforehand would cost more than parsing it.
                self.source.batch.skipped_lines += 1
        if self._listening:
            self.source.batch.attended_records += count

    def state(self) -> Record:
        self.last_reply()
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "source"}

    def begin(self, conversation: str, cwd: str = "") -> None:
        self.conversation, self.cwd = conversation, cwd
        self.forget_context()

    def forget_context(self) -> None:
        self.skill = self.previous = self._unredacted_reply = ""
        self.recent = []

    def use_skill(self, name: str) -> None:
        self.skill, self.skill_turns_left = name, SKILL_LASTS_MESSAGES

    def agent_said(self, text: str) -> None:
        if text and not text.isspace() and not self.source.is_ignored(self.cwd):
            self._unredacted_reply, self.replied = text, True

    def last_reply(self) -> str:
        # Redaction is slow, and few replies are the last before a person speaks.
        if self._unredacted_reply:
            self.previous = redact(_storable(self._unredacted_reply))[-PREVIOUS_CHARS:]
            self._unredacted_reply = ""
        return self.previous

    def owner_said(self, message_id: str, text: str, copy_of: str | None = None) -> None:
        if self.unattended:
            self.pass_over(PassedOver.UNATTENDED)
            self.source.batch.unattended.add(self.conversation)
        elif not (text := _storable(text)) or _CANNED.match(text):
            self.pass_over(PassedOver.GENERATED)
        elif self._listening:
            self._take(message_id, text, copy_of)

    def pass_over(self, reason: PassedOver) -> None:
        if not self.source.is_ignored(self.cwd):
            self.source.batch.passed_over[reason] += 1

    def withdraw(self, message_id: str, reason: PassedOver) -> None:
        """Take back a message that a later record shows not to count."""
        if self._listening:
            self.source.batch.withdrawn.append((self._context()[0], message_id))
            self.pass_over(reason)

    def logged_again(self, first_id: str, message_id: str, text: str) -> None:
        """Link the two ids of a message that the log holds twice. A fork keeps only the second."""
        messages = self.source.batch.messages
        for index in reversed(range(len(messages))):
            if messages[index].id == first_id:
                # The fork may have been read before this file.
                messages[index] = replace(messages[index], copy_of=message_id)
                break
        if self._listening:
            self._add_message(message_id, _storable(text), first_id)

    def agent_called(self, tool: str, arguments: object, call_id: object = None) -> None:
        if not self._listening:
            return
        text = _storable(tool + " " + _subject_of(arguments))
        if self.loads_skills_by_reading and (skill := _skill_read_by(text)):
            self.use_skill(skill)
        self.source.batch.tool_calls.append(ToolCall(*self._context(), text))
        if self.source.batch.actions is not None:
            self.agent_did(string(call_id), effects_of(tool, arguments, self.cwd))

    @property
    def wants_actions(self) -> bool:
        """Actions are read from a whole log at once, so nothing about them enters a cursor."""
        return self.source.batch.actions is not None and self._listening

    def agent_did(self, call_id: str, effects: Iterable[Command | Edit]) -> list[LoggedAction]:
        batch, unique = self.source.batch, call_id if len(call_id) >= UNIQUE_CALL_CHARS else ""
        if batch.actions is None or unique in self._calls:
            return []
        conversation, at, cwd, _ = self._context()
        actions = [
            LoggedAction(conversation, unique, at, cwd, effect, len(batch.messages))
            for effect in effects
        ]
        batch.actions += actions
        if call_id:
            self._calls[call_id] = actions
        return actions

    def forget_actions(self, going: list[LoggedAction]) -> None:
        actions = self.source.batch.actions or []
        for action in going:
            del actions[next(i for i in reversed(range(len(actions))) if actions[i] is action)]

    def keep_actions(self, actions: list[LoggedAction]) -> None:
        """Put back actions that were forgotten, as the latest."""
        batch = self.source.batch
        for action in actions:
            action.position = len(batch.messages)
        if batch.actions is not None:
            batch.actions += actions

    def actions_of(self, call_id: object) -> list[LoggedAction]:
        return self._calls.get(string(call_id), [])

    def call_refused(self, call_id: object) -> None:
        for action in self.actions_of(call_id):
            action.refused = True

    def agent_loaded(self, path: str, content: str) -> None:
        if self._listening and (path := _storable(path)):
            conversation, at, cwd, _ = self._context()
            file = LoadedFile(conversation, at, cwd, path, _RULE_TAG.findall(content))
            self.source.batch.loaded_files.append(file)

    @property
    def _listening(self) -> bool:
        """Whether a person takes part in this conversation, in a folder that is not ignored."""
        return not self.unattended and not self.source.is_ignored(self.cwd)

    def _take(self, message_id: str, text: str, copy_of: str | None) -> None:
        if self.skill_turns_left:
            self.skill_turns_left -= 1
        else:
            self.skill = ""
        self._add_message(message_id, text, copy_of, self._runs_ending_with(message_id, text))

    def _runs_ending_with(self, message_id: str, text: str) -> tuple[MessageSequence, ...]:
        """What shows a message to be a copy, whatever ids, times or marks the copying gave it."""
        reply, words, runs = self.last_reply() if self.replied else "", _hash(text), []
        last = [*self.recent, [message_id, words, _hash(reply), len(reply)]]
        self.recent, self.replied = last[-2:], False
        for length, least in _TELLING_REPLIES.items():
            ids, texts, replies, sizes = zip(*last[-length:], strict=True)
            if len(set(texts)) == length and all(sizes[1:]) and sum(sizes[1:]) >= least:
                runs.append(MessageSequence(_hash(" ".join(texts + replies[1:])), list(ids)))
                break
        at = self._context()[1]
        if self.keeps_own_time and at.microsecond and at is not self.source.modified:
            runs.append(MessageSequence(_hash(f"{words} {at.timestamp():.3f}"), [message_id]))
        return tuple(runs)

    def _add_message(
        self,
        message_id: str,
        text: str,
        copy_of: str | None,
        runs: tuple[MessageSequence, ...] = (),
    ) -> None:
        conversation, at, cwd, skill = self._context()
        message = LoggedMessage(
            conversation, message_id, at, cwd, skill, text, self.last_reply(), copy_of, runs
        )
        self.source.batch.messages.append(message)

    def _context(self) -> tuple[str, datetime, str | None, str | None]:
        """The current conversation, time, working folder and skill."""
        if self.time != self._timed[0]:
            self._timed = (self.time, moment(self.time) or self.source.modified)
        return (
            self.conversation or self.source.stem,
            self._timed[1],
            self.cwd.replace("\0", "") or None,
            self.skill or None,
        )


@dataclass
class NumberingReader(Reader):
    """For a log without ids. A message is known as the nth time that its words were typed."""

    places: dict[str, list[int]] = field(default_factory=dict)  # by the digest of the words

    def owner_typed(self, text: str, began: object = None, place: int | None = None) -> str | None:
        """Return the message's id, if it is taken. The same words in the same place are one.

        `began` is when the conversation did, which is all that an old export says of which it is.
        """
        words, messages = _hash("".join(text.split()))[:12], self.source.batch.messages
        places = self.places.setdefault(words, []) if self._listening else []
        if place is None or place not in places:
            places.append(place := len(places) if place is None else place)
        nth, count = f"{words} {places.index(place)}", len(messages)
        self.owner_said(name := _hash(f"{self._context()[0]} {nth}"), text)
        if len(messages) == count:
            return None
        if start := moment(began):
            run = MessageSequence(_hash(f"{start:%F %R} {nth}"), [name])
            messages[-1] = replace(messages[-1], runs=(*messages[-1].runs, run))
        return name


def _subject_of(arguments: object) -> str:
    """The command, path or pattern among a call's arguments."""
    if isinstance(arguments, str):
        arguments = parse(arguments) if arguments.startswith("{") else _from_script(arguments)
    given = mapping(arguments)
    for key in _SUBJECT_KEYS:
        if key in given:
            value = given[key]
            if isinstance(value, str):
                return _opening(value)
            if isinstance(value, list):
                return _opening(" ".join(map(str, value)))
    return ""


def _skill_read_by(call: str) -> str | None:
    """The skill whose SKILL.md a call reads, which is how some agents load one."""
    read = _SKILL_READ.search(call) if "SKILL.md" in call else None
    return read[1] if read else None


def _from_script(script: str) -> dict[str, object]:
    """Codex passes a bare patch, or JavaScript around a shell command."""
    if "*** Begin Patch" in script:
        return {"command": script}
    wrapped = _WRAPPED_COMMAND.search(script)
    return {"command": parse(wrapped[1])} if wrapped else {}


def _opening(command: str) -> str:
    if "*** Begin Patch" in command:
        command = " ".join(_PATCHED_FILE.findall(command))
    command = command[: SUBJECT_CHARS + 1].partition("<<")[0]
    if len(command) > SUBJECT_CHARS:
        # Half a secret would get past redaction, so the cut falls between words.
        command = command.rpartition(" ")[0]
    return command


def _hash(text: str) -> str:
    return blake2b(text.encode(), digest_size=12).hexdigest()


def _storable(text: str) -> str:
    return text.replace("\0", "").strip()
