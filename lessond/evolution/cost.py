"""What a run may cost, worked out before anything is sent."""

from dataclasses import dataclass

from lessond.config.llm import LlmSettings
from lessond.evolution.calls import EvolutionJob
from lessond.evolution.case_writing import CASES_A_CALL, Pool
from lessond.evolution.search import TRACES_SHOWN
from lessond.llm.exchange import estimate_tokens

# Guesses, in tokens. Once a run has made some attempts, it goes by what those cost.
_INSTRUCTIONS = 400
_CASE = 250
_ANSWER = 600
_MARKS = 250


@dataclass(frozen=True)
class Cost:
    calls: int = 0
    tokens: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.calls + other.calls, self.tokens + other.tokens)

    def __mul__(self, times: int) -> "Cost":
        return Cost(self.calls * times, self.tokens * times)


@dataclass(frozen=True)
class Estimate:
    start: Cost  # writing cases, and trying the skill as it is
    round: Cost
    gate: Cost
    in_flight: int  # tokens that the ledger holds back for calls under way

    def total(self, rounds: int) -> Cost:
        return self.start + self.round * rounds + self.gate

    @property
    def to_begin(self) -> int:
        """The tokens without which a run is not worth starting."""
        return self.total(rounds=1).tokens + self.in_flight

    @property
    def to_continue(self) -> int:
        """The tokens that another round needs, with the gate's share set aside first."""
        return (self.round + self.gate).tokens + self.in_flight


def estimate(
    job: EvolutionJob, pool: Pool, llm: LlmSettings, measured: float | None = None
) -> Estimate:
    """`measured` is what one attempt at a case has been seen to cost."""
    limits = job.limits
    prompt = _INSTRUCTIONS + estimate_tokens(job.skill.text)
    attempt = Cost(1, _INSTRUCTIONS + _CASE + _ANSWER + _MARKS)
    if not job.runner:
        attempt += Cost(1, prompt + _ANSWER)
    if measured is not None:
        attempt = Cost(attempt.calls, round(measured * (1 + limits.max_growth)))

    unwritten = len(pool.unwritten(job.corrections))
    regressions = unwritten + sum(case.is_regression for case in pool.cases)
    batches = (limits.search_cases + limits.held_out_cases) // CASES_A_CALL + 1
    writing = Cost(1, prompt + CASES_A_CALL * _CASE) * batches
    writing += Cost(1, _INSTRUCTIONS + _ANSWER + _CASE) * unwritten
    reflecting = Cost(1, prompt + TRACES_SHOWN * (_CASE + _ANSWER + _MARKS) + _ANSWER)
    searching = attempt * limits.search_cases
    allowance = max(llm.actor.max_tokens, llm.judge.max_tokens, llm.reflect.max_tokens)
    return Estimate(
        start=writing + searching,
        round=reflecting + searching,
        gate=attempt * (2 * (limits.held_out_cases * limits.repeats + regressions)),
        in_flight=limits.concurrency * allowance,
    )
