"""What reading a log yields, whichever agent wrote it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lessond.agents.actions import Command, Edit
from lessond.errors import InputError

MAX_LINE_BYTES = 64 << 20


@dataclass(frozen=True, slots=True)
class FoundLog:
    path: str  # absolute, with symlinks resolved
    agent: str | None  # None where only the content can tell
    signature: str  # changes whenever the content may have
    home: str = (
        ""  # the agent's own folder, or an export's project, if the log was found through it
    )


class UnreadableLogError(InputError):
    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"Skipped {path}: {reason}")
        self.path = path
        self.reason = reason


class PassedOver(StrEnum):
    """Why something that a log gives as the user's was not taken."""

    COPY = "copied"
    UNATTENDED = "unattended"  # a script, a schedule or another agent sent it
    GENERATED = "generated"  # nothing typed is left once the harness's text is taken off
    NOT_OWNER = "not_owner"
    TAKEN_BACK = "taken_back"
    ATTACHMENT = "attachment"  # it cannot be told from a file that was sent with it


class MessageSequence(NamedTuple):
    """Messages that only a copy would repeat: the digest of what was said, and their ids."""

    digest: str
    ids: list[str]


@dataclass(frozen=True, slots=True)
class LoggedMessage:
    """Something that the owner typed. Its text is not yet redacted."""

    conversation: str
    id: str  # the same in every copy of the message, and unique within its agent
    at: datetime
    cwd: str | None
    skill: str | None
    text: str
    previous: str  # the end of the agent's last reply
    copy_of: str | None = None  # its other id, if it has two: it is old if either has been seen
    runs: tuple[MessageSequence, ...] = ()  # those that end with it


@dataclass(slots=True, eq=False)
class LoggedAction:
    """A command or edit of the agent's. It is not yet redacted."""

    conversation: str
    call: str  # the same in every copy of the call, or empty if the log has no such id
    at: datetime
    cwd: str | None
    effect: Command | Edit
    position: int  # how many of the batch's messages came before it
    refused: bool = False


class ToolCall(NamedTuple):
    """A trace of what the agent worked on: it shows which subjects came up, and teaches nothing."""

    conversation: str
    at: datetime
    cwd: str | None
    skill: str | None
    text: str  # the tool's name with the start of its command or path


@dataclass(frozen=True, slots=True)
class LoadedFile:
    """An instruction file that the log lists as given to the model."""

    conversation: str
    at: datetime
    cwd: str | None
    path: str
    tags: list[str]  # those on the lines of our rules, which is all that is kept of its text


@dataclass(slots=True)
class Batch:
    """One bounded read of one log."""

    agent: str | None  # None until the log holds enough to tell
    cursor: str  # opaque and free of secrets; pass it to the next read
    messages: list[LoggedMessage] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    loaded_files: list[LoadedFile] = field(default_factory=list)
    actions: list[LoggedAction] | None = None  # only if they were asked for
    # The conversation and id of each message, here or in an earlier batch, that does not count.
    withdrawn: list[tuple[str, str]] = field(default_factory=list)
    unattended: set[str] = field(default_factory=set)  # conversations, whose exports do not say so
    passed_over: Counter[PassedOver] = field(default_factory=Counter)
    remotes: dict[str, str] = field(default_factory=dict)  # by folder: see `places.remote_digest`
    skipped_lines: int = 0
    doubt: str | None = None  # a warning about something that was read anyway, with its fix
    bytes_read: int = 0
    attended_records: int = 0  # records in conversations that a person should be taking part in
    modified: float = 0  # the file's time
    restarted: bool = False  # the cursor no longer fitted, so this read began at the top
    more: bool = False
