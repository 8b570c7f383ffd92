"""Deleting for good: on request, and as things grow old."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from lessond.learning.stages import Stage
from lessond.store.conversations import Day
from lessond.store.database import Row, Tx, local_day, rows, scalar, stamp, take_rows

Place = Literal["project", "conversation"]

# Counts of conversations outlive their text, since each rule's "before" is made of them.
_COUNTS_LAST = timedelta(days=3 * 365)


def tombstone(place: Place, name: str) -> str:
    return hashlib.sha256(f"{place}:{name}".encode()).hexdigest()


def tombstones(tx: Tx) -> dict[str, datetime]:
    found = tx.conn.execute("SELECT digest, at FROM forgotten")
    return {digest: datetime.fromisoformat(at) for digest, at in found}


def erase_place(tx: Tx, place: Place, name: str, now: datetime) -> list[Row]:
    """Returns the turns that were there. Nothing said there until now is taken in again."""
    tx.execute("REPLACE INTO forgotten VALUES (?, ?)", [tombstone(place, name), stamp(now)])
    tx.execute(f"DELETE FROM subjects WHERE {place} = ?", [name])
    tx.execute(
        "UPDATE transitions SET cause = 'said in a conversation that was forgotten' WHERE cause IN"
        f" (SELECT 'said in ' || agent || ' conversation ' || conversation FROM sightings"
        f" WHERE {place} = ?)",
        [name],
    )
    return take_rows(tx, f"turns WHERE {place} = ?", name)


def turns_in(tx: Tx, place: Place, name: str) -> int:
    return int(scalar(tx, f"SELECT count(*) FROM turns WHERE {place} = ?", name))


def sightings_in(tx: Tx, place: Place, name: str) -> list[int]:
    return [row["id"] for row in rows(tx, f"SELECT id FROM sightings WHERE {place} = ?", name)]


def erase_messages(tx: Tx, messages: Iterable[tuple[str, str]], days: Iterable[Day]) -> None:
    """With what the agent said back on those days, and their words, which would echo them."""
    for day in days:
        same_day = "WHERE (agent, conversation, day) = (?, ?, ?)"
        tx.conn.execute(f"DELETE FROM subjects {same_day}", day)
        tx.conn.execute(f"UPDATE turns SET previous = '' {same_day}", day)
    tx.conn.executemany("DELETE FROM turns WHERE agent = ? AND message = ?", messages)


def erase_pattern(tx: Tx, pattern_id: int, rule: str) -> None:
    """Leave an empty shell, which `sweep` removes once the rule is out of every file."""
    for table in ("sightings", "pattern_terms", "transitions", "votes", "measurements"):
        tx.execute(f"DELETE FROM {table} WHERE pattern_id = ?", [pattern_id])
    tx.execute("DELETE FROM opposites WHERE ? IN (pattern_id, other_id)", [pattern_id])
    tx.execute("UPDATE deliveries SET rule = '' WHERE pattern_id = ?", [pattern_id])
    tx.execute(
        "UPDATE patterns SET rule = '', subject = '[]', place = NULL, within = NULL, here = NULL,"
        " raised_to = NULL, stage = ? WHERE id = ?",
        [Stage.UNSURE, pattern_id],
    )
    erase_proposals(tx, pattern_id)
    # Other rules' proposals quote it: as the one that they replaced, or that waits for room.
    tx.execute(
        "UPDATE proposals SET details = json_set(details, '$.replaced', (SELECT json_group_array("
        " json(value)) FROM json_each(details, '$.replaced')"
        " WHERE json_extract(value, '$.pattern') != ?))"
        " WHERE json_array_length(details, '$.replaced')",
        [pattern_id],
    )
    tx.execute(
        "UPDATE proposals SET details = json_set(details, '$.reason', 'Room was needed.')"
        " WHERE key GLOB 'room:*' AND instr(json_extract(details, '$.reason'), ?)",
        [rule],
    )


def erase_proposals(tx: Tx, pattern_id: int) -> None:
    tx.execute("DELETE FROM proposals WHERE pattern_id = ?", [pattern_id])


def erase_index(tx: Tx, pattern_id: int) -> None:
    tx.execute("DELETE FROM pattern_terms WHERE pattern_id = ?", [pattern_id])


def sweep(tx: Tx) -> None:
    tx.execute(
        "DELETE FROM patterns WHERE rule = '' AND id NOT IN (SELECT pattern_id FROM deliveries)"
    )


def expire(tx: Tx, keep_text: timedelta, now: datetime) -> None:
    text_cutoff, count_cutoff = stamp(now - keep_text), now - max(keep_text, _COUNTS_LAST)
    tx.execute(
        "UPDATE turns SET text = '', previous = ''"
        " WHERE read_by IS NOT NULL AND at < ? AND text != ''",
        [text_cutoff],
    )
    for table in ("turns", "subjects"):
        tx.execute(f"DELETE FROM {table} WHERE day < ?", [local_day(count_cutoff)])
    tx.execute(
        "DELETE FROM patterns WHERE stage = ? AND NOT worded AND NOT EXISTS"
        " (SELECT 1 FROM sightings WHERE pattern_id = patterns.id AND at >= ?)",
        [Stage.UNSURE, text_cutoff],
    )
    sweep(tx)
