"""Estimates the calls and tokens of a run and of its stages."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from lessond.config.llm import LlmSettings
from lessond.evolution.calls import EvolutionJob, instructions
from lessond.evolution.case_writing import CASES_A_CALL, Pool
from lessond.evolution.evaluation import ANSWERS_A_CALL
from lessond.evolution.gate import FIRST_LOOK, NEXT_LOOK
from lessond.evolution.linked import with_linked_files
from lessond.evolution.search import TRACES_SHOWN
from lessond.llm.exchange import estimate_tokens

# Guesses, in tokens, which stand until the skill has been tried once.
_CASE = 130
_ANSWER = 200
_MARKS = 110
_COVERED = 25  # a line about a case that exists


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
    job: EvolutionJob
    pool: Pool
    llm: LlmSettings
    tokens_an_attempt: float | None  # as last measured on this skill
    has_finalist: bool

    @property
    def usual(self) -> Cost:
        """A run that searches for two rounds, and whose gate looks twice."""
        return self._search(min(2, self.job.limits.rounds)) + self._usual_gate

    @property
    def most(self) -> Cost:
        limits = self.job.limits
        return self._search(limits.rounds) + self._gate(limits.held_out_cases)

    @property
    def to_begin(self) -> int:
        """The tokens without which a run is not worth starting."""
        return self._with_margin(self._search(1) + self._usual_gate)

    @property
    def to_play_a_round(self) -> int:
        """The tokens that another round needs, with the gate's share set aside first."""
        return self._with_margin(self._round + self._usual_gate)

    @property
    def to_look_again(self) -> int:
        return self._with_margin(self._look(NEXT_LOOK) + self._regressions)

    def _with_margin(self, cost: Cost) -> int:
        """Add the tokens that the ledger holds back for calls under way."""
        roles = self.llm.actor, self.llm.judge, self.llm.reflect
        return cost.tokens + self.job.limits.concurrency * max(role.max_tokens for role in roles)

    def _search(self, rounds: int) -> Cost:
        if self.has_finalist:
            return Cost()
        size, unwritten = self.job.limits.search_cases, self.pool.unwritten(self.job.corrections)
        writing = self._call("correction", _ANSWER + 2 * _CASE) * len(unwritten)
        return writing + self._writing(size) + self._attempts(size) + self._round * rounds

    @property
    def _round(self) -> Cost:
        shown = self._skill + TRACES_SHOWN * (_CASE + _ANSWER + _MARKS)
        return self._call("reflect", shown + _ANSWER) + self._attempts(self.job.limits.search_cases)

    @property
    def _usual_gate(self) -> Cost:
        return self._gate(min(FIRST_LOOK + NEXT_LOOK, self.job.limits.held_out_cases))

    def _gate(self, size: int) -> Cost:
        later = (min(NEXT_LOOK, size - done) for done in range(FIRST_LOOK, size, NEXT_LOOK))
        return sum(map(self._look, (FIRST_LOOK, *later)), self._regressions)

    def _look(self, size: int) -> Cost:
        return self._writing(size) + self._attempts(2 * size * self.job.limits.repeats)

    @property
    def _regressions(self) -> Cost:
        written = sum(case.is_regression for case in self.pool.cases)
        return self._attempts(2 * (written + len(self.pool.unwritten(self.job.corrections))))

    def _writing(self, cases: int) -> Cost:
        call = self._call("cases", self._skill + FIRST_LOOK * _COVERED)
        return call * ceil(cases / CASES_A_CALL) + Cost(0, cases * _CASE)

    def _attempts(self, count: int) -> Cost:
        cost = self._call("judge", 0) * ceil(count / ANSWERS_A_CALL)
        cost += Cost(0, count * (_CASE + _ANSWER + _MARKS))
        if not self.job.runner:
            cost += self._call("actor", self._skill + _CASE // 2 + _ANSWER) * count
        measured = self.tokens_an_attempt
        return Cost(cost.calls, round(measured * count)) if measured else cost

    def _call(self, prompt: str, tokens: int) -> Cost:
        return Cost(1, self.llm.overhead_tokens + estimate_tokens(instructions(prompt)) + tokens)

    @cached_property
    def _skill(self) -> int:
        return estimate_tokens(with_linked_files(self.job.skill))
