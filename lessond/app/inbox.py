"""What each kind of proposal must provide, and the `View` in which a person sees one."""

import difflib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from lessond.app import App
from lessond.scopes import Scope
from lessond.store import outbox
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal


def notify(app: App, tx: Tx, text: str, attachment: str | None = None) -> None:
    """Tell the user something on Telegram, if they use it."""
    if app.settings.telegram.enabled:
        outbox.say(tx, text, attachment, unasked=True)


@dataclass(frozen=True)
class Quote:
    at: datetime
    agent: str
    project: str | None
    text: str


@dataclass(frozen=True)
class FileNote:
    path: Path
    note: str | None = None


@dataclass(frozen=True)
class Answer:
    """One way to approve a proposal, such as for this project or for all."""

    label: str
    scope: Scope | None = None
    place: str | None = None
    files: tuple[FileNote, ...] = ()


@dataclass(frozen=True)
class View:
    heading: str
    text: str
    notes: tuple[str, ...] = ()
    quotes: tuple[Quote, ...] = ()
    answers: tuple[Answer, ...] = ()  # the default first; once approved, only the one given
    refusal: str = "No"
    diff: str = ""
    attach_diff: bool = False  # the card alone cannot show the whole change
    preview: str = ""  # a short new file, which a card shows in place of the diff


@dataclass(frozen=True)
class Choice:
    """What a person can add to an approval."""

    scope: Scope | None = None
    text: str | None = None
    edits: tuple[int, ...] | None = None
    share: bool = False  # put the rule in the files that the team has too


class ProposalKind(Protocol):
    """How one kind of proposal is shown, approved, rejected and undone.

    Each method runs in the caller's transaction, and plans writes without making them. The caller
    checks the proposal's state and sets the next one. If a method raises, nothing changes.
    """

    accepts: frozenset[str]  # which of "scope", "edits" and "share" it lets a person choose

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View: ...

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None: ...

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None: ...

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """Take back the approval or the rejection that `proposal.state` shows."""


@runtime_checkable
class Rewordable(Protocol):
    """A kind of proposal whose wording the user may change before deciding."""

    def reword(self, app: App, tx: Tx, proposal: Proposal, text: str) -> None: ...


def unified_diff(path: Path, before: str, after: str) -> str:
    """Return a diff for people to read. It cannot be applied, since secrets are redacted."""
    from lessond.text.redaction import redact  # here, so that `status` starts quickly

    old, new = (redact(text).splitlines() for text in (before, after))
    lines = difflib.unified_diff(old, new, str(path), str(path), n=2, lineterm="")
    return "".join(f"{line}\n" for line in lines)
