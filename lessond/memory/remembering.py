"""The answer to "remember…": a question in the inbox, or else the reason why there is none."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from lessond.app import App
from lessond.app.inbox import notify
from lessond.lessons.policy import current_policy
from lessond.log import log
from lessond.memory import changes, overlap, review_log
from lessond.memory.comparison import supersedes
from lessond.memory.fitness import Flaw, flaw_in
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Note, Sub
from lessond.memory.verdicts import Action, NoteVerdict, Permanent
from lessond.memory.waiting import UncapturedMessage
from lessond.store import keyvalue, proposals
from lessond.store.database import ReadTx, Tx, stamp
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.redaction import redact

_REFUSALS = "memory:refusals"
_REFUSALS_SHOWN = 5
_REFUSAL_IS_NEWS = timedelta(days=2)


def propose(app: App, tx: Tx, shelf: MemoryFolder, note: Note, permanent: Permanent) -> None:
    if _objection(app, note.text):
        return
    pattern = overlap.pattern_for(tx, note)
    if pattern and (note.sub is Sub.RULES or overlap.was_asked(pattern)):
        overlap.ask_about(app, tx, pattern, "you asked for it to be remembered")
        return
    digest = review_log.digest(note)
    if digest in changes.questions(tx, shelf, ProposalState.OPEN, ProposalState.REJECTED):
        return
    for earlier, waiting in _unanswered(app, tx, shelf):
        if waiting.project == note.project and supersedes(note.text, waiting.text):
            proposals.withdraw(tx, earlier.id, "you have since said it differently.")
    lasting, title = _offer(note, permanent)
    edits = [changes.saving(app, shelf, lasting)]
    changes.ask(app, tx, shelf, redact(title), edits, note=note.name, asks_about=[digest])


def explain_refusals(
    app: App,
    tx: Tx,
    turns: Sequence[UncapturedMessage],
    heard: Sequence[tuple[UncapturedMessage, Note]],
) -> None:
    """By time and reason alone: the words may be just what must not be kept."""
    refusals = []
    for turn in (turn for turn in turns if turn.asks_in_so_many_words):
        flaws = [_objection(app, note.text) for source, note in heard if source is turn]
        if not flaws:
            flaws = [
                Flaw.FORBIDDEN
                if current_policy(app).forbids(turn.said.message.text)
                else Flaw.EMPTY
            ]
        when = f"{turn.said.at.astimezone():%Y-%m-%d %H:%M}"
        refusals += [
            f"What you asked to have remembered at {when} was not proposed ({flaw})."
            for flaw in filter(None, flaws)
        ]
    if latest := list(dict.fromkeys(refusals))[-_REFUSALS_SHOWN:]:
        dated = [*(keyvalue.get(tx, _REFUSALS) or ()), *([stamp(app.now()), r] for r in latest)]
        keyvalue.put(tx, _REFUSALS, dated[-_REFUSALS_SHOWN:])
        notify(app, tx, "\n".join(latest))
        log.info(" ".join(latest))


def recent_refusals(app: App, tx: ReadTx) -> list[str]:
    since = stamp(app.now() - _REFUSAL_IS_NEWS)
    return [refusal for at, refusal in keyvalue.get(tx, _REFUSALS) or () if at > since]


def withdraw_repeated_questions(app: App, tx: Tx, shelf: MemoryFolder) -> None:
    """Said often enough, an unanswered "remember…" becomes a pattern with a card of its own."""
    for proposal, note in _unanswered(app, tx, shelf):
        pattern = overlap.pattern_for(tx, note)
        if pattern and overlap.was_asked(pattern):
            proposals.withdraw(tx, proposal.id, f"{overlap.standing_of(pattern)}.")


def _objection(app: App, text: str) -> Flaw | None:
    flaw = Flaw.FORBIDDEN if current_policy(app).forbids(text) else flaw_in(text)
    return None if flaw is Flaw.INTIMATE else flaw


def _offer(note: Note, permanent: Permanent) -> tuple[Note, str]:
    """The permanent note that a yes would write, and the question."""
    verdict, title = permanent.place(note), f"Remember: {note.text}"
    if verdict.action is Action.CONFLICT and (old := verdict.other):
        if supersedes(note.text, old.text) and old.project == note.project:
            return old.restated(note.text, by=note), f"{title} In place of: {old.text}"
        title = f"{title}{changes.MAY_CONFLICT}{old.name}, which stays: {old.text}"
    # Under a key of its own, so that saying yes later depends on no other change.
    return permanent.outcome(note, NoteVerdict(Action.PROMOTE, verdict.reason)), title


def _unanswered(app: App, tx: ReadTx, shelf: MemoryFolder) -> Iterator[tuple[Proposal, Note]]:
    for proposal in changes.recorded(tx, ProposalState.OPEN, user=shelf.user):
        if "note" in changes.details_of(proposal) and proposal.decided_by is None:
            yield from ((proposal, note) for note in changes.outcomes(app, proposal))
