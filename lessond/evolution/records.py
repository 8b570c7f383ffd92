"""Stores the corrections that were made while a skill was in use, and the past runs."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from lessond.store import skills
from lessond.store.database import ReadTx, Row, Tx, rows, stamp, take_rows


@dataclass(frozen=True)
class PastRun:
    id: str
    at: str
    skill: str
    path: str
    folder: str
    version: str
    evidence: str
    verdict: str
    reason: str
    baseline: float | None
    best: float | None
    p_value: float | None
    llm_calls: int
    tokens: int
    diff: str
    proposal: int | None


def keep_corrections(tx: Tx) -> None:
    """Copy the corrections made under a skill, before retention erases the messages' text."""
    tx.execute(
        """
        INSERT OR IGNORE INTO skill_corrections
        SELECT correction.*, request.message, request.text
        FROM (
            SELECT agent, message, conversation, at, project, skill, text, previous FROM turns
            WHERE skill IS NOT NULL AND text != '' AND kind IN ('correction', 'preference')
            UNION ALL
            SELECT agent, message, conversation, at, project, skill, quote, previous FROM sightings
            WHERE skill IS NOT NULL AND quote != ''
        ) AS correction
        LEFT JOIN turns AS request ON request.id = (
            SELECT id FROM turns
            WHERE agent = correction.agent AND conversation = correction.conversation
                AND at < correction.at
            ORDER BY at DESC LIMIT 1
        )
        """
    )


def corrections(tx: ReadTx, names: Collection[str]) -> list[Row]:
    """Return the corrections of a skill with any of these names, newest first.

    A message that gave several lessons has a row for each.
    """
    sql = f"""
        SELECT said.*, seen.pattern_id, seen.quote, patterns.rule,
            row_number() OVER (PARTITION BY agent, message ORDER BY seen.id) AS nth
        FROM skill_corrections AS said
        LEFT JOIN sightings AS seen USING (agent, message)
        LEFT JOIN patterns ON patterns.id = seen.pattern_id
        WHERE said.skill IN ({_marks(names)}) ORDER BY said.at DESC, nth
        """
    return rows(tx, sql, *names)


def case_id(correction: Row) -> str:
    """Return the id of the case that a correction becomes."""
    said = json.dumps([correction["agent"], correction["message"]])
    return hashlib.sha256(said.encode()).hexdigest()[:16]


def forget_corrections(
    tx: Tx, messages: Collection[tuple[str, str]], conversations: Collection[tuple[str, str]]
) -> list[Row]:
    """Delete and return the corrections from these sources, each given as (agent, id)."""
    removed = []
    for condition, sources in (
        ("? IN (message, request_message)", messages),
        ("conversation = ?", conversations),
    ):
        which = f"skill_corrections WHERE agent = ? AND {condition}"
        removed += [row for source in sources for row in take_rows(tx, which, *source)]
    return removed


def conversations(tx: ReadTx, names: Collection[str], since: datetime) -> list[Row]:
    """List the conversations that used the skill, and whether each drew a correction.

    Only those that a single detector has read in full are listed.
    """
    return rows(
        tx,
        "SELECT min(at) AS started, min(read_by) AS detector, min(project) AS project,"
        " max(kind = 'correction') AS corrected"
        f" FROM turns WHERE skill IN ({_marks(names)}) AND at >= ? GROUP BY agent, conversation"
        " HAVING count(read_by) = count(*) AND min(read_by) = max(read_by)",
        *names,
        stamp(since),
    )


def meant_for(tx: ReadTx, path: Path, found: list[Row]) -> list[Row]:
    """Drop the rows from projects in which this skill's name means another installed skill."""
    name = path.parent.name
    if not any(skill.path == path for skill in skills.every(tx)):
        return found
    return [
        r for r in found if (meant := skills.named(tx, name, r["project"])) and meant.path == path
    ]


def record(tx: Tx, run: PastRun) -> None:
    tx["evolution_runs"].insert(asdict(run), replace=True)


def remove(tx: Tx, run: PastRun) -> None:
    tx.execute("DELETE FROM evolution_runs WHERE id = ?", [run.id])


def latest(tx: ReadTx, limit: int) -> list[PastRun]:
    return _select(tx, "true", limit=limit)


def of_skill(tx: ReadTx, path: str) -> list[PastRun]:
    return _select(tx, "path = ?", path)


def in_folder(tx: ReadTx, folder: str) -> list[PastRun]:
    return _select(tx, "folder = ? COLLATE NOCASE", folder)


def since(tx: ReadTx, moment: datetime) -> list[PastRun]:
    return _select(tx, "at >= ?", stamp(moment))


def _select(tx: ReadTx, condition: str, *params: object, limit: int = -1) -> list[PastRun]:
    """Return the runs that meet the condition, newest first."""
    sql = f"SELECT * FROM evolution_runs WHERE {condition} ORDER BY at DESC, rowid DESC LIMIT ?"
    return [PastRun(**row) for row in rows(tx, sql, *params, limit)]


def _marks(values: Collection[str]) -> str:
    return ", ".join("?" * len(values))
