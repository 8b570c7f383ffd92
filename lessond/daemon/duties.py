"""Work that comes round by the calendar.

A timer stands still while a laptop sleeps, so the scheduler only prompts a look at the wall clock
each minute. A slot that was missed, however many times, then runs once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from lessond.app import App
from lessond.evolution import records
from lessond.handlers import coordinator
from lessond.store import clock, erasure, keyvalue, model_calls
from lessond.store.database import moment, stamp


@dataclass(frozen=True)
class Duty:
    name: str
    run: Callable[[App], object]
    is_due: Callable[[App, datetime | None], bool]  # given when it last finished


def every(interval: timedelta) -> Callable[[App, datetime | None], bool]:
    # A last run in the future means that the clock was set back.
    return lambda app, last: last is None or not timedelta(0) <= app.now() - last < interval


def _prune(app: App) -> None:
    with app.store.write() as tx:
        now = clock.believed(tx, app.now())
        model_calls.prune(tx, now)
        records.keep_corrections(tx)
        erasure.expire(tx, timedelta(days=app.settings.logs.retention_days), now)


UPKEEP = Duty("upkeep", coordinator.upkeep, every(timedelta(hours=1)))
DUTIES = (
    UPKEEP,
    Duty("prune", _prune, every(timedelta(days=1))),
)


def run_due(app: App, duties: tuple[Duty, ...] = DUTIES) -> None:
    for duty in duties:
        with app.store.read() as tx:
            last = moment(keyvalue.get(tx, f"last_run:{duty.name}"))
        if duty.is_due(app, last):
            run_now(app, duty)


def run_now(app: App, duty: Duty) -> None:
    duty.run(app)
    with app.store.write() as tx:
        keyvalue.put(tx, f"last_run:{duty.name}", stamp(app.now()))
