"""Tries a skill on cases: an actor follows it, and a judge who never sees it marks the answers."""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field, RootModel

from lessond.config.llm import Role
from lessond.errors import ConfigError
from lessond.evolution.artifacts import Artifacts
from lessond.evolution.calls import (
    Calls,
    EvolutionJob,
    instructions,
    raise_if_unusable,
    tagged,
    usable,
)
from lessond.evolution.cases import Case, Signal, fingerprint
from lessond.evolution.linked import with_linked_files
from lessond.llm.command import AgentProgram, Output
from lessond.llm.errors import BadReplyError, ModelUnavailableError, quoted
from lessond.llm.replies import parse_json, unusable
from lessond.llm.waiting import Loop
from lessond.places import SCRATCH_PREFIX
from lessond.skills.skill import Skill, write_copy
from lessond.text.redaction import redact

ANSWERS_A_CALL = 8  # of the judge; even, so that both answers to a case share a call

_UNUSABLE_SHARE = 0.25  # beyond it, what is left would not be a fair sample


class Runner:
    """Gets answers from the user's own command, evolution.runner, in place of the actor model."""

    def __init__(
        self, job: EvolutionJob, artifacts: Artifacts, stop: threading.Event, timeout: float
    ) -> None:
        self._name, *self._arguments = job.runner
        if not shutil.which(self._name, path=job.env.get("PATH", "")):
            raise ConfigError(
                f"evolution.runner names `{self._name}`, which is not a command on lessond's PATH. "
                "Nothing was spent. Give its full path."
            )
        self._command = AgentProgram(self._name, job.env)
        self._artifacts = artifacts
        self._stop = stop
        self._timeout = timeout

    def answer(self, skill: Skill, scenario: str, name: str) -> str:
        """Run the command on a copy of the skill. The answer is saved for a run that resumes."""
        if kept := self._artifacts.answer(name):
            return kept
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as scratch:
            folder = Path(scratch, skill.folder.name)
            write_copy(skill, folder)
            with closing(Loop(self._stop)) as loop:
                output = loop.run(self._run(folder, scenario))
        if output.status:
            raise ModelUnavailableError(
                f"The runner `{self._name}` exited with status {output.status}: "
                f"{quoted(output.stderr, key='')}. Check evolution.runner in a terminal."
            )
        if not (answer := redact(output.stdout.strip())):
            raise BadReplyError(f"The runner `{self._name}` printed no answer on stdout.")
        self._artifacts.keep_answer(name, answer)
        return answer

    async def _run(self, folder: Path, scenario: str) -> Output:
        arguments = [argument.replace("{skill}", str(folder)) for argument in self._arguments]
        try:
            async with asyncio.timeout(self._timeout):
                return await self._command.run(arguments, scenario, {"SKILL_DIR": str(folder)})
        except TimeoutError:
            raise ModelUnavailableError(
                f"The runner `{self._name}` did not answer within {self._timeout:g} s. "
                "Raise llm.actor.timeout."
            ) from None


@dataclass(frozen=True)
class Attempt:
    skill: Skill
    case: Case
    name: str  # attempts under different names share no reply

    @property
    def key(self) -> str:
        return fingerprint(self.skill.text, self.case.id, self.name)


@dataclass(frozen=True)
class Mark:
    requirement: str
    score: float
    reason: str


@dataclass(frozen=True)
class Trace:
    """The answer to one case, with a mark for each requirement."""

    case: Case
    answer: str
    marks: tuple[Mark, ...]

    @property
    def score(self) -> float:
        """The mean of the marks. A lesson that the case was written for counts as half."""
        first, *rest = (mark.score for mark in self.marks)
        return fmean([first, fmean(rest)] if self.case.lesson and rest else [first, *rest])


class _Judged(BaseModel):
    reason: str = ""
    score: float = Field(ge=0, le=100)


_Judgement = RootModel[dict[str, _Judged]]


