"""The user's own agent in place of the actor model."""

import asyncio
import shutil
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from lessond.errors import ConfigError
from lessond.learning.redaction import redact
from lessond.llm import SCRATCH_PREFIX
from lessond.llm.command import Command, Output
from lessond.llm.errors import BadReplyError, ModelUnavailableError, quoted
from lessond.llm.waiting import Loop
from lessond.skills.evolution.artifacts import Artifacts
from lessond.skills.evolution.job import Job
from lessond.skills.skill import Skill, write_copy


class Runner:
    def __init__(
        self, job: Job, artifacts: Artifacts, stop: threading.Event, timeout: float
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
        """Kept under its name, as the model's replies are, for a run that resumes."""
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
