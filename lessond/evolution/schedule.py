"""Says when the scheduled job is due, and describes it for `status` and the report.

A slot is one firing of the schedule. The daemon and `status` import this, so it stays light.
"""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from lessond.app import App
from lessond.evolution import records
from lessond.store import keyvalue
from lessond.store.database import ReadTx, Tx, moment, stamp

_SINCE = "evolution:since"  # slots up to this time are done with
_BEGAN = "evolution:began"  # set while a slot is under way
_CLOCK_SET_BACK = timedelta(days=1)


def is_due(app: App) -> bool:
    """Whether a slot is due. The first call only starts the clock, so installing spends nothing."""
    cron, now = app.settings.evolution.cron, app.now()
    if cron is None:
        return False
    with app.store.read() as tx:
        since = moment(keyvalue.get(tx, _SINCE))
    if since is None or since - now > _CLOCK_SET_BACK:
        with app.store.write() as tx:
            end_slot(app, tx)
        return False
    return cron.next_after(since) <= now


def begin_slot(app: App) -> datetime:
    """Mark the due slot as begun, and return the time of the first attempt at it."""
    with app.store.write() as tx:
        began = moment(keyvalue.get(tx, _BEGAN)) or app.now()
        keyvalue.put(tx, _BEGAN, stamp(began))
    return began


def end_slot(app: App, tx: Tx) -> None:
    keyvalue.put(tx, _BEGAN, None)
    keyvalue.put(tx, _SINCE, stamp(app.now()))


def evolution_status(app: App, tx: ReadTx) -> dict[str, Any]:
    cron, since = app.settings.evolution.cron, moment(keyvalue.get(tx, _SINCE))
    last = next(iter(past_runs(tx, limit=1)), None)
    return {
        "schedule": app.settings.evolution.schedule,
        "next": cron and stamp(cron.next_after(since or app.now())),
        "last": last and {key: last[key] for key in ("at", "skill", "verdict", "reason")},
        "note": (
            "No model is configured, so the scheduled job only scores skills. "
            "Add an [llm] section to evolve them."
            if cron and app.settings.llm is None
            else None
        ),
    }


def past_runs(tx: ReadTx, limit: int = 100) -> list[dict[str, Any]]:
    """Return the latest runs as JSON, newest first."""
    internal = ("id", "folder", "version", "evidence")
    return [
        {key: value for key, value in asdict(run).items() if key not in internal}
        for run in records.latest(tx, limit)
    ]
