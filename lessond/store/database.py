"""The one SQLite file that the daemon, the command line and the Python API share."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, date, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lessond.errors import LessondError
from lessond.store.own_files import held

if TYPE_CHECKING:
    from sqlite_utils import Database
    from sqlite_utils.db import Table

Row: TypeAlias = dict[str, Any]

SCHEMA_VERSION = 2  # the number of the last migration in schema.py

OLDEST = (3, 26)  # that of Red Hat 8
FIX = (
    "Install lessond under a Python that brings its own SQLite, "
    "as `uv tool install --managed-python` does."
)

# Either can be left out of a build.
_EXTENSIONS = {"FTS5": "CREATE VIRTUAL TABLE words USING fts5 (word)", "JSON1": "SELECT json('1')"}


_LOCK_WAIT_SECONDS = 30
_CACHE_KIB, _LARGE_CACHE_KIB = 256, 4000
_DAMAGED = "It was left as it is. Restore it from a backup, or move it away to start afresh."
_REMEDIES = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_FULL: "Nothing was lost. Free some disk space.",
    sqlite3.SQLITE_IOERR: "Nothing was lost. Check the disk and its free space.",
    sqlite3.SQLITE_READONLY: "Nothing was lost. Make the file and its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program and try again.",
}


class ReadTx:
    """A transaction that can only read. A function that takes one changes nothing."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def select(self, sql: str, *params: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, params)


class Tx(ReadTx):
    """A transaction that holds the write lock. `tx["name"]` is a sqlite-utils table inside it."""

    @property
    def conn(self) -> sqlite3.Connection:
        return self._connection

    def execute(
        self, sql: str, params: Sequence[object] | Mapping[str, object] = ()
    ) -> sqlite3.Cursor:
        return self._connection.execute(sql, params)

    def atomic(self) -> AbstractContextManager[object]:
        """Undo only the changes of the `with` block if it raises."""
        return self.database.atomic()

    def __getitem__(self, table: str) -> "Table":
        return self.database.table(table)

    @cached_property
    def database(self) -> "Database":
        # Imported here because it is slow to load, and commands that only read never need it.
        from sqlite_utils import Database

        return Database(self._connection, execute_plugins=False)


class StoreError(LessondError):
    pass


class Store:
    """Hands out transactions, on one connection per thread."""

    def __init__(self, path: Path) -> None:
        if lack := shortcoming():
            raise StoreError(f"{lack} Nothing was changed. {FIX}")
        self.path = path
        self._local = threading.local()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Two first runs at once would race to create the tables.
            with held(path.with_name("schema.lock")), self._explained():
                if not path.exists():
                    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
                self._migrate()
        except OSError as error:
            raise StoreError(
                f"Cannot use {path.parent}: {error.strerror}. "
                "Fix its permissions, or set LESSOND_HOME to another folder."
            ) from error

    @contextmanager
    def write(self) -> Iterator[Tx]:
        # A deferred BEGIN fails at once, whatever the timeout, if another writer gets in first.
        with self._transaction("BEGIN IMMEDIATE") as tx:
            yield tx

    @contextmanager
    def read(self) -> Iterator[ReadTx]:
        with self._transaction("BEGIN") as tx:
            yield tx

    def copy_to(self, path: Path) -> None:
        """Copy the database as it is at one instant, while others go on writing."""
        with self._transaction("BEGIN") as tx, closing(sqlite3.connect(path)) as copy:
            tx.conn.backup(copy)

    def empty_log(self) -> None:
        """Empty the write-ahead log, which would otherwise keep the pages of deleted rows."""
        with self._explained():
            self._for_this_thread().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def compact(self) -> bool:
        """Rewrite the file, so that no byte of a deleted row stays in it.

        Returns False if a long read elsewhere has kept the old pages in use.
        """
        with self._explained():
            connection = self._for_this_thread().conn
            connection.execute("VACUUM")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def enlarge_cache(self) -> None:
        """Give this thread room for a backlog, which would read and write the same pages often."""
        self._for_this_thread().execute(f"PRAGMA cache_size = -{_LARGE_CACHE_KIB}")

    def close(self) -> None:
        """Close this thread's connection."""
        if tx := self._local.__dict__.pop("tx", None):
            tx.conn.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        with self._explained():
            tx = self._for_this_thread()
            tx.execute(begin)
            with tx.conn:
                yield tx

    def _for_this_thread(self) -> Tx:
        tx: Tx | None = getattr(self._local, "tx", None)
        if tx is None:
            connection = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS)
            tx = self._local.tx = Tx(connection)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA recursive_triggers = ON")
            connection.execute("PRAGMA secure_delete = ON")
            # In WAL mode a power cut can then undo the last commits, but never part of one.
            connection.execute("PRAGMA synchronous = NORMAL")
            # Each thread has a cache, which any other's write empties. The system's is shared.
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        return tx

    def _migrate(self) -> None:
        tx = self._for_this_thread()
        (version,) = tx.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"{self.path} was written by a newer lessond (format {version}; this one reads up "
                f"to {SCHEMA_VERSION}). It was left untouched. Upgrade lessond."
            )
        if version < SCHEMA_VERSION:
            from lessond.store.schema import migrations

            tx.database.enable_wal()
            migrations.apply(tx.database)
            self.empty_log()  # or what a migration removed would stay in the old pages

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            remedy = _REMEDIES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            if remedy is None:
                raise
            raise StoreError(f"Cannot use {self.path}: {error}. {remedy}") from error


def shortcoming() -> str | None:
    """Say what this Python's SQLite lacks that lessond needs, if anything."""
    found = f"This Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST:
        return f"{found}, and lessond needs {OLDEST[0]}.{OLDEST[1]} or later."
    if missing := [name for name, use in _EXTENSIONS.items() if not _understands(use)]:
        return f"{found} without {' or '.join(missing)}, which lessond needs."
    return None


def rows(tx: ReadTx, sql: str, *params: object) -> list[Row]:
    cursor = tx.select(sql, *params)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor]


def take_rows(tx: Tx, table_where: str, *params: object) -> list[Row]:
    """Delete rows and return them, which SQLite cannot do in one statement before 3.35."""
    found = rows(tx, f"SELECT * FROM {table_where}", *params)
    tx.execute(f"DELETE FROM {table_where}", params)
    return found


def scalar(tx: ReadTx, sql: str, *params: object) -> Any:
    """Return the first column of the first row, or None."""
    found = tx.select(sql, *params).fetchall()
    return found[0][0] if found else None


def stamp(time: datetime) -> str:
    """Format a time for storage: in UTC at a fixed width, so that text order is time order."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def moment(stamped: str | None) -> datetime | None:
    return datetime.fromisoformat(stamped) if stamped else None


def local_day(time: datetime) -> str:
    return date.fromtimestamp(time.timestamp()).isoformat()  # noqa: DTZ012 (local is the point)


def update_row(tx: Tx, table: str, row_id: int, columns: Mapping[str, object]) -> None:
    if columns:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        values = [*map(_stored, columns.values()), row_id]
        tx.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", values)


def _stored(value: object) -> object:
    if isinstance(value, datetime):
        return stamp(value)
    return json.dumps(value) if isinstance(value, dict | list | tuple) else value


@cache
def _understands(sql: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(sql)
        except sqlite3.OperationalError:
            return False
    return True
