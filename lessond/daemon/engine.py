"""The daemon's workers, and who wakes whom.

File events wake the reader, which wakes the learner, which wakes the coordinator, which wakes the
Telegram link. All that passes between them is in the database, so a wake-up is only a hint.
"""

import gc
import threading
import time
from collections.abc import Callable

from apscheduler.schedulers.background import BackgroundScheduler

from lessond.app import App
from lessond.app.problems import report
from lessond.daemon import digest, duties, evolution, memory
from lessond.daemon.log_reader import POLL_SECONDS
from lessond.daemon.pipeline import Pipeline
from lessond.daemon.watcher import Watcher
from lessond.delivery.writing import deliver
from lessond.errors import LessondError
from lessond.handlers import coordinator
from lessond.lessons.imports import import_watched
from lessond.lessons.policy import current_policy
from lessond.log import log
from lessond.telegram import pacing

# Does some work, and returns the seconds until it has more. None means until it is woken.
Step = Callable[[], float | None]

_LONGEST_BACKOFF = 60


class Worker(threading.Thread):
    def __init__(
        self, app: App, name: str, step: Step, stopping: threading.Event, patience: float
    ) -> None:
        """`patience` is the longest, in seconds, that a healthy step can take."""
        super().__init__(name=name, daemon=True)
        self._app = app
        self._step = step
        self._stopping = stopping
        self._patience = patience
        self._woken = threading.Event()
        self._busy_since: float | None = None

    def wake(self) -> None:
        self._woken.set()

    @property
    def is_stuck(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > self._patience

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
                self._report(error)
                self._stopping.wait(min(2 ** min(failures, 10) / 2, _LONGEST_BACKOFF))
                continue
            if failures:
                failures = 0
                report(self._app, self.name, None)
            self._busy_since = None
            self._woken.wait(pause)
        self._app.store.close()

    def _report(self, error: Exception) -> None:
        if self._stopping.is_set():
            return
        if not isinstance(error, LessondError | OSError):
            log.error(
                "a step failed", part=self.name, exc_info=(type(error), error, error.__traceback__)
            )
        report(self._app, self.name, f"The {self.name} worker has paused and will retry: {error}")


_LOOK_SECONDS = 60
# The collector's threshold is set for a backlog. At a steady trickle, the cycles that each HTTP
# request leaves would add up to megabytes before it was reached.
_COLLECT_SECONDS = 30
_STOP_SECONDS = 5
# The coordinator's steps are short and need the database, so it is the one to show a hang. The
# others wait on models, which have timeouts of their own, or on a catch-up of any length.
_COORDINATOR_PATIENCE = 600


class Engine:
    """Runs for as long as its `with` block."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._steps = Pipeline(app)
        self._policy = current_policy(app)
        self._stopping_since: float | None = None
        self._logs_read = self._history_learned = False

        def worker(name: str, step: Step, patience: float = float("inf")) -> Worker:
            return Worker(app, name, step, self._steps.stopping, patience)

        def once_learned(step: Callable[[App], float | None]) -> Step:
            return lambda: step(app) if self._history_learned else None

        self._reader = worker("reading", self._read)
        self._learner = worker("learning", self._learn)
        self._coordinator = worker("coordinating", self._coordinate, _COORDINATOR_PATIENCE)
        self._skills = worker("skills", self._follow_skills)
        self._memory = worker("memory", once_learned(memory.step))
        self._scheduled = [
            self._memory,
            worker("calendar", once_learned(_keep_calendar)),
            worker("evolution", once_learned(evolution.step)),
        ]
        self._workers = [self._reader, self._learner, self._coordinator, self._skills]
        self._workers += self._scheduled
        self._threads: list[threading.Thread] = [*self._workers]
        self._log_events = Watcher(self._reader.wake)
        self._skill_events = Watcher(self._skills.wake)
        self._link = self._steps.telegram(on_update=self._memory.wake)
        if self._link:
            self._threads += self._link.threads()
        self._scheduler = BackgroundScheduler(timezone="UTC")

    def __enter__(self) -> "Engine":
        self._steps.prepare()
        for job, seconds in ((self._look_around, _LOOK_SECONDS), (gc.collect, _COLLECT_SECONDS)):
            self._scheduler.add_job(job, "interval", seconds=seconds, misfire_grace_time=None)
        self._scheduler.start()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()
        self._log_events.close()
        self._skill_events.close()

    def stop(self) -> list[str]:
        """Returns the workers that are still in a step. Only the first call waits for them."""
        if self._stopping_since is None:
            self._stopping_since = time.monotonic()
            self._steps.interrupt()
            self._scheduler.shutdown(wait=False)
            if self._link:
                self._link.stop()
            self._wake(self._workers)
        for thread in self._threads:
            thread.join(max(0, self._stopping_since + _STOP_SECONDS - time.monotonic()))
        return [thread.name for thread in self._threads if thread.is_alive()]

    @property
    def is_healthy(self) -> bool:
        if self._stopping_since is not None:
            return time.monotonic() - self._stopping_since < _COORDINATOR_PATIENCE
        alive = all(thread.is_alive() for thread in self._threads)
        return alive and not any(worker.is_stuck for worker in self._workers)

    def _look_around(self) -> None:
        self._skill_events.ask_for_scan()
        self._wake(self._scheduled)

    def _read(self) -> float:
        if not self._logs_read:
            self._steps.logs.watch(self._log_events)
            self._steps.read_history()
            self._logs_read = True
            self._wake(self._workers)
        if not self._steps.logs.follow(self._log_events):
            return POLL_SECONDS
        self._learner.wake()
        return 0

    def _learn(self) -> float | None:
        if not self._logs_read:
            return None
        if self._steps.learner.step():
            self._wake([self._coordinator, self._memory])
            return 0
        if not self._history_learned:
            pacing.note_history_read(self._app)
            self._history_learned = True
            self._wake([self._coordinator, *self._scheduled])
            log.info("caught up; following")
        return self._steps.learner.retry_in

    def _coordinate(self) -> float:
        import_watched(self._app)
        if (policy := current_policy(self._app)) is not self._policy:
            self._policy = policy
            log.info("learning rules reloaded", warnings="; ".join(policy.warnings) or None)
        coordinator.settle(self._app)
        if self._link:
            self._link.wake()
        return POLL_SECONDS

    def _follow_skills(self) -> float | None:
        return self._steps.skills.follow(self._skill_events) if self._logs_read else None

    @staticmethod
    def _wake(workers: list[Worker]) -> None:
        for worker in workers:
            worker.wake()


def _keep_calendar(app: App) -> None:
    deliver(app, recheck=True)
    duties.run_due(app)
    digest.send_if_due(app)
