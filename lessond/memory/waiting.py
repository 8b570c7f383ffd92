"""Queries for the stored messages that capture has yet to read."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from lessond.memory.extraction import FoundMemory, own_words, says_remember
from lessond.store.database import ReadTx, Row, Tx, rows, scalar, stamp
from lessond.store.messages import Detector, Message
from lessond.text.cues import MessageKind

_READ = "read_by IN ('offline', 'model')"  # spelled out, so that the index on (read_by, at) serves


@dataclass(frozen=True)
class UncapturedMessage:
    id: int
    stored: Message
    kind: str
    rule: str | None  # the lasting lesson that detection found in it
    standing: bool
    memories: tuple[FoundMemory, ...] | None  # what the model found, if it has read it

    @cached_property
    def says_remember(self) -> bool:
        """Whether the words themselves ask for it, whatever the reading made of them."""
        return says_remember(own_words(self.stored.text))

    @property
    def asks_to_remember(self) -> bool:
        return self.kind == MessageKind.REMEMBER or self.says_remember


def uncaptured(tx: ReadTx, since: datetime, newest: int) -> list[UncapturedMessage]:
    """List them oldest first. Only the `newest` messages count, and every request to remember."""
    sql = f"SELECT at FROM turns WHERE {_READ} AND at > ? ORDER BY at DESC LIMIT 1 OFFSET ?"
    floor = scalar(tx, sql, stamp(since), newest) or stamp(since)
    found = rows(
        tx,
        "SELECT t.*, rule, max(standing) AS standing FROM turns t"
        " LEFT JOIN sightings s ON (s.agent, s.message) = (t.agent, t.message) AND durable"
        f" WHERE t.id IN (SELECT id FROM turns WHERE {_READ} AND at >= ?"
        " UNION SELECT id FROM turns WHERE kind = 'remember' AND at > ?"
        " EXCEPT SELECT turn_id FROM captured_turns) GROUP BY t.id ORDER BY t.at, t.id",
        *(floor, stamp(since)),
    )
    return [
        UncapturedMessage(
            r["id"], Message.of(r, r["text"]), r["kind"], r["rule"], r["standing"], _memories(r)
        )
        for r in found
    ]


def mark_captured(tx: Tx, row_ids: Iterable[int]) -> set[int]:
    """Mark messages as captured, and return those that the user has not had forgotten meanwhile."""
    sql = "INSERT OR IGNORE INTO captured_turns SELECT id FROM turns WHERE id = ?"
    present = {row_id for row_id in row_ids if tx.conn.execute(sql, (row_id,)).rowcount}
    tx.conn.executemany("UPDATE turns SET memories = NULL WHERE id = ?", zip(present))
    return present


def _memories(row: Row) -> tuple[FoundMemory, ...] | None:
    if row["read_by"] != Detector.MODEL:
        return None
    return tuple(FoundMemory.cited(*memory) for memory in json.loads(row["memories"] or "[]"))
