"""The gate compares the original with the search's finalist, on cases that the search never saw."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from lessond.evolution.artifacts import Paired, RunVerdict
from lessond.evolution.cases import Case
from lessond.evolution.evaluation import Attempt, Evaluator
from lessond.evolution.split import Split
from lessond.llm.replies import unusable
from lessond.skills.skill import Skill
from lessond.text.display import counted

ALPHA = 0.025
FEWEST_HELD_OUT = 20

_FLIPS = 9999
_TIE = 1e-9
_BREAKING_FALL = 20


@dataclass(frozen=True)
class Gain:
    mean: float
    low: float  # the 95% interval, which lies above zero exactly when the test passes
    high: float
    p_value: float


def sign_flip(differences: Sequence[float]) -> Gain:
    """Run a one-sided paired sign-flip test by seeded sampling, and invert it for the interval.

    Flipping a subset's signs gives a total at least as high as the real one just when the subset's
    mean is not above zero. So the means of random subsets give both the p-value and the interval.
    """
    chance = random.Random(0)
    means = []
    for _ in range(_FLIPS):
        chosen = chance.getrandbits(len(differences))
        subset = [value for index, value in enumerate(differences) if chosen >> index & 1]
        means.append(sum(subset) / len(subset) if subset else 0.0)
    means.sort()
    tail = round(ALPHA * (_FLIPS + 1))
    p_value = (1 + sum(mean <= _TIE for mean in means)) / (1 + _FLIPS)
    return Gain(fmean(differences), means[tail - 1], means[-tail], p_value)


@dataclass(frozen=True)
class GateDecision:
    verdict: RunVerdict
    reason: str
    gain: Gain
    held_out: list[Paired]


class Gate:
    """Passes the finalist only if its gain is significant and it breaks no correction's case."""

    def __init__(
        self, evaluator: Evaluator, original: Skill, finalist: Skill, repeats: int
    ) -> None:
        self._evaluator = evaluator
        self._versions = (original, finalist)
        self._repeats = repeats

    def decide(self, cases: Split) -> GateDecision:
        held_out = self._compare("Gate: held-out cases", cases.held_out, self._repeats)
        if len(held_out) < FEWEST_HELD_OUT:
            raise unusable(f"only {len(held_out)} held-out cases could be scored")
        gain = sign_flip([pair.gain for pair in held_out.values()])
        measured = f"{gain.mean:+.1f} points on {counted(len(held_out), 'held-out case')}"
        if gain.mean <= 0:
            verdict, reason = RunVerdict.UNCHANGED, f"The best edits did not help: {measured}."
        elif gain.p_value > ALPHA:
            verdict = RunVerdict.INCONCLUSIVE
            reason = f"The best edits gave {measured}, which noise could explain."
        else:
            regressions = [case for case in cases.cases if case.is_regression]
            verdict, reason = self._breakage(regressions, held_out) or (
                RunVerdict.IMPROVED,
                f"The edits gave {measured}, more than noise explains.",
            )
        return GateDecision(verdict, reason, gain, list(held_out.values()))

    def _breakage(
        self, cases: Sequence[Case], known: Mapping[str, Paired]
    ) -> tuple[RunVerdict, str] | None:
        """Refuse the finalist if one of these cases falls twice or cannot be scored."""
        untried = [case for case in cases if case.id not in known]
        first = {**known, **self._compare("Gate: regression cases", untried, 1)}
        doubtful = [case for case in cases if case.id not in first or _fell(first[case.id])]
        second = self._compare("Gate: confirming a fall", doubtful, self._repeats)
        for case in doubtful:
            about = f"the case from a correction of yours that has the id {case.id}."
            if case.id not in second:
                return RunVerdict.INCONCLUSIVE, f"The best edits could not be checked on {about}"
            if _fell(second[case.id]):
                return RunVerdict.UNCHANGED, f"The best edits broke {about}"
        return None

    def _compare(self, doing: str, cases: Sequence[Case], repeats: int) -> dict[str, Paired]:
        """Score both versions, and return the cases on which both could be scored."""
        # The versions alternate, so that a provider's drift falls on both alike.
        attempts = [
            Attempt(version, case, f"{doing} {repeat}")
            for repeat in range(repeats)
            for case in cases
            for version in self._versions
        ]
        scores = defaultdict(list)
        for attempt, trace in zip(attempts, self._evaluator.run(doing, attempts), strict=True):
            if trace:
                scores[attempt.case.id, attempt.skill.text].append(trace.score)
        pairs = {}
        for case in cases:
            before, after = (scores[case.id, version.text] for version in self._versions)
            if before and after:
                pairs[case.id] = Paired(case.id, fmean(before), fmean(after))
        return pairs


def _fell(pair: Paired) -> bool:
    return pair.gain < -_BREAKING_FALL