class Evaluator:
    def __init__(
        self, calls: Calls, runner: Runner | None, tokens_an_attempt: float | None
    ) -> None:
        self._calls = calls
        self._runner = runner
        self.tokens_an_attempt = tokens_an_attempt  # as last measured

    def run(self, doing: str, attempts: Sequence[Attempt]) -> list[Trace | None]:
        """Make and mark the attempts. One with no usable reply gives None, never a low score."""
        model, tolerated = self._calls.model, max(1, len(attempts) * _UNUSABLE_SHARE)
        calls, tokens = model.calls, model.tokens
        answers = self._calls.each(doing, self._answer, attempts)
        raise_if_unusable(answers, more_than=tolerated)
        answered = [
            (a, text) for a, text in zip(attempts, answers, strict=True) if isinstance(text, str)
        ]
        batches = [
            answered[n : n + ANSWERS_A_CALL] for n in range(0, len(answered), ANSWERS_A_CALL)
        ]
        marked = self._calls.each(f"{doing}, marking", self._mark, batches)
        # One answer that the judge will not take must not cost the others their marks.
        alone = [
            [item]
            for batch, result in zip(batches, marked, strict=True)
            if isinstance(result, BadReplyError)
            for item in batch
        ]
        retried = self._calls.each(f"{doing}, marking again", self._mark, alone)
        raise_if_unusable([*answers, *retried], more_than=tolerated)
        # Replayed attempts cost nothing, and say nothing about what the next will cost.
        if attempts and model.calls - calls >= len(batches) + (
            0 if self._runner else len(attempts)
        ):
            self.tokens_an_attempt = (model.tokens - tokens) / len(attempts)
        traces = {key: trace for done in usable([*marked, *retried]) for key, trace in done.items()}
        return [traces.get(attempt.key) for attempt in attempts]

    def _answer(self, attempt: Attempt) -> str:
        if self._runner:
            return self._runner.answer(attempt.skill, attempt.case.scenario, attempt.key)
        system = f"{instructions('actor')}\n{with_linked_files(attempt.skill)}"
        return self._calls.ask(Role.ACTOR, system, attempt.case.scenario, str, attempt.key)

    def _mark(self, batch: Sequence[tuple[Attempt, str]]) -> dict[str, Trace]:
        """Mark several answers in one call, and return their traces by the attempts' keys."""
        numbers, items = map(str, count(1)), []
        asked: list[dict[str, str]] = []
        for attempt, answer in batch:
            judged = (pair for pair in _signals(attempt.case) if pair[0].check == "judge")
            asked.append({next(numbers): _requirement(*pair) for pair in judged})
            if listed := "\n".join(f"{number}. {text}" for number, text in asked[-1].items()):
                item = tagged(request=attempt.case.scenario, answer=answer, requirements=listed)
                items.append(tagged(item=item))

        def parse(reply: str) -> dict[str, _Judged]:
            given = parse_json(reply, _Judgement).root
            if any(own.keys() - given.keys() for own in asked):
                raise unusable("it leaves a requirement unmarked")
            return given

        given: dict[str, _Judged] = {}
        if prompt := "\n\n".join(items):
            name = fingerprint([attempt.key for attempt, _ in batch])
            given = self._calls.ask(Role.JUDGE, instructions("judge"), prompt, parse, name)
        traces = {}
        for (attempt, answer), own in zip(batch, asked, strict=True):
            marks = [Mark(text, given[n].score, given[n].reason) for n, text in own.items()]
            signals = _signals(attempt.case)
            marks += [_checked(s, wanted, answer) for s, wanted in signals if s.check != "judge"]
            traces[attempt.key] = Trace(attempt.case, answer, tuple(marks))
        return traces


def _signals(case: Case) -> list[tuple[Signal, bool]]:
    """Return each signal, and whether it is wanted."""
    return [(signal, True) for signal in case.good] + [(signal, False) for signal in case.bad]


def _requirement(signal: Signal, wanted: bool) -> str:
    what = {"judge": "", "literal": "the text ", "regex": "a match for "}[signal.check]
    return f"{'SHOW' if wanted else 'AVOID'}: {what}{signal.text}"


def _checked(signal: Signal, wanted: bool, answer: str) -> Mark:
    found = signal.found_in(answer)
    reason = "It is there." if found else "It is not there."
    return Mark(_requirement(signal, wanted), 100 * (found == wanted), reason)
