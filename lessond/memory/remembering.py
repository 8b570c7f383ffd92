"""The answer to "remember…": a question in the inbox, or else the reason why there is none."""

from collections.abc import Iterator, Sequence

from lessond.app import App
from lessond.app.inbox import notify
from lessond.lessons.policy import current_policy
from lessond.log import log
from lessond.memory import changes, notices, overlap, review_log
from lessond.memory.comparison import supersedes
from lessond.memory.fitness import Flaw, flaw_in
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Note, Sub
from lessond.memory.verdicts import NoteVerdict, Permanent, ReviewAction
from lessond.memory.waiting import UncapturedMessage
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.redaction import redact


def propose(app: App, tx: Tx, folder: MemoryFolder, note: Note, permanent: Permanent) -> None:
    """Ask in the inbox whether to keep the note, unless it is unfit or has been asked about."""
    if _objection(app, note.text):
        return
    pattern = overlap.pattern_for(tx, note)
    if pattern and (note.sub is Sub.RULES or overlap.was_asked(pattern)):
        overlap.ask_about(app, tx, pattern, "you asked for it to be remembered")
        return
    digest = review_log.digest(note)
    if digest in changes.questions(tx, folder, ProposalState.OPEN, ProposalState.REJECTED):
        return
    for earlier, waiting in _unanswered(app, tx, folder):
        if waiting.project == note.project and supersedes(note.text, waiting.text):
            proposals.withdraw(tx, earlier.id, "you have since said it differently.")
    lasting, title = _offer(note, permanent)
    edits = [changes.saving(app, folder, lasting)]
    changes.ask(app, tx, folder, redact(title), edits, note=note.name, asks_about=[digest])


def explain_refusals(
    app: App,
    tx: Tx,
    messages: Sequence[UncapturedMessage],
    heard: Sequence[tuple[UncapturedMessage, Note]],
) -> None:
    """Tell the user which requests were refused. Their words may be secret, so none is quoted."""
    refusals = []
    for message in (message for message in messages if message.says_remember):
        flaws = [_objection(app, note.text) for source, note in heard if source is message]
        if not flaws:
            flaws = [
                Flaw.FORBIDDEN if current_policy(app).forbids(message.stored.text) else Flaw.EMPTY
            ]
        when = f"{message.stored.at.astimezone():%Y-%m-%d %H:%M}"
        refusals += [
            f"What you asked to have remembered at {when} was not proposed ({flaw})."
            for flaw in filter(None, flaws)
        ]
    if latest := list(dict.fromkeys(refusals))[-notices.REFUSALS_SHOWN :]:
        notices.add_refusals(app, tx, latest)
        notify(app, tx, "\n".join(latest))
        log.info(" ".join(latest))


def withdraw_repeated_questions(app: App, tx: Tx, folder: MemoryFolder) -> None:
    """Withdraw each unanswered "remember…" that has since become a pattern with its own card."""
    for proposal, note in _unanswered(app, tx, folder):
        pattern = overlap.pattern_for(tx, note)
        if pattern and overlap.was_asked(pattern):
            proposals.withdraw(tx, proposal.id, f"{overlap.standing_of(pattern)}.")


def _objection(app: App, text: str) -> Flaw | None:
    flaw = Flaw.FORBIDDEN if current_policy(app).forbids(text) else flaw_in(text)
    return None if flaw is Flaw.INTIMATE else flaw


def _offer(note: Note, permanent: Permanent) -> tuple[Note, str]:
    """The permanent note that a yes would write, and the question."""
    verdict, title = permanent.place(note), f"Remember: {note.text}"
    if verdict.action is ReviewAction.CONFLICT and (old := verdict.other):
        if supersedes(note.text, old.text) and old.project == note.project:
            return old.restated(note.text, by=note), f"{title} In place of: {old.text}"
        title = f"{title}{changes.MAY_CONFLICT}{old.name}, which stays: {old.text}"
    # Under a key of its own, so that saying yes later depends on no other change.
    return permanent.outcome(note, NoteVerdict(ReviewAction.PROMOTE, verdict.reason)), title


def _unanswered(app: App, tx: ReadTx, folder: MemoryFolder) -> Iterator[tuple[Proposal, Note]]:
    for proposal in changes.recorded(tx, ProposalState.OPEN, user=folder.user):
        if "note" in changes.details_of(proposal) and proposal.decided_by is None:
            yield from ((proposal, note) for note in changes.outcomes(app, proposal))
