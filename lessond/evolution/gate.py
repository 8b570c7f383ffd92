"""The gate compares the original with the search's finalist, on cases that the search never saw."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from lessond.evolution.artifacts import Example, Paired, Results, RunVerdict
from lessond.evolution.cases import Case
from lessond.evolution.evaluation import Attempt, Evaluator, Trace
from lessond.evolution.evidence import ALPHA, GateEvidence
from lessond.skills.skill import Skill
from lessond.text.redaction import redact

FIRST_LOOK = 20  # families; fewer could show a gain, but would miss what the edits break
NEXT_LOOK = 12

_WORTHLESS = 1  # points
_BREAKING_FALL = 20
_EXAMPLE_HALF = 250  # characters


def is_shown(evidence: GateEvidence) -> bool:
    enough = len(evidence.gains) >= FIRST_LOOK
    return enough and evidence.mean > _WORTHLESS and evidence.p_value <= ALPHA


def is_hopeless(evidence: GateEvidence, *, is_last_look: bool) -> bool:
    """Whether to give up. A first look is too small for that, as it can miss a rare gain."""
    fewest = FIRST_LOOK if is_last_look else FIRST_LOOK + 1
    return len(evidence.gains) >= fewest and evidence.mean <= _WORTHLESS


class Gate:
    """Has both versions answer the same cases afresh."""

    def __init__(
        self, evaluator: Evaluator, original: Skill, finalist: Skill, repeats: int
    ) -> None:
        self._evaluator = evaluator
        self._versions = (original, finalist)
        self._repeats = repeats

    def look(self, families: Sequence[Sequence[Case]], results: Results) -> None:
        """Add the scores of these families to the results."""
        family_of = {case: family[0].origin for family in families for case in family}
        compared = list(self._compare("Gate: held-out cases", list(family_of), self._repeats))
        for case, before, after in compared:
            pair = _paired(before, after, family_of[case])
            if pair.gain > (results.example.gain if results.example else 0):
                answers = (_shortened(traces[0].answer) for traces in (before, after))
                results.example = Example(pair.gain, _shortened(case.scenario), *answers)
            results.held_out.append(pair)
        results.families_used += len(families)

    def breakage(
        self, cases: Sequence[Case], held_out: Sequence[Paired]
    ) -> tuple[RunVerdict, str] | None:
        """Refuse the finalist if one of these cases falls twice or cannot be scored."""
        first = {pair.case: pair.gain for pair in held_out}
        first |= self._gains("Gate: regression cases", [c for c in cases if c.id not in first], 1)
        doubtful = [c for c in cases if c.id not in first or first[c.id] < -_BREAKING_FALL]
        second = self._gains("Gate: confirming a fall", doubtful, max(2, self._repeats))
        for case in doubtful:
            about = f"the case from a correction of yours that has the id {case.id}."
            if case.id not in second:
                return RunVerdict.INCONCLUSIVE, f"The best edits could not be checked on {about}"
            if second[case.id] < -_BREAKING_FALL:
                return RunVerdict.UNCHANGED, f"The best edits broke {about}"
        return None

    def _gains(self, doing: str, cases: Sequence[Case], repeats: int) -> dict[str, float]:
        compared = self._compare(doing, cases, repeats)
        return {case.id: _paired(before, after).gain for case, before, after in compared}

    def _compare(
        self, doing: str, cases: Sequence[Case], repeats: int
    ) -> Iterator[tuple[Case, list[Trace], list[Trace]]]:
        """Yield each case on which both versions could be scored, with their traces."""
        # A coin orders each pair, so that a judge's taste for first or last favours neither.
        attempts = [
            Attempt(version, case, f"{doing} {repeat}")
            for repeat in range(repeats)
            for case in cases
            for version in random.Random(f"{case.id} {repeat}").sample(self._versions, 2)
        ]
        traces = defaultdict(list)
        for attempt, trace in zip(attempts, self._evaluator.run(doing, attempts), strict=True):
            if trace:
                traces[attempt.case.id, attempt.skill.text].append(trace)
        for case in cases:
            before, after = (traces[case.id, version.text] for version in self._versions)
            if before and after:
                yield case, before, after


def _paired(before: list[Trace], after: list[Trace], family: str = "") -> Paired:
    case = before[0].case
    was, now = (fmean(trace.score for trace in side) for side in (before, after))
    heeded = fmean(t.marks[0].score for t in before), fmean(t.marks[0].score for t in after)
    return Paired(case.id, was, now, family, case.lesson, heeded if case.lesson else None)


def _shortened(text: str) -> str:
    """Cut out the middle of a long text, since a convention often shows at one end."""
    text = redact(text).strip()
    is_long = len(text) > 2 * _EXAMPLE_HALF
    return f"{text[:_EXAMPLE_HALF]} […] {text[-_EXAMPLE_HALF:]}" if is_long else text
