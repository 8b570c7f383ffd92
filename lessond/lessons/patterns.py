"""Store patterns, their changes of stage, and the index by which a new lesson finds them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from lessond.errors import InputError
from lessond.lessons.stages import SHOWN, Stage
from lessond.scopes import Reach, Scope
from lessond.store.database import ReadTx, Row, Tx, moment, rows, stamp, update_row
from lessond.text.similarity import Relation

# A term that many patterns share says little, and reading all of them would make cost quadratic.
_POSTINGS_PER_TERM = 100


class PatternVerdict(StrEnum):
    HABIT = "habit"  # the model has worded it as a rule
    PASSING = "passing"  # the model finds no standing rule in it
    SETTLED = "settled"  # the user has had a hand in it, so the model has no say


class OwnLine(NamedTuple):
    """A sentence of the user's instruction files that says what a pattern does, or the opposite."""

    path: str
    text: str
    project: str | None  # None for a file that holds everywhere
    relation: Relation


@dataclass(frozen=True)
class Pattern:
    """One lesson with all its sightings. Once confirmed, it is a rule."""

    id: int
    rule: str
    stage: Stage
    reach: Reach
    here: str | None  # the project that "Only here" means
    type: str | None
    subject: tuple[str, ...]
    worded: bool  # it has been proposed or edited, so new sightings do not reword it
    declined: bool
    raised_to: Stage | None
    raised_at: datetime | None
    retired_at: datetime | None
    meant_for: Scope | None  # the scope that the model suggests
    verdict: PatternVerdict | None
    judged_at_count: int | None  # its sightings when the model last compared it with the others
    own_line: OwnLine | None
    shared: bool  # the user wants it in the files that their team has too

    @property
    def is_decided(self) -> bool:
        return self.stage is Stage.CONFIRMED or self.declined

    @property
    def is_own_rule(self) -> bool:
        return self.own_line is not None and self.own_line.relation is Relation.SAME

    @property
    def judged_since(self) -> datetime | None:
        """When a person last raised or retired it."""
        return max(filter(None, (self.retired_at, self.raised_at)), default=None)


def add(tx: Tx, rule: str) -> int:
    sql = "INSERT INTO patterns (rule, stage) VALUES (?, ?)"
    return int(tx.conn.execute(sql, (rule, Stage.UNSURE)).lastrowid or 0)


def get(tx: ReadTx, pattern_id: int) -> Pattern:
    for pattern in _select(tx, "id = ?", pattern_id):
        return pattern
    raise InputError(f"There is no pattern {pattern_id}. `lessond patterns` lists them.")


def exists(tx: ReadTx, pattern_id: int) -> bool:
    return bool(_select(tx, "id = ?", pattern_id))


def at_stages(tx: ReadTx, stages: Iterable[Stage] = SHOWN) -> list[Pattern]:
    return _select(tx, "stage IN (SELECT value FROM json_each(?))", json.dumps(list(stages)))


def needing_review(tx: ReadTx) -> list[Pattern]:
    return _select(tx, "stage = ? AND needs_review", Stage.CONFIRMED)


def stage_counts(tx: ReadTx) -> dict[str, int]:
    counts = dict(tx.select("SELECT stage, count(*) FROM patterns GROUP BY stage"))
    return {stage.value: counts.get(stage, 0) for stage in SHOWN}


def update(tx: Tx, pattern_id: int, **columns: object) -> None:
    update_row(tx, "patterns", pattern_id, columns)


def keep_as_is(tx: Tx, pattern_id: int) -> None:
    """Stop the model from rewording or regrouping a pattern that the user has acted on."""
    update(tx, pattern_id, worded=True, verdict=PatternVerdict.SETTLED)


def move(tx: Tx, pattern_id: int, stage: Stage, cause: str, at: datetime) -> None:
    """Change a stage and record the cause. Nothing else may change a stage."""
    tx.conn.execute(
        "INSERT INTO transitions (pattern_id, at, old, new, cause)"
        " SELECT id, ?1, stage, ?2, ?3 FROM patterns WHERE id = ?4 AND stage != ?2",
        (stamp(at), stage, cause, pattern_id),
    )
    update(tx, pattern_id, stage=stage)


