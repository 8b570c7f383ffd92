"""The user's votes on patterns, and each rule's effectiveness over time."""

from dataclasses import dataclass
from datetime import datetime

from lessond.store.database import ReadTx, Tx, local_day, stamp


@dataclass(frozen=True)
class Votes:
    total: int
    helped: int
    sightings_at_last: int


def vote(tx: Tx, pattern_id: int, helped: bool, sightings: int, at: datetime) -> None:
    tx.execute(
        "INSERT INTO votes (pattern_id, at, helped, sightings) VALUES (?, ?, ?, ?)",
        [pattern_id, stamp(at), helped, sightings],
    )


def votes(tx: ReadTx, pattern_id: int, since: datetime | None = None) -> Votes:
    return _count(tx, "pattern_id = ? AND at >= ?", pattern_id, stamp(since) if since else "")


def all_votes(tx: ReadTx) -> Votes:
    return _count(tx, "true")


def measure(tx: Tx, pattern_id: int, effectiveness: float, at: datetime) -> None:
    sql = "REPLACE INTO measurements VALUES (?, ?, ?)"
    tx.execute(sql, [pattern_id, local_day(at), effectiveness])


def history(tx: ReadTx, pattern_id: int) -> dict[str, float]:
    """Effectiveness by day, oldest first."""
    sql = "SELECT day, effectiveness FROM measurements WHERE pattern_id = ? ORDER BY day"
    return dict(tx.select(sql, pattern_id))


def _count(tx: ReadTx, condition: str, *params: object) -> Votes:
    sql = f"SELECT count(*), total(helped), max(sightings) FROM votes WHERE {condition}"
    total, helped, sightings = tx.select(sql, *params).fetchone()
    return Votes(total, int(helped), sightings or 0)
