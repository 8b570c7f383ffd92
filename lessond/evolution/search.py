"""Searches for better edits. gepa chooses which version to build on, and we propose and score.

The search's scores only choose a finalist. The best of several noisy scores is too high, so the
gain is measured afresh by the gate.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from pydantic import BaseModel, Field

from lessond.config.llm import Role
from lessond.evolution.artifacts import Round
from lessond.evolution.calls import Calls, EvolutionJob, instructions, tagged
from lessond.evolution.case_writing import lessons_in
from lessond.evolution.cases import Case
from lessond.evolution.edits import SkillEdit, UnplacedEditError, applied, with_replacement
from lessond.evolution.evaluation import Attempt, Evaluator, Trace
from lessond.evolution.linked import with_linked_files
from lessond.evolution.objections import objection, room_to_grow
from lessond.evolution.split import lessons_in_turn
from lessond.llm.errors import BadReplyError
from lessond.llm.replies import parse_json, unusable
from lessond.text.display import excerpt
from lessond.text.redaction import redact

TRACES_SHOWN = 6
Candidate = dict[str, str]

_LONGEST_ANSWER = 4000
_LONGEST_REASON = 200
_REJECTIONS_SHOWN = 20
_SKILL = "skill"  # the one component of gepa's candidates
_FLAWLESS = 95
_POINTS_AN_EDIT = 3  # what each edit must earn on every case, so that idle ones do not ride along
_UNHEEDED = 80
_UNUSABLE_ROUNDS = 2


class _Replacement(BaseModel):
    reason: str = Field(pattern=r"\S")
    find: str | None = None
    replace: str


class _Reply(BaseModel):
    edits: list[_Replacement]


class _Abort(BaseException):
    """Carries a failure past gepa, which swallows every `Exception` that a proposer raises."""


class Search:
    """One search, which is also gepa's adapter, proposer and logger.

    Creating one tries the skill as it is. It keeps nothing on disk.
    A resumed run replays it from the cached replies.
    """

    propose_new_texts: ProposalFn | None = None  # gepa looks here before it looks at its argument

    def __init__(
        self, job: EvolutionJob, cases: Sequence[Case], calls: Calls, evaluator: Evaluator
    ) -> None:
        self._job = job
        self.cases = list(cases)
        self._calls = calls
        self._evaluator = evaluator
        self._edits: dict[str, tuple[SkillEdit, ...]] = {job.skill.text: ()}
        self._traces: dict[str, dict[str, Trace]] = {}
        self._unusable = 0
        self._is_blameless = False  # the model has found nothing more to edit
        self.rounds: list[Round] = []
        self._best = job.skill.text
        self._evaluate(job.skill.text, "Trying the skill as it is")
        self.cases = [case for case in cases if case.id in self._traces[job.skill.text]]

    @property
    def best(self) -> tuple[SkillEdit, ...]:
        return self._edits[self._best]

    @property
    def is_flawless(self) -> bool:
        return self._passes(self._job.skill.text)

    @property
    def unheeded_lessons(self) -> list[str]:
        traces = self._traces[self._job.skill.text].values()
        failed = (t.case.lesson for t in traces if t.case.lesson and t.marks[0].score < _UNHEEDED)
        return list(dict.fromkeys(failed))

    def play(self, may_continue: Callable[[], bool]) -> None:
        """Look for better edits. `may_continue` is asked before each round."""
        try:
            optimize(
                {_SKILL: self._job.skill.text},
                self.cases,
                adapter=self,
                custom_candidate_proposer=self._propose,
                # Every round sees every case: on a few, noise would decide what is kept.
                reflection_minibatch_size=len(self.cases),
                skip_perfect_score=False,
                stop_callbacks=lambda gepa_state: not may_continue() or self._is_finished(),
                logger=self,
                seed=0,
            )
        except _Abort as abort:
            raise abort.args[0] from None
        if self._unusable and self._unusable == len(self.rounds):
            raise unusable("it proposed no usable edit")

    def score(self, text: str) -> float:
        return fmean(self._trace(text, case).score for case in self.cases)

    # What gepa calls

    def evaluate(
        self, batch: list[Case], candidate: Candidate, capture_traces: bool = False
    ) -> EvaluationBatch[Trace, str]:
        traces = [self._trace(candidate[_SKILL], case) for case in batch]
        return EvaluationBatch([t.answer for t in traces], [t.score for t in traces], traces)

    def make_reflective_dataset(
        self,
        candidate: Candidate,
        eval_batch: EvaluationBatch[Trace, str],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        ranked = sorted(eval_batch.trajectories or [], key=lambda trace: trace.score)
        weak = {trace.case: trace for trace in ranked if trace.score < _FLAWLESS}
        shown = [weak[case] for case in lessons_in_turn(list(weak))[:TRACES_SHOWN]]
        return {_SKILL: [{"trace": trace} for trace in shown]}

    def _propose(
        self,
        candidate: Candidate,
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> Candidate:
        worst = [record["trace"] for record in reflective_dataset[_SKILL]]
        try:
            child = self._play_round(candidate[_SKILL], worst)
        except Exception as error:
            raise _Abort(error) from error
        return {_SKILL: child} if child else {}

    def log(self, message: str) -> None:
        """Without a logger, gepa prints every candidate on stdout."""

    def _play_round(self, parent: str, worst: list[Trace]) -> str | None:
        try:
            replacements = self._ask_for_edits(parent, worst)
        except BadReplyError as error:
            self._unusable += 1
            self.rounds.append(Round((), f"Not tried. {error}"))
            return None
        self._is_blameless = not replacements
        edits, refusals = self._acceptable(self._edits[parent], replacements)
        reasons = tuple(edit.reason for edit in edits if edit not in self._edits[parent])
        child = applied(self._job.skill.text, edits)
        if child in self._edits:
            self.rounds.append(Round(reasons, "There was nothing new to try.", refused=refusals))
            return None
        self._edits[child] = edits
        self._evaluate(child, f"Round {len(self.rounds) + 1}: trying the edits")
        if kept := self._beats(child, self._best):
            self._best = child
        outcome = "The answers scored higher." if kept else "The answers scored no higher."
        self.rounds.append(Round(reasons, outcome, round(self.score(child), 1), kept, refusals))
        return child

    def _ask_for_edits(self, text: str, worst: Sequence[Trace]) -> list[_Replacement]:
        job, calls, number = self._job, self._calls, len(self.rounds) + 1
        failed = [f"{' '.join(r.reasons)} Outcome: {r.outcome}" for r in self.rounds if not r.kept]
        failed += [refusal for played in self.rounds for refusal in played.refused]
        prompt = f"{with_linked_files(job.skill.with_text(text))}\n\n" + tagged(
            lessons=lessons_in(self.cases, job.corrections),
            weak_answers="\n\n".join(map(_shown, worst)),
            failed_attempts="\n".join(f"- {line}" for line in failed),
            rejected_by_the_user="\n".join(map(_rejection, job.rejected[-_REJECTIONS_SHOWN:])),
        )
        # In characters of the kind that the skill is written in, since a model cannot count bytes.
        room = room_to_grow(job, text) * len(text) // len(text.encode())
        prompt += f"\n\nTogether, your edits may add at most {max(0, room)} characters."
        (reply,) = calls.each(
            f"Round {number}: reflecting",
            lambda name: calls.ask(Role.REFLECT, instructions("reflect"), prompt, _parsed, name),
            [f"round {number}"],
        )
        if isinstance(reply, Exception):
            raise reply
        return reply.edits

    def _acceptable(
        self, edits: tuple[SkillEdit, ...], replacements: Sequence[_Replacement]
    ) -> tuple[tuple[SkillEdit, ...], tuple[str, ...]]:
        """Add each replacement that draws no objection, and say why the others were refused."""
        refusals = []
        for given in replacements:
            reason = excerpt(redact(given.reason), _LONGEST_REASON)
            find, new = (part.replace("\r\n", "\n") for part in (given.find or "", given.replace))
            try:
                more = with_replacement(self._job.skill.text, edits, find, new, reason)
                refusal = objection(self._job, more, self.cases)
            except UnplacedEditError as error:
                more, refusal = edits, str(error)
            if refusal:
                refusals.append(f"{reason} Refused: {refusal}")
            else:
                edits = more
        return edits, tuple(refusals)

    def _beats(self, text: str, rival: str) -> bool:
        """Compare by squared differences, so that noise on many cases hides no fix to a few."""
        gains = (self._trace(text, c).score - self._trace(rival, c).score for c in self.cases)
        extra = len(self._edits[text]) - len(self._edits[rival])
        return fmean(gain * abs(gain) for gain in gains) > extra * _POINTS_AN_EDIT**2

    def _evaluate(self, text: str, doing: str) -> None:
        skill = self._job.skill.with_text(text)
        traces = self._evaluator.run(doing, [Attempt(skill, case, "search") for case in self.cases])
        self._traces[text] = {trace.case.id: trace for trace in traces if trace}

    def _trace(self, text: str, case: Case) -> Trace:
        """Return a version's trace, or the original's if the version got no usable reply."""
        return self._traces[text].get(case.id) or self._traces[self._job.skill.text][case.id]

    def _is_finished(self) -> bool:
        """Whether to stop early. gepa would spend every round on a skill with nothing to fix."""
        return self._unusable >= _UNUSABLE_ROUNDS or self._is_blameless or self._passes(self._best)

    def _passes(self, text: str) -> bool:
        return all(self._trace(text, case).score >= _FLAWLESS for case in self.cases)


def _parsed(reply: str) -> _Reply:
    return parse_json(reply, _Reply)


def _shown(trace: Trace) -> str:
    marks = (f"{m.score:.0f}/100 {m.requirement} ({m.reason})" for m in trace.marks)
    answer = trace.answer[:_LONGEST_ANSWER]
    return tagged(request=trace.case.scenario, answer=answer, marks="\n".join(marks))


def _rejection(edit: SkillEdit) -> str:
    return f"- Replacing {excerpt(edit.removed, 200)!r} with {excerpt(edit.added, 300)!r}"
