"""OpenClaw's database: the live transcripts, and the archives to which it moves old ones."""

import io
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

import zstandard

from lessond.agents.agent import Row, Session, Tables, file_of
from lessond.agents.fields import Record, mapping, parse
from lessond.agents.records import MAX_LINE_BYTES

WINDOW = "session_window"  # the type of the header that precedes a session's events
ARCHIVE = "archive"  # the type of the one record that holds all of an archive's events

_WINDOW_COLUMNS = ("session_key", "chat_type", "spawned_by")
_ARCHIVE_TABLES = ("session_transcript_archives", "session_transcript_cold_archives")


def _sessions(database: sqlite3.Connection) -> Iterator[Session]:
    windows = _by_session(database, "session_windows")
    watermarks = _by_session(database, "transcript_rewrite_watermarks")
    ids = database.execute("SELECT DISTINCT session_id FROM transcript_events ORDER BY 1")
    for (session,) in ids.fetchall():
        yield Session(
            id=session,
            header=_header(session, windows.get(session, {})),
            rows_from=partial(_rows, database, session),
            generation=watermarks.get(session, {}).get("generation"),
        )
    for table in _ARCHIVE_TABLES:
        present = _columns(database, table)
        if not present >= {"session_id", "archive_name", "archive_blob"}:
            continue
        columns = ", ".join(present & {"session_id", "archive_name", "session_key"})
        for row in database.execute(f"SELECT {columns} FROM {table}").fetchall():
            session, name = row["session_id"], row["archive_name"]
            yield Session(
                id=name,
                header=_header(session, windows.get(session, {}) | dict(row)),
                rows_from=partial(_archive_row, database, table, name),
            )


def _header(session: str, window: Record) -> Record:
    return {"type": WINDOW, "id": session} | {name: window.get(name) for name in _WINDOW_COLUMNS}


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Tables and columns come and go between schema versions."""
    return {column["name"] for column in database.execute(f"PRAGMA table_info({table})")}


def _by_session(database: sqlite3.Connection, table: str) -> dict[str, dict[str, object]]:
    present = _columns(database, table)
    if "session_id" not in present:
        return {}
    columns = ", ".join(present & {"session_id", "generation", *_WINDOW_COLUMNS})
    rows = database.execute(f"SELECT {columns} FROM {table}")
    return {row["session_id"]: dict(row) for row in rows}


def _rows(database: sqlite3.Connection, session: str, first: int) -> Iterator[Row]:
    query = "SELECT * FROM transcript_events WHERE session_id = ? AND seq >= ? ORDER BY seq"
    for row in map(dict, database.execute(query, (session, first))):
        if row["event_json"] is not None:
            yield Row(row["seq"], row["event_json"], partial(parse, row["event_json"]))
        else:
            packed = row.get("event_zstd") or b""
            yield Row(row["seq"], packed, partial(_unpack, packed))


def _unpack(packed: bytes) -> object:
    try:
        return parse(zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_LINE_BYTES))
    except zstandard.ZstdError:
        return None


def _archive_row(database: sqlite3.Connection, table: str, name: str, first: int) -> Iterator[Row]:
    """An archive never changes, so it is one row, and is unpacked only when that is read."""
    if first <= 0:
        yield Row(0, name, lambda: {"type": ARCHIVE, "events": _archived(database, table, name)})


def _archived(database: sqlite3.Connection, table: str, name: str) -> Iterator[object]:
    """An archive's events, with None in place of what is missing or damaged."""
    query = f"SELECT archive_blob FROM {table} WHERE archive_name = ?"
    try:
        if (data := database.execute(query, (name,)).fetchone()[0]) is None:
            cold = file_of(database).parent.parent / "sessions/cold"
            data = (cold / Path(name).name).read_bytes()
        unpacked = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
        is_packed = data.startswith(zstandard.FRAME_HEADER)
        lines = io.BufferedReader(cast(io.RawIOBase, unpacked)) if is_packed else io.BytesIO(data)
        for record in map(parse, iter(partial(lines.readline, MAX_LINE_BYTES), b"")):
            # A cold archive holds the rows of several tables.
            kind = mapping(record).get("kind")
            if kind in (None, "event"):
                yield parse(record["row"]["event_json"]) if kind else record
    except (OSError, zstandard.ZstdError):
        yield None


TABLES = Tables("openclaw-agent.sqlite", frozenset({"transcript_events"}), _sessions)
