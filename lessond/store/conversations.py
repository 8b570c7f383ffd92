"""Each day of each conversation, and the words that came up in it."""

import zlib
from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from lessond.scopes import Origin, Spot
from lessond.store.database import ReadTx, Tx, scalar, stamp


class Day(NamedTuple):
    agent: str
    conversation: str
    date: str


class Opening(NamedTuple):
    """When and where a conversation's first message was typed."""

    at: datetime
    project: str | None
    spot: Spot


@dataclass(slots=True)
class Summary:
    started: datetime
    origins: list[Origin]
    detectors: set[str | None]


def add_words(tx: Tx, day: Day, project: str | None, words: Set[str]) -> None:
    key = (*day, project or "")
    stored = scalar(
        tx, "SELECT words FROM subjects WHERE (agent, conversation, day, project) = (?,?,?,?)", *key
    )
    known = set(stored.split()) if stored else set()
    if fresh := words - known:
        text = " ".join(sorted(known | fresh))
        tx.execute("REPLACE INTO subjects VALUES (?, ?, ?, ?, ?)", (*key, text))


def skill_word(name: str) -> str:
    """Return the word that stands among a day's words for the use of this skill."""
    return "skill" + _blurred(name)


def mentions(tx: ReadTx, wanted: Set[str]) -> dict[str, set[Day]]:
    """Return, for each of these words, the days on which it came up."""
    days: dict[str, set[Day]] = {word: set() for word in wanted}
    forms = {form: word for word in wanted for form in (word, _blurred(word))}
    sought = frozenset(forms)
    for *day, text in tx.select("SELECT agent, conversation, day, words FROM subjects"):
        for form in sought.intersection(text.split()):
            days[forms[form]].add(Day(*day))
    return days


def blur_words(tx: Tx, before: str) -> None:
    """Turn the words of older days into checksums, which can be searched for but not read."""
    sql = "SELECT rowid, words FROM subjects WHERE day < ? AND (' ' || words) GLOB '* [^#]*'"
    for row_id, text in tx.select(sql, before).fetchall():
        blurred = {word if word.startswith("#") else _blurred(word) for word in text.split()}
        sql = "UPDATE subjects SET words = ? WHERE rowid = ?"
        tx.execute(sql, (" ".join(sorted(blurred)), row_id))


def summaries(tx: ReadTx) -> dict[Day, Summary]:
    """Summarise each day on which the user typed something, and so could have corrected."""
    days: dict[Day, Summary] = {}
    for agent, conversation, date, project, skill, detector, first in tx.select(
        "SELECT agent, conversation, day, project, skill, read_by, min(at) AS first FROM turns"
        " GROUP BY agent, conversation, day, project, skill, read_by ORDER BY first"
    ):
        blank = Summary(datetime.fromisoformat(first), [], set())
        summary = days.setdefault(Day(agent, conversation, date), blank)
        summary.origins.append(Origin(project, skill))
        summary.detectors.add(detector)
    return days


def opening(tx: ReadTx, agent: str, conversation: str) -> Opening | None:
    for at, project, worktree, in_subfolder in tx.select(
        "SELECT at, project, worktree, in_subfolder FROM turns"
        " WHERE (agent, conversation) = (?, ?) ORDER BY day, at LIMIT 1",
        *(agent, conversation),
    ):
        return Opening(datetime.fromisoformat(at), project, Spot(worktree, bool(in_subfolder)))
    return None


def begun_after(tx: ReadTx, agent: str, since: datetime) -> dict[str, Opening]:
    sql = "SELECT conversation FROM turns WHERE agent = ? GROUP BY 1 HAVING min(at) > ?"
    names = [name for (name,) in tx.select(sql, agent, stamp(since))]
    return {name: found for name in names if (found := opening(tx, agent, name))}


def _blurred(word: str) -> str:
    return f"#{zlib.crc32(word.encode(errors='replace')):x}"
