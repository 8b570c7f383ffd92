"""What each project's folder is known by, and the renaming of a project in every table."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lessond.places import Identity
from lessond.store.database import ReadTx, Tx, stamp

WORKTREE = ""  # in place of the time until which an alias holds

# A column with one of these names is renamed in whichever table has it.
_PROJECTS = ("project", "place", "within", "here")
_PATHS = ("root", "path", "folder", "cwd", "file", "worktree")
_JSON = ("details", "target", "own_line")
_GUIDED = """
SELECT place FROM patterns WHERE scope = 'project' AND stage = 'confirmed'
UNION SELECT project FROM memories WHERE layer = 'permanent' AND project IS NOT NULL
"""
_NAMED = f"""
SELECT DISTINCT project FROM turns UNION SELECT DISTINCT project FROM loads
UNION SELECT DISTINCT project FROM sightings UNION SELECT DISTINCT project FROM memories
UNION {_GUIDED}
"""


@dataclass(frozen=True)
class KnownProject:
    root: str
    identity: Identity
    device: int | None
    noted_at: datetime
    lost: bool = False


def known(tx: ReadTx) -> dict[str, KnownProject]:
    return {
        root: KnownProject(
            root, tuple(json.loads(identity)), device, datetime.fromisoformat(at), lost
        )
        for root, identity, device, at, lost in tx.select("SELECT * FROM projects ORDER BY root")
    }


def put(tx: Tx, project: KnownProject) -> None:
    values = (json.dumps(project.identity), project.device, stamp(project.noted_at), project.lost)
    tx.execute("REPLACE INTO projects VALUES (?, ?, ?, ?, ?)", (project.root, *values))


def note_remotes(tx: Tx, remotes: Mapping[str, str], now: datetime) -> None:
    """Record the remotes that logs name for folders that are gone."""
    tx.conn.executemany(
        "INSERT OR IGNORE INTO projects VALUES (?, ?, NULL, ?, 0)",
        ((root, json.dumps([0, "", 0, remote]), stamp(now)) for root, remote in remotes.items()),
    )


def remove(tx: Tx, root: str) -> None:
    tx.execute("DELETE FROM projects WHERE root = ?", [root])


def named(tx: ReadTx) -> set[str]:
    """Every project on this machine of which something is stored."""
    return {name for (name,) in tx.select(_NAMED) if name and name.startswith("/")}


def guided(tx: ReadTx) -> set[str]:
    """The projects that have rules or memories."""
    return {name for (name,) in tx.select(_GUIDED)}


def lost(tx: ReadTx) -> list[str]:
    sql = f"SELECT root FROM projects WHERE lost AND device IS NOT NULL AND root IN ({_GUIDED})"
    return [root for (root,) in tx.select(sql)]


def aliases(tx: ReadTx) -> list[tuple[str, str, str]]:
    """Each alias, until when it holds and its project, the earliest first."""
    return tx.select("SELECT alias, until, project FROM aliases ORDER BY until").fetchall()


def add_alias(tx: Tx, alias: str, project: str, until: str = WORKTREE) -> None:
    tx.execute("REPLACE INTO aliases VALUES (?, ?, ?)", (alias, until, project))


def prune(tx: Tx) -> None:
    """Drop what is known of the projects of which nothing else is stored."""
    unnamed = f"NOT IN (SELECT project FROM ({_NAMED}) WHERE project IS NOT NULL)"
    tx.execute(f"DELETE FROM projects WHERE root {unnamed}")
    tx.execute(f"DELETE FROM aliases WHERE project {unnamed}")


def renamed(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if path == old or path.startswith(f"{old}/") else path


def rename(tx: Tx, old: str, new: str, *, with_files: bool, before: datetime | None = None) -> None:
    """Rename a folder wherever it or anything in it is named, in rows that are older than `before`.

    Without `with_files`, only what names it as a project changes.
    """

    def inside(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inside(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(inside, value))
        if isinstance(value, str) and value.startswith(("{", "[")):
            with suppress(ValueError):
                parsed = json.loads(value)
                return value if (changed := inside(parsed)) == parsed else json.dumps(changed)
        return renamed(value, old, new) if isinstance(value, str) else value

    tx.conn.create_function("renamed", 1, inside)
    wanted = (*_PROJECTS, *_JSON, *_PATHS) if with_files else (*_PROJECTS, "details", "own_line")
    for (table,) in tx.select("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        columns = [name for (name,) in tx.select("SELECT name FROM pragma_table_info(?)", table)]
        is_older = f"at < '{stamp(before)}'" if before and "at" in columns else "true"
        for column in (name for name in columns if name in wanted):
            may_hold = "true" if column in _JSON else f"instr({column}, :old) = 1"
            tx.execute(
                f"UPDATE OR REPLACE {table} SET {column} = renamed({column})"
                f" WHERE {may_hold} AND {is_older} AND {column} != renamed({column})",
                {"old": old},
            )
