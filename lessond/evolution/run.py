"""One run, up to its verdict. It resumes a stopped run, or retests an unproven finalist."""

import secrets
from dataclasses import replace
from statistics import fmean

from lessond.config.llm import Budget
from lessond.evolution import gate
from lessond.evolution.artifacts import Artifacts, Results, RunVerdict
from lessond.evolution.calls import Calls, EvolutionJob, Progress
from lessond.evolution.case_writing import NeedsToolsError, Pool, filled, refresh_pool, unseen_cases
from lessond.evolution.cases import Case, fingerprint
from lessond.evolution.edits import SkillEdit, applied
from lessond.evolution.estimate import Estimate
from lessond.evolution.evaluation import Evaluator, Runner
from lessond.evolution.evidence import GateEvidence
from lessond.evolution.search import Search
from lessond.evolution.split import FEWEST_SEARCH_CASES, families
from lessond.llm.errors import ModelError
from lessond.llm.model import Model
from lessond.text.display import counted

_CALLS_BETWEEN_SAVES = 20
_MOST_RETESTS = 2
_MORE_CASES = "Add some to cases.toml, or try a more capable model."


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
        self._results = _starting_point(job, model, artifacts.results(), self._pool)
        self._paid_before = self._results.llm_calls, self._results.tokens
        self._calls = Calls(model, self._results.run, job.limits.concurrency, self._advance)
        self._model = self._calls.model
        timeout = model.settings.actor.timeout
        runner = Runner(job, artifacts, model.stop, timeout) if job.runner else None
        self._evaluator = Evaluator(self._calls, runner, self._results.tokens_an_attempt)

    @property
    def estimate(self) -> Estimate:
        measured, found = self._evaluator.tokens_an_attempt, bool(self._results.finalist)
        return Estimate(self._job, self._pool, self._model.settings, measured, found)

    def obstacle(self) -> str | None:
        """Say why the budget is too small for this run, or return None if it is enough."""
        paid = 0 if self._results.finalist else self._results.tokens
        return self._shortfall(self.estimate.to_begin - paid)

    def carry_out(self) -> Results:
        """Run to a verdict, which the caller saves once it has acted on it.

        A model's failure is the verdict "failed". It is raised only if lessond itself is stopping.
        """
        self._keep(self._pool)
        if not self._results.cases_chosen:
            self._artifacts.drop_answers()
        self._save()
        try:
            verdict, reason = self._decide()
        except NeedsToolsError as error:
            verdict, reason = RunVerdict.INCONCLUSIVE, str(error)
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
            self._keep(refresh_pool(self._pool, self._job, self._calls))
            # Kept in two steps, so that the real cases are there even if the model now fails.
            self._keep(filled(self._pool, self._job, self._calls))
            results.cases_chosen = True
            self._save()
        if (count := len(self._pool.search)) < FEWEST_SEARCH_CASES:
            found = counted(count, "distinct case")
            return RunVerdict.INCONCLUSIVE, f"The search had only {found}. {_MORE_CASES}"
        if results.finalist is None:
            search = self._search()
            shortfall = self._shortfall(self.estimate.to_play_a_round)
            if shortfall and not (results.rounds or search.is_flawless):
                return RunVerdict.SKIPPED, shortfall
            results.finalist, results.lessons = search.best, search.unheeded_lessons
            results.searched = len(search.cases)
            self._save()
        if results.finalist:
            return self._gate(results.finalist)
        cases = counted(results.searched, "case")
        if results.rounds:
            return RunVerdict.UNCHANGED, f"No edit did better than the skill as it is, on {cases}."
        return RunVerdict.UNCHANGED, f"The skill passed the {cases} that it was tried on."

    def _search(self) -> Search:
        job, results, pool = self._job, self._results, self._pool
        self._keep(pool.having_used(pool.search))
        search = Search(job, pool.search, self._calls, self._evaluator)
        if search.is_flawless and pool.cases != pool.search:
            # A flaw may show only in one of the other real cases, and there is no gate to save for.
            self._keep(
                replace(pool.having_used(pool.cases), search=pool.cases, held_out=(), spare=())
            )
            return self._search()

        def may_continue() -> bool:
            if len(search.rounds) < len(results.rounds):
                return True  # it was played before, and costs nothing to replay
            results.rounds = list(search.rounds)
            results.baseline = results.best = round(search.score(job.skill.text), 1)
            self._save()
            affordable = not self._shortfall(self.estimate.to_play_a_round)
            return affordable and len(search.rounds) < job.limits.rounds

        search.play(may_continue)
        return search

    def _gate(self, edits: tuple[SkillEdit, ...]) -> tuple[RunVerdict, str]:
        """Look at more unseen cases until the answer is clear, or the run has had its share."""
        job, results = self._job, self._results
        finalist = job.skill.with_text(applied(job.skill.text, edits))
        judged = gate.Gate(self._evaluator, job.skill, finalist, job.limits.repeats)
        while not gate.is_shown(evidence := self._evidence()):
            left = results.families_before + job.limits.held_out_cases - results.families_used
            if gate.is_hopeless(evidence, is_last_look=left <= 0):
                return RunVerdict.UNCHANGED, f"The best edits did not help: {_measured(evidence)}."
            if left <= 0:
                return self._unproven(evidence)
            has_looked = results.families_used > results.families_before
            if has_looked and (shortfall := self._shortfall(self.estimate.to_look_again)):
                return self._unproven(evidence, shortfall)
            size = min(left, gate.NEXT_LOOK if results.families_used else gate.FIRST_LOOK)
            if not (unseen := self._unseen_families(size)):
                return self._unproven(evidence, f"No more distinct cases came. {_MORE_CASES}")
            judged.look(unseen, results)
            self._save()
        regressions = [case for case in self._pool.cases if case.is_regression]
        return judged.breakage(regressions, results.held_out) or (
            RunVerdict.IMPROVED,
            f"The edits gave {_measured(evidence)}, more than noise explains.",
        )

    def _evidence(self) -> GateEvidence:
        """Weigh the held-out scores so far, and note the figures in the results."""
        results = self._results
        evidence = GateEvidence.of(results.held_out)
        if len(evidence.gains) > 1:
            baseline = fmean(evidence.baselines)
            results.baseline, results.best = round(baseline, 1), round(baseline + evidence.mean, 1)
            results.interval, results.p_value = evidence.interval, evidence.p_value
        return evidence

    def _unseen_families(self, size: int) -> list[list[Case]]:
        pool, used = self._pool, self._results.families_used
        if (missing := used + size - len(families(pool.held_out))) > 0:
            new = unseen_cases(pool, self._job, self._calls, missing, self._results.lessons)
            pool = replace(pool, held_out=(*pool.held_out, *new))
        self._keep(pool.having_used(pool.cases))
        return families(pool.held_out)[used : used + size]

    def _unproven(self, evidence: GateEvidence, stopped: str = "") -> tuple[RunVerdict, str]:
        found = "The best edits are untested."
        if evidence.gains:
            found = f"The best edits gave {_measured(evidence)}, which does not yet show a gain."
        if self._results.retests >= _MOST_RETESTS:
            return RunVerdict.UNCHANGED, f"{found} They are dropped, after {_MOST_RETESTS} retests."
        kept = "They are kept, and the next run tests them further on fresh cases."
        return RunVerdict.INCONCLUSIVE, " ".join(filter(None, (found, kept, stopped)))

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

    def _keep(self, pool: Pool) -> None:
        self._pool = pool
        self._artifacts.keep_pool(pool)

    def _save(self) -> None:
        calls, tokens = self._paid_before
        self._results.llm_calls = calls + self._model.calls
        self._results.tokens = tokens + self._model.tokens
        self._results.tokens_an_attempt = self._evaluator.tokens_an_attempt
        self._artifacts.keep_results(self._results)


def _measured(evidence: GateEvidence) -> str:
    cases = counted(len(evidence.gains), "held-out case")
    return f"{evidence.mean:+.1f} points on {cases} ({evidence.tally})"


def _starting_point(job: EvolutionJob, model: Model, last: Results | None, pool: Pool) -> Results:
    llm, limits = model.settings, job.limits
    inputs = fingerprint(
        (job.basis, job.rejected, job.runner, limits.search_cases, limits.max_growth),
        (llm.provider, llm.model, llm.actor.model, llm.judge.model, llm.reflect.model),
    )
    new = Results(job.skill.name, secrets.token_hex(8), inputs)
    if last and last.inputs == inputs and (pool.search or not last.cases_chosen):
        again = replace(last, verdict=None, reason="")
        if not (last.verdict and last.verdict.is_final):
            return again
        if last.awaits_retest:
            # The scores so far stay in the test. Starting it anew would give chance a second try.
            again.retests, again.families_before = last.retests + 1, last.families_used
            return replace(again, run=new.run, llm_calls=0, tokens=0)
    return replace(new, tokens_an_attempt=last.tokens_an_attempt if last else None)
