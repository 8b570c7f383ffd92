"""Hermes's state.db, where a row's id says nothing about which message it is.

Compaction inserts the rows that it keeps again, in the same session or a child, and `/retry`
reinserts everything, perhaps with new timestamps. So a message is known as the nth time that its
words were typed in a conversation, and this module works out that n.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from lessond.agents.agent import Row, Session, Tables, file_of
from lessond.agents.fields import Record, digest
from lessond.agents.hermes import install, typed_text

_HEADER_COLUMNS = ("source", "cwd", "chat_type", "model_config", "started_at", "origin_json")
_OTHER_COLUMNS = ("id", "parent_session_id", "end_reason", "user_id", "chat_id")
GROUP_CHATS = ("group", "channel", "forum")
_CONTINUED = (None, "compression", "branched")  # why a parent ended, if its child carries on
_COMPACTION_SECONDS = 2.0


@dataclass(frozen=True)
class _Typed:
    """A row that may hold a person's words."""

    id: int
    content: str
    session: str
    time: float
    after_reply: str
    active: bool


def _sessions(database: sqlite3.Connection) -> Iterator[Session]:
    present = {column["name"] for column in database.execute("PRAGMA table_info(sessions)")}
    columns = ", ".join(present & {*_OTHER_COLUMNS, *_HEADER_COLUMNS})
    sessions = {row["id"]: dict(row) for row in database.execute(f"SELECT {columns} FROM sessions")}
    owners = _owners(database, list(sessions.values()))
    for session in sessions.values():
        lineage = _lineage(session, sessions)
        header = {column: session.get(column) for column in _HEADER_COLUMNS}
        header["cwd"] = header["cwd"] or sessions[lineage[0]].get("cwd")
        sender = session.get("user_id") or sessions[lineage[0]].get("user_id")
        header["stranger"] = bool(sender) and sender != owners.get(session.get("source"), sender)
        yield Session(
            id=session["id"],
            header=header | {"role": "session_meta", "session_id": lineage[0]},
            rows_from=partial(_rows, database, lineage, {}),
        )


def _owners(database: sqlite3.Connection, sessions: list[Record]) -> dict[object, object]:
    """Each platform's owner: the one whose chat is the home channel, or else the first to write."""
    direct = [s for s in sessions if s.get("user_id") and s.get("chat_type") not in GROUP_CHATS]
    direct.sort(key=lambda session: session.get("started_at") or 0, reverse=True)
    owners = {session.get("source"): session["user_id"] for session in direct}
    if any(session["user_id"] != owners[session.get("source")] for session in direct):
        homes = install.home_channels(file_of(database).parent)
        for session in direct:
            home = homes.get(str(session.get("source")).upper())
            if home and home in (session.get("chat_id"), session["user_id"]):
                owners[session.get("source")] = session["user_id"]
    return owners


def _lineage(session: Record, sessions: dict[str, Record]) -> list[str]:
    """The sessions that make up one conversation so far, oldest first."""
    lineage = [session["id"]]
    while parent := sessions.get(session.get("parent_session_id") or ""):
        if parent["id"] in lineage or parent.get("end_reason") not in _CONTINUED:
            break
        lineage.insert(0, parent["id"])
        session = parent
    return lineage


def _rows(
    database: sqlite3.Connection, lineage: list[str], occurrences: dict[int, int], first: int
) -> Iterator[Row]:
    def numbered(message: Record) -> Record:
        if not occurrences:
            occurrences.update(_occurrences(database, lineage))
        return message | {"occurrence": occurrences.get(message["id"], 0)}

    for message in _messages(database, lineage[-1], first):
        yield Row(message["id"], message["content"] or "", partial(numbered, message))


def _messages(database: sqlite3.Connection, session: str, first: int = 0) -> Iterator[Record]:
    # Sorting ids alone spares SQLite from sorting whole rows where no index gives their order.
    ids = "SELECT id FROM messages WHERE session_id = ? AND id >= ?"
    query = f"SELECT * FROM messages WHERE id IN ({ids}) ORDER BY id"
    return map(dict, database.execute(query, (session, first)))


def _occurrences(database: sqlite3.Connection, lineage: list[str]) -> dict[int, int]:
    """For each row with a person's words, how many times they had been typed before."""
    rows, compactions = _typed_rows(database, lineage)
    earlier: dict[str, list[_Typed]] = defaultdict(list)
    numbers: dict[int, int] = {}
    for row in rows:
        same_words = earlier[row.content]
        original = next((e for e in reversed(same_words) if _is_copy(row, e, compactions)), None)
        numbers[row.id] = (
            numbers[original.id] if original else len({numbers[e.id] for e in same_words})
        )
        same_words.append(row)
    return numbers


def _is_copy(row: _Typed, earlier: _Typed, compactions: list[float]) -> bool:
    if row.time and row.time == earlier.time:
        return True
    if earlier.active and earlier.session == row.session:
        return False  # the agent sees both, so both were typed
    return row.after_reply == earlier.after_reply or any(
        abs(row.time - time) < _COMPACTION_SECONDS for time in compactions
    )


def _typed_rows(
    database: sqlite3.Connection, lineage: list[str]
) -> tuple[list[_Typed], list[float]]:
    """The rows that may hold a person's words, and the time of each compaction."""
    rows, compactions = [], []
    for session in lineage:
        reply = ""
        for message in _messages(database, session):
            text, time = typed_text.decoded(message["content"]), message.get("timestamp") or 0.0
            if text.startswith(typed_text.SUMMARY_OPENINGS):
                compactions.append(time)
            elif message["role"] == "assistant":
                reply = text or reply
            elif message["role"] == "user" or typed_text.in_tool_row(text):
                active = message.get("active") != 0
                rows.append(
                    _Typed(message["id"], digest(text), session, time, digest(reply), active)
                )
    return rows, compactions


TABLES = Tables("state.db", frozenset({"sessions", "messages"}), _sessions)
