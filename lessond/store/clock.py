"""A cautious clock, by which old things are erased.

A clock that is set far ahead looks the same as a machine that was off for months, except that it
comes back. So a long gap between two daily readings counts only after a week of further readings.
"""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

from lessond.store.database import ReadTx, Tx, moment, scalar, stamp
from lessond.store.keyvalue import get, put

_READINGS = "clock_readings"
_BETWEEN_READINGS = timedelta(hours=12)
_BELIEVED_AT_ONCE = timedelta(days=2)
_PROBATION = timedelta(days=7)


def believed(tx: Tx, now: datetime) -> datetime:
    """Record the time, and return it minus the long gaps that are still in doubt."""
    noted = [datetime.fromisoformat(at) for at in get(tx, _READINGS) or ()]
    readings = [at for at in noted or _last_sign_of_life(tx) if at <= now]
    if not readings or now - readings[-1] >= _BETWEEN_READINGS:
        readings.append(now)
    while _believed_span(readings[1:]) >= _PROBATION:
        del readings[0]
    put(tx, _READINGS, list(map(stamp, readings)))
    return readings[0] + _believed_span([*readings, now])


def _believed_span(readings: list[datetime]) -> timedelta:
    gaps = (min(later - earlier, _BELIEVED_AT_ONCE) for earlier, later in pairwise(readings))
    return sum(gaps, timedelta())


def _last_sign_of_life(tx: ReadTx) -> list[datetime]:
    """Return when lessond was last active, since even the first reading may be wrong."""
    if pruned := moment(get(tx, "last_run:prune")):
        return [pruned]
    written = scalar(tx, "SELECT max(modified) FROM logs")
    return [datetime.fromtimestamp(written, UTC)] if written else []
