"""One run, from estimating its cost to its verdict. A run that was stopped resumes."""

import secrets
from dataclasses import dataclass, replace
from statistics import fmean

from lessond.config.llm import Budget, LlmSettings
from lessond.evolution.artifacts import Artifacts, Results, RunVerdict
from lessond.evolution.calls import Calls, EvolutionJob, Progress
from lessond.evolution.case_writing import CASES_A_CALL, Pool, refresh_pool
from lessond.evolution.cases import fingerprint
from lessond.evolution.edits import Edit, applied
from lessond.evolution.evaluation import Evaluator, Runner
from lessond.evolution.flags import flags
from lessond.evolution.gate import FEWEST_HELD_OUT, Gate
from lessond.evolution.search import TRACES_SHOWN, Search
from lessond.evolution.split import FEWEST_SEARCH_CASES
from lessond.llm.errors import ModelError
from lessond.llm.exchange import estimate_tokens
from lessond.llm.model import Model

# Guesses, in tokens. Once a run has made some attempts, it goes by what those cost.
_INSTRUCTIONS = 400
_CASE = 250
_ANSWER = 600
_MARKS = 250
_CALLS_BETWEEN_SAVES = 20


@dataclass(frozen=True)
class _Cost:
    calls: int = 0
    tokens: int = 0

    def __add__(self, other: "_Cost") -> "_Cost":
        return _Cost(self.calls + other.calls, self.tokens + other.tokens)

    def __mul__(self, times: int) -> "_Cost":
        return _Cost(self.calls * times, self.tokens * times)


@dataclass(frozen=True)
class _Estimate:
    start: _Cost  # writing cases, and trying the skill as it is
    round: _Cost
    gate: _Cost
    in_flight: int  # tokens that the ledger holds back for calls under way

    def total(self, rounds: int) -> _Cost:
        return self.start + self.round * rounds + self.gate

    @property
    def to_begin(self) -> int:
        """The tokens without which a run is not worth starting."""
        return self.total(rounds=1).tokens + self.in_flight

    @property
    def to_continue(self) -> int:
        """The tokens that another round needs, with the gate's share set aside first."""
        return (self.round + self.gate).tokens + self.in_flight


class Run:
    """One run on one skill. Nothing is spent or written until `carry_out`."""

    def __init__(
        self,
        job: EvolutionJob,
        model: Model,
        artifacts: Artifacts,
        progress: Progress | None = None,
    ) -> None:
        self._job = job
        self._artifacts = artifacts
        self._progress = progress
        self._pool = artifacts.pool()
        self._results = _unfinished_or_new(job, model, artifacts)
        self._paid_before = self._results.llm_calls, self._results.tokens
        self._calls = Calls(model, self._results.run, job.limits.concurrency, self._advance)
        self._model = self._calls.model
        timeout = model.settings.actor.timeout
        runner = Runner(job, artifacts, model.stop, timeout) if job.runner else None
        self._evaluator = Evaluator(self._calls, runner)

    @property
    def estimate(self) -> _Estimate:
        measured = self._evaluator.tokens_an_attempt
        return _estimate(self._job, self._pool, self._model.settings, measured)

    def obstacle(self) -> str | None:
        """Say why the budget is too small for this run, or return None if it is enough."""
        return self._shortfall(self.estimate.to_begin - self._results.tokens)

    def carry_out(self) -> Results:
        """Run to a verdict, which the caller saves once it has acted on it.

        A model's failure is the verdict "failed". It is raised only if lessond itself is stopping.
        """
        self._artifacts.keep_pool(self._pool)
        if not self._results.cases_chosen:
            self._artifacts.drop_answers()
        self._save()
        try:
            verdict, reason = self._decide()
        except ModelError as error:
            if self._model.stop.is_set():
                raise
            verdict, reason = RunVerdict.FAILED, str(error)
        finally:
            self._save()
        return replace(self._results, verdict=verdict, reason=reason)

    def _decide(self) -> tuple[RunVerdict, str]:
        results = self._results
        if not results.cases_chosen:
            self._pool = refresh_pool(self._pool, self._job, self._calls)
            self._artifacts.keep_pool(self._pool)
            results.cases_chosen = True
            self._save()
        search, held_out = len(self._pool.search), len(self._pool.held_out)
        if search < FEWEST_SEARCH_CASES or held_out < FEWEST_HELD_OUT:
            return RunVerdict.INCONCLUSIVE, (
                f"Only {held_out} distinct cases could be held out, and a gain takes "
                f"{FEWEST_HELD_OUT} to show. Add some to cases.toml, or try a more capable model."
            )
        if results.finalist is None:
            finalist = self._search()
            if not results.rounds and (shortfall := self._shortfall(self.estimate.to_continue)):
                return RunVerdict.SKIPPED, shortfall
            results.finalist = finalist
            self._save()
        if not results.finalist:
            tried = "No edit did better than the skill as it is."
            return RunVerdict.UNCHANGED, tried if results.rounds else "The skill passes every case."
        return self._gate(results.finalist)

    def _search(self) -> tuple[Edit, ...]:
        job, results = self._job, self._results
        self._artifacts.keep_pool(self._pool.having_used(self._pool.search))
        search = Search(job, self._pool.search, self._calls, self._evaluator)

        def may_continue() -> bool:
            if len(search.rounds) < len(results.rounds):
                return True  # it was played before, and costs nothing to replay
            results.rounds = list(search.rounds)
            results.baseline = results.best = round(search.score(job.skill.text), 1)
            self._save()
            affordable = not self._shortfall(self.estimate.to_continue)
            return affordable and len(search.rounds) < job.limits.rounds

        return search.finalist(may_continue)

    def _gate(self, edits: tuple[Edit, ...]) -> tuple[RunVerdict, str]:
        skill, results = self._job.skill, self._results
        self._artifacts.keep_pool(self._pool.having_used(self._pool.cases))
        finalist = skill.with_text(applied(skill.text, edits))
        gate = Gate(self._evaluator, skill, finalist, self._job.limits.repeats)
        decision = gate.decide(self._pool)
        results.held_out = decision.held_out
        results.baseline = round(fmean(pair.before for pair in decision.held_out), 1)
        results.best = round(fmean(pair.after for pair in decision.held_out), 1)
        results.interval = round(decision.gain.low, 1), round(decision.gain.high, 1)
        results.p_value = decision.gain.p_value
        results.flags = flags(skill, edits)
        return decision.verdict, decision.reason

    def _shortfall(self, needed: int) -> str | None:
        if (left := self._model.remaining(Budget.EVOLUTION)) >= needed:
            return None
        return (
            f"Finishing needs about {needed:,} tokens, and this week's budget has {left:,} left. "
            "Wait until Sunday, or raise llm.weekly_evolution_tokens."
        )

    def _advance(self, doing: str, done: int, total: int) -> None:
        unsaved = self._paid_before[0] + self._model.calls - self._results.llm_calls
        if unsaved >= _CALLS_BETWEEN_SAVES:
            self._save()
        if self._progress:
            self._progress(doing, done, total)

    def _save(self) -> None:
        calls, tokens = self._paid_before
        self._results.llm_calls = calls + self._model.calls
        self._results.tokens = tokens + self._model.tokens
        self._artifacts.keep_results(self._results)


