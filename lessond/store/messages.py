"""The messages that the user typed, which wait in the `turns` table to be read for lessons."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lessond.scopes import Origin, Spot
from lessond.store.database import ReadTx, Row, Tx, local_day, rows, scalar, stamp, take_rows
from lessond.text.cues import Exchange, MessageKind

_LONGEST_KEPT = 20_000
_UNREAD_BY_MODEL = "(read_by IS NULL OR read_by = 'offline') AND text != ''"
_AT_THE_ROOT = Spot()

GIVEN_UP = 4  # a message with so many failed readings is not sent again


class Detector(StrEnum):
    OFFLINE = "offline"
    MODEL = "model"


@dataclass(frozen=True, slots=True)
class Message:
    """A redacted message, with when and where it was typed."""

    agent: str
    id: str
    conversation: str
    at: datetime
    origin: Origin
    exchange: Exchange  # its text, and the end of the reply before it
    folder: str | None = None  # where the agent ran, which may be below the project or a link
    spot: Spot = _AT_THE_ROOT

    @property
    def text(self) -> str:
        return self.exchange.text

    @classmethod
    def of(cls, row: Row, text: str) -> "Message":
        return cls(
            row["agent"],
            row["message"],
            row["conversation"],
            datetime.fromisoformat(row["at"]),
            Origin(row["project"], row["skill"]),
            Exchange(text, row["previous"]),
            row.get("folder"),
        )

    def columns(self) -> tuple[str | None, ...]:
        """The values of the columns that the `turns` and `sightings` tables share."""
        return (
            *(self.agent, self.id, self.conversation, stamp(self.at), local_day(self.at)),
            *(self.origin.project, self.origin.skill),
            *(_kept(self.text), self.exchange.previous),
        )


def claim(tx: Tx, agent: str, message_id: str) -> bool:
    """Record a message's id, and return True if it is new."""
    insert = tx.execute("INSERT OR IGNORE INTO messages VALUES (?, ?)", (agent, message_id))
    return insert.rowcount == 1


