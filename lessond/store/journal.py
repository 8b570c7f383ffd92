"""Changing the user's files so that a kill leaves each either as it was or as it should be.

`plan` records both contents inside the caller's transaction. `carry_out` checks that the file is
still the first, replaces it with the second, and only then drops the record.

A rename would part a file from its hard links, so such a file is overwritten in place. A kill can
leave that half done, and the record then lets the next `carry_out` know it and finish it.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from pathlib import Path

from lessond.store import proposals
from lessond.store.database import ReadTx, Store, Tx, rows, scalar, take_rows, update_row
from lessond.store.own_files import held

MAX_FILE_BYTES = 8 << 20


@dataclass(frozen=True)
class Write:
    path: Path
    before: bytes | None  # None stands for no file
    after: bytes | None


@contextmanager
def writing(store: Store) -> Iterator[None]:
    """Hold the lock that lets one process at a time change files."""
    with held(store.path.with_name("write.lock")):
        yield


def contents(path: Path) -> bytes | None:
    try:
        if not path.is_file() and path.exists():
            raise OSError(errno.EINVAL, "not a regular file", str(path))
        if path.stat().st_size > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"over the limit of {MAX_FILE_BYTES >> 20} MiB", str(path))
        return path.read_bytes()
    except FileNotFoundError:
        return None


def plan(tx: Tx, write: Write, proposal_id: int | None = None) -> None:
    """Record a write. One that carries out a proposal is retried for as long as it fails.

    Any other is dropped when it fails, because its caller works it out afresh each time.
    """
    tx.execute(
        "INSERT INTO writes (proposal_id, path, before, after) VALUES (?, ?, ?, ?)",
        [proposal_id, str(write.path), write.before, write.after],
    )
    if write.before is None:
        for path in takewhile(lambda p: not os.path.lexists(p), [write.path, *write.path.parents]):
            own(tx, path)


def cancel(tx: Tx, proposal_id: int) -> set[Path]:
    """Drop a proposal's writes that keep failing, and return their files."""
    which = "writes WHERE proposal_id = ? AND problem IS NOT NULL"
    return {Path(row["path"]) for row in take_rows(tx, which, proposal_id)}


def is_planned(tx: ReadTx, path: Path) -> bool:
    return bool(scalar(tx, "SELECT 1 FROM writes WHERE path = ?", str(path)))


def is_ours(tx: ReadTx, path: Path) -> bool:
    """Whether lessond created this file or folder, and so may remove it."""
    return bool(scalar(tx, "SELECT 1 FROM created WHERE path = ?", str(path)))


def made_by_us(tx: ReadTx) -> set[Path]:
    return {Path(path) for (path,) in tx.select("SELECT path FROM created")}


def own(tx: Tx, path: Path) -> None:
    tx.execute("INSERT OR IGNORE INTO created VALUES (?)", [str(path)])


def disown(tx: Tx, path: Path) -> None:
    tx.execute("DELETE FROM created WHERE path = ?", [str(path)])


def problems(tx: ReadTx) -> list[str]:
    found = rows(tx, "SELECT path, problem FROM writes WHERE problem IS NOT NULL ORDER BY id")
    return [f"{row['path']} cannot be written: {row['problem']}" for row in found]


def carry_out(store: Store) -> dict[Path, str]:
    """Finish the planned writes, under `writing`. Returns what went wrong, by file.

    A file that someone changed first is left as it is, and its proposal is withdrawn.
    """
    from lessond.text.redaction import find_secrets  # here, so that `status` starts quickly

    with store.read() as tx:
        planned = rows(tx, "SELECT * FROM writes ORDER BY id")
    failures: dict[Path, str] = {}
    for row in planned:
        write = Write(Path(row["path"]), row["before"], row["after"])
        overtaken = False
        try:
            overtaken = write.path not in failures and not _apply(write)
        except OSError as error:
            failures[write.path] = error.strerror or str(error)
        removed = [] if os.path.lexists(write.path) else _remove_empty_folders(store, write.path)
        with store.write() as tx:
            if row["proposal_id"] and write.path in failures:
                update_row(tx, "writes", row["id"], {"problem": failures[write.path]})
                continue
            tx.execute("DELETE FROM writes WHERE id = ?", [row["id"]])
            if overtaken:
                failures[write.path] = "it changed just before the write"
                if row["proposal_id"]:
                    because = f"{write.path} changed just before the write, and was left alone."
                    proposals.withdraw(tx, row["proposal_id"], because)
            for path in removed:
                disown(tx, path)
    versions = (row[side] for row in planned for side in ("before", "after") if row[side])
    if any(find_secrets(data.decode(errors="replace")) for data in versions):
        store.empty_log()
    return failures


def _apply(write: Write) -> bool:
    """Make the write. Returns False if someone else has changed the file since it was planned."""
    real = Path(os.path.realpath(write.path))
    current = contents(real)
    is_linked = current is not None and real.stat().st_nlink > 1
    if current != write.before and not (is_linked and _is_begun(write, current)):
        return current == write.after
    if write.after is None:
        real.unlink(missing_ok=True)
        return True
    if current is not None and not real.stat().st_mode & 0o222:
        # A rename would get past the mode with which the user protected the file.
        raise PermissionError(errno.EACCES, "the file is read-only")
    if is_linked:
        try:
            _overwrite(real, write.after)
        except OSError:
            # The old contents need no new room, so they fit even on a full disk.
            _overwrite(real, write.before or b"")
            raise
        return True
    real.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next attempt clears up after a killed one.
    draft = real.with_name(f".{real.name}.lessond-tmp")
    try:
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            if current is not None:
                shutil.copymode(real, draft)
                with suppress(PermissionError):
                    os.chown(draft, real.stat().st_uid, real.stat().st_gid)
            file.write(write.after)
            file.flush()
            os.fsync(file.fileno())
        if contents(real) != write.before:
            return False
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
    return True


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _is_begun(write: Write, current: bytes | None) -> bool:
    """Whether the file is half overwritten: each byte is the old or the new one for its place."""
    if write.before is None or write.after is None or current is None:
        return False
    places = zip_longest(current, write.before, write.after)
    return all(byte in (old, new) for byte, old, new in places)


def _remove_empty_folders(store: Store, file: Path) -> list[Path]:
    """Remove the empty folders that lessond made above a deleted file. Returns what is gone."""
    with store.read() as tx:
        ours = list(takewhile(lambda path: is_ours(tx, path), [file, *file.parents]))
    for path in ours:
        with suppress(OSError):
            path.rmdir()
    return [path for path in ours if not os.path.lexists(path)]
