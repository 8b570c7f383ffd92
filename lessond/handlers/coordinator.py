"""What follows by itself from evidence and decisions: writes, flags, archiving and promotions."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations

from lessond.handlers import decisions, leftovers
from lessond.handlers.app import App
from lessond.handlers.assessment import Assessment, Assessor
from lessond.handlers.cards import notify
from lessond.handlers.delivery import OVER_BUDGET, deliver
from lessond.handlers.kinds.adoption import pattern_of
from lessond.handlers.kinds.view import Choice
from lessond.handlers.staging import restage_all
from lessond.learning.display import counted, excerpt
from lessond.learning.grouping import compare
from lessond.learning.signals import Relation
from lessond.learning.stages import CONFIDENT, Stage
from lessond.log import log
from lessond.store import deliveries, facts, feedback, patterns, proposals
from lessond.store.database import Tx, stamp
from lessond.store.deliveries import Delivery
from lessond.store.proposals import State


@contextmanager
def decide(app: App) -> Iterator[Tx]:
    """The transaction for anything that a person decides, whichever front end they use.

    Hand edits are read first, so that the decision starts from them. Files are written after it.
    """
    deliver(app, recheck=True)
    with app.store.write() as tx:
        yield tx
    settle(app)


def settle(app: App) -> None:
    """Follow up on whatever has just happened. Safe to call at any time, from any process."""
    _follow_stage_rules(app)
    if app.settings.learning.auto_confirm:
        _auto_confirm(app)
    deliver(app)
    _make_room(app)
    _review(app, everything=False)


def upkeep(app: App) -> None:
    """Follow up on the passing of time, and on changes that nothing announces."""
    leftovers.clear(app)
    with app.store.write() as tx:
        restage_all(app, tx, "time passed")
    deliver(app, recheck=True)
    settle(app)
    _review(app, everything=True)


def _follow_stage_rules(app: App) -> None:
    rules = app.stage_rules
    numbers = [rules.emerging_at, rules.pending_at, rules.archive_after.days]
    with app.store.read() as tx:
        if facts.get(tx, "stage_rules") == numbers:
            return
    with app.store.write() as tx:
        restage_all(app, tx, "the learning rules changed")
        facts.put(tx, "stage_rules", numbers)


def _auto_confirm(app: App) -> None:
    with app.store.read() as tx:
        if not any(_is_sure(app, tx, p.id) for p in proposals.of_kind(tx, "rule", State.OPEN)):
            return
    with app.store.write() as tx:
        news = []
        for proposal in proposals.of_kind(tx, "rule", State.OPEN):
            if _is_sure(app, tx, proposal.id):
                decisions.approve(app, tx, proposal.id, Choice(), by="auto_confirm")
                log.info("confirmed by auto_confirm", proposal=proposal.id, rule=proposal.title)
                news.append(f"{excerpt(proposal.title, 200)} (/undo {proposal.id})")
        if news:
            notify(app, tx, "\n• ".join(["Approved by auto_confirm:", *news]))


def _is_sure(app: App, tx: Tx, proposal_id: int) -> bool:
    """Never of a reversal, which would overrule the user, nor of what they have once undone."""
    proposal = proposals.get(tx, proposal_id)
    pattern = pattern_of(tx, proposal)
    if proposal.kind != "rule" or proposals.was_ever_decided(tx, pattern.id):
        return False
    return Assessor(tx, app.now()).assess(pattern).confidence >= CONFIDENT


def _review(app: App, *, everything: bool) -> None:
    with app.store.read() as tx:
        due = (
            patterns.at_stages(tx, [Stage.CONFIRMED]) if everything else patterns.needing_review(tx)
        )
        assessor = Assessor(tx, app.now())
        assessments = [assessor.assess(pattern) for pattern in due]
    for assessment in assessments:
        with app.store.write() as tx:
            if patterns.get(tx, assessment.pattern.id) == assessment.pattern:
                _act_on(app, tx, assessment)


def _act_on(app: App, tx: Tx, assessment: Assessment) -> None:
    pattern, now = assessment.pattern, app.now()
    patterns.update(tx, pattern.id, needs_review=False)
    if assessment.effectiveness is not None:
        feedback.measure(tx, pattern.id, assessment.effectiveness, now)
    # A rule that works is never repeated, so only its subject's absence counts against it.
    delivered = assessment.delivered_at
    used = max(delivered, assessment.last_relevant or delivered) if delivered else now
    idle_key = f"idle:{pattern.id}:{stamp(used)}"
    for asked in proposals.about(tx, pattern.id, State.OPEN):
        if asked.details.get("idle_key", idle_key) != idle_key:
            proposals.withdraw(tx, asked.id, "its subject has come up again.")
    if assessment.flagged:
        key = f"revise:{pattern.id}:{deliveries.tag_of(pattern.rule)}"
        _ask(app, tx, "revise", pattern.id, key, _why_flagged(assessment))
    if now - used >= app.stage_rules.archive_after:
        reason = f"Its subject has not come up for {(now - used).days} days."
        _ask(app, tx, "retire", pattern.id, idle_key, reason, idle_key=idle_key)


def _why_flagged(assessment: Assessment) -> str:
    votes, comparison = assessment.votes, assessment.comparison
    reasons = []
    if comparison and comparison.ignored:
        reasons.append(f"Delivered and ignored. {comparison.headline()}")
    if votes.total > votes.helped:
        reasons.append(
            f"You said {counted(votes.total - votes.helped, 'time')} that it did not help."
        )
    return " ".join(reasons)


def _make_room(app: App) -> None:
    with app.store.read() as tx:
        waiting = [d for d in deliveries.unfinished(tx) if d.problem == OVER_BUDGET]
        first_at_each_file = {d.destination.path: d for d in reversed(waiting)}.values()
        questions = [(d, found) for d in first_at_each_file if (found := _least_missed(app, tx, d))]
        asked = proposals.of_kind(tx, "retire", State.OPEN)
    blocked = {None, *(delivery.id for delivery in waiting)}
    needless = [
        proposal for proposal in asked if proposal.details.get("makes_room_for") not in blocked
    ]
    if not questions and not needless:
        return
    with app.store.write() as tx:
        for proposal in needless:
            if proposals.get(tx, proposal.id).state is State.OPEN:
                proposals.withdraw(tx, proposal.id, "no rule waits for room any more.")
        for delivery, (key, pattern_id, why) in questions:
            reason = (
                f"{app.short(delivery.destination.path)} is at its token budget, so this rule "
                f"waits: {delivery.rule} {why}"
            )
            _ask(app, tx, "retire", pattern_id, key, reason, makes_room_for=delivery.id)


def _least_missed(app: App, tx: Tx, blocked: Delivery) -> tuple[str, int, str] | None:
    """Which rule to give up for a blocked one, unless that has been asked about this file."""
    path = blocked.destination.path
    written = [d for d in deliveries.to_file(tx, path) if d.state is deliveries.State.WRITTEN]
    key = f"room:{blocked.id}:{len(written)}"
    asking = any(proposals.about(tx, delivery.pattern_id, State.OPEN) for delivery in written)
    if not written or asking or proposals.was_asked(tx, key):
        return None
    for first, second in combinations(written, 2):
        if compare(first.rule, second.rule) is Relation.SAME:
            return key, second.pattern_id, f"This one can be merged into: {first.rule}"
    assessor = Assessor(tx, app.now())
    idlest = min(
        (assessor.assess(patterns.get(tx, delivery.pattern_id)) for delivery in written),
        key=lambda a: (not a.flagged, a.last_relevant or app.now(), a.tally.count),
    )
    return key, idlest.pattern.id, "This one would be missed least."


def _ask(
    app: App, tx: Tx, kind: str, pattern_id: int, key: str, reason: str, **details: object
) -> None:
    pattern = patterns.get(tx, pattern_id)
    if pattern.stage is Stage.CONFIRMED and not proposals.about(tx, pattern_id, State.OPEN):
        title = f"{'Reword or retire' if kind == 'revise' else 'Retire'}: {pattern.rule}"
        about = {"reason": reason, **details}
        proposals.add(tx, kind, title, app.now(), details=about, pattern_id=pattern_id, key=key)