class Runs:
    """The `runs` table, used as a dictionary is."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx

    def get(self, digest: str, /) -> str | None:
        found: str | None = scalar(self._tx, "SELECT first FROM runs WHERE digest = ?", digest)
        return found

    def setdefault(self, digest: str, first: str, /) -> str:
        insert = self._tx.execute("INSERT OR IGNORE INTO runs VALUES (?, ?)", (digest, first))
        return first if insert.rowcount == 1 else self.get(digest) or first


def withdraw(tx: Tx, agent: str, conversation: str, message_id: str) -> list[Message]:
    """Delete and return a message that turned out not to count. Its id stays claimed."""
    sql = "DELETE FROM workflow_requests WHERE (agent, message) = (?, ?)"
    tx.execute(sql, (agent, message_id))
    which = "turns WHERE (agent, conversation, message) = (?, ?, ?)"
    return [Message.of(row, "") for row in take_rows(tx, which, agent, conversation, message_id)]


def ids_in(tx: ReadTx, agents: Iterable[str], conversation: str) -> list[tuple[str, str, str]]:
    """Return the agent, conversation and id of each message that they have of a conversation."""
    sql = "SELECT agent, conversation, message FROM turns WHERE (agent, conversation) = (?, ?)"
    return [tuple(row) for agent in agents for row in tx.select(sql, agent, conversation)]


def add(tx: Tx, messages: Iterable[Message]) -> None:
    tx.conn.executemany(
        "INSERT INTO turns (agent, message, conversation, at, day, project, skill, text, previous,"
        " folder, worktree, in_subfolder) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        ((*m.columns(), m.folder, m.spot.worktree, m.spot.in_subfolder) for m in messages),
    )


def refill(tx: Tx, messages: Iterable[Message]) -> None:
    """Put back text that was erased for its age before a model read it, to be read again."""
    tx.conn.executemany(
        "UPDATE turns SET text = ?, read_by = NULL WHERE (agent, conversation, day, message) ="
        " (?, ?, ?, ?) AND text = '' AND +read_by = 'offline' AND failed_readings = 0",
        ((_kept(m.text), m.agent, m.conversation, local_day(m.at), m.id) for m in messages),
    )


def any_erased_unread(tx: ReadTx) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM turns WHERE read_by = 'offline' AND text = '' LIMIT 1"))


def unread(tx: ReadTx, limit: int, failed_readings: int = 0, since: str = "") -> dict[int, Message]:
    """Return the messages that no detector has read, oldest first."""
    clause = "read_by IS NULL AND at >= ? AND failed_readings >= ? ORDER BY at, id LIMIT ?"
    return _select(tx, clause, since, failed_readings, limit)


def unread_by_model(tx: ReadTx, failed_readings: int, limit: int) -> dict[int, Message]:
    """Return those that the model has failed to read exactly so many times, newest first."""
    return _select(
        tx,
        f"id IN (SELECT id FROM turns WHERE {_UNREAD_BY_MODEL} AND failed_readings = ?"
        " ORDER BY at DESC, id DESC LIMIT ?) ORDER BY at DESC, id DESC",
        failed_readings,
        limit,
    )


def latest(tx: ReadTx, limit: int) -> dict[int, Message]:
    """Return the latest messages that were read offline and still have text, oldest first."""
    newest = (
        "SELECT id FROM turns WHERE read_by = 'offline' AND text != '' ORDER BY at DESC LIMIT ?"
    )
    return _select(tx, f"id IN ({newest}) ORDER BY at, id", limit)


def fingerprint(tx: ReadTx) -> list[int]:
    """Return a value that changes whenever a message has been read offline."""
    sql = "SELECT count(*), max(id) FROM turns WHERE read_by = 'offline'"
    return list(tx.select(sql).fetchone())


def mark_failed(tx: Tx, row_ids: Iterable[int], at_least: int) -> None:
    sql = "UPDATE turns SET failed_readings = max(failed_readings + 1, ?) WHERE id = ?"
    tx.conn.executemany(sql, ((at_least, row_id) for row_id in row_ids))


def forgive_failures(tx: Tx) -> None:
    tx.execute("UPDATE turns SET failed_readings = 0 WHERE failed_readings")


def note_memories(tx: Tx, found: Mapping[int, Sequence[object]]) -> None:
    """Keep the memories that the model found in each message, until they are captured."""
    sql = "UPDATE turns SET memories = ? WHERE id = ? AND id NOT IN captured_turns"
    tx.conn.executemany(sql, ((json.dumps(each), i) for i, each in found.items() if each))


def is_still(tx: ReadTx, row_id: int, message: Message) -> bool:
    """Whether this row still holds that message, which may have been forgotten meanwhile."""
    return bool(scalar(tx, "SELECT message FROM turns WHERE id = ?", row_id) == message.id)


def rename_skill(tx: Tx, old: str, new: str, project: str | None) -> None:
    for table in ("turns", "sightings", "skill_corrections"):
        sql = f"UPDATE {table} SET skill = ?1 WHERE skill = ?2 AND (?3 IS NULL OR project = ?3)"
        tx.execute(sql, (new, old, project))
    tx.execute("UPDATE workflows SET skill = ? WHERE skill = ?", (new, old))


def mark_read(tx: Tx, kinds: dict[int, MessageKind], detector: Detector) -> None:
    tx.conn.executemany(
        "UPDATE turns SET read_by = ?, kind = ? WHERE id = ?",
        ((detector, kind, row_id) for row_id, kind in kinds.items()),
    )


def count(tx: ReadTx) -> int:
    return int(scalar(tx, "SELECT count(*) FROM turns"))


def count_unread_by_model(tx: ReadTx) -> int:
    sql = f"SELECT count(*) FROM turns WHERE {_UNREAD_BY_MODEL} AND failed_readings < ?"
    return int(scalar(tx, sql, GIVEN_UP))


def by_agent(tx: ReadTx) -> list[Row]:
    return rows(
        tx, "SELECT agent, count(*) AS turns, max(at) AS last_activity FROM turns GROUP BY agent"
    )


def projects(tx: ReadTx) -> list[str]:
    found = rows(tx, "SELECT DISTINCT project FROM turns WHERE project IS NOT NULL ORDER BY 1")
    return [row["project"] for row in found]


def _select(tx: ReadTx, clause: str, *params: object) -> dict[int, Message]:
    found = rows(tx, f"SELECT * FROM turns WHERE {clause}", *params)
    return {row["id"]: Message.of(row, row["text"]) for row in found}


def _kept(text: str) -> str:
    """Cut a long message to its two ends, since people write before or after what they paste."""
    half = _LONGEST_KEPT // 2
    return text if len(text) <= _LONGEST_KEPT else f"{text[:half]}\n…\n{text[-half:]}"
