"""The answer to "remember…": a question in the inbox, or else the reason why there is none."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from lessond.handlers.app import App
from lessond.handlers.cards import notify
from lessond.handlers.memory import changes, lessons
from lessond.learning.memory.comparison import supersedes
from lessond.learning.memory.fitness import Flaw, flaw_in
from lessond.learning.memory.notes import Note, Sub
from lessond.learning.memory.review import Action, Permanent, Verdict
from lessond.learning.redaction import redact
from lessond.log import log
from lessond.store import facts, proposals
from lessond.store.database import Tx, stamp
from lessond.store.memory import review_log
from lessond.store.memory.shelf import Shelf
from lessond.store.memory.waiting import Turn
from lessond.store.proposals import Proposal, State

_REFUSALS = "memory:refusals"
_REFUSALS_SHOWN = 5
_REFUSAL_IS_NEWS = timedelta(days=2)


def propose(app: App, tx: Tx, shelf: Shelf, note: Note, permanent: Permanent) -> None:
    if _objection(app, note.text):
        return
    pattern = lessons.pattern_for(tx, note)
    if pattern and (note.sub is Sub.RULES or lessons.was_asked(pattern)):
        lessons.ask_about(app, tx, pattern, "you asked for it to be remembered")
        return
    digest = review_log.digest(note)
    if digest in changes.questions(tx, shelf, State.OPEN, State.REJECTED):
        return
    for earlier, waiting in _unanswered(app, tx, shelf):
        if waiting.project == note.project and supersedes(note.text, waiting.text):
            proposals.withdraw(tx, earlier.id, "you have since said it differently.")
    lasting, title = _offer(note, permanent)
    edits = [changes.saving(app, shelf, lasting)]
    changes.ask(app, tx, shelf, redact(title), edits, note=note.name, asks_about=[digest])


def explain_refusals(
    app: App, tx: Tx, turns: Sequence[Turn], heard: Sequence[tuple[Turn, Note]]
) -> None:
    """By time and reason alone: the words may be just what must not be kept."""
    refusals = []
    for turn in (turn for turn in turns if turn.asks_in_so_many_words):
        flaws = [_objection(app, note.text) for source, note in heard if source is turn]
        if not flaws:
            flaws = [Flaw.FORBIDDEN if app.policy.forbids(turn.said.message.text) else Flaw.EMPTY]
        when = f"{turn.said.at.astimezone():%Y-%m-%d %H:%M}"
        refusals += [
            f"What you asked to have remembered at {when} was not proposed ({flaw})."
            for flaw in filter(None, flaws)
        ]
    if latest := list(dict.fromkeys(refusals))[-_REFUSALS_SHOWN:]:
        dated = [*(facts.get(tx, _REFUSALS) or ()), *([stamp(app.now()), r] for r in latest)]
        facts.put(tx, _REFUSALS, dated[-_REFUSALS_SHOWN:])
        notify(app, tx, "\n".join(latest))
        log.info(" ".join(latest))


def recent_refusals(app: App, tx: Tx) -> list[str]:
    since = stamp(app.now() - _REFUSAL_IS_NEWS)
    return [refusal for at, refusal in facts.get(tx, _REFUSALS) or () if at > since]


def withdraw_repeated_questions(app: App, tx: Tx, shelf: Shelf) -> None:
    """Said often enough, an unanswered "remember…" becomes a pattern with a card of its own."""
    for proposal, note in _unanswered(app, tx, shelf):
        pattern = lessons.pattern_for(tx, note)
        if pattern and lessons.was_asked(pattern):
            proposals.withdraw(tx, proposal.id, f"{lessons.standing_of(pattern)}.")


def _objection(app: App, text: str) -> Flaw | None:
    flaw = Flaw.FORBIDDEN if app.policy.forbids(text) else flaw_in(text)
    return None if flaw is Flaw.INTIMATE else flaw


def _offer(note: Note, permanent: Permanent) -> tuple[Note, str]:
    """The permanent note that a yes would write, and the question."""
    verdict, title = permanent.place(note), f"Remember: {note.text}"
    if verdict.action is Action.CONFLICT and (old := verdict.other):
        if supersedes(note.text, old.text) and old.project == note.project:
            return old.restated(note.text, by=note), f"{title} In place of: {old.text}"
        title = f"{title}{changes.MAY_CONFLICT}{old.name}, which stays: {old.text}"
    # Under a key of its own, so that saying yes later depends on no other change.
    return permanent.outcome(note, Verdict(Action.PROMOTE, verdict.reason)), title


def _unanswered(app: App, tx: Tx, shelf: Shelf) -> Iterator[tuple[Proposal, Note]]:
    for proposal in changes.recorded(tx, State.OPEN, user=shelf.user):
        if "note" in proposal.details and proposal.decided_by is None:
            yield from ((proposal, note) for note in changes.outcomes(app, proposal))
