"""A change to memory files: one that waits for a yes, or one already made that can be undone."""

from pathlib import Path

from lessond.app import App
from lessond.app.inbox import Answer, Choice, FileNote, ProposalKind, View
from lessond.delivery import file_edits
from lessond.errors import InputError, LessondError
from lessond.memory import changes
from lessond.memory.notices import unreached
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import excerpt
from lessond.text.redaction import redact


class MemoryChange:
    accepts = frozenset({"edits"})

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        edits = changes.edits_of(proposal)
        texts = [excerpt(redact(note.text), 300) for note in changes.outcomes(app, proposal)]
        numbered = [f"{n}. {text}" for n, text in enumerate(texts, 1)] if texts[1:] else texts
        return View(
            heading="Memory",
            text=proposal.title,
            notes=tuple(line for line in numbered if line not in proposal.title)
            + tuple(unreached(tx)),
            answers=(Answer("Yes", files=tuple(_file(app, edit) for edit in edits)),),
            diff=file_edits.diff(app, edits),
            attach_diff=any(text.endswith("…") for text in texts),
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        edits = changes.edits_of(proposal)
        if choice.edits:
            if not set(choice.edits) <= set(range(1, len(edits) + 1)):
                raise InputError(f"Proposal {proposal.id} has edits 1 to {len(edits)}.")
            edits = [edit for number, edit in enumerate(edits, 1) if number in choice.edits]
        changes.plan(app, tx, proposal, edits)
        if unwanted := [edit for edit in changes.edits_of(proposal) if edit not in edits]:
            changes.drop_edits(tx, proposal, unwanted)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """Nothing was written, so there is nothing to do."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        edits = changes.edits_of(proposal)
        if not edits or changes.is_too_old(proposal, app.now()):
            raise LessondError(
                f"Proposal {proposal.id} can no longer be undone: its copies go after a week, or "
                "with the memory. Use `lessond memory save` or `delete`."
            )
        if proposal.state is ProposalState.APPROVED:
            changes.plan(app, tx, proposal, file_edits.reverse(edits))


def _file(app: App, edit: file_edits.FileEdit) -> FileNote:
    projects = [note.project for note in changes.versions(app, edit)]
    return FileNote(Path(edit["path"]), scope_of(app, projects[-1]) if projects else None)


def scope_of(app: App, project: str | None) -> str:
    return f"only in {app.short(project)}" if project else "in every project"


KINDS: dict[str, ProposalKind] = {changes.KIND: MemoryChange()}
