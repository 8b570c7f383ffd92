"""Move a pattern to the stage that its evidence earns, and open or withdraw its proposal."""

from dataclasses import asdict, replace
from datetime import datetime

from lessond.app import App
from lessond.delivery import deliveries
from lessond.lessons import feedback, patterns, sightings
from lessond.lessons.destinations import opposite_rules, project_in_question, reach_from_evidence
from lessond.lessons.effectiveness import effectiveness
from lessond.lessons.offline.recurring import stands_alone
from lessond.lessons.own_rules import own_line_of, still_stands
from lessond.lessons.patterns import Pattern, PatternVerdict
from lessond.lessons.policy import stage_rules
from lessond.lessons.sightings import Finder
from lessond.lessons.stages import Evidence, Stage, early_promotion, highest, is_due, next_stage
from lessond.scopes import EVERYWHERE, Reach
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import ADOPTING, ProposalState


def restage(app: App, tx: Tx, pattern_id: int, cause: str, at: datetime | None = None) -> None:
    """Update a pattern's wording, stage and proposal after its evidence changed for `cause`."""
    pattern = patterns.get(tx, pattern_id)
    if pattern.stage is Stage.CONFIRMED:
        patterns.update(tx, pattern_id, needs_review=True)
    elif not pattern.declined:
        pattern = _with_best_wording(tx, pattern)
        evidence = evidence_for(app, tx, pattern)
        if pattern.raised_to or is_due(evidence, stage_rules(app)):
            pattern = _with_own_line(app, tx, pattern)
        evidence = replace(evidence, ready=_is_ready(app, tx, pattern, evidence))
        stage = _advance(app, tx, pattern, evidence, cause, at or app.now())
        if stage is not Stage.UNSURE:
            patterns.update(tx, pattern.id, **asdict(reach_from_evidence(tx, pattern)))
        keep_proposal_in_step(app, tx, pattern_id, urgency=evidence.sightings + evidence.standing)


def restage_all(app: App, tx: Tx, cause: str) -> None:
    """Restage what time, new stage numbers or edits to the user's own files have outdated."""
    for pattern in patterns.at_stages(tx):
        if _has_lost_its_line(app, tx, pattern):
            _let_go(app, tx, pattern)
        elif not pattern.is_decided:
            evidence = evidence_for(app, tx, pattern)
            evidence = replace(evidence, ready=_is_ready(app, tx, pattern, evidence))
            is_pending = pattern.stage is Stage.PENDING
            if _stage_for(pattern, evidence, app) is not pattern.stage or (
                is_pending and own_line_of(app, tx, pattern) != pattern.own_line
            ):
                restage(app, tx, pattern.id, cause)


def raise_to(app: App, tx: Tx, pattern_id: int, stage: Stage, cause: str) -> None:
    """Raise a pattern because a person asked, whatever was decided about it before."""
    now = app.now()
    patterns.update(tx, pattern_id, declined=False, raised_to=stage, raised_at=now)
    patterns.move(tx, pattern_id, stage, cause, now)
    restage(app, tx, pattern_id, cause)


def evidence_for(app: App, tx: ReadTx, pattern: Pattern) -> Evidence:
    tally = sightings.tally(tx, pattern.id, since=pattern.retired_at)
    since = pattern.judged_since
    votes = feedback.votes(tx, pattern.id, since)
    return Evidence(
        sightings=tally.count,
        last_seen=max(filter(None, (tally.last_seen, since)), default=app.now()),
        durable=tally.durable,
        standing=tally.standing,
        raised_to=pattern.raised_to,
        effectiveness=effectiveness(None, votes.helped, votes.total),
        seen_since_vote=tally.count > votes.sightings_at_last,
        offered_at=proposals.first_made(tx, pattern.id),
    )


def replaced_by(tx: ReadTx, pattern: Pattern, reach: Reach) -> list[Pattern]:
    """List the confirmed rules that this one would retire. The user's own lines are left out."""
    rivals = (rule for rule in opposite_rules(tx, pattern) if reach.displaces(rule.reach))
    return [rule for rule in rivals if not stands_by_its_line(tx, rule)]


def stands_by_its_line(tx: ReadTx, pattern: Pattern) -> bool:
    """Whether it is a sentence in the user's own file, and so lasts only as long as that does."""
    if not (pattern.own_line and pattern.is_own_rule):
        return False
    approvals = proposals.about(tx, pattern.id, ProposalState.APPROVED)
    reaches_further = pattern.reach == EVERYWHERE and pattern.own_line.project
    is_ours = any(approval.kind != "replace" or reaches_further for approval in approvals)
    return not (pattern.stage is Stage.CONFIRMED and is_ours)


