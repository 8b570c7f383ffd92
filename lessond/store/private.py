"""Files of our own that only the user may read."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file with mode 0600 that takes the place of `path` once it is whole."""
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
