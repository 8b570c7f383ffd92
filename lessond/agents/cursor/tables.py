"""The editor's state.vscdb. Only its chats are queried: other keys hold credentials."""

import sqlite3
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from lessond.agents.agent import Row, Session, Tables, file_of, rows_in, subfolders
from lessond.agents.editors import path_of, workspace_of
from lessond.agents.fields import Record, mapping, parse, string, strings

_CHAT = "composerData:"
# A range of keys is found in the index alone. `;` is the character after `:`.
_UNDER = "FROM cursorDiskKV WHERE key >= ?1 || ':' AND key < ?1 || ';'"


def _sessions(database: sqlite3.Connection) -> Iterator[Session]:
    folders = cache(partial(_folders_by_chat, file_of(database).parent.parent / "workspaceStorage"))
    for key, row_id in database.execute(f"SELECT key, rowid {_UNDER}", (_CHAT[:-1],)):
        name = key.removeprefix(_CHAT)
        # The editor writes all the time, and a value that it replaces gets a new rowid.
        bubbles = database.execute(f"SELECT count(*), max(rowid) {_UNDER}", (f"bubbleId:{name}",))
        rows = partial(_rows, database, name, cache(partial(_chat, database, name, folders)))
        yield Session(name, {"chat": name}, rows, version=[row_id, *bubbles.fetchone()])


def _chat(database: sqlite3.Connection, name: str, folders: Callable[[], Record]) -> Record:
    chat = mapping(parse(_value(database, _CHAT + name)))
    folder = path_of(mapping(chat.get("workspaceIdentifier")).get("uri"))
    return chat | {"folder": folder or folders().get(name, "")}


def _rows(
    database: sqlite3.Connection, name: str, load: Callable[[], Record], first: int
) -> Iterator[Row]:
    chat = load()
    # The table also holds messages that the chat no longer shows, mostly as copies.
    shown = chat.get("fullConversationHeadersOnly") or chat.get("conversation")
    if shown is None and "fullConversationHeadersOnly" not in chat:
        keys = database.execute(f"SELECT key {_UNDER} ORDER BY rowid", (f"bubbleId:{name}",))
        shown = [{"bubbleId": key.rpartition(":")[2]} for (key,) in keys]
    for position, entry in enumerate(shown if isinstance(shown, list) else ()):
        if position >= first:
            bubble = mapping(entry)
            stored = _value(database, f"bubbleId:{name}:{bubble.get('bubbleId')}")
            # Old versions keep the whole message in the list.
            if stored or "text" in bubble:
                yield Row(position, stored or str(bubble), partial(_record, chat, bubble, stored))


def _record(chat: Record, entry: Record, stored: str | bytes) -> Record | None:
    if not (bubble := entry | mapping(parse(stored))).get("type"):
        return None
    named = [*strings(bubble.get("workspaceProjectDir")), *strings(bubble.get("workspaceUris"))]
    return {
        "bubble": bubble,
        "folder": chat["folder"] or path_of(next(iter(named), "")),
        "began": chat.get("createdAt"),
        "is_subagent": bool(chat.get("subagentInfo") or chat.get("isSubagent")),
    }


def _value(database: sqlite3.Connection, key: str) -> str | bytes:
    row = database.execute("SELECT value FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
    return row[0] if row and isinstance(row[0], str | bytes) else ""


def _folders_by_chat(storage: Path) -> Record:
    """Before version 3, only each workspace's own database says which chats are its."""
    query = "SELECT value FROM ItemTable WHERE key = 'composer.composerData'"
    found = {}
    for workspace in subfolders(storage):
        for (value,) in rows_in(workspace / "state.vscdb", query):
            chats, folder = mapping(parse(value or "")).get("allComposers"), workspace_of(workspace)
            for chat in chats if isinstance(chats, list) else ():
                found[string(mapping(chat).get("composerId"))] = folder
    return found


TABLES = Tables("state.vscdb", frozenset({"cursorDiskKV"}), _sessions)
