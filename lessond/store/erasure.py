"""The queries that delete for good: on request, and as things grow old."""

import hashlib
import json
import mmap
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from lessond.store.conversations import Day, blur_words
from lessond.store.database import ReadTx, Row, Tx, local_day, rows, stamp, take_rows, update_row
from lessond.store.loads import Load
from lessond.text.excerpts import LONGEST_QUOTE, quote_for

Place = Literal["project", "conversation"]
Source = tuple[str, str]  # an agent, and its id for a message or a conversation

# Counts of conversations outlive their text, since each rule's "before" is made of them.
_COUNTS_LAST = timedelta(days=3 * 365)
_WORKFLOW_QUOTES_LAST = timedelta(days=180)


@dataclass(frozen=True)
class Traces:
    """What identifies the thing that is being forgotten, so that each copy can be found."""

    messages: Collection[Source] = ()
    conversations: Collection[Source] = ()  # those that the messages were in
    conversation: str | None = None  # the one that is forgotten as a whole
    folders: tuple[str, ...] = ()  # the project's, in each way that it is written
    marks: Collection[str] = ()  # the `lessond:` tags on the lines of the rules that go

    def is_inside(self, path: str | None) -> bool:
        return any(folder in self.folders for folder in with_folders_above(path or ""))

    def has_rule(self, file: Path) -> bool:
        return holds(file, self.marks)


def with_folders_above(path: str) -> list[str]:
    """Return the path and its parents by spelling alone, as it may be from another machine."""
    return [path, *(path[:end] for end, letter in enumerate(path) if end and letter in "/\\")]


def holds(file: Path, words: Collection[str]) -> bool:
    """Whether the file contains any of these strings."""
    if not (words and file.is_file() and file.stat().st_size):
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(word.encode(errors="replace")) >= 0 for word in words)


def tombstone(place: Place | Literal["day"], name: str) -> str:
    """Return the digest by which a forgotten thing is recognised without keeping its name."""
    return hashlib.sha256(f"{place}:{name}".encode(errors="replace")).hexdigest()


def tombstones(tx: ReadTx) -> dict[str, datetime]:
    found = tx.select("SELECT digest, at FROM forgotten")
    return {digest: datetime.fromisoformat(at) for digest, at in found}


def forgotten_until(
    tombstones: Mapping[str, datetime], conversation: str, project: str | None
) -> datetime | None:
    """Return when this conversation, its project or a folder above that was last forgotten."""
    names = [tombstone("project", folder) for folder in with_folders_above(project or "")]
    names.append(tombstone("conversation", conversation))
    return max((tombstones[name] for name in names if name in tombstones), default=None)


def is_buried(tombstones: Mapping[str, datetime], load: Load) -> bool:
    places = (load.project, load.cwd, load.file) if tombstones else ()
    times = (forgotten_until(tombstones, load.conversation, place) for place in places)
    return any(until and load.at <= until for until in times)


def bury(tx: Tx, place: Place | Literal["day"], name: str, now: datetime) -> None:
    """Record that a place was forgotten, so that its old logs are not read again."""
    tx.execute("REPLACE INTO forgotten VALUES (?, ?)", [tombstone(place, name), stamp(now)])


def erase_place(tx: Tx, place: Place, name: str) -> tuple[list[Row], list[Row]]:
    """Delete and return the messages and sightings of a project or conversation."""
    there = _inside("project") if place == "project" else "conversation = ?1"
    if place == "project":
        # A worktree belongs to a project whose root is elsewhere.
        worked_in = (
            f"SELECT agent, conversation FROM turns WHERE {_inside('folder')} AND NOT {there}"
        )
        there = f"({there} OR (agent, conversation) IN ({worked_in}))"
        tx.execute(f"DELETE FROM loads WHERE {_inside('cwd')} OR {_inside('file')}", [name])
        tx.execute("DELETE FROM guard_samples WHERE instr(text, ?)", [name])
    for table in ("subjects", "loads", "stops", "guard_samples"):
        tx.execute(f"DELETE FROM {table} WHERE {there}", [name])
    seen, messages = (take_rows(tx, f"{t} WHERE {there}", name) for t in ("sightings", "turns"))
    causes = {
        f"said in {row['agent']} conversation {row['conversation']}" for row in messages + seen
    }
    tx.execute(
        "UPDATE transitions SET cause = 'said in a conversation that was forgotten'"
        " WHERE cause IN (SELECT value FROM json_each(?))",
        [json.dumps(list(causes))],
    )
    return messages, seen


