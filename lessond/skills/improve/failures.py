"""Failure memory: which faults keep turning up, and which remedies have worked on them.

The caller stores outcomes and nothing else. Tiers are worked out from them and the time.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

HOT_LIMIT = 100
COLD_AFTER = timedelta(days=90)


class RepairDecision(StrEnum):
    KEPT = "kept"
    REVERTED = "reverted"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class FailurePattern:
    """A failed check, such as "accuracy.name", and the remedy that was tried on it."""

    failure: str
    remedy: str


@dataclass(frozen=True)
class RepairOutcome:
    skill: str
    failure: str
    remedy: str
    decision: RepairDecision
    at: datetime


@dataclass(frozen=True)
class MemoryStatistics:
    hot: int
    warm: int  # patterns that overflowed, and results by skill
    cold: int
    outcomes: int


@dataclass(frozen=True)
class Tiers:
    hot: dict[FailurePattern, list[RepairOutcome]]
    overflow: dict[FailurePattern, list[RepairOutcome]]
    by_skill: dict[tuple[str, FailurePattern], list[RepairOutcome]]
    cold: dict[FailurePattern, list[RepairOutcome]]


@dataclass(frozen=True)
class FailureMemory:
    outcomes: Sequence[RepairOutcome]
    now: datetime

    @cached_property
    def tiers(self) -> Tiers:
        patterns = defaultdict(list)
        by_skill = defaultdict(list)
        for outcome in self.outcomes:
            pattern = FailurePattern(outcome.failure, outcome.remedy)
            patterns[pattern].append(outcome)
            if self._is_recent(outcome):
                by_skill[outcome.skill, pattern].append(outcome)
        cold = {p: seen for p, seen in patterns.items() if not any(map(self._is_recent, seen))}
        active = [(p, seen) for p, seen in patterns.items() if p not in cold]
        active.sort(key=lambda entry: (len(entry[1]), max(o.at for o in entry[1])), reverse=True)
        return Tiers(dict(active[:HOT_LIMIT]), dict(active[HOT_LIMIT:]), dict(by_skill), cold)

    def chance_kept(self, skill: str, pattern: FailurePattern) -> float:
        """Estimate the chance that this remedy will be kept. With no recent outcome it is 0.5.

        Outcomes on this very skill weigh most, then those of the most frequent patterns.
        """
        tiers = self.tiers
        weighted = [
            (3.0, tiers.by_skill.get((skill, pattern), [])),
            (1.0, tiers.hot.get(pattern, [])),
            (0.5, tiers.overflow.get(pattern, [])),
        ]
        kept = sum(w for w, seen in weighted for o in seen if o.decision is RepairDecision.KEPT)
        return (kept + 1) / (sum(w * len(seen) for w, seen in weighted) + 2)

    def after(self, outcomes: Iterable[RepairOutcome]) -> "FailureMemory":
        return FailureMemory((*self.outcomes, *outcomes), self.now)

    def statistics(self) -> MemoryStatistics:
        tiers = self.tiers
        warm = len(tiers.overflow) + len(tiers.by_skill)
        return MemoryStatistics(len(tiers.hot), warm, len(tiers.cold), len(self.outcomes))

    def _is_recent(self, outcome: RepairOutcome) -> bool:
        return self.now - outcome.at < COLD_AFTER
