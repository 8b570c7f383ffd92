"""Each time that a lesson was given. Sightings are kept whole, so patterns can be regrouped."""

import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lessond.errors import InputError
from lessond.lessons.lesson import Lesson, LessonType
from lessond.scopes import Scope
from lessond.store.conversations import Day
from lessond.store.database import ReadTx, Tx, moment, rows, scalar, stamp
from lessond.store.messages import Message

# Looking further down for other wordings would make each repeat cost more than the last.
_HEAVIEST_WEIGHED = 40


class Finder(StrEnum):
    OFFLINE = "offline"  # cut from one message
    RECURRENCE = "recurrence"  # an instruction that several conversations share
    MODEL = "model"
    GIVEN = "given"  # by the user, a program or an imported file


@dataclass(frozen=True)
class Sighting:
    source: Message  # its text is only the words that show the lesson
    lesson: Lesson
    durable: bool
    weight: float
    found_by: Finder
    template: str | None = None  # a hash of its message, if that may be a saved prompt


@dataclass(frozen=True)
class Tally:
    count: int  # one conversation counts once a day
    conversations: int
    last_seen: datetime | None
    durable: bool
    standing: bool


def add(tx: Tx, pattern_id: int, sighting: Sighting) -> None:
    """Store a sighting. A message counts once for a pattern, however many sentences show it."""
    lesson, source = sighting.lesson, sighting.source
    rest = json.dumps([lesson.type, lesson.scope, lesson.subject, lesson.keywords])
    *columns, previous = source.columns()
    tx.conn.execute(
        "INSERT INTO sightings (agent, message, conversation, at, day, project, skill, quote,"
        " previous, pattern_id, durable, weight, rule, standing, lesson, found_by, template)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (agent, message, pattern_id) DO UPDATE SET"
        " durable = max(durable, excluded.durable), standing = max(standing, excluded.standing)",
        (
            *(*columns, previous if source.origin.skill else ""),
            *(pattern_id, sighting.durable, sighting.weight, lesson.rule, lesson.standing, rest),
            *(sighting.found_by, sighting.template),
        ),
    )


def given_by(tx: ReadTx, agent: str, message_id: str) -> dict[int, int]:
    """Map the ids of one message's sightings to the ids of their patterns."""
    sql = "SELECT id, pattern_id FROM sightings WHERE agent = ? AND message = ?"
    return dict(tx.select(sql, agent, message_id))


def get(tx: ReadTx, sighting_id: int) -> Sighting:
    return _select(tx, "id = ?", sighting_id)[sighting_id]


def has_template(tx: ReadTx, pattern_id: int, template: str) -> bool:
    sql = "SELECT 1 FROM sightings WHERE template = ? AND +pattern_id = ?"
    return bool(scalar(tx, sql, template, pattern_id))


def pattern_of(tx: ReadTx, sighting_id: int) -> int:
    found: int | None = scalar(tx, "SELECT pattern_id FROM sightings WHERE id = ?", sighting_id)
    if found is None:
        raise InputError(f"There is no sighting {sighting_id}. `lessond pattern show` lists them.")
    return found


def remove(tx: Tx, sighting_id: int) -> None:
    tx.conn.execute("DELETE FROM sightings WHERE id = ?", (sighting_id,))


def reassign(tx: Tx, sighting_id: int, pattern_id: int) -> None:
    sql = "UPDATE OR REPLACE sightings SET pattern_id = ? WHERE id = ?"
    tx.conn.execute(sql, (pattern_id, sighting_id))


def tally(tx: ReadTx, pattern_id: int, since: datetime | None = None) -> Tally:
    count, conversations, latest, durable, standing = tx.select(
        "SELECT count(DISTINCT day || agent || ':' || conversation),"
        " count(DISTINCT agent || ':' || conversation), max(at), max(durable), max(standing)"
        " FROM sightings WHERE pattern_id = ? AND at > ?",
        pattern_id,
        stamp(since) if since else "",
    ).fetchone()
    return Tally(count, conversations, moment(latest), bool(durable), bool(standing))


def last_seen(tx: ReadTx, pattern_id: int) -> datetime | None:
    return moment(scalar(tx, "SELECT max(at) FROM sightings WHERE pattern_id = ?", pattern_id))


def projects(tx: ReadTx, pattern_id: int) -> list[str | None]:
    sql = "SELECT DISTINCT project FROM sightings WHERE pattern_id = ?"
    return [project for (project,) in tx.select(sql, pattern_id)]


def days(tx: ReadTx, pattern_id: int) -> dict[Day, datetime]:
    """Map each conversation day on which a pattern was seen to its first sighting's time."""
    sql = (
        "SELECT min(at), agent, conversation, day FROM sightings WHERE pattern_id = ?"
        " GROUP BY agent, conversation, day"
    )
    found = tx.select(sql, pattern_id)
    return {Day(*day): datetime.fromisoformat(at) for at, *day in found}


def wordings(tx: ReadTx, pattern_id: int, limit: int) -> list[str]:
    sql = "SELECT rule FROM sightings WHERE pattern_id = ? ORDER BY weight DESC LIMIT ?"
    found = tx.select(sql, pattern_id, _HEAVIEST_WEIGHED)
    return list(dict.fromkeys(rule for (rule,) in found))[:limit]


def heaviest(tx: ReadTx, pattern_id: int) -> Sighting | None:
    found = _select(tx, "pattern_id = ? ORDER BY weight DESC, at LIMIT 1", pattern_id)
    return next(iter(found.values()), None)


def of_pattern(tx: ReadTx, pattern_id: int, latest: int = -1) -> dict[int, Sighting]:
    """Return a pattern's sightings by id, oldest first, or only the `latest` so many."""
    found = _select(tx, "pattern_id = ? ORDER BY at DESC, id DESC LIMIT ?", pattern_id, latest)
    return dict(reversed(found.items()))


def _select(tx: ReadTx, clause: str, *params: object) -> dict[int, Sighting]:
    found = {}
    for row in rows(tx, f"SELECT * FROM sightings WHERE {clause}", *params):
        kind, scope, subject, keywords = json.loads(row["lesson"])
        lesson = Lesson(
            row["rule"],
            bool(row["standing"]),
            kind and LessonType(kind),
            scope and Scope(scope),
            tuple(subject),
            tuple(keywords),
        )
        source = Message.of(row, row["quote"])
        finder = Finder(row["found_by"])
        found[row["id"]] = Sighting(source, lesson, bool(row["durable"]), row["weight"], finder)
    return found
