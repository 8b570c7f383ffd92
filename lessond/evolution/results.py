"""What a run has found so far: the content of results.json."""

from dataclasses import dataclass, field
from enum import StrEnum

from lessond.evolution.edits import Edit


class RunVerdict(StrEnum):
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
    SKIPPED = "skipped"  # there was no run to judge

    @property
    def is_final(self) -> bool:
        """Otherwise nothing was learned about the skill, and the next run takes this one up."""
        return self not in (RunVerdict.FAILED, RunVerdict.SKIPPED)


@dataclass(frozen=True)
class Round:
    reasons: tuple[str, ...]
    outcome: str
    search_score: float | None = None
    kept: bool = False


@dataclass(frozen=True)
class Paired:
    case: str
    before: float
    after: float

    @property
    def gain(self) -> float:
        return self.after - self.before


@dataclass
class Results:
    skill: str
    run: str = ""
    inputs: str = ""  # a run is only resumed with the same ones
    verdict: RunVerdict | None = None
    reason: str = ""
    # From 0 to 100, on the held-out cases. Without a gate, both are the original's search score.
    baseline: float | None = None
    best: float | None = None
    interval: tuple[float, float] | None = None  # of the gain
    p_value: float | None = None
    llm_calls: int = 0
    tokens: int = 0
    cases_chosen: bool = False
    rounds: list[Round] = field(default_factory=list)
    finalist: tuple[Edit, ...] | None = None  # None until the search is over
    flags: list[str] = field(default_factory=list)
    held_out: list[Paired] = field(default_factory=list)