def history(tx: ReadTx, pattern_id: int) -> list[Row]:
    sql = "SELECT at, old, new, cause FROM transitions WHERE pattern_id = ? ORDER BY id"
    return rows(tx, sql, pattern_id)


def stages_reached(tx: ReadTx) -> list[set[Stage]]:
    """For each pattern, the stages that it has ever been at."""
    found = tx.select("SELECT group_concat(new) FROM transitions GROUP BY pattern_id")
    return [set(map(Stage, stages.split(","))) for (stages,) in found]


def index(tx: Tx, pattern_id: int, terms: Iterable[str]) -> None:
    tx.conn.executemany(
        "INSERT OR IGNORE INTO pattern_terms VALUES (?, ?)", ((t, pattern_id) for t in terms)
    )


def with_term(tx: ReadTx, term: str) -> list[int]:
    sql = "SELECT pattern_id FROM pattern_terms WHERE term = ? ORDER BY pattern_id DESC LIMIT ?"
    return [pattern_id for (pattern_id,) in tx.select(sql, term, _POSTINGS_PER_TERM)]


def candidates(tx: ReadTx, terms: Iterable[str], limit: int) -> list[int]:
    """The patterns that share the most, and the rarest, of these terms."""
    scores: dict[int, float] = defaultdict(float)
    for term in sorted(terms):
        postings = with_term(tx, term)
        for pattern_id in postings:
            scores[pattern_id] += len(postings) ** -0.5
    return sorted(scores, key=lambda pattern_id: (-scores[pattern_id], pattern_id))[:limit]


def oppose(tx: Tx, pattern_id: int, other_id: int) -> None:
    sql = "INSERT OR IGNORE INTO opposites VALUES (?1, ?2), (?2, ?1)"
    tx.conn.execute(sql, (pattern_id, other_id))


def opposites(tx: ReadTx, pattern_id: int) -> list[Pattern]:
    return _select(tx, "id IN (SELECT other_id FROM opposites WHERE pattern_id = ?)", pattern_id)


def absorb(tx: Tx, pattern_id: int, other_id: int) -> None:
    """Move everything that is known about one pattern to another, and remove it."""
    for opposite in opposites(tx, other_id):
        if opposite.id != pattern_id:
            oppose(tx, pattern_id, opposite.id)
    for table in ("sightings", "votes", "pattern_terms", "proposals"):
        sql = f"UPDATE OR IGNORE {table} SET pattern_id = ? WHERE pattern_id = ?"
        tx.conn.execute(sql, (pattern_id, other_id))
    remove(tx, other_id)


def remove(tx: Tx, pattern_id: int) -> None:
    tx.conn.execute("DELETE FROM patterns WHERE id = ?", (pattern_id,))


def _select(tx: ReadTx, condition: str, *params: object) -> list[Pattern]:
    return [
        Pattern(
            row["id"],
            row["rule"],
            Stage(row["stage"]),
            Reach(Scope(row["scope"]), row["place"], row["within"]),
            row["here"],
            row["type"],
            tuple(json.loads(row["subject"])),
            bool(row["worded"]),
            bool(row["declined"]),
            row["raised_to"] and Stage(row["raised_to"]),
            moment(row["raised_at"]),
            moment(row["retired_at"]),
            row["meant_for"] and Scope(row["meant_for"]),
            row["verdict"] and PatternVerdict(row["verdict"]),
            row["judged_at_count"],
            row["own_line"] and _own_line(*json.loads(row["own_line"])),
            bool(row["shared"]),
        )
        for row in rows(tx, f"SELECT * FROM patterns WHERE {condition} ORDER BY id", *params)
    ]


def _own_line(path: str, text: str, project: str | None, relation: str) -> OwnLine:
    return OwnLine(path, text, project, Relation(relation))
