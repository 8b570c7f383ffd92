"""Running the timed jobs with APScheduler, from the last runs that the database holds.

APScheduler keeps no record across restarts, and its timer stands still while a laptop sleeps. So
`Scheduler.plan` gives it each job's next time again and again. A job that was missed, however
many times, then runs once.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.executors.base import BaseExecutor, run_job
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from lessond.app import App
from lessond.app.problems import report
from lessond.config.cron import Cron
from lessond.daemon.worker import backoff_seconds, report_failure
from lessond.store import keyvalue
from lessond.store.database import moment, stamp


@dataclass
class Every(BaseTrigger):  # type: ignore[misc]
    """Counts from now. APScheduler's own interval would list every slot that a clock jump skips."""

    interval: timedelta

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


@dataclass
class CronTrigger(BaseTrigger):  # type: ignore[misc]
    """Our reading of cron. APScheduler's own takes weekday 0 for Monday."""

    cron: Cron

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return self.cron.next_after(now)


def every(*, hours: int = 0, days: int = 0) -> Callable[[App], Every]:
    return lambda app: Every(timedelta(hours=hours, days=days))


@dataclass(frozen=True)
class Timed:
    """A job that comes round by the clock, once the history has been learned."""

    name: str
    run: Callable[[App], object]
    trigger: Callable[[App], Every | CronTrigger | None]  # None if the settings turn the job off
    own_record: Callable[[App], bool] | None = None  # says if it is due, in place of its last run

    def due_at(self, app: App) -> datetime | None:
        """When it should next run, which is in the past if it is overdue."""
        trigger, now = self.trigger(app), app.now()
        if trigger is None:
            return None
        if self.own_record:
            return now if self.own_record(app) else trigger.get_next_fire_time(None, now)
        with app.store.read() as tx:
            last = moment(keyvalue.get(tx, f"last_run:{self.name}"))
        # A last run in the future means that the clock was set back.
        if last is None or last > app.now():
            return now
        return trigger.get_next_fire_time(None, last)

    def is_due(self, app: App) -> bool:
        due = self.due_at(app)
        return due is not None and due <= app.now()

    def run_and_record(self, app: App) -> None:
        self.run(app)
        if not self.own_record:
            with app.store.write() as tx:
                keyvalue.put(tx, f"last_run:{self.name}", stamp(app.now()))


class Scheduler:
    """Runs nothing before the first `plan`. `ask_for_plan` is called whenever a job has ended."""

    def __init__(
        self,
        app: App,
        jobs: Iterable[Timed],
        stopping: threading.Event,
        ask_for_plan: Callable[[], None],
    ) -> None:
        self._app = app
        self._stopping = stopping
        self._ask_for_plan = ask_for_plan
        self._jobs = [job for job in jobs if job.trigger(app)]
        self._running: set[str] = set()
        self._attempts = Counter[str]()  # runs in a row that have left a job still due
        self._retry_at: dict[str, float] = {}
        self._executor = _DaemonThreads()
        self._scheduler = BackgroundScheduler(
            timezone="UTC",
            executors={"default": self._executor},
            job_defaults={"misfire_grace_time": None},
        )
        for job in self._jobs:
            self._scheduler.add_job(
                self._run, job.trigger(app), [job], id=job.name, next_run_time=None
            )

    def start(self) -> None:
        self._scheduler.start()

    def stop(self) -> None:
        """Start no more jobs. Those that are running go on in `threads`."""
        self._scheduler.shutdown(wait=False)

    @property
    def threads(self) -> list[threading.Thread]:
        return list(self._executor.threads.values())

    def plan(self) -> None:
        """Give APScheduler the next time of each job that is not running."""
        for job in self._jobs:
            if job.name not in self._running and (due := job.due_at(self._app)):
                # As a wait, since APScheduler reads the system's clock and not the app's.
                backoff = self._retry_at.get(job.name, 0) - time.monotonic()
                wait = max(due - self._app.now(), timedelta(seconds=max(0, backoff)))
                self._scheduler.modify_job(job.name, next_run_time=datetime.now(UTC) + wait)

    def _run(self, job: Timed) -> None:
        app, is_still_due = self._app, True
        self._running.add(job.name)
        try:
            # The clock may have moved since the plan was made.
            if not self._stopping.is_set() and job.is_due(app):
                job.run_and_record(app)
                report(app, job.name, None)
            is_still_due = job.is_due(app)
        except Exception as error:
            if not self._stopping.is_set():
                report_failure(app, job.name, error)
        if is_still_due:
            self._attempts[job.name] += 1
            self._retry_at[job.name] = time.monotonic() + backoff_seconds(self._attempts[job.name])
        else:
            del self._attempts[job.name]
        app.store.close()
        self._running.discard(job.name)
        self._ask_for_plan()


class _DaemonThreads(BaseExecutor):  # type: ignore[misc]
    """One thread for each run. Python joins a pool's threads at exit, which would block a stop."""

    def __init__(self) -> None:
        super().__init__()
        self.threads: dict[str, threading.Thread] = {}

    def _do_submit_job(self, job: Job, run_times: list[datetime]) -> None:
        def run() -> None:
            self._run_job_success(job.id, run_job(job, "default", run_times, self._logger.name))

        thread = threading.Thread(target=run, name=job.id, daemon=True)
        thread.start()
        self.threads[job.id] = thread
