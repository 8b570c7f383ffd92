"""Locks, and atomic writes of lessond's own files, which only the user may read."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def held(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock at `path`. Raises BlockingIOError if it is taken and `wait` is off."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            time.sleep(0.1)  # it may only have been `is_held`, looking
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a draft with mode 0600, which replaces `path` if the block ends without an error."""
    real = Path(os.path.realpath(path))
    # A fixed name, so that the next attempt clears up after a killed one. It keeps the suffix, by
    # which `forget` finds a report's draft.
    draft = real.with_name(f".lessond-tmp{real.suffix}")
    with _alone_in(real.parent):
        try:
            draft.unlink(missing_ok=True)
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def write_privately(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network file system may not lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