def _estimate(job: EvolutionJob, pool: Pool, llm: LlmSettings, measured: float | None) -> _Estimate:
    """Estimate each stage. `measured` is the tokens that one attempt has been seen to cost."""
    limits = job.limits
    prompt = _INSTRUCTIONS + estimate_tokens(job.skill.text)
    attempt = _Cost(1, _INSTRUCTIONS + _CASE + _ANSWER + _MARKS)
    if not job.runner:
        attempt += _Cost(1, prompt + _ANSWER)
    if measured is not None:
        attempt = _Cost(attempt.calls, round(measured * (1 + limits.max_growth)))

    unwritten = len(pool.unwritten(job.corrections))
    regressions = unwritten + sum(case.is_regression for case in pool.cases)
    batches = (limits.search_cases + limits.held_out_cases) // CASES_A_CALL + 1
    writing = _Cost(1, prompt + CASES_A_CALL * _CASE) * batches
    writing += _Cost(1, _INSTRUCTIONS + _ANSWER + _CASE) * unwritten
    reflecting = _Cost(1, prompt + TRACES_SHOWN * (_CASE + _ANSWER + _MARKS) + _ANSWER)
    searching = attempt * limits.search_cases
    allowance = max(llm.actor.max_tokens, llm.judge.max_tokens, llm.reflect.max_tokens)
    return _Estimate(
        start=writing + searching,
        round=reflecting + searching,
        gate=attempt * (2 * (limits.held_out_cases * limits.repeats + regressions)),
        in_flight=limits.concurrency * allowance,
    )


def _unfinished_or_new(job: EvolutionJob, model: Model, artifacts: Artifacts) -> Results:
    llm, limits = model.settings, job.limits
    inputs = fingerprint(
        (job.skill.text, job.cases, job.rejected, job.runner),
        (limits.search_cases, limits.held_out_cases, limits.max_growth),
        (llm.provider, llm.model, llm.actor.model, llm.judge.model, llm.reflect.model),
    )
    last = artifacts.results()
    if last and last.inputs == inputs and not (last.verdict and last.verdict.is_final):
        chosen = last.cases_chosen and bool(artifacts.pool().search)
        if chosen or not last.cases_chosen:
            return replace(last, verdict=None, reason="")
    return Results(job.skill.name, secrets.token_hex(8), inputs)
