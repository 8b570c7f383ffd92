"""Tries a skill on cases: an actor follows it, and a judge who never sees it marks the answer."""

import asyncio
import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field, RootModel

from lessond.config.llm import Role
from lessond.errors import ConfigError
from lessond.evolution.artifacts import Artifacts
from lessond.evolution.calls import Calls, EvolutionJob, instructions, raise_if_unusable, tagged
from lessond.evolution.cases import Case, Signal, fingerprint
from lessond.llm.command import Command, Output
from lessond.llm.errors import BadReplyError, ModelUnavailableError, quoted
from lessond.llm.replies import parse_json, unusable
from lessond.llm.waiting import Loop
from lessond.places import SCRATCH_PREFIX
from lessond.skills.skill import Skill, write_copy
from lessond.text.redaction import redact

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
        self._command = Command(self._name, job.env)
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
        return fmean(mark.score for mark in self.marks)


class _Judged(BaseModel):
    reason: str = ""
    score: float = Field(ge=0, le=100)


_Judgement = RootModel[dict[str, _Judged]]


class Evaluator:
    def __init__(self, calls: Calls, runner: Runner | None = None) -> None:
        self._calls = calls
        self._runner = runner
        self.tokens_an_attempt: float | None = None  # as last measured

    def run(self, doing: str, attempts: Sequence[Attempt]) -> list[Trace | None]:
        """Make and mark the attempts. One with no usable reply gives None, never a low score."""
        model = self._calls.model
        calls, tokens = model.calls, model.tokens
        results = self._calls.each(doing, self._trace, attempts)
        raise_if_unusable(results, more_than=max(1, len(attempts) * _UNUSABLE_SHARE))
        # Replayed attempts cost nothing, and say nothing about what the next will cost.
        if attempts and model.calls - calls >= len(attempts) * (1 if self._runner else 2):
            self.tokens_an_attempt = (model.tokens - tokens) / len(attempts)
        return [result if isinstance(result, Trace) else None for result in results]

    def _trace(self, attempt: Attempt) -> Trace:
        skill, case = attempt.skill, attempt.case
        name = fingerprint(skill.text, case.id, attempt.name)
        if self._runner:
            answer = self._runner.answer(skill, case.scenario, name)
        else:
            system = f"{instructions('actor')}\n{tagged(skill=skill.text)}"
            answer = self._calls.ask(Role.ACTOR, system, case.scenario, str, name)
        signals = [(s, True) for s in case.good] + [(s, False) for s in case.bad]
        marks = [_checked(s, wanted, answer) for s, wanted in signals if s.check != "judge"]
        if asked := [_requirement(s, wanted) for s, wanted in signals if s.check == "judge"]:
            marks += self._judged(case.scenario, answer, asked, name)
        return Trace(case, answer, tuple(marks))

    def _judged(self, scenario: str, answer: str, requirements: list[str], name: str) -> list[Mark]:
        numbered = {str(number): text for number, text in enumerate(requirements, 1)}

        def marks(reply: str) -> list[Mark]:
            judged = parse_json(reply, _Judgement).root
            if numbered.keys() - judged.keys():
                raise unusable("it leaves a requirement unmarked")
            return [Mark(text, judged[n].score, judged[n].reason) for n, text in numbered.items()]

        listed = "\n".join(f"{number}. {text}" for number, text in numbered.items())
        prompt = tagged(request=scenario, answer=answer, requirements=listed)
        return self._calls.ask(Role.JUDGE, instructions("judge"), prompt, marks, name)


def _requirement(signal: Signal, wanted: bool) -> str:
    what = {"judge": "", "literal": "the text ", "regex": "a match for "}[signal.check]
    return f"{'SHOW' if wanted else 'AVOID'}: {what}{signal.text}"


def _checked(signal: Signal, wanted: bool, answer: str) -> Mark:
    found = signal.found_in(answer)
    reason = "It is there." if found else "It is not there."
    return Mark(_requirement(signal, wanted), 100 * (found == wanted), reason)
