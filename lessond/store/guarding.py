"""What guards and reminders have done, and the rules that wait for one."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lessond.store import keyvalue
from lessond.store.database import ReadTx, Row, Tx, moment, rows, scalar, stamp

PAUSED = "guards_paused_until"


class Outcome(StrEnum):
    STOPPED = "stopped"
    ALLOWED = "allowed"  # by `guards allow`
    PAUSED = "paused"  # it went through during a pause
    REMINDED = "reminded"


class Stop(NamedTuple):
    proposal_id: int
    agent: str
    conversation: str
    at: datetime
    project: str | None
    outcome: Outcome


def paused_until(tx: ReadTx, now: datetime) -> datetime | None:
    until = moment(keyvalue.get(tx, PAUSED))
    return until if until and until > now else None


def add_stops(tx: Tx, stops: Iterable[Stop]) -> None:
    """Adding one again changes nothing, and nor does adding one of a guard that was forgotten."""
    tx.conn.executemany(
        "INSERT OR IGNORE INTO stops SELECT id, ?2, ?3, ?4, ?5, ?6 FROM proposals"
        " WHERE id = ?1 AND kind IN ('guard', 'reminder')",
        ((*stop[:3], stamp(stop.at), *stop[4:]) for stop in stops),
    )


def outcomes_of_rule(tx: ReadTx, pattern_id: int, since: datetime | None = None) -> Counter[str]:
    found = tx.select(
        "SELECT outcome, count(*) FROM proposals JOIN stops ON proposal_id = id"
        " WHERE pattern_id = ? AND at > ? GROUP BY outcome",
        *(pattern_id, stamp(since) if since else ""),
    )
    return Counter(dict(found))


def record_of(tx: ReadTx, proposal_id: int) -> tuple[int, int, int]:
    """How often it stopped an action, was overridden and reminded. A day's pauses count once."""
    stopped, overridden, reminded = tx.select(
        "SELECT total(outcome = 'stopped'), total(outcome = 'allowed')"
        " + count(DISTINCT CASE outcome WHEN 'paused' THEN date(at, 'localtime') END),"
        " total(outcome = 'reminded') FROM stops WHERE proposal_id = ?",
        proposal_id,
    ).fetchone()
    return int(stopped), int(overridden), int(reminded)


def add_sample(
    tx: Tx, proposal_id: int, talk: tuple[str, str], at: datetime, project: str | None, text: str
) -> None:
    sql = "INSERT INTO guard_samples VALUES (?, ?, ?, ?, ?, ?)"
    tx.execute(sql, [proposal_id, *talk, stamp(at), project, text])


def samples(tx: ReadTx, proposal_id: int) -> list[Row]:
    return rows(tx, "SELECT * FROM guard_samples WHERE proposal_id = ? ORDER BY at", proposal_id)


def was_requested(tx: ReadTx, pattern_id: int, wording: str) -> bool:
    sql = "SELECT 1 FROM guard_requests WHERE pattern_id = ? AND wording = ?"
    return bool(scalar(tx, sql, pattern_id, wording))


def request(tx: Tx, pattern_id: int, wording: str, now: datetime) -> None:
    if not was_requested(tx, pattern_id, wording):
        tx.execute(
            "REPLACE INTO guard_requests VALUES (?, ?, ?)", [pattern_id, wording, stamp(now)]
        )


def waiting(tx: ReadTx) -> dict[int, datetime]:
    """Map each rule that waits for a draft to the time since when it has."""
    sql = "SELECT pattern_id, waits_since FROM guard_requests WHERE waits_since IS NOT NULL"
    return {pattern_id: datetime.fromisoformat(since) for pattern_id, since in tx.select(sql)}


def close_request(tx: Tx, pattern_id: int) -> None:
    tx.execute("UPDATE guard_requests SET waits_since = NULL WHERE pattern_id = ?", [pattern_id])


def forget_request(tx: Tx, pattern_id: int) -> None:
    tx.execute("DELETE FROM guard_requests WHERE pattern_id = ?", [pattern_id])
