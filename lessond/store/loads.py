"""What each conversation was given, as our hook or the agent's own log tells it."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from lessond.store.database import ReadTx, Tx, moment, scalar, stamp

HOOK = ""  # in place of a file


class Load(NamedTuple):
    agent: str
    conversation: str
    at: datetime
    file: str
    tags: Iterable[str]
    project: str | None
    cwd: str | None


def add(tx: Tx, loads: Iterable[Load]) -> None:
    """Adding one again changes nothing."""
    tx.conn.executemany(
        "INSERT OR IGNORE INTO loads VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((*load[:2], stamp(load.at), load.file, " ".join(load.tags), *load[5:]) for load in loads),
    )


def tags_by_file(tx: ReadTx, agent: str, conversation: str, until: datetime) -> dict[str, str]:
    """A file that is loaded again, as on resuming, takes the place of its earlier copy."""
    sql = (
        "SELECT file, tags FROM loads WHERE (agent, conversation) = (?, ?) AND at <= ? ORDER BY at"
    )
    return dict(tx.select(sql, agent, conversation, stamp(until)))


def hook_last_ran(tx: ReadTx, agent: str) -> datetime | None:
    return moment(scalar(tx, "SELECT max(at) FROM loads WHERE agent = ? AND file = ?", agent, HOOK))
