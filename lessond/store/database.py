"""The one SQLite file that the daemon, the command line and the Python API share."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from sqlite_utils import Database

from lessond.errors import LessondError
from lessond.store.own_files import held
from lessond.store.schema import SCHEMA_VERSION, migrations

OLDEST = (3, 26)  # that of Red Hat 8
FIX = (
    "Install lessond under a Python that brings its own SQLite, "
    "as `uv tool install --managed-python` does."
)

# Either can be left out of a build.
_EXTENSIONS = {"FTS5": "CREATE VIRTUAL TABLE words USING fts5 (word)", "JSON1": "SELECT json('1')"}


def shortcoming() -> str | None:
    found = f"This Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST:
        return f"{found}, and lessond needs {OLDEST[0]}.{OLDEST[1]} or later."
    if missing := [name for name, use in _EXTENSIONS.items() if not _understands(use)]:
        return f"{found} without {' or '.join(missing)}, which lessond needs."
    return None


@cache
def _understands(sql: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(sql)
        except sqlite3.OperationalError:
            return False
    return True


Row: TypeAlias = dict[str, Any]

_LOCK_WAIT_SECONDS = 30
_CACHE_KIB = 256


class ReadTx(Protocol):
    """A transaction that can only read. A function that takes one changes nothing."""

    def select(self, sql: str, *params: object) -> sqlite3.Cursor: ...


class Tx(Database):
    """A transaction that holds the write lock. It serves as a `ReadTx` too."""

    def select(self, sql: str, *params: object) -> sqlite3.Cursor:
        return self.conn.execute(sql, params)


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
        """After deleting something for good: the write-ahead log still holds the old pages."""
        with self._explained():
            self._connection().conn.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def compact(self) -> bool:
        """Write the file afresh, so that no byte of what was deleted stays between its rows.

        False if a long read elsewhere has kept the old pages in use.
        """
        with self._explained():
            connection = self._connection().conn
            connection.execute("VACUUM")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        """Close this thread's connection."""
        if db := self._local.__dict__.pop("db", None):
            db.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Tx]:
        with self._explained():
            db = self._connection()
            db.conn.execute(begin)
            try:
                yield db
                db.conn.commit()
            except BaseException:
                db.conn.rollback()
                raise

    def _connection(self) -> Tx:
        db: Tx | None = getattr(self._local, "db", None)
        if db is None:
            connection = sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS)
            db = self._local.db = Tx(connection, execute_plugins=False)
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")
            # In WAL mode a power cut can then undo the last commits, but never part of one.
            connection.execute("PRAGMA synchronous = NORMAL")
            # Each thread has a cache, which any other's write empties. The system's is shared.
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        return db

    def _migrate(self) -> None:
        db = self._connection()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > SCHEMA_VERSION:
            raise StoreError(
                f"{self.path} was written by a newer lessond (format {version}; this one reads up "
                f"to {SCHEMA_VERSION}). It was left untouched. Upgrade lessond."
            )
        if version < SCHEMA_VERSION:
            db.enable_wal()
            migrations.apply(db)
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


def rows(tx: ReadTx, sql: str, *params: object) -> list[Row]:
    cursor = tx.select(sql, *params)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor]


def take_rows(tx: Tx, table_where: str, *params: object) -> list[Row]:
    """Delete rows and return them, which SQLite cannot do in one statement before 3.35."""
    found = rows(tx, f"SELECT * FROM {table_where}", *params)
    tx.conn.execute(f"DELETE FROM {table_where}", params)
    return found


def scalar(tx: ReadTx, sql: str, *params: object) -> Any:
    """The first column of the first row, or None."""
    found = tx.select(sql, *params).fetchall()
    return found[0][0] if found else None


def stamp(time: datetime) -> str:
    """A time as it is stored: UTC at a fixed width, so that text order is time order."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds")


def moment(stamped: str | None) -> datetime | None:
    return datetime.fromisoformat(stamped) if stamped else None


def local_day(time: datetime) -> str:
    return date.fromtimestamp(time.timestamp()).isoformat()  # noqa: DTZ012 (local is the point)


def update_row(tx: Tx, table: str, row_id: int, columns: Mapping[str, object]) -> None:
    if columns:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        values = [*map(_stored, columns.values()), row_id]
        tx.conn.execute(f"UPDATE {table} SET {assignments} WHERE id = ?", values)


def _stored(value: object) -> object:
    if isinstance(value, datetime):
        return stamp(value)
    return json.dumps(value) if isinstance(value, dict | list | tuple) else value
