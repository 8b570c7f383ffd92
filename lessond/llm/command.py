"""Running an agent's command once, away from the user's projects and keys."""

import asyncio
import os
import re
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

from lessond.llm.errors import ModelBusyError, ModelUnavailableError, quoted
from lessond.llm.exchange import is_on_this_machine
from lessond.places import SCRATCH_PREFIX

# Without a system prompt of ours, a command would use its own, which is long.
PLAIN_SYSTEM = "Follow the instructions that you are given."
# An inherited key would be billed instead of the subscription, and an inherited address would be
# sent the subscription's login. The rest are this process's own.
_WITHHELD_ENDINGS = ("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")
_WITHHELD_BEGINNINGS = ("LESSOND_", "NOTIFY_SOCKET", "WATCHDOG_", "CLAUDECODE")
# A small request can pass a rate limit that stops a large one, which must not be blamed for it.
_BUSY = re.compile(r"overloaded|rate.limit|\b429\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Output:
    status: int
    stdout: str
    stderr: str


class AgentProgram:
    def __init__(self, name: str, env: Mapping[str, str], base_url: str = "") -> None:
        self._name = name
        endings = _WITHHELD_ENDINGS + (("_PROXY",) if is_on_this_machine(base_url) else ())
        self._env = {
            variable: value
            for variable, value in env.items()
            if not variable.upper().endswith(endings)
            and not variable.startswith(_WITHHELD_BEGINNINGS)
        }

    async def run(self, arguments: Sequence[str], stdin: str, given: Mapping[str, str]) -> Output:
        """`given` holds variables to add; empty ones are left out."""
        executable = shutil.which(self._name, path=self._env.get("PATH", ""))
        if executable is None:
            raise ModelUnavailableError(
                f"There is no `{self._name}` command on lessond's PATH.",
                "Install it or add its folder to PATH, or choose another llm.provider.",
            )
        env = self._env | {variable: value for variable, value in given.items() if value}
        with self.scratch() as folder:
            return await _run([str(Path(executable).absolute()), *arguments], stdin, folder, env)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty private folder. A system error while it is in use is a failure to run."""
        try:
            # A killed command may still be writing there.
            with tempfile.TemporaryDirectory(
                prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True
            ) as folder:
                yield Path(folder)
        except OSError as error:
            raise ModelUnavailableError(
                f"Cannot run `{self._name}`: {error.strerror}.", "Check that it runs in a terminal."
            ) from error

    def failure(self, message: str, key: str, tokens: int = 0) -> ModelUnavailableError:
        what = f"`{self._name}` failed: {quoted(message, key)}."
        if any(sign in message.lower() for sign in ("unknown option", "unexpected argument")):
            # Each option keeps tools, hooks or saved sessions out, so none is dropped to get by.
            return ModelUnavailableError(what, "Upgrade it: lessond needs that option.")
        if _BUSY.search(message):
            return ModelBusyError(what, "Try again later.", tokens=tokens)
        remedy = (
            "Run it in a terminal to check its login and limits. If it needs a key from a "
            "variable, name that in llm.api_key_env."
        )
        return ModelUnavailableError(what, remedy, may_be_the_text=True, tokens=tokens)


async def _run(argv: list[str], stdin: str, folder: Path, env: dict[str, str]) -> Output:
    process = await asyncio.create_subprocess_exec(
        *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=folder, env=env, start_new_session=True
    )
    try:
        stdout, stderr = await process.communicate(stdin.encode())
    finally:
        # The whole group: these commands are launchers, and their children do the spending.
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for zombies
            os.killpg(process.pid, signal.SIGKILL)
        # A child that left the group may hold the pipes open, and `wait` waits for them too.
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
    status = process.returncode or 0
    return Output(status, stdout.decode(errors="replace"), stderr.decode(errors="replace"))