def keep_proposal_in_step(app: App, tx: Tx, pattern_id: int, urgency: int | None = None) -> None:
    """Give a pending pattern one open proposal to adopt it, and any other undecided one none."""
    pattern = patterns.get(tx, pattern_id)
    if pattern.stage is Stage.CONFIRMED:
        return
    asked = proposals.about(tx, pattern_id, ProposalState.OPEN)
    adopting = (p for p in asked if p.kind in ADOPTING and pattern.stage is Stage.PENDING)
    current = next(adopting, None)
    for proposal in asked:
        if proposal is not current:
            proposals.withdraw(tx, proposal.id, f"its pattern is now {pattern.stage}.")
    if pattern.stage is not Stage.PENDING:
        return
    contradicts = any(pattern.reach.overlaps(rule.reach) for rule in opposite_rules(tx, pattern))
    kind = "reversal" if contradicts else "rule"
    if pattern.own_line and not pattern.is_own_rule:
        kind = "replace"
    if current is None:
        patterns.update(tx, pattern_id, worded=True, here=project_in_question(tx, pattern))
        proposals.add(
            tx, kind, pattern.rule, app.now(), pattern_id=pattern_id, urgency=urgency or 0
        )
    elif urgency is None:
        proposals.update(tx, current.id, kind=kind, title=pattern.rule)
    else:
        proposals.update(tx, current.id, kind=kind, urgency=urgency, held=False)


def _advance(
    app: App, tx: Tx, pattern: Pattern, evidence: Evidence, cause: str, at: datetime
) -> Stage:
    rules, now = stage_rules(app), app.now()
    stage = _stage_for(pattern, evidence, app)
    if stage is Stage.UNSURE and pattern.retired_at:
        return pattern.stage
    if promotion := early_promotion(evidence, rules, now):
        # This is stored, or the slow fall in confidence would take the card away again.
        patterns.update(tx, pattern.id, raised_to=highest(promotion, pattern.raised_to))
    if stage is not pattern.stage:
        if stage is Stage.ARCHIVED:
            cause, at = f"not seen for {rules.archive_after.days} days", now
        patterns.move(tx, pattern.id, stage, cause, at)
    return stage


def _stage_for(pattern: Pattern, evidence: Evidence, app: App) -> Stage:
    is_hidden = pattern.verdict is PatternVerdict.PASSING and not pattern.raised_to
    return Stage.UNSURE if is_hidden else next_stage(evidence, stage_rules(app), app.now())


def _is_ready(app: App, tx: ReadTx, pattern: Pattern, evidence: Evidence) -> bool:
    """Whether it can be put to the user as it is worded, and would be news to them."""
    if pattern.is_own_rule:
        return False
    if pattern.worded or pattern.verdict or not is_due(evidence, stage_rules(app)):
        return True
    best = sightings.heaviest(tx, pattern.id)
    if best and best.found_by is Finder.MODEL:
        return app.settings.llm is None  # or else it waits for `habits.merge_habits`
    is_given = best is not None and best.found_by is Finder.GIVEN
    return evidence.standing or is_given or stands_alone(pattern.rule)


def _with_best_wording(tx: Tx, pattern: Pattern) -> Pattern:
    best = sightings.heaviest(tx, pattern.id)
    if best is None or pattern.worded or pattern.judged_at_count is not None:
        return pattern
    lesson = best.lesson
    meant_for = lesson.scope if best.found_by is Finder.MODEL else None
    described = {"rule": lesson.rule, "type": lesson.type, "subject": lesson.subject}
    patterns.update(tx, pattern.id, **described, meant_for=meant_for)
    return patterns.get(tx, pattern.id)


def _with_own_line(app: App, tx: Tx, pattern: Pattern) -> Pattern:
    if _has_lost_its_line(app, tx, pattern):
        return pattern  # `restage_all` lets it go
    line = own_line_of(app, tx, pattern)
    patterns.update(tx, pattern.id, own_line=line)
    return replace(pattern, own_line=line)


def _has_lost_its_line(app: App, tx: ReadTx, pattern: Pattern) -> bool:
    line = pattern.own_line
    if line is None or not stands_by_its_line(tx, pattern):
        return False
    return not still_stands(app, tx, line)


def _let_go(app: App, tx: Tx, pattern: Pattern) -> None:
    """Archive a pattern whose sentence the user deleted, so that it is not offered back."""
    now = app.now()
    deliveries.withdraw(tx, pattern.id)
    patterns.update(tx, pattern.id, own_line=None, retired_at=now, raised_to=None, raised_at=None)
    if not pattern.declined:
        patterns.move(tx, pattern.id, Stage.ARCHIVED, "you took its line out of your file", now)
        keep_proposal_in_step(app, tx, pattern.id)
