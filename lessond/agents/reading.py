"""Reading any log a batch at a time, and the cursor from which the next read resumes."""

import json
import os
import sqlite3
import stat
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from lessond.agents import database, tailing
from lessond.agents.fields import Record, mapping, parse
from lessond.agents.reader import LogSource
from lessond.agents.records import Batch, FoundLog, UnreadableLogError
from lessond.agents.registry import AGENTS
from lessond.text.dates import moment

BATCH_BYTES = 4 << 20
# Raise this when a reader's fields change: logs are then read again from the top.
_CURSOR_VERSION = 1
_BUFFER_BYTES = 128 << 10

IsIgnored = Callable[[str], bool]


def read(
    log: FoundLog,
    cursor: str | None,
    max_bytes: int = BATCH_BYTES,
    is_ignored: IsIgnored = lambda cwd: False,
    *,
    with_actions: bool = False,
) -> Batch:
    """What the log holds past the cursor, or from its top if the cursor no longer fits.

    Nothing that was said in an ignored folder reaches the batch or its cursor.
    """
    saved = mapping(parse(cursor)) if cursor else {}
    batch = Batch(log.agent, cursor="", actions=[] if with_actions else None)
    if saved.get("version") != _CURSOR_VERSION or saved.get("agent") not in AGENTS:
        saved, batch.restarted = {}, bool(cursor)
    try:
        position = _read_into(batch, log, saved, max(1, max_bytes), is_ignored)
    except (*tailing.DECOMPRESSION_ERRORS, sqlite3.Error) as error:
        reason = f"{error}. It is read again when it changes."
        raise UnreadableLogError(log.path, reason) from error
    except OSError as error:
        reason = f"{error.strerror or error}. Check the path and its permissions."
        raise UnreadableLogError(log.path, reason) from error
    if position:
        batch.cursor = json.dumps({"version": _CURSOR_VERSION, "agent": batch.agent, **position})
    return batch


def read_whole(log: FoundLog, is_ignored: IsIgnored, *, with_actions: bool) -> Batch:
    return read(log, None, sys.maxsize, is_ignored, with_actions=with_actions)


def without_replies(cursor: str) -> str:
    """The cursor without the agent's last replies, which are the only text that it holds."""

    def blanked(fields: Record) -> Record:
        return {key: value for key, value in fields.items() if key not in ("previous", "parked")}

    return cursor and json.dumps(json.loads(cursor, object_hook=blanked))


def without_readers(cursor: str, is_gone: Callable[[str, str, datetime | None], bool]) -> str:
    """The cursor without its place in some conversations, which are then read from the start.

    `is_gone` is given a conversation, its working folder and the time of its last record.
    """

    def is_dropped(state: Record) -> bool:
        # A fork's state also names the conversation that it was forked from.
        names = filter(None, (state.get("conversation"), state.get("origin")))
        at = moment(state.get("time"))
        return any(is_gone(name, state.get("cwd", ""), at) for name in [*names] or [""])

    saved = mapping(parse(cursor)) if cursor else {}
    if "readers" in saved:
        kept = {name: state for name, state in saved["readers"].items() if not is_dropped(state)}
        return json.dumps(saved | {"readers": kept})
    return "" if "reader" in saved and is_dropped(saved["reader"]) else cursor


def _read_into(
    batch: Batch, log: FoundLog, saved: Record, max_bytes: int, is_ignored: IsIgnored
) -> Record:
    path = Path(log.path)
    with open(path, "rb", _BUFFER_BYTES, opener=_without_waiting) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableLogError(str(path), "it is not a regular file. Save it to one first.")
        batch.modified = status.st_mtime
        modified = datetime.fromtimestamp(status.st_mtime, UTC)
        source = LogSource(path, status.st_ino, modified, batch, is_ignored, log.home)
        header = os.pread(file.fileno(), 20, 0)
        if not header.startswith(database.MAGIC):
            return tailing.read_file(file, source, saved, max_bytes)
    # Closing any descriptor of a database drops SQLite's locks on it, so ours is closed first.
    try:
        return database.read_database(header, source, saved, max_bytes)
    except (LookupError, TypeError) as error:
        reason = "its tables have columns that this version of lessond does not know."
        raise UnreadableLogError(str(path), reason) from error


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise block until something writes to it."""
    return os.open(path, flags | os.O_NONBLOCK)
