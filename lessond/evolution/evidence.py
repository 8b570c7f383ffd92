"""Weighs paired scores by a test that stays valid however often it is looked at or continued.

The test bets on the finalist, one family of cases at a time. It sees how large the difference is,
stakes a share of its wealth, and wins the stake if the finalist was the better one. If the edits
make no difference, each bet is fair, and the chance that the wealth ever grows 40-fold is at most
1 in 40 (Ville's inequality). That one bound covers every early stop and every retest.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import copysign, prod, sqrt
from statistics import fmean, stdev

from lessond.evolution.artifacts import Paired

ALPHA = 0.025
TIE = 5  # points; it only affects how a result is worded

# The wealth is shared among three bettors, who suit a gain that is unsteady, broad, or large and
# rare. Each has the difference in points at which it stakes most, and that largest share.
_BETTORS = ((15, 0.5), (20, 0.9), (42, 0.95))


@dataclass(frozen=True)
class GateEvidence:
    gains: Sequence[float]  # one for each family
    baselines: Sequence[float] = ()

    @classmethod
    def of(cls, pairs: Sequence[Paired]) -> "GateEvidence":
        """Count each family once, since its cases rise and fall together."""
        families = defaultdict(list)
        for pair in pairs:
            families[pair.family or pair.case].append(pair)
        gains = [fmean(pair.gain for pair in family) for family in families.values()]
        return cls(gains, [fmean(pair.before for pair in family) for family in families.values()])

    @property
    def mean(self) -> float:
        return fmean(self.gains)

    @property
    def p_value(self) -> float:
        wealth = fmean(
            prod(1 + copysign(most * min(1, abs(gain) / full) ** 2, gain) for gain in self.gains)
            for full, most in _BETTORS
        )
        return 1 / max(1, wealth)

    @property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the mean, which does not allow for stopping early."""
        margin = 2 * stdev(self.gains) / sqrt(len(self.gains))
        return round(self.mean - margin, 1), round(self.mean + margin, 1)

    @property
    def tally(self) -> str:
        better, worse = (sum(side * gain > TIE for gain in self.gains) for side in (1, -1))
        return f"{better} better, {worse} worse, {len(self.gains) - better - worse} tied"
