"""Confirm, retire, reinstate and reword rules."""

from collections.abc import Sequence
from dataclasses import asdict, astuple
from typing import Any, NotRequired, TypedDict

from lessond.app import App
from lessond.delivery import deliveries
from lessond.errors import LessondError
from lessond.lessons import patterns
from lessond.lessons.destinations import opposite_rules
from lessond.lessons.filing import terms_of
from lessond.lessons.lesson import Lesson, subject_of
from lessond.lessons.patterns import Pattern
from lessond.lessons.stage_changes import keep_proposal_in_step
from lessond.lessons.stages import Stage
from lessond.scopes import Reach, Scope
from lessond.store import proposals
from lessond.store.database import Row, Tx
from lessond.store.proposals import ADOPTING, ProposalState


class Snapshot(TypedDict):
    """A rule as it stood, kept in the proposal that changed it so that undo can put it back."""

    pattern: int
    rule: str
    subject: Sequence[str]
    reach: Sequence[Any]  # the fields of a Reach
    deliveries: list[Row]


class AdoptionDetails(TypedDict):
    """What an approved `rule`, `reversal` or `replace` proposal holds."""

    replaced: list[Snapshot]  # the opposite rules that it retired


class RetirementDetails(TypedDict):
    """What a `revise` or `retire` proposal holds."""

    reason: str
    wording: NotRequired[str]  # with this, approval rewords the rule and does not retire it
    idle_key: NotRequired[str]  # names the last use, if it is asked because the rule is idle
    makes_room_for: NotRequired[int]  # the delivery that waits for this rule's tokens
    former: NotRequired[Snapshot]  # once approved


def confirm(app: App, tx: Tx, pattern_id: int, reach: Reach, cause: str) -> None:
    patterns.update(tx, pattern_id, **asdict(reach), declined=False)
    patterns.keep_as_is(tx, pattern_id)
    patterns.move(tx, pattern_id, Stage.CONFIRMED, cause, app.now())
    update_opposites(app, tx, pattern_id)


def take_out(tx: Tx, pattern: Pattern) -> Snapshot:
    return {
        "pattern": pattern.id,
        "rule": pattern.rule,
        "subject": pattern.subject,
        "reach": astuple(pattern.reach),
        "deliveries": deliveries.withdraw(tx, pattern.id),
    }


def retire(app: App, tx: Tx, pattern: Pattern, cause: str) -> Snapshot:
    """Archive a rule with its history. It comes back only if the user teaches it afresh."""
    snapshot = take_out(tx, pattern)
    patterns.update(tx, pattern.id, retired_at=app.now(), raised_to=None, raised_at=None)
    patterns.move(tx, pattern.id, Stage.ARCHIVED, cause, app.now())
    keep_proposal_in_step(app, tx, pattern.id)
    update_opposites(app, tx, pattern.id)
    return snapshot


def reinstate(app: App, tx: Tx, snapshot: Snapshot, cause: str) -> None:
    """Put a rule back as it stood, unless it has since been merged into another."""
    pattern_id, (scope, *place) = snapshot["pattern"], snapshot["reach"]
    if not patterns.exists(tx, pattern_id):
        return
    reach = Reach(Scope(scope), *place)
    rivals = opposite_rules(tx, patterns.get(tx, pattern_id))
    for rival in (rule for rule in rivals if rule.reach.displaces(reach)):
        raise LessondError(
            f"You have since approved its opposite, so nothing was changed: {rival.rule} "
            f"`lessond pattern show {rival.id}` names that proposal; undo it first."
        )
    for proposal in proposals.about(tx, pattern_id, ProposalState.OPEN):
        if proposal.kind in ADOPTING:
            proposals.withdraw(tx, proposal.id, "the rule is back in force.")
    deliveries.withdraw(tx, pattern_id)
    deliveries.restore(tx, pattern_id, snapshot["deliveries"])
    patterns.update(
        tx, pattern_id, rule=snapshot["rule"], subject=snapshot["subject"], retired_at=None
    )
    confirm(app, tx, pattern_id, reach, cause)


def reword(tx: Tx, pattern_id: int, rule: str) -> None:
    patterns.update(tx, pattern_id, rule=rule, subject=subject_of(rule))
    patterns.keep_as_is(tx, pattern_id)
    patterns.index(tx, pattern_id, terms_of(Lesson(rule)))


def update_opposites(app: App, tx: Tx, pattern_id: int) -> None:
    """Turn the open proposals of opposite patterns into reversals, or back into plain rules."""
    for opposite in patterns.opposites(tx, pattern_id):
        keep_proposal_in_step(app, tx, opposite.id)
