"""Running the table of jobs side by side: a worker for each step, and a scheduler for the rest.

All that passes between jobs is in the database, so a wake-up is only a hint.
"""

import gc
import threading
import time
from functools import partial

from lessond.app import App
from lessond.daemon import jobs
from lessond.daemon.pipeline import Phase, Pipeline
from lessond.daemon.scheduler import Scheduler, Timed
from lessond.daemon.watcher import Watcher
from lessond.daemon.worker import Worker
from lessond.log import log

_PLAN_SECONDS = 30  # how soon a sleep or a jump of the clock is noticed
_STOP_SECONDS = 5
_HUNG_STOP_SECONDS = 600


class Engine:
    """Runs for as long as its `with` block."""

    def __init__(self, app: App) -> None:
        self._pipeline = pipeline = Pipeline(app, on_phase=self._on_phase)
        self._stopping_since: float | None = None
        stopping = pipeline.stopping
        self._workers = {
            job.name: Worker(
                app, job.name, partial(self._run_step, job), stopping, job.hung_after_seconds
            )
            for job in jobs.JOBS
            if isinstance(job, jobs.Triggered)
        }
        self._workers["scheduling"] = planner = Worker(app, "scheduling", self._plan, stopping)
        timed = (job for job in jobs.JOBS if isinstance(job, Timed))
        self._scheduler = Scheduler(app, timed, stopping, planner.wake)
        pipeline.log_events = Watcher(self._workers["reading"].wake)
        pipeline.skill_events = Watcher(self._workers["skills"].wake)
        self._watchers = (pipeline.log_events, pipeline.skill_events)
        self._threads: list[threading.Thread] = [*self._workers.values()]
        if link := pipeline.connect(on_update=self._workers["capture"].wake):
            self._threads += link.threads()

    def __enter__(self) -> "Engine":
        self._pipeline.prepare()
        self._scheduler.start()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.stop()
        for watcher in self._watchers:
            watcher.close()

    def _wake(self) -> None:
        """Have every step look for work, and the timed jobs planned afresh."""
        for worker in self._workers.values():
            worker.wake()

    def stop(self) -> list[str]:
        """Returns the jobs that are still running. Only the first call waits for them."""
        if self._stopping_since is None:
            self._stopping_since = time.monotonic()
            self._pipeline.interrupt()
            self._scheduler.stop()
            if self._pipeline.link:
                self._pipeline.link.stop()
            self._wake()
        threads = self._threads + self._scheduler.threads
        for thread in threads:
            thread.join(max(0, self._stopping_since + _STOP_SECONDS - time.monotonic()))
        return [thread.name for thread in threads if thread.is_alive()]

    @property
    def is_healthy(self) -> bool:
        if self._stopping_since is not None:
            return time.monotonic() - self._stopping_since < _HUNG_STOP_SECONDS
        alive = all(thread.is_alive() for thread in self._threads)
        return alive and not any(worker.is_hung for worker in self._workers.values())

    def _run_step(self, step: jobs.Triggered) -> float | None:
        if not self._pipeline.is_ready_for(step.after):
            return None
        pause = step.run(self._pipeline)
        if pause == 0:
            for name in step.wakes:
                self._workers[name].wake()
        return pause

    def _plan(self) -> float:
        if self._pipeline.is_ready_for(Phase.HISTORY_LEARNED):
            self._scheduler.plan()
        # The collector's threshold is set for a backlog. At a steady trickle, the cycles that each
        # HTTP request leaves would add up to megabytes before it was reached.
        gc.collect()
        return _PLAN_SECONDS

    def _on_phase(self, phase: Phase) -> None:
        self._wake()
        if phase is Phase.HISTORY_LEARNED:
            log.info("caught up; following")
