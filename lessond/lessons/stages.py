"""The stage machine. Evidence moves a pattern as far as pending, and never confirms it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

CONFIDENT = 0.8
INEFFECTIVE = 0.2


class Stage(StrEnum):
    UNSURE = "unsure"  # said once, perhaps for one task only: kept to match a repeat, not shown
    TENTATIVE = "tentative"
    EMERGING = "emerging"
    PENDING = "pending"
    CONFIRMED = "confirmed"
    ARCHIVED = "archived"


SHOWN = tuple(stage for stage in Stage if stage is not Stage.UNSURE)
LADDER = (Stage.TENTATIVE, Stage.EMERGING, Stage.PENDING)


@dataclass(frozen=True)
class StageRules:
    emerging_at: int
    pending_at: int
    archive_after: timedelta


@dataclass(frozen=True)
class Evidence:
    sightings: int  # at most one for each conversation and day
    last_seen: datetime
    durable: bool = True
    standing: bool = False
    raised_to: Stage | None = None  # by a person, a contradiction or an earlier promotion
    effectiveness: float | None = None
    seen_since_vote: bool = False
    ready: bool = True  # it has a wording that can be put to the user, and is news to them
    offered_at: datetime | None = None  # when it first reached the inbox


def confidence(
    repetitions: int, effectiveness: float | None, last_seen: datetime, now: datetime
) -> float:
    recency = max(0.5, 1 - max(0, (now - last_seen).days) / 60)
    worth = 0.5 if effectiveness is None else effectiveness
    # Rounded, because the commonest case is exactly the threshold.
    return round(0.4 * min(repetitions, 3) / 3 + 0.4 * worth + 0.2 * recency, 6)


def is_due(evidence: Evidence, rules: StageRules) -> bool:
    """Whether it has been said often or firmly enough to ask about."""
    return evidence.standing or evidence.sightings >= rules.pending_at


def early_promotion(evidence: Evidence, rules: StageRules, now: datetime) -> Stage | None:
    """The stage above the earned one, if confidence warrants it.

    It takes feedback: without any, confidence only restates the count, and would overrule a user
    who has asked for more than three sightings.
    """
    earned = _earned_stage(evidence, rules)
    if evidence.effectiveness is None or is_due(evidence, rules) or not evidence.ready:
        return None
    if confidence(evidence.sightings, evidence.effectiveness, evidence.last_seen, now) < CONFIDENT:
        return None
    return LADDER[LADDER.index(earned) + 1]


def highest(*stages: Stage | None) -> Stage | None:
    return max(filter(None, stages), key=LADDER.index, default=None)


def next_stage(evidence: Evidence, rules: StageRules, now: datetime) -> Stage:
    """Where an undecided pattern stands. It depends on no earlier stage, so replays are safe."""
    lasting = evidence.sightings > 1 or (evidence.sightings == 1 and evidence.durable)
    if not lasting and evidence.raised_to is None:
        return Stage.UNSURE
    # A habit found in an old history gets its turn in the inbox before it is let go.
    is_owed_a_turn = evidence.sightings >= rules.pending_at and evidence.offered_at is None
    active_at = max(evidence.last_seen, evidence.offered_at or evidence.last_seen)
    if now - active_at >= rules.archive_after and not is_owed_a_turn:
        return Stage.ARCHIVED
    earned = _earned_stage(evidence, rules)
    stage = highest(earned, evidence.raised_to, early_promotion(evidence, rules, now)) or earned
    doubted = evidence.effectiveness is not None and evidence.effectiveness <= INEFFECTIVE
    if doubted and not evidence.seen_since_vote:
        return LADDER[max(0, LADDER.index(stage) - 1)]
    return stage


def _earned_stage(evidence: Evidence, rules: StageRules) -> Stage:
    """The stage that the sightings alone would give."""
    if is_due(evidence, rules):
        return Stage.PENDING if evidence.ready else Stage.EMERGING
    return Stage.EMERGING if evidence.sightings >= rules.emerging_at else Stage.TENTATIVE
