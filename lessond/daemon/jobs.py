"""The table of all the daemon's work. To add a timed job, add a `Timed` row to `JOBS`.

The daemon runs the rows side by side (see `engine`). `run --once` runs them from top to bottom.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from lessond.app import App
from lessond.app.announcing import notify_desktop, prepare_notice
from lessond.app.inbox import notify
from lessond.daemon.pipeline import Phase, Pipeline
from lessond.daemon.scheduler import CronTrigger, Every, Timed, every
from lessond.evolution import records, schedule
from lessond.evolution.aftercare import offer_rollbacks
from lessond.guards.proposing import propose_due
from lessond.handlers import coordinator
from lessond.llm.errors import ModelError
from lessond.log import log
from lessond.memory.expiry import expire
from lessond.store import clock, erasure, keyvalue, model_calls, projects
from lessond.store.database import moment, stamp

_DIGEST_COVERED_UNTIL = "digest_covered_until"
_HAND_EDIT_SECONDS = 60
_ANNOUNCE_SECONDS = 60


@dataclass(frozen=True)
class Triggered:
    """A job that follows events. In the daemon it has a thread of its own.

    `run` does some work and returns the seconds until it has more: 0 to go on at once, or None to
    sleep until it is woken. Each time that it returns 0, the steps in `wakes` are woken.
    """

    name: str
    run: Callable[[Pipeline], float | None]
    after: Phase = Phase.HISTORY_LEARNED
    wakes: tuple[str, ...] = ()
    hung_after_seconds: float = float("inf")  # then systemd's watchdog is no longer answered


def _recheck_files(pipeline: Pipeline) -> float:
    coordinator.recheck(pipeline.app)
    return _HAND_EDIT_SECONDS


def _announce(pipeline: Pipeline) -> float:
    prepare_notice(pipeline.app)
    notify_desktop(pipeline.app)
    return _ANNOUNCE_SECONDS


def _prune(app: App) -> None:
    with app.store.write() as tx:
        now = clock.believed(tx, app.now())
        model_calls.prune(tx, now)
        records.keep_corrections(tx)
        erasure.expire(tx, timedelta(days=app.settings.logs.retention_days), now)
        projects.prune(tx)


def _draft_skills(app: App) -> None:
    if app.model:
        from lessond.skills.drafting import rounds

        rounds.run(app)


def _audit(app: App) -> None:
    from lessond.guards.audit.study import audit_if_due

    with suppress(ModelError):  # which only the daemon's own stop raises
        audit_if_due(app)


def _check_evolved_skills(app: App) -> None:
    with app.store.write() as tx:
        records.keep_corrections(tx)
    offer_rollbacks(app)


def _evolve(app: App) -> None:
    from lessond.evolution.evolving import AlreadyEvolvingError
    from lessond.evolution.sweep import run_slot

    try:
        run_slot(app)
    except (AlreadyEvolvingError, ModelError) as error:
        # A model's failure becomes a verdict. Only the daemon's own stop raises a `ModelError`.
        log.info("evolution will resume", why=str(error))


def _evolution_trigger(app: App) -> CronTrigger | None:
    cron = app.settings.evolution.cron
    return CronTrigger(cron) if cron else None


def send_digest(app: App) -> None:
    """Queue the week's news for Telegram. The first run only starts the first week."""
    now, news = app.now(), None
    with app.store.read() as tx:
        since = moment(keyvalue.get(tx, _DIGEST_COVERED_UNTIL))
    if since:
        from lessond.report.digest import compose

        news = compose(app, since)
    # In one transaction, so that a second attempt after a kill finds nothing new.
    with app.store.write() as tx:
        if news:
            notify(app, tx, *news)
        keyvalue.put(tx, _DIGEST_COVERED_UNTIL, stamp(now))


def _digest_trigger(app: App) -> Every | None:
    return Every(timedelta(weeks=1)) if app.settings.telegram.enabled else None


# A timed job's name is the key of its last run in the database, so it must not change.
JOBS: tuple[Triggered | Timed, ...] = (
    Triggered("reading", Pipeline.read, after=Phase.STARTED, wakes=("learning",)),
    Triggered("learning", Pipeline.learn, after=Phase.LOGS_READ, wakes=("coordinating", "capture")),
    Timed("upkeep", coordinator.upkeep, every(hours=1)),
    # This step is short and needs the database, so it is the one to show a hang. The others wait
    # on models, which have timeouts of their own, or on a history of any length.
    Triggered("coordinating", Pipeline.coordinate, after=Phase.STARTED, hung_after_seconds=600),
    Timed("audit", _audit, every(hours=1)),
    Triggered("guards", lambda pipeline: propose_due(pipeline.app)),
    Triggered("delivery", _recheck_files),
    Triggered("skills", Pipeline.score_skills, after=Phase.LOGS_READ),
    Timed("drafting", _draft_skills, every(hours=1)),
    Timed("prune", _prune, every(days=1)),
    Triggered("capture", Pipeline.capture),
    Timed("memory", expire, every(days=1)),
    Timed("evolution_aftercare", _check_evolved_skills, every(days=1)),
    Timed("evolution", _evolve, _evolution_trigger, own_record=schedule.is_due),
    Timed("digest", send_digest, _digest_trigger),
    Triggered("announcing", _announce),
)
# These bring the lessons up to date. A run without the daemon does them whether due or not.
_CATCH_UP = ("reading", "learning", "upkeep", "drafting")


def run_once(pipeline: Pipeline) -> None:
    """Catch up, run every job that is due, and exchange messages with Telegram."""

    def follow_up() -> None:
        coordinator.settle(pipeline.app)
        pipeline.capture()

    try:
        _run_in_order(pipeline, JOBS)
    finally:
        if not pipeline.stopping.is_set() and (link := pipeline.connect(on_update=follow_up)):
            link.run_once()


def catch_up(pipeline: Pipeline, names: Collection[str] = _CATCH_UP) -> None:
    """Read the logs and learn from them, and do nothing else that is slow."""
    _run_in_order(pipeline, (job for job in JOBS if job.name in names))


def _run_in_order(pipeline: Pipeline, jobs: Iterable[Triggered | Timed]) -> None:
    """A failing job blocks no other. The first failure is raised when the rest have run."""
    pipeline.prepare()
    app = pipeline.app
    failures: list[Exception] = []
    for job in jobs:
        if pipeline.stopping.is_set():
            break
        try:
            if isinstance(job, Triggered):
                while pipeline.is_ready_for(job.after) and job.run(pipeline) == 0:
                    pass
            elif pipeline.is_ready_for(Phase.HISTORY_LEARNED) and (
                job.name in _CATCH_UP or job.is_due(app)
            ):
                job.run_and_record(app)
        except Exception as error:
            if failures:
                log.warning("another job failed too", part=job.name, why=str(error))
            failures.append(error)
    if failures:
        raise failures[0]
