"""The plain format, which any agent can write: JSON Lines of `{role, content}`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessond.agents.agent import Agent
from lessond.agents.fields import Misread, Record, digest, string, text_of
from lessond.agents.reader import Reader
from lessond.agents.records import PassedOver
from lessond.text.dates import moment

_PARKED_CONVERSATIONS = 16
_INSTRUCTING_ROLES = ("system", "developer")


@dataclass
class PlainReader(Reader):
    keeps_own_time = False

    unnamed: str = ""  # the conversation of lines that name none
    history: str = ""  # a digest of every message so far
    instant: str = ""  # the last user line's time, and how many lines have shared it
    in_instant: int = 0
    parked: dict[str, list[str]] = field(default_factory=dict)  # last reply and project of others

    def feed(self, record: Record) -> None:
        role, content = record["role"].strip().lower(), record.get("content")
        if role in _INSTRUCTING_ROLES:
            self.pass_over(PassedOver.GENERATED)
            return
        if role not in ("user", "assistant", "tool"):
            self.source.batch.doubt = (
                f"{self.source.path} has lines with an unknown role, which are skipped. "
                "Write user, assistant or tool."
            )
            raise ValueError(role)
        if role == "user" and not isinstance(content, str | list):
            raise TypeError("a user line needs content")
        text = text_of(content)
        self._check(record, text)
        if role != "tool":  # so that adding commands to a log leaves its messages' ids alone
            self.history = digest(self.history, role, text)
            self.unnamed = self.unnamed or f"{self.source.stem}-{self.history[:8]}"
        named = record.get("conversation")
        self._switch_to(self.unnamed if named in (None, "") else str(named))
        self.cwd = string(record.get("project")) or self.cwd
        self.time = record.get("timestamp")
        if skill := string(record.get("skill")):
            self.use_skill(skill)
        if role == "assistant":
            self.agent_said(text)
        elif role == "tool":
            self._tool(record, text)
        else:
            self._user(named, record.get("id"), text)

    def _tool(self, record: Record, text: str) -> None:
        if "tool_call_id" in record:
            return  # in OpenAI's format such a line holds a tool's output
        if path := string(record.get("path")):
            self.agent_called("write", {"path": path, "content": text}, "last")
        else:
            self.agent_called("shell", {"command": text}, "last")
        if record.get("refused") is True:
            self.call_refused("last")

    def _check(self, record: Record, text: str) -> None:
        batch, path, timestamp = self.source.batch, self.source.path, record.get("timestamp")
        if isinstance(record, Misread) and (garbled := text.count("\ufffd")):
            batch.doubt = f"{path} has text that is not UTF-8. Save it as UTF-8."
            if garbled > max(2, len(text) // 10):
                raise ValueError("too little of it can be read")
        elif timestamp and not moment(timestamp):
            batch.doubt = (
                f"{path} has an unclear timestamp, so the file's own time stands in for it. "
                "Write times as 2026-03-04 09:15."
            )

    def _user(self, conversation: object, given_id: object, text: str) -> None:
        at = moment(self.time)
        if given_id is not None and (conversation or at):
            self.owner_said(digest(conversation or at, given_id, text), text)
        elif at:
            instant = at.isoformat()
            self.in_instant = self.in_instant + 1 if instant == self.instant else 0
            self.instant = instant
            # By its spelling too, since a time without a zone moves with the machine's zone.
            by_instant, by_spelling = (
                digest(conversation, self.cwd, time, self.in_instant, text)
                for time in (instant, [self.time])
            )
            self.owner_said(by_instant, text, by_spelling)
        elif conversation:
            self.owner_said(digest(conversation, self.history), text)
        else:
            # Only the file tells such a line from its twin in another. Copying or compressing
            # a file keeps its name, and renaming it keeps its inode.
            by_name = digest(self.source.stem, self.cwd, self.history)
            self.owner_said(by_name, text, digest(self.source.inode, self.cwd, self.history))

    def _switch_to(self, conversation: str) -> None:
        """Lines of several conversations may alternate in one file."""
        if conversation == self.conversation:
            return
        self.parked[self.conversation] = [self.last_reply(), self.cwd]
        previous, cwd = self.parked.pop(conversation, ("", ""))
        self.begin(conversation, cwd)
        self.previous = previous
        self.parked = dict(list(self.parked.items())[-_PARKED_CONVERSATIONS:])


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(record.keys() >= {"role", "content"} for record in records)


AGENT = Agent(name="plain", title="Plain JSON Lines", reader=PlainReader, recognises=_recognises)
