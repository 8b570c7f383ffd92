"""Single values that outlive the process: offsets, last runs and what is wrong right now."""

import json
from typing import Any

from lessond.store.database import ReadTx, Tx, rows, scalar

_PROBLEM = "problem:"


def get(tx: ReadTx, key: str) -> Any:
    return json.loads(scalar(tx, "SELECT value FROM facts WHERE key = ?", key) or "null")


def put(tx: Tx, key: str, value: object) -> None:
    """Store a value as JSON. None removes the key."""
    if value is None:
        tx.execute("DELETE FROM facts WHERE key = ?", [key])
    else:
        tx.execute("REPLACE INTO facts VALUES (?, ?)", [key, json.dumps(value)])


def put_problem(tx: Tx, part: str, problem: str | None) -> None:
    put(tx, _PROBLEM + part, problem)


def problems(tx: ReadTx) -> dict[str, str]:
    found = rows(tx, "SELECT * FROM facts WHERE key GLOB ? ORDER BY key", _PROBLEM + "*")
    return {row["key"].removeprefix(_PROBLEM): json.loads(row["value"]) for row in found}
