"""Stores each skill's scores over time, and the outcome of each repair that was tried."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lessond.store.database import ReadTx, Row, Tx, rows, stamp

_KEPT_FOR_A_SKILL = 200


@dataclass(frozen=True)
class Scored:
    path: str
    name: str
    at: datetime
    digest: str | None
    mode: str
    composite: float
    scores: dict[str, float | None]
    findings: list[dict[str, Any]]
    alert: str | None


def add(tx: Tx, scored: Scored) -> None:
    encoded = {name: json.dumps(getattr(scored, name)) for name in ("scores", "findings")}
    tx.conn.execute(
        "INSERT INTO scores VALUES (NULL, :path, :name, :at, :digest, :mode, :composite, :scores,"
        " :findings, :alert)",
        vars(scored) | encoded | {"at": stamp(scored.at)},
    )
    tx.conn.execute(
        "DELETE FROM scores WHERE id IN"
        " (SELECT id FROM scores WHERE path = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (scored.path, _KEPT_FOR_A_SKILL),
    )


def history(tx: ReadTx, path: str) -> list[Scored]:
    """Return the scores of the skill at this path, oldest first."""
    return _select(tx, "path = ?", path)


def latest(tx: ReadTx, *, by_daemon: bool = False, mode: str | None = None) -> dict[str, Scored]:
    """Return each skill's newest score, by path. Only the daemon's scores have a digest."""
    newest = (
        "id IN (SELECT max(id) FROM scores"
        " WHERE (digest IS NOT NULL OR NOT ?) AND mode = coalesce(?, mode) GROUP BY path)"
    )
    return {scored.path: scored for scored in _select(tx, newest, by_daemon, mode)}


def add_outcomes(tx: Tx, outcomes: Iterable[Row]) -> None:
    tx.conn.executemany(
        "INSERT INTO improve_outcomes VALUES (:skill, :failure, :remedy, :decision, :at)",
        (outcome | {"at": stamp(outcome["at"])} for outcome in outcomes),
    )


def outcomes(tx: ReadTx) -> list[Row]:
    found = rows(tx, "SELECT * FROM improve_outcomes ORDER BY rowid")
    return [row | {"at": datetime.fromisoformat(row["at"])} for row in found]


def forget_outcomes(tx: Tx, skills: Iterable[str]) -> None:
    tx.conn.executemany("DELETE FROM improve_outcomes WHERE skill = ?", zip(skills))


def _select(tx: ReadTx, condition: str, *params: object) -> list[Scored]:
    found = []
    for row in rows(tx, f"SELECT * FROM scores WHERE {condition} ORDER BY id", *params):
        del row["id"]
        row.update({name: json.loads(row[name]) for name in ("scores", "findings")})
        row["at"] = datetime.fromisoformat(row["at"])
        found.append(Scored(**row))
    return found
