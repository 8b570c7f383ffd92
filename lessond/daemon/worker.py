"""A thread that repeats one step, and that backs off and tries again when the step fails."""

import threading
import time
from collections.abc import Callable

from lessond.app import App
from lessond.app.problems import report
from lessond.errors import LessondError
from lessond.log import log

_LONGEST_BACKOFF_SECONDS = 60


class Worker(threading.Thread):
    """`step` returns the seconds to sleep before the next one, or None to sleep until woken."""

    def __init__(
        self,
        app: App,
        name: str,
        step: Callable[[], float | None],
        stopping: threading.Event,
        hung_after_seconds: float = float("inf"),
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._app = app
        self._step = step
        self._stopping = stopping
        self._hung_after_seconds = hung_after_seconds
        self._woken = threading.Event()
        self._busy_since: float | None = None

    def wake(self) -> None:
        self._woken.set()

    @property
    def is_hung(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > self._hung_after_seconds

    def run(self) -> None:
        failures = 0
        while True:
            self._woken.clear()
            if self._stopping.is_set():
                break
            self._busy_since = time.monotonic()
            try:
                pause = self._step()
            except Exception as error:
                failures += 1
                self._busy_since = None
                if not self._stopping.is_set():
                    report_failure(self._app, self.name, error)
                self._stopping.wait(backoff_seconds(failures))
                continue
            if failures:
                failures = 0
                report(self._app, self.name, None)
            self._busy_since = None
            self._woken.wait(pause)
        self._app.store.close()


def backoff_seconds(failures: int) -> float:
    return min(2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF_SECONDS)


def report_failure(app: App, job: str, error: Exception) -> None:
    """Show a job's failure in `status`. One that looks like a bug is logged as an error too."""
    if not isinstance(error, LessondError | OSError):
        log.error("a step failed", part=job, exc_info=(type(error), error, error.__traceback__))
    report(app, job, f"The {job} worker has paused and will retry: {error}")
