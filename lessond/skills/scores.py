"""The scores of a skill, and the rules for comparing them over time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

_WINDOW = 5
_PLATEAU_RUNS = 3
_NOISE = 0.02
_REAL_DROP = 0.05
_REAL_DIMENSION_DROP = 0.25


class Dimension(StrEnum):
    ACCURACY = "accuracy"
    COVERAGE = "coverage"
    COMPLETENESS = "completeness"
    RELIABILITY = "reliability"
    EFFICIENCY = "efficiency"
    SECURITY = "security"
    TRIGGER_QUALITY = "trigger_quality"
    LEAKAGE = "leakage"
    KNOWLEDGE_DENSITY = "knowledge_density"


class Result(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WARN = "warn"  # worth knowing, and costs nothing
    SKIP = "skip"  # not measured, or optional and absent


Scores = Mapping[Dimension, float | None]


@dataclass(frozen=True)
class SkillCheck:
    """One finding. `evidence` says what was found, and never quotes a secret or private term."""

    dimension: Dimension
    name: str
    result: Result
    evidence: str = ""
    fix: str = ""
    line: int | None = None
    file: str = "SKILL.md"

    @property
    def failed(self) -> bool:
        return self.result is Result.FAIL


@dataclass(frozen=True)
class Measurement:
    """One dimension's value, from 0 to 1 or None if it was not measured, and its checks."""

    value: float | None
    checks: tuple[SkillCheck, ...]


@dataclass(frozen=True)
class Score:
    skill: str
    scores: Scores
    composite: float
    checks: tuple[SkillCheck, ...]
    mode: Literal["mock", "llm"] = "mock"
    llm_calls: int = 0

    def failures(self, dimension: Dimension | None = None) -> list[SkillCheck]:
        return [c for c in self.checks if c.failed and dimension in (None, c.dimension)]


def check(
    dimension: Dimension, name: str, passed: bool, evidence: str, fix: str, line: int | None = None
) -> SkillCheck:
    if passed:
        return SkillCheck(dimension, name, Result.PASS, evidence, line=line)
    return SkillCheck(dimension, name, Result.FAIL, evidence, fix, line)


def optional(
    dimension: Dimension, name: str, found: bool, evidence: str, line: int | None
) -> SkillCheck:
    """Report on a part that a good skill can do without, and whose absence is thus no fault."""
    return SkillCheck(dimension, name, Result.PASS if found else Result.SKIP, evidence, line=line)


def share_passed(checks: Sequence[SkillCheck]) -> float:
    results = Counter(each.result for each in checks)
    return results[Result.PASS] / (results[Result.PASS] + results[Result.FAIL])


def changes(before: Scores, after: Scores) -> dict[Dimension, float]:
    """Return how far each dimension moved, among those that were measured both times."""
    return {
        dimension: round(new - old, 3)
        for dimension, old in before.items()
        if old is not None and (new := after.get(dimension)) is not None
    }


class Direction(StrEnum):
    IMPROVING = "improving"
    DECLINING = "declining"
    STABLE = "stable"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Trend:
    direction: Direction
    change: float  # over the last five scores
    plateaued: bool


@dataclass(frozen=True)
class Regression:
    composite_drop: float
    drops: Mapping[Dimension, float]
    new_security_findings: tuple[SkillCheck, ...]


def trend(composites: Sequence[float]) -> Trend:
    """Work out the trend from composite scores of one mode, given oldest first."""
    if len(composites) < 2:
        return Trend(Direction.UNKNOWN, 0.0, plateaued=False)
    change = round(composites[-1] - composites[-_WINDOW:][0], 3)
    latest = composites[-_PLATEAU_RUNS:]
    plateaued = len(latest) == _PLATEAU_RUNS and round(max(latest) - min(latest), 3) < _NOISE
    if abs(change) < _NOISE:
        return Trend(Direction.STABLE, change, plateaued)
    return Trend(Direction.IMPROVING if change > 0 else Direction.DECLINING, change, plateaued)


def regression(before: Score, after: Score) -> Regression | None:
    """Compare two offline scores. Return None unless there is a real drop or a new finding."""
    moved = changes(before.scores, after.scores)
    comparable = _measured(before) == _measured(after)
    composite_drop = round(before.composite - after.composite, 3) if comparable else 0.0
    drops = {dimension: -change for dimension, change in moved.items() if change < 0}
    findings = _new_findings(before, after)
    steepest = max(drops.values(), default=0.0)
    if findings or composite_drop >= _REAL_DROP or steepest >= _REAL_DIMENSION_DROP:
        return Regression(max(0.0, composite_drop), drops, findings)
    return None


def _measured(score: Score) -> set[Dimension]:
    return {dimension for dimension, value in score.scores.items() if value is not None}


def _new_findings(before: Score, after: Score) -> tuple[SkillCheck, ...]:
    """List the new security findings. Line numbers are ignored, since edits above shift them."""
    known = Counter((c.name, c.file, c.evidence) for c in before.failures(Dimension.SECURITY))
    new = []
    for finding in after.failures(Dimension.SECURITY):
        key = (finding.name, finding.file, finding.evidence)
        known[key] -= 1
        if known[key] < 0:
            new.append(finding)
    return tuple(new)
