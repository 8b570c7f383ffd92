"""Reading an agent's SQLite transcripts from where the last read stopped, session by session."""

import sqlite3
from contextlib import closing

from lessond.agents.agent import Agent, Row, Session, Tables
from lessond.agents.fields import Record, digest
from lessond.agents.reader import LogSource
from lessond.agents.records import UnreadableLogError
from lessond.agents.registry import AGENTS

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
        agent, tables = _agent_of(database, source)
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
    if old and session.version and old.get("version") == session.version:
        return old
    if old:
        rows = session.rows_from(old["position"])
        last = next(rows, None)
        if last and _mark(session, last, is_whole=False).items() <= old.items():
            if next(rows, None) is None:
                return _mark(session, last)
            state = readers.get(_key(session))
        else:
            batch.restarted = True

    reader = agent.reader(source, **(state or {}))
    if not state:
        reader.feed(session.header)
    last, is_whole = None, True
    for row in session.rows_from(old["position"] + 1 if old and state else _BEFORE_ALL_ROWS):
        if batch.bytes_read >= limit:
            batch.more, is_whole = True, False
            break
        reader.feed_all([row.record()])
        batch.bytes_read += len(row.content) + 1
        last = row
    if last is None:
        return None
    readers.pop(_key(session), None)  # so that the latest come last
    readers[_key(session)] = reader.state()
    return _mark(session, last, is_whole=is_whole)


def _key(session: Session) -> str:
    """The cursor outlives a conversation that is forgotten, so it does not hold the id itself."""
    return digest(session.id)


def _mark(session: Session, row: Row, *, is_whole: bool = True) -> Record:
    """The last row read, with a digest that shows whether the session has been rewritten."""
    mark = {"position": row.position, "digest": digest(session.generation, row.content)}
    return mark | {"version": session.version} if session.version and is_whole else mark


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


def _agent_of(database: sqlite3.Connection, source: LogSource) -> tuple[Agent, Tables]:
    names = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
    for agent in AGENTS.values():
        if agent.tables and agent.tables.are_among(names):
            return agent, agent.tables
    raise UnreadableLogError(str(source.path), "it holds no transcript tables that lessond knows.")
