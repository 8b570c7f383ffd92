"""Changes to memory files as proposals, so that they share the one inbox, approve and undo."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypedDict, Unpack

from lessond.app import App
from lessond.delivery import file_edits
from lessond.delivery.file_edits import FileEdit
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer, Note, Sub
from lessond.store import contents, journal, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import excerpt

KIND = "memory"
MCP, TELEGRAM = "MCP", "Telegram"  # as who decided
MAY_CONFLICT = " It may conflict with "  # in a title, before the other note's name and text
UNDO_LASTS = timedelta(days=7)


class About(TypedDict, total=False):
    """The temporary notes that a question is about."""

    note: str  # the name of the one that the user asked to have remembered
    asks_about: list[str]  # their digests, so that none is asked about twice


class MemoryDetails(About):
    user: str
    edits: list[FileEdit]


def details_of(proposal: Proposal) -> MemoryDetails:
    return proposal.details_as(MemoryDetails)


def saving(app: App, folder: MemoryFolder, note: Note) -> FileEdit:
    path = folder.path(Layer.PERMANENT, note.sub, note.key)
    return file_edits.draft(app, path, journal.contents(path), note.markdown)


def deleting(app: App, path: Path) -> FileEdit:
    before = contents.keep(app.store, journal.contents(path) or b"")
    return FileEdit(path=str(path), before=before, after=None)


def ask(
    app: App,
    tx: Tx,
    folder: MemoryFolder,
    title: str,
    edits: list[FileEdit],
    **about: Unpack[About],
) -> int:
    """Put a change in the inbox, and return the proposal's id."""
    details: MemoryDetails = {**about, "user": folder.user, "edits": edits}
    proposal_id = proposals.add(tx, KIND, excerpt(title, 300), app.now(), details=details)
    assert proposal_id
    return proposal_id


def make(app: App, tx: Tx, folder: MemoryFolder, title: str, edits: list[FileEdit], by: str) -> int:
    """Make a change that the user has asked for, on record as approved so that it can be undone."""
    proposal_id = ask(app, tx, folder, title, edits)
    proposals.update(
        tx, proposal_id, state=ProposalState.APPROVED, decided_at=app.now(), decided_by=by
    )
    plan(app, tx, proposals.get(tx, proposal_id), edits)
    return proposal_id


def plan(app: App, tx: Tx, proposal: Proposal, edits: Sequence[FileEdit]) -> None:
    folder = MemoryFolder(app.folders.data, details_of(proposal)["user"])
    for edit in edits:
        folder.make_directory(Path(edit["path"]).parent)
    file_edits.plan(app, tx, proposal.id, edits)
    for edit in edits:
        journal.disown(tx, Path(edit["path"]))


def recorded(tx: ReadTx, *states: ProposalState, user: str | None = None) -> list[Proposal]:
    """List the proposals about memory, oldest first. With no states given, list them all."""
    found = (p for state in states or ProposalState for p in proposals.of_kind(tx, KIND, state))
    return sorted((p for p in found if user in (None, details_of(p)["user"])), key=lambda p: p.id)


def questions(tx: ReadTx, folder: MemoryFolder, *states: ProposalState) -> dict[str, Proposal]:
    """The latest proposal that asked about each note, by the note's digest."""
    asked = recorded(tx, *states, user=folder.user)
    return {digest: p for p in asked for digest in details_of(p).get("asks_about", ())}


def edits_of(proposal: Proposal) -> list[FileEdit]:
    return list(details_of(proposal)["edits"])


def versions(app: App, edit: FileEdit) -> list[Note]:
    """Return the note before and after an edit, leaving out any of which no copy is kept."""
    path, copies = Path(edit["path"]), contents.folder_of(app.store)
    kept = (d for d in (edit["before"], edit["after"]) if d and (copies / d).exists())
    sub = Sub(path.parent.parent.name)
    return [Note.parse(sub, path.stem, file_edits.text_at(app, digest)) for digest in kept]


def outcomes(app: App, proposal: Proposal) -> list[Note]:
    """Return the note that each edit saves, or else the one that it deletes."""
    return [note for edit in edits_of(proposal) for note in versions(app, edit)[-1:]]


def is_too_old(proposal: Proposal, now: datetime) -> bool:
    return proposal.decided_at is not None and now - proposal.decided_at > UNDO_LASTS


def drop_edits(tx: Tx, proposal: Proposal, going: Sequence[FileEdit]) -> None:
    """Take edits out of a proposal for good, with any name that quotes them.

    Their copies go at the next `contents.sweep`, which follows the commit.
    """
    left = [edit for edit in edits_of(proposal) if edit not in going]
    title, details = proposal.title, details_of(proposal) | {"edits": left}
    if not left:
        title = "A change to memory"
        details.pop("note", None)
    proposals.update(tx, proposal.id, details=details, title=title)
    if proposal.state is ProposalState.OPEN and not left:
        proposals.withdraw(tx, proposal.id, "its memory was deleted, or a week has passed.")
