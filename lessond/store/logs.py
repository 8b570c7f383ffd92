"""How far each log has been read.

A log is known by a digest of its path, which names a project and a conversation that the user may
have had forgotten.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from lessond.store.database import ReadTx, Row, Tx, rows


@dataclass(frozen=True)
class Progress:
    path: str
    agent: str | None = None
    signature: str | None = None
    cursor: str | None = None
    skipped_lines: int = 0
    modified: float = 0
    heard: bool = False
    silent_records: int = 0
    problem: str | None = None
    passed_over: Mapping[str, int] = field(default_factory=dict)


def key_of(path: str) -> bytes:
    return hashlib.sha256(os.fsencode(path)).digest()[:16].hex().encode()


def get(tx: ReadTx, path: str) -> Progress:
    found = rows(tx, "SELECT * FROM logs WHERE path = ?", key_of(path))
    if not found:
        return Progress(path)
    found[0].update(path=path, passed_over=json.loads(found[0]["passed_over"]))
    return Progress(**found[0])


def put(tx: Tx, log: Progress) -> None:
    tx.execute(
        "REPLACE INTO logs VALUES (:path, :agent, :signature, :cursor, :skipped_lines, :modified,"
        " :heard, :silent_records, :problem, :passed_over)",
        vars(log) | {"path": key_of(log.path), "passed_over": json.dumps(log.passed_over)},
    )


def signatures(tx: ReadTx) -> dict[bytes, str | None]:
    """Return the signature that each log had when it was last read, by its `key_of`."""
    return dict(tx.select("SELECT path, signature FROM logs"))


def remove(tx: Tx, keys: Iterable[bytes]) -> None:
    tx.conn.executemany("DELETE FROM logs WHERE path = ?", zip(keys))


def forget_problems(tx: Tx, name: str) -> None:
    """Drop the problems that name a folder or conversation, however a path spells it."""
    spelled = re.compile(".".join(map(re.escape, re.split(r"[^A-Za-z0-9]", name))))
    for row in rows(tx, "SELECT path, problem FROM logs WHERE problem IS NOT NULL"):
        if spelled.search(row["problem"]):
            tx.execute("UPDATE logs SET problem = NULL WHERE path = ?", [row["path"]])


def rewrite_cursors(tx: Tx, change: Callable[[str], str]) -> None:
    found = tx.select("SELECT cursor, path FROM logs WHERE cursor != ''").fetchall()
    changed = ((change(cursor), path) for cursor, path in found)
    tx.conn.executemany("UPDATE logs SET cursor = ? WHERE path = ?", changed)


def by_agent(tx: ReadTx) -> list[Row]:
    return rows(
        tx,
        "SELECT agent, count(*) AS files, sum(skipped_lines) AS skipped_lines"
        " FROM logs WHERE agent IS NOT NULL GROUP BY agent",
    )


def passed_over(tx: ReadTx) -> dict[str, int]:
    """Count, by reason, what the logs give as the user's and was not taken."""
    sql = "SELECT key, sum(value) FROM logs, json_each(passed_over) GROUP BY key"
    return dict(tx.select(sql))


def silent_records(tx: ReadTx) -> dict[str, int]:
    """Count, by agent, the records logged since the last log that held a typed message."""
    return dict(
        tx.select(
            "SELECT agent, sum(silent_records) FROM logs JOIN"
            " (SELECT agent, max(modified * heard) AS spoke FROM logs GROUP BY agent) USING (agent)"
            " WHERE modified >= spoke GROUP BY agent"
        )
    )


def problems(tx: ReadTx) -> list[str]:
    found = rows(tx, "SELECT problem FROM logs WHERE problem IS NOT NULL ORDER BY problem")
    return [row["problem"] for row in found]
