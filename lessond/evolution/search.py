"""Searches for better edits. gepa chooses which version to build on, and we propose and score.

The search's scores only choose a finalist. The best of several noisy scores is too high, so the
gain is measured afresh by the gate.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.core.result import GEPAResult
from pydantic import BaseModel, Field

from lessond.config.llm import Role
from lessond.evolution.artifacts import Round
from lessond.evolution.calls import Calls, EvolutionJob, instructions, tagged
from lessond.evolution.cases import Case
from lessond.evolution.edits import Edit, UnplacedEditError, applied, with_replacement
from lessond.evolution.evaluation import Attempt, Evaluator, Trace
from lessond.evolution.objections import objection, room_to_grow
from lessond.llm.errors import BadReplyError
from lessond.llm.replies import parse_json, unusable
from lessond.text.display import excerpt
from lessond.text.redaction import redact

TRACES_SHOWN = 4
Candidate = dict[str, str]

_LONGEST_ANSWER = 4000
_LONGEST_REASON = 200
_REJECTIONS_SHOWN = 20
_SKILL = "skill"  # the one component of gepa's candidates
_FLAWLESS = 95
_POINTS_AN_EDIT = 1  # what each edit must earn, so that idle ones do not ride along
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

    It keeps nothing on disk. A resumed run replays it from the cached replies.
    """

    propose_new_texts: ProposalFn | None = None  # gepa looks here before it looks at its argument

    def __init__(
        self, job: EvolutionJob, cases: Sequence[Case], calls: Calls, evaluator: Evaluator
    ) -> None:
        self._job = job
        self._cases = list(cases)
        self._calls = calls
        self._evaluator = evaluator
        self._edits: dict[str, tuple[Edit, ...]] = {job.skill.text: ()}
        self._traces: dict[str, dict[str, Trace]] = {}
        self._unusable = 0
        self.rounds: list[Round] = []

    def finalist(self, may_continue: Callable[[], bool]) -> tuple[Edit, ...]:
        """Return the best edits found, if any. `may_continue` is asked before each round."""
        original = self._job.skill.text
        self._evaluate(original, "Trying the skill as it is")
        self._cases = [case for case in self._cases if case.id in self._traces[original]]
        try:
            found: GEPAResult[str, int] = optimize(
                {_SKILL: original},
                self._cases,
                adapter=self,
                custom_candidate_proposer=self._propose,
                # Every round sees every case: on a few, noise would decide what is kept.
                reflection_minibatch_size=len(self._cases),
                skip_perfect_score=False,
                stop_callbacks=lambda gepa_state: not may_continue() or self._is_finished(),
                logger=self,
                seed=0,
            )
        except _Abort as abort:
            raise abort.args[0] from None
        if self._unusable and self._unusable == len(self.rounds):
            raise unusable("it proposed no usable edit")
        texts = [candidate[_SKILL] for candidate in found.candidates]
        best = max(texts, key=lambda t: self.score(t) - _POINTS_AN_EDIT * len(self._edits[t]))
        return self._edits[best]

    def score(self, text: str) -> float:
        return fmean(self._trace(text, case).score for case in self._cases)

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
        weak = [trace for trace in ranked[:TRACES_SHOWN] if trace.score < _FLAWLESS]
        return {_SKILL: [{"trace": trace} for trace in weak]}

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
            edits = _ask_for_edits(self._calls, self._job, self._edits[parent], worst, self.rounds)
        except (BadReplyError, UnplacedEditError) as error:
            self._unusable += isinstance(error, BadReplyError)
            self.rounds.append(Round((), f"Not tried. {error}"))
            return None
        reasons = tuple(edit.reason for edit in edits if edit not in self._edits[parent])
        child = applied(self._job.skill.text, edits)
        refusal = "It changes nothing that is new." if child in self._edits else None
        if refusal := refusal or objection(self._job, edits, self._cases):
            self.rounds.append(Round(reasons, f"Not tried. {refusal}"))
            return None
        self._edits[child] = edits
        self._evaluate(child, f"Round {len(self.rounds) + 1}: trying the edits")
        kept = self.score(child) > self.score(parent)
        outcome = "The answers scored higher." if kept else "The answers scored no higher."
        self.rounds.append(Round(reasons, outcome, round(self.score(child), 1), kept))
        return child

    def _evaluate(self, text: str, doing: str) -> None:
        skill = self._job.skill.with_text(text)
        traces = self._evaluator.run(
            doing, [Attempt(skill, case, "search") for case in self._cases]
        )
        self._traces[text] = {trace.case.id: trace for trace in traces if trace}

    def _trace(self, text: str, case: Case) -> Trace:
        """Return a version's trace, or the original's if the version got no usable reply."""
        return self._traces[text].get(case.id) or self._traces[self._job.skill.text][case.id]

    def _is_finished(self) -> bool:
        """Whether to stop early. gepa would spend every round on a skill with nothing to fix."""
        return self._unusable >= _UNUSABLE_ROUNDS or any(
            all(self._trace(text, case).score >= _FLAWLESS for case in self._cases)
            for text in self._traces
        )


def _ask_for_edits(
    calls: Calls,
    job: EvolutionJob,
    parent: Sequence[Edit],
    worst: Sequence[Trace],
    earlier: Sequence[Round],
) -> tuple[Edit, ...]:
    """Have the model add edits to the parent's. Raises if one of them cannot be placed."""
    text = applied(job.skill.text, parent)
    failed = (r for r in earlier if not r.kept)
    prompt = tagged(
        skill=text,
        weak_answers="\n\n".join(map(_shown, worst)),
        failed_attempts="\n".join(f"- {' '.join(r.reasons)} Outcome: {r.outcome}" for r in failed),
        rejected_by_the_user="\n".join(map(_rejection, job.rejected[-_REJECTIONS_SHOWN:])),
    )
    # In characters of the kind that the skill is written in, since a model cannot count bytes.
    room = room_to_grow(job, text) * len(text) // len(text.encode())
    prompt += f"\n\nTogether, your edits may add at most {max(0, room)} characters."
    reply = calls.each(
        f"Round {len(earlier) + 1}: reflecting",
        lambda name: calls.ask(Role.REFLECT, instructions("reflect"), prompt, _parsed, name),
        [f"round {len(earlier)}"],
    )[0]
    if isinstance(reply, Exception):
        raise reply
    edits = tuple(parent)
    for replacement in reply.edits:
        reason = excerpt(redact(replacement.reason), _LONGEST_REASON)
        find, new = (
            part.replace("\r\n", "\n") for part in (replacement.find or "", replacement.replace)
        )
        edits = with_replacement(job.skill.text, edits, find, new, reason)
    return edits


def _parsed(reply: str) -> _Reply:
    return parse_json(reply, _Reply)


def _shown(trace: Trace) -> str:
    marks = (f"{m.score:.0f}/100 {m.requirement} ({m.reason})" for m in trace.marks)
    answer = trace.answer[:_LONGEST_ANSWER]
    return tagged(request=trace.case.scenario, answer=answer, marks="\n".join(marks))


def _rejection(edit: Edit) -> str:
    return f"- Replacing {excerpt(edit.removed, 200)!r} with {excerpt(edit.added, 300)!r}"
