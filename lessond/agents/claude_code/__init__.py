"""Claude Code: JSON Lines sessions, in which many "user" records were typed by nobody."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from lessond.agents.agent import Agent, Env, LogRoot, Slot, is_json_lines, user_home
from lessond.agents.claude_code import wiring
from lessond.agents.claude_code.wiring import home
from lessond.agents.fields import (
    Record,
    digest,
    inside,
    mapping,
    only,
    skimmer,
    string,
    text_of,
    text_or_list_of,
    texts,
    without_injected,
)
from lessond.agents.reader import ARGUMENTS, Reader
from lessond.agents.records import PassedOver

_CONTEXT_SPAN = re.compile(
    r"<(system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>.*?</\1>", re.DOTALL
)
_INTERRUPTION = re.compile(r"^\[Request interrupted by user[^\]]*\]")
_GENERATED = re.compile(
    r"<(?:task-notification|bash-|local-command-|teammate-message|agent-|system-reminder|tick>"
    r"|cross-session-message|scheduled-task|channel |user-prompt-submit-hook|<autonomous-loop)"
    r"|Operation stopped by hook:|\w+ hook (?:feedback|blocking error)"
    r"|Implement the following plan:|This session is being continued"
    r"|Caveat: The messages below|Base directory for this skill:"
    r"|Unknown (?:skill|slash command|command):|\[Image(?: source)?: [^\]]*\]$"
    r"|Continue from where you left off\.$|Tool loaded\.$|\(no content\)$"
    r"|The user wants to clarify these questions|Another Claude session sent a message"
    r"|Your task is to create a detailed summary of the conversation"
    r"|\[SYSTEM NOTIFICATION|\[SUGGESTION MODE:"
)
_REJECTION = "The user doesn't want to proceed with this tool use."
_FEEDBACK = re.compile(r"(?:the user said:\n|reason for the rejection:)(.*)", re.DOTALL)
_AFTER_FEEDBACK = "Note: The user's next message"
_REFUSAL = re.compile(
    r"(?:<tool_use_error>)?(?:The user doesn't want to |Permission (?:to use|for this) "
    r"|Claude requested permissions|PreToolUse:|Hook PreToolUse|Blocked: "
    r"|This (?:Bash )?command (?:requires approval|contains multiple)|\w+ in '.*' was blocked)"
)
_SCRIPTED_ENTRYPOINTS = ("sdk-cli", "sdk-py", "sdk-ts", "mcp", "claude-code-github-action")
_OBSERVER_FOLDER = ".claude-mem/observer-sessions"  # where that plugin's own Claude takes notes
_SCHEDULING_TOOLS = ("ScheduleWakeup", "CronCreate")
_SLASH_COMMAND = re.compile(r"/[\w:.-]+(?:\s|$)")
_REMEMBERED = 20
_FLAGS = (
    "isMeta isCompactSummary isVisibleInTranscriptOnly planContent origin promptSource entrypoint"
)
# Tools' results are most of a log. One that is an error or holds answers does not fit this shape.
_BLOCK = only("type text name tool_use_id", input=ARGUMENTS, is_error=Literal[False])
_skim = skimmer(
    only(
        f"type subtype uuid sessionId sessionKind cwd timestamp isSidechain forkedFrom {_FLAGS}"
        " operation reason content",
        message=only("model stop_reason", content=text_or_list_of(_BLOCK)),
        attachment=only(f"type files commandMode prompt {_FLAGS}"),
        toolUseResult=only("", answers=None) | text_or_list_of(only("")),
    )
)


@dataclass
class ClaudeReader(Reader):
    working: bool = False
    through_front_end: bool = False  # a program drives the SDK, and says that a person types
    # Messages typed mid-turn. Each may be logged again, as an attachment or a user record.
    queued: list[Record] = field(default_factory=list)
    just_dequeued: bool = False
    scheduled: list[str] = field(default_factory=list)  # digests of the agent's notes to itself

    def __post_init__(self) -> None:
        super().__post_init__()
        self._place: object = None  # as the last record gave it: it seldom changes

    def skim(self, line: bytes) -> Any:
        return _skim(line)

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if record.get("isSidechain"):
            return
        if kind == "assistant":
            self._locate(record)
            self._assistant(record["message"])
        elif kind == "user":
            self._user(record, record["message"]["content"])
        elif kind == "attachment" and record["attachment"].get("type") == "queued_command":
            self._locate(record)
            self._attachment(record, record["attachment"])
        elif kind == "attachment" and record["attachment"].get("type") == "instructions":
            self._locate(record)
            for file in record["attachment"]["files"]:
                self.agent_loaded(string(file["path"]), string(file["content"]))
        elif kind == "queue-operation":
            self._queue(record)
        elif kind == "system" and record.get("subtype") == "turn_duration":
            self.working = False

    def _locate(self, record: Record) -> None:
        self.time = record.get("timestamp") or self.time
        get = record.get
        place = (get("sessionId"), get("cwd"), get("entrypoint"), get("sessionKind"))
        if place == self._place:
            return
        self._place = place
        self.conversation = string(record.get("sessionId")) or self.conversation
        self.cwd = string(record.get("cwd")) or self.cwd
        self.unattended = (
            (record.get("entrypoint") in _SCRIPTED_ENTRYPOINTS and not self.through_front_end)
            or record.get("sessionKind") == "bg"
            or self.cwd.endswith(_OBSERVER_FOLDER)
        )

    def _assistant(self, message: Record) -> None:
        self.working = message.get("stop_reason") != "end_turn"
        self.just_dequeued = False
        content = message["content"]
        if isinstance(content, str):
            self.agent_said(content)
            return
        for block in content:
            kind = block.get("type")
            if kind == "text" and message.get("model") != "<synthetic>":
                self.agent_said(block["text"])
            elif kind == "tool_use":
                self._tool_use(block["name"], block.get("input") or {}, block.get("id"))

    def _tool_use(self, tool: str, arguments: Record, call_id: object) -> None:
        if tool == "Skill":
            self.use_skill(string(arguments.get("skill") or arguments.get("command")).lstrip("/"))
        elif tool in _SCHEDULING_TOOLS:
            prompt = digest(string(arguments.get("prompt")).strip())
            self.scheduled = [*self.scheduled[-_REMEMBERED:], prompt]
        self.agent_called(tool, arguments, call_id)

    def _user(self, record: Record, content: str | list[Record]) -> None:
        self.working = True
        replies = []
        if not isinstance(content, str):
            for block in content:
                if block.get("is_error"):
                    replies.append(_rejection_feedback(block))
                    if _is_refusal(record, block):
                        self.call_refused(block.get("tool_use_id"))
            result = record.get("toolUseResult")
            if isinstance(result, dict) and "answers" in result:
                replies += _written_answers(result)
            if not replies and len(content) == 1 and "tool_use_id" in content[0]:
                return  # an ordinary tool result, as most records are
        if record.get("entrypoint") == "sdk-ts" and record.get("origin"):
            self.through_front_end |= record["origin"].get("kind") == "human"
            self._place = None
        self._locate(record)
        if _is_generated(record):
            self.pass_over(PassedOver.GENERATED)
            return
        if skill := _invoked_skill(content):
            self.use_skill(skill)
        text = "\n".join(filter(None, [*dict.fromkeys(replies), _typed(content)]))
        if not text and not replies:
            self.pass_over(PassedOver.GENERATED)
        # Once a turn has absorbed a message, the same words in a prompt were typed again.
        self._deliver(
            record, text, [q for q in self.queued if self.just_dequeued or not q["absorbed"]]
        )

    def _attachment(self, record: Record, command: Record) -> None:
        if command.get("commandMode") in (None, "prompt") and not _is_generated(command):
            self._deliver(record, _typed(command.get("prompt")), self.queued[::-1])

    def _queue(self, record: Record) -> None:
        operation = record.get("operation")
        if operation == "dequeue":
            self.just_dequeued = True
        elif operation in ("popAll", "popOne") or record.get("reason") == "pulled_back":
            self._take_back(record)
        elif operation == "remove":
            for message in self.queued:
                message["absorbed"] = True
        # What is queued while the agent is idle follows at once as a user record, and only that
        # record says whether a script or a schedule sent it.
        elif operation == "enqueue" and self.working and not _is_generated(record):
            text = _typed(record.get("content"))
            if text and not _SLASH_COMMAND.match(text) and not self._is_scheduled(text):
                self.time = record.get("timestamp") or self.time
                message_id = digest(self.time, text)
                self.owner_said(message_id, text)
                message = {"id": message_id, "digest": digest(text), "length": len(text)}
                self.queued = [*self.queued[-_REMEMBERED:], message | {"absorbed": False}]

    def _take_back(self, record: Record) -> None:
        """Queued messages went back to the editor. If one is sent again, it is logged again."""
        waiting = [message for message in self.queued if not message["absorbed"]]
        if content := record.get("content"):
            waiting = [m for m in waiting if m["digest"] == digest(_typed(content))][-1:]
        for message in waiting if record["operation"] == "popAll" else waiting[-1:]:
            self.queued.remove(message)
            self.withdraw(message["id"], PassedOver.TAKEN_BACK)

    def _deliver(self, record: Record, text: str, queued: list[Record]) -> None:
        """Emit a message, which may repeat one or more queued ones, a line apart."""
        if not text or self._is_scheduled(text):
            return
        rest, copy_of = text, None
        while first := next((message for message in queued if _opens_with(rest, message)), None):
            rest, copy_of = rest[first["length"] :].lstrip(), copy_of or first["id"]
            queued.remove(first)
            self.queued.remove(first)
        message_id = string(record.get("uuid")) or digest(self.conversation, self.time, text)
        if copy_of and not rest:
            self.logged_again(copy_of, message_id, text)
        else:
            # The SDK's forks give each copy a new id, and name the old one.
            original = string(mapping(record.get("forkedFrom")).get("messageUuid"))
            self.owner_said(message_id, rest, original or None)

    def _is_scheduled(self, text: str) -> bool:
        return bool(self.scheduled) and digest(text) in self.scheduled


def _is_generated(record: Record) -> bool:
    """Whether the flags of a record or attachment say that no person wrote it."""
    origin = mapping(record.get("origin")).get("kind")
    source = record.get("promptSource")
    # Editor extensions go through the SDK as well, under an entrypoint of their own.
    scripted = source == "sdk" and not origin and record.get("entrypoint") in (None, "cli")
    return bool(
        record.get("isMeta")
        or record.get("isCompactSummary")
        or record.get("isVisibleInTranscriptOnly")
        or record.get("planContent")
        or origin not in (None, "human")
        or source == "system"
        or scripted
    )


def _typed(content: object) -> str:
    return "\n".join(filter(None, map(typed_in_block, texts(content))))


def _invoked_skill(content: object) -> str:
    """The skill that a slash command invokes. A built-in command opens with another tag."""
    for text in texts(content):
        if text.startswith("<command-message>"):
            return inside("command-name", text).removeprefix("/")
    return ""


def _is_refusal(record: Record, result: Record) -> bool:
    """Whether a call that ended in an error was stopped before it ran."""
    return bool(
        record.get("toolDenialKind")
        or mapping(record.get("permissionDecision")).get("decision") in ("deny", "reject")
        or _REFUSAL.match(text_of(result.get("content")))
    )


def _rejection_feedback(result: Record) -> str:
    text = text_of(result.get("content"))
    feedback = _FEEDBACK.search(text) if text.startswith(_REJECTION) else None
    return _typed(feedback[1].partition(_AFTER_FEEDBACK)[0]) if feedback else ""


def _written_answers(result: Record) -> list[str]:
    """Replies to AskUserQuestion, without the options picked: the agent worded those."""
    offered = [
        string(option.get("label"))
        for question in result.get("questions") or ()
        for option in question.get("options") or ()
    ]
    written = []
    for answer in mapping(result["answers"]).values():
        rest = f", {string(answer)}, "
        for label in sorted(offered, key=len, reverse=True):
            rest = rest.replace(f", {label}, ", ", ", 1)
        written.append(rest[2:-2])
    written += [string(note.get("notes")) for note in mapping(result.get("annotations")).values()]
    return [text for text in written if text]


def typed_in_block(text: str) -> str:
    text = _INTERRUPTION.sub("", _CONTEXT_SPAN.sub("", text).strip()).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        return inside("command-args", text)
    if text.startswith("<user-memory-input>"):
        return inside("user-memory-input", text)
    if _GENERATED.match(text):
        return ""
    rest = without_injected(text)
    return "" if _GENERATED.match(rest) else rest


def _opens_with(text: str, message: Record) -> bool:
    end = message["length"]
    return text[end : end + 1] in ("", "\n") and bool(digest(text[:end]) == message["digest"])


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        "type" in record
        and ("sessionId" in record or "leafUuid" in record or "snapshot" in record)
        and "role" not in record
        for record in records
    )


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return [project / ".claude/skills"]
    return [home(env) / "skills", home(env) / "plugins/cache"]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    folder = project / ".claude" if project else home(env)
    above = [up for up in project.parents if up.is_relative_to(user_home(env))] if project else []
    places = [project, *above] if project else []
    named = [place / name for place in places for name in ("CLAUDE.md", "CLAUDE.local.md")]
    named.append(folder / "CLAUDE.md")
    # It falls back on AGENTS.md only where it finds none of those.
    fallback = (project / "AGENTS.md",) if project else ()
    slot = Slot(
        candidates=(*named, *fallback),
        new=fallback,
        skips_empty=True,
        beside=(*named, *_rule_files(folder / "rules")),
        own=folder / "rules/lessond.md",
        follows_imports=True,
    )
    return [slot]


def _rule_files(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.md")) if os.path.isdir(folder) else []


AGENT = Agent(
    name="claude-code",
    title="Claude Code",
    reader=ClaudeReader,
    recognises=_recognises,
    home=home,
    log_roots=lambda env: [LogRoot(home(env) / "projects", recursive=True)],
    is_log=lambda folder, name: is_json_lines(name) and not name.startswith("agent-"),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.wiring,
    hook_state=wiring.hook_state,
)
