"""One bounded read of any log."""

import json
import os
import sqlite3
import stat
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from lessond.agents import tailing
from lessond.agents.agent import Agent, Row, Session, Tables
from lessond.agents.fields import Record, digest, mapping, parse
from lessond.agents.reader import LogSource
from lessond.agents.records import Batch, FoundLog, UnreadableLogError
from lessond.agents.registry import AGENTS
from lessond.agents.tailing import DECODING_ERRORS
from lessond.text.dates import moment

MAGIC = b"SQLite format 3\0"

# The cursor keeps a reader's state for this many sessions. An older one that wakes is reread.
_WARM_SESSIONS = 20
_BEFORE_ALL_ROWS = -1


def read_database(header: bytes, source: LogSource, saved: Record, max_bytes: int) -> Record:
    """Fill the source's batch, and return the position to resume from."""
    batch = source.batch
    if saved and "marks" not in saved:
        saved, batch.restarted = {}, True
    old_marks, readers = saved.get("marks", {}), saved.get("readers", {})
    marks: Record = {}
    with closing(_connect(header, source)) as database:
        agent, tables = _owner(database, source)
        batch.agent = agent.name
        for session in tables.sessions(database):
            if batch.bytes_read >= max_bytes:
                batch.more = True
                marks = old_marks | marks
                break
            key = _key(session)
            old = old_marks.get(key)
            if mark := _read_session(agent, session, source, old, readers, max_bytes):
                marks[key] = mark
    return {"marks": marks, "readers": dict(list(readers.items())[-_WARM_SESSIONS:])}


def _read_session(
    agent: Agent,
    session: Session,
    source: LogSource,
    old: Record | None,
    readers: Record,
    limit: int,
) -> Record | None:
    batch, state = source.batch, None
    if old:
        rows = session.rows_from(old["position"])
        if (last := next(rows, None)) and _mark(session, last) == old:
            if next(rows, None) is None:
                return old
            state = readers.get(_key(session))
        else:
            batch.restarted = True

    reader = agent.reader(source, **(state or {}))
    if not state:
        reader.feed(session.header)
    last = None
    for row in session.rows_from(old["position"] + 1 if old and state else _BEFORE_ALL_ROWS):
        if batch.bytes_read >= limit:
            batch.more = True
            break
        reader.feed_all([row.record()])
        batch.bytes_read += len(row.content) + 1
        last = row
    if last is None:
        return None
    readers.pop(_key(session), None)  # so that the latest come last
    readers[_key(session)] = reader.state()
    return _mark(session, last)


def _key(session: Session) -> str:
    """The cursor outlives a conversation that is forgotten, so it does not hold the id itself."""
    return digest(session.id)


def _mark(session: Session, row: Row) -> Record:
    return {"position": row.position, "digest": digest(session.generation, row.content)}


def _connect(header: bytes, source: LogSource) -> sqlite3.Connection:
    # Even read-only, opening a WAL database at rest would leave -wal and -shm files beside it.
    uses_wal = header[18:19] == b"\2"
    at_rest = uses_wal and not source.path.with_name(f"{source.path.name}-wal").exists()
    options = "mode=ro&immutable=1" if at_rest else "mode=ro"
    database = sqlite3.connect(f"{source.path.absolute().as_uri()}?{options}", uri=True)
    database.row_factory = sqlite3.Row
    database.text_factory = lambda data: data.decode(errors="replace")
    database.execute("BEGIN")  # one snapshot for the whole batch
    return database


def _owner(database: sqlite3.Connection, source: LogSource) -> tuple[Agent, Tables]:
    names = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
    for agent in AGENTS.values():
        if agent.tables and agent.tables.required <= names:
            return agent, agent.tables
    raise UnreadableLogError(str(source.path), "it holds no transcript tables that lessond knows.")


__all__ = ["UnreadableLogError", "read", "turns_in", "without_readers", "without_replies"]

BATCH_BYTES = 4 << 20
# Raise this when a reader's fields change: logs are then read again from the top.
_CURSOR_VERSION = 1
_BUFFER_BYTES = 128 << 10

IsIgnored = Callable[[str], bool]


def _never(cwd: str) -> bool:
    return False


def read(
    log: FoundLog, cursor: str | None, max_bytes: int = BATCH_BYTES, is_ignored: IsIgnored = _never
) -> Batch:
    """What the log holds past the cursor, or from its top if the cursor no longer fits.

    Nothing that was said in an ignored folder reaches the batch or its cursor.
    """
    saved = mapping(parse(cursor)) if cursor else {}
    batch = Batch(log.agent, cursor="")
    if saved.get("version") != _CURSOR_VERSION or saved.get("agent") not in AGENTS:
        saved, batch.restarted = {}, bool(cursor)
    try:
        position = _read_into(batch, Path(log.path), saved, max(1, max_bytes), is_ignored)
    except (*DECODING_ERRORS, sqlite3.Error) as error:
        reason = f"{error}. It is read again when it changes."
        raise UnreadableLogError(log.path, reason) from error
    except OSError as error:
        reason = f"{error.strerror or error}. Check the path and its permissions."
        raise UnreadableLogError(log.path, reason) from error
    if position:
        batch.cursor = json.dumps({"version": _CURSOR_VERSION, "agent": batch.agent, **position})
    return batch


def turns_in(log: FoundLog, is_ignored: IsIgnored = _never) -> Iterator[Batch]:
    """The whole log, a batch at a time."""
    batch = read(log, None, is_ignored=is_ignored)
    yield batch
    while batch.more:
        batch = read(log, batch.cursor, is_ignored=is_ignored)
        yield batch


def without_replies(cursor: str) -> str:
    """The cursor less the agent's last words, which are the only text that it holds."""

    def blanked(fields: Record) -> Record:
        return {key: value for key, value in fields.items() if key not in ("previous", "parked")}

    return cursor and json.dumps(json.loads(cursor, object_hook=blanked))


def without_readers(cursor: str, is_gone: Callable[[str, str, datetime | None], bool]) -> str:
    """The cursor less its place in some conversations, which are then read from their start.

    `is_gone` is given a conversation, its working folder and the time of its last record.
    """

    def goes(state: Record) -> bool:
        # A fork's state also names the conversation that it was forked from.
        names = filter(None, (state.get("conversation"), state.get("origin")))
        at = moment(state.get("time"))
        return any(is_gone(name, state.get("cwd", ""), at) for name in [*names] or [""])

    saved = mapping(parse(cursor)) if cursor else {}
    if "readers" in saved:
        kept = {name: state for name, state in saved["readers"].items() if not goes(state)}
        return json.dumps(saved | {"readers": kept})
    return "" if "reader" in saved and goes(saved["reader"]) else cursor


def _read_into(
    batch: Batch, path: Path, saved: Record, max_bytes: int, is_ignored: IsIgnored
) -> Record:
    with open(path, "rb", _BUFFER_BYTES, opener=_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableLogError(str(path), "it is not a regular file. Save it to one first.")
        batch.modified = status.st_mtime
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        source = LogSource(path, status.st_ino, modified, batch, is_ignored)
        header = os.pread(file.fileno(), 20, 0)
        if not header.startswith(MAGIC):
            return tailing.read_file(file, source, saved, max_bytes)
    # Closing any descriptor of a database drops SQLite's locks on it, so ours is closed first.
    try:
        return read_database(header, source, saved, max_bytes)
    except (LookupError, TypeError) as error:
        reason = "its tables have columns that this version of lessond does not know."
        raise UnreadableLogError(str(path), reason) from error


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise block until something writes to it."""
    return os.open(path, flags | os.O_NONBLOCK)
