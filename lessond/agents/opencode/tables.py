"""OpenCode's database. Each message becomes one record, with its parts in it."""

import sqlite3
from collections.abc import Iterator
from functools import partial

from lessond.agents.agent import Row, Session, Tables
from lessond.agents.fields import Record, mapping, parse

_FIRST, _SECOND = frozenset({"session", "message", "part"}), frozenset({"session_v2"})
_FROM = "WHERE session_id = ? ORDER BY {} LIMIT -1 OFFSET ?"


def _sessions(database: sqlite3.Connection) -> Iterator[Session]:
    names = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
    for table, rows in (("session", _rows), ("session_v2", _rows_of_version_2)):
        for row in database.execute(f"SELECT * FROM {table}") if table in names else ():
            header = dict(row) | {"role": "session"}
            yield Session(f"{table} {row['id']}", header, partial(rows, database, row["id"]))


def _rows(database: sqlite3.Connection, session: str, first: int) -> Iterator[Row]:
    query = f"SELECT id, time_created, data FROM message {_FROM.format('time_created, id')}"
    first, held = max(first, 0), list[Row]()
    for position, (name, time, data) in enumerate(database.execute(query, (session, first)), first):
        message = {"time": {"created": time}} | mapping(parse(data))
        found = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (name,))
        parts = [str(part) for (part,) in found]
        row = Row(position, name + "".join(parts), partial(_with_parts, message, parts))
        if message.get("role") == "assistant":
            yield from held
            held = []
        # A reply grows in place, so it waits, with what was typed meanwhile, until it is whole.
        if held or ("parentID" in message and "completed" not in mapping(message["time"])):
            held.append(row)
        else:
            yield row


def _with_parts(message: Record, parts: list[str]) -> Record:
    return message | {"content": [mapping(parse(part)) for part in parts]}


def _rows_of_version_2(database: sqlite3.Connection, session: str, first: int) -> Iterator[Row]:
    query = f"SELECT type, data FROM session_message {_FROM.format('seq')}"
    first = max(first, 0)
    for position, (role, data) in enumerate(database.execute(query, (session, first)), first):
        yield Row(position, data, partial(_of_version_2, role, data))


def _of_version_2(role: str, data: str) -> Record:
    message = mapping(parse(data))
    return {"content": [{"type": "text", "text": message.get("text")}], **message, "role": role}


TABLES = Tables("opencode.db", _FIRST, _sessions, or_else=_SECOND)
