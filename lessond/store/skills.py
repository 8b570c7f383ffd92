"""The table of installed skills."""

from dataclasses import dataclass
from pathlib import Path

from lessond.store.database import ReadTx, Tx, rows


@dataclass(frozen=True)
class InstalledSkill:
    path: Path
    name: str
    project: str | None
    digest: str


def every(tx: ReadTx) -> list[InstalledSkill]:
    return _select(tx, "true")


def named(tx: ReadTx, name: str, project: str | None) -> InstalledSkill | None:
    """Return the skill that an agent in this project gets by that name."""
    found = _select(tx, "name = ? AND (project IS NULL OR project = ?)", name, project)
    return found[0] if found else None


def put(tx: Tx, skill: InstalledSkill) -> None:
    tx["skills"].insert(vars(skill) | {"path": str(skill.path)}, replace=True)


def remove(tx: Tx, path: Path) -> None:
    tx.execute("DELETE FROM skills WHERE path = ?", [str(path)])


def _select(tx: ReadTx, condition: str, *params: object) -> list[InstalledSkill]:
    sql = f"SELECT * FROM skills WHERE {condition} ORDER BY project IS NULL, path"
    return [
        InstalledSkill(Path(row["path"]), row["name"], row["project"], row["digest"])
        for row in rows(tx, sql, *params)
    ]
