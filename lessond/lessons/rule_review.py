"""Propose to reword or retire rules that are ignored, are idle, or keep a new rule out."""

from itertools import combinations

from lessond.app import App
from lessond.app.inbox import notify
from lessond.delivery import deliveries
from lessond.delivery.converging import deliver
from lessond.delivery.deliveries import Delivery
from lessond.delivery.writing import OVER_BUDGET
from lessond.lessons import feedback, never_loaded, patterns
from lessond.lessons.assessment import Assessment, Assessor
from lessond.lessons.effectiveness import Verdict
from lessond.lessons.policy import stage_rules
from lessond.lessons.rules import RetirementDetails
from lessond.lessons.stages import Stage
from lessond.scopes import Scope
from lessond.store import guarding, keyvalue, proposals
from lessond.store.database import ReadTx, Tx, stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import counted
from lessond.text.similarity import Relation, compare


def review_rules(app: App, *, everything: bool) -> None:
    with app.store.read() as tx:
        has_news = not everything and patterns.needing_review(tx)
    if has_news:
        # A rule is not to be called ignored if its file has gone since the last look.
        deliver(app, recheck=True)
    with app.store.read() as tx:
        due = (
            patterns.at_stages(tx, [Stage.CONFIRMED]) if everything else patterns.needing_review(tx)
        )
        assessor = Assessor(app, tx)
        assessments = [assessor.assess(pattern) for pattern in due]
    for assessment in assessments:
        with app.store.write() as tx:
            if patterns.get(tx, assessment.pattern.id) == assessment.pattern:
                _act_on(app, tx, assessment)


def make_room(app: App) -> None:
    """Propose to retire a rule from each file whose token budget keeps a new rule out."""
    with app.store.read() as tx:
        waiting = [d for d in deliveries.unfinished(tx) if d.problem == OVER_BUDGET]
        first_at_each_file = {d.destination.path: d for d in reversed(waiting)}.values()
        questions = [(d, found) for d in first_at_each_file if (found := _least_missed(app, tx, d))]
        asked = proposals.of_kind(tx, "retire", ProposalState.OPEN)
    blocked = {None, *(delivery.id for delivery in waiting)}
    needless = [
        p for p in asked if p.details_as(RetirementDetails).get("makes_room_for") not in blocked
    ]
    if not questions and not needless:
        return
    with app.store.write() as tx:
        for proposal in needless:
            if proposals.get(tx, proposal.id).state is ProposalState.OPEN:
                proposals.withdraw(tx, proposal.id, "no rule waits for room any more.")
        for delivery, (key, pattern_id, why) in questions:
            reason = (
                f"{app.short(delivery.destination.path)} is at its token budget, so this rule "
                f"waits: {delivery.rule} {why}"
            )
            details = RetirementDetails(reason=reason, makes_room_for=delivery.id)
            _ask(app, tx, "retire", pattern_id, key, details)


def _act_on(app: App, tx: Tx, assessment: Assessment) -> None:
    pattern, now = assessment.pattern, app.now()
    patterns.update(tx, pattern.id, needs_review=False)
    if assessment.effectiveness is not None:
        feedback.measure(tx, pattern.id, assessment.effectiveness, now)
    # A rule that works is never repeated, so only its subject's absence counts against it.
    delivered = assessment.delivered_at
    used = max(delivered, assessment.last_relevant or delivered) if delivered else now
    idle_key = f"idle:{pattern.id}:{stamp(used)}"
    for asked in proposals.about(tx, pattern.id, ProposalState.OPEN):
        if asked.details_as(RetirementDetails).get("idle_key", idle_key) != idle_key:
            proposals.withdraw(tx, asked.id, "its subject has come up again.")
    _tell_once(app, tx, assessment)
    if not _awaits_enforcement(app, tx, assessment) and assessment.flagged:
        key = f"revise:{pattern.id}:{deliveries.tag_of(pattern.rule)}"
        _ask(app, tx, "revise", pattern.id, key, {"reason": _why_flagged(assessment)})
    if now - used >= stage_rules(app).archive_after:
        reason = f"Its subject has not come up for {(now - used).days} days."
        _ask(app, tx, "retire", pattern.id, idle_key, {"reason": reason, "idle_key": idle_key})


def _awaits_enforcement(app: App, tx: Tx, assessment: Assessment) -> bool:
    """Have a guard or reminder drafted for an ignored rule, and say whether it is yet to be tried.

    The rule itself is in question only once that has been refused, or has not helped.
    """
    pattern, comparison = assessment.pattern, assessment.comparison
    if assessment.verdict is not Verdict.IGNORED or pattern.reach.scope is Scope.SKILL:
        return False
    guarding.request(tx, pattern.id, pattern.rule, app.now())
    for latest in proposals.enforcing(tx, pattern.id)[-1:]:
        if latest.state is ProposalState.APPROVED and latest.decided_at and comparison:
            return not comparison.loaded.has_repeat_after(latest.decided_at)
        return latest.state is ProposalState.OPEN
    return pattern.id in guarding.waiting(tx)


def _tell_once(app: App, tx: Tx, assessment: Assessment) -> None:
    """Say on Telegram that a rule was never loaded, and not again until that has been mended."""
    key, causes = f"told_never_loaded:{assessment.pattern.id}", assessment.causes
    if causes and not keyvalue.get(tx, key):
        notify(app, tx, never_loaded.warning(assessment.pattern, causes))
    keyvalue.put(tx, key, bool(causes) or None)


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


def _least_missed(app: App, tx: ReadTx, blocked: Delivery) -> tuple[str, int, str] | None:
    """Choose a rule to give up, as (proposal key, pattern id, reason), unless already asked."""
    path = blocked.destination.path
    written = [
        d for d in deliveries.to_file(tx, path) if d.state is deliveries.DeliveryState.WRITTEN
    ]
    key = f"room:{blocked.id}:{len(written)}"
    asking = any(
        proposals.about(tx, delivery.pattern_id, ProposalState.OPEN) for delivery in written
    )
    if not written or asking or proposals.was_asked(tx, key):
        return None
    for first, second in combinations(written, 2):
        if compare(first.rule, second.rule) is Relation.SAME:
            return key, second.pattern_id, f"This one can be merged into: {first.rule}"
    assessor = Assessor(app, tx)
    idlest = min(
        (assessor.assess(patterns.get(tx, delivery.pattern_id)) for delivery in written),
        key=lambda a: (not a.flagged, a.last_relevant or app.now(), a.tally.count),
    )
    return key, idlest.pattern.id, "This one would be missed least."


def _ask(
    app: App, tx: Tx, kind: str, pattern_id: int, key: str, details: RetirementDetails
) -> None:
    pattern = patterns.get(tx, pattern_id)
    if pattern.stage is Stage.CONFIRMED and not proposals.about(tx, pattern_id, ProposalState.OPEN):
        title = f"{'Reword or retire' if kind == 'revise' else 'Retire'}: {pattern.rule}"
        proposals.add(tx, kind, title, app.now(), details=details, pattern_id=pattern_id, key=key)