def erase_mentions(tx: Tx, traces: Traces) -> None:
    """Delete the rows that name a file in a forgotten folder, apart from memories and rules."""
    for folder in traces.folders:
        for table in ("skills", "scores"):
            tx.execute(f"DELETE FROM {table} WHERE {_inside('path')}", [folder])
        of_its_rules = f"pattern_id IN (SELECT id FROM patterns WHERE {_inside('place')})"
        tx.execute(f"DELETE FROM presence WHERE {_inside('worktree')} OR {of_its_rules}", [folder])
        sql = "UPDATE patterns SET own_line = NULL WHERE " + _inside(
            "json_extract(own_line, '$[0]')"
        )
        tx.execute(sql, [folder])
        tx.execute("DELETE FROM facts WHERE instr(key || value, ?)", [f"{folder}/"])
    going = []
    for row in rows(tx, "SELECT id, details FROM proposals") if traces.folders else ():
        details = json.loads(row["details"])
        replaced = details.get("replaced", [])
        if (kept := [old for old in replaced if not _names_folder(old, traces)]) != replaced:
            update_row(tx, "proposals", row["id"], {"details": details | {"replaced": kept}})
        elif _names_folder(details, traces):
            going.append(row["id"])
    erase_proposals_by_id(tx, going)


def disown_forgotten(tx: Tx) -> None:
    """Stop tracking the files and folders that lessond made where a forgotten rule was."""
    buried = tombstones(tx)
    in_use = [path for (path,) in tx.select("SELECT path FROM deliveries")]
    for (path,) in tx.select("SELECT path FROM created").fetchall():
        for folder in with_folders_above(path):
            if tombstone("project", folder) in buried and not any(
                folder in with_folders_above(other) for other in in_use
            ):
                tx.execute("DELETE FROM created WHERE path = ?", [path])


def erase_messages(tx: Tx, messages: Iterable[Source], days: Iterable[Day], now: datetime) -> None:
    """Delete messages, and the agent's replies and the words of those days, which echo them."""
    for day in days:
        same_day = "WHERE (agent, conversation, day) = (?, ?, ?)"
        tx.execute(f"DELETE FROM subjects {same_day}", day)
        tx.execute(f"UPDATE turns SET previous = '' {same_day}", day)
        bury(tx, "day", " ".join(day), now)
    tx.conn.executemany("DELETE FROM turns WHERE agent = ? AND message = ?", messages)


def erase_pattern(tx: Tx, pattern_id: int, rule: str) -> None:
    """Empty a pattern. `sweep` deletes its row once the rule is out of every file."""
    for table in ("sightings", "pattern_terms", "transitions", "votes", "measurements", "presence"):
        tx.execute(f"DELETE FROM {table} WHERE pattern_id = ?", [pattern_id])
    tx.execute("DELETE FROM guard_requests WHERE pattern_id = ?", [pattern_id])
    tx.execute("DELETE FROM opposites WHERE ? IN (pattern_id, other_id)", [pattern_id])
    tx.execute("UPDATE deliveries SET rule = '' WHERE pattern_id = ?", [pattern_id])
    tx.execute(
        "UPDATE patterns SET rule = '', subject = '[]', place = NULL, within = NULL, here = NULL,"
        " raised_to = NULL, own_line = NULL, stage = 'unsure' WHERE id = ?",
        [pattern_id],
    )
    erase_proposals(tx, pattern_id)
    # Other rules' proposals quote it: as the one that they replaced, or that waits for room.
    tx.execute(
        "UPDATE proposals SET details = json_set(details, '$.replaced', (SELECT json_group_array("
        " json(value)) FROM json_each(details, '$.replaced')"
        " WHERE json_extract(value, '$.pattern') != ?))"
        " WHERE json_array_length(details, '$.replaced')",
        [pattern_id],
    )
    tx.execute(
        "UPDATE proposals SET details = json_set(details, '$.reason', 'Room was needed.')"
        " WHERE key GLOB 'room:*' AND instr(json_extract(details, '$.reason'), ?)",
        [rule],
    )


def erase_tags(tx: Tx, traces: Traces) -> None:
    sql = "UPDATE loads SET tags = trim(replace(tags, ?1, '')) WHERE instr(tags, ?1)"
    tx.conn.executemany(sql, ([mark.removeprefix("lessond:")] for mark in traces.marks))


def erase_audits(tx: Tx) -> None:
    """All of them, since any may quote what is forgotten. The next audit makes them again."""
    tx.execute("DELETE FROM audits")


def erase_proposals(tx: Tx, pattern_id: int) -> None:
    tx.execute("DELETE FROM proposals WHERE pattern_id = ?", [pattern_id])


def erase_proposals_by_id(tx: Tx, numbers: Iterable[int]) -> None:
    """Delete proposals, with the offers to roll them back and their unfinished writes."""
    for number in numbers:
        chosen = "proposals WHERE ?1 IN (id, json_extract(details, '$.of'))"
        tx.execute(f"DELETE FROM writes WHERE proposal_id IN (SELECT id FROM {chosen})", [number])
        tx.execute(f"DELETE FROM {chosen}", [number])


def erase_index(tx: Tx, pattern_id: int) -> None:
    tx.execute("DELETE FROM pattern_terms WHERE pattern_id = ?", [pattern_id])


def sweep(tx: Tx) -> None:
    tx.execute(
        "DELETE FROM patterns WHERE rule = '' AND id NOT IN (SELECT pattern_id FROM deliveries)"
    )


def drop_bare_workflows(tx: Tx) -> None:
    tx.execute(
        "DELETE FROM workflows WHERE proposal_id IS NULL"
        " AND id NOT IN (SELECT workflow_id FROM workflow_requests)"
    )


def expire(tx: Tx, keep_text: timedelta, now: datetime) -> None:
    """Erase text that is older than `keep_text`, and counts that are older still."""
    text_cutoff, count_cutoff = stamp(now - keep_text), now - max(keep_text, _COUNTS_LAST)
    tx.execute(
        "UPDATE turns SET text = '', previous = '', folder = NULL, memories = NULL"
        " WHERE read_by IS NOT NULL AND at < ? AND text != ''",
        [text_cutoff],
    )
    tx.execute("UPDATE loads SET cwd = NULL WHERE at < ? AND cwd IS NOT NULL", [text_cutoff])
    tx.execute(
        "DELETE FROM loads WHERE at < ? AND NOT EXISTS (SELECT 1 FROM turns"
        " WHERE agent = loads.agent AND conversation = loads.conversation)",
        [text_cutoff],
    )
    old_proposals = "SELECT id FROM proposals WHERE created_at < ?"
    tx.execute(f"DELETE FROM guard_samples WHERE proposal_id IN ({old_proposals})", [text_cutoff])
    tx.execute("DELETE FROM stops WHERE at < ?", [stamp(count_cutoff)])
    tx.execute("DELETE FROM audits WHERE at < ?", [text_cutoff])
    _cut_old_quotes(tx, text_cutoff)
    _expire_workflows(tx, stamp(now - _WORKFLOW_QUOTES_LAST))
    blur_words(tx, local_day(now - keep_text))
    for table in ("turns", "subjects"):
        tx.execute(f"DELETE FROM {table} WHERE day < ?", [local_day(count_cutoff)])
    tx.execute(
        "DELETE FROM patterns WHERE stage = 'unsure' AND NOT worded AND NOT EXISTS"
        " (SELECT 1 FROM sightings WHERE pattern_id = patterns.id AND at >= ?)",
        [text_cutoff],
    )
    sweep(tx)


def _cut_old_quotes(tx: Tx, cutoff: str) -> None:
    """Shorten old quotes. Imported entries and messages read in format 1 were quoted whole."""
    sql = "SELECT id, quote, rule FROM sightings WHERE at < ? AND length(quote) > ?"
    for row in rows(tx, sql, cutoff, LONGEST_QUOTE):
        update_row(tx, "sightings", row["id"], {"quote": quote_for(row["quote"], row["rule"])})
    tx.execute("UPDATE sightings SET previous = '' WHERE at < ? AND previous != ''", [cutoff])


def _expire_workflows(tx: Tx, cutoff: str) -> None:
    """A draft in the inbox keeps its evidence, and a decided workflow stays, to be recognised."""
    tx.execute(
        "DELETE FROM workflow_requests WHERE noted_at < ? AND workflow_id NOT IN (SELECT w.id FROM"
        " workflows w JOIN proposals p ON p.id = w.proposal_id WHERE p.state = 'open')",
        [cutoff],
    )
    drop_bare_workflows(tx)


def _inside(column: str) -> str:
    """Return an SQL condition: the column is the folder `?1`, or a path below it."""
    return f"({column} = ?1 OR substr({column}, 1, length(?1) + 1) IN (?1 || '/', ?1 || '\\'))"


def _names_folder(value: object, traces: Traces) -> bool:
    return any(map(traces.is_inside, _strings(value)))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
