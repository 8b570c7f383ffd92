"""Swapping an unpacked backup for the data that is there, in steps that any start can finish.

The restore is decided when the unpacked folder is renamed; a kill before that has changed nothing.
`lessond context` calls this, so it imports no database.
"""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from lessond.config.folders import Folders
from lessond.store.own_files import held, write_privately

DATABASE = "lessond.db"
FOLDERS = ("users", "evolution", "contents")
CONFIG_FILES = ("config.toml", "learning.md")

_DATA = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", *FOLDERS)
_DECIDED = ".restoring"
_SET_ASIDE = "before-restore-"


def swap_in(folders: Folders, unpacked: Path, now: datetime) -> Path | None:
    """Make the unpacked backup the data in use. Call it under the write lock.

    Returns the folder to which the earlier data has been moved, if there was any.
    """
    aside = None
    if any(os.path.lexists(folders.data / name) for name in _DATA):
        names = (folders.data / f"{_SET_ASIDE}{now:%Y%m%d}-{number}" for number in count(1))
        aside = next(path for path in names if not os.path.lexists(path))
        (unpacked / aside.name).mkdir(mode=0o700)
    unpacked.rename(folders.data / _DECIDED)
    _swap(folders)
    return aside


def finish_restore(folders: Folders) -> None:
    """Complete a restore that was killed, or wait for one that is under way."""
    if os.path.isdir(folders.data / _DECIDED):
        with held(folders.write_lock):
            if os.path.isdir(folders.data / _DECIDED):
                _swap(folders)


def set_aside(folders: Folders) -> list[Path]:
    """Return the folders of data that restores have replaced."""
    return sorted(folders.data.glob(f"{_SET_ASIDE}*"))


def _swap(folders: Folders) -> None:
    decided = folders.data / _DECIDED
    # The old data is all out of the way once this folder has left, and no new data moves before.
    for aside in list(decided.glob(f"{_SET_ASIDE}*")):
        _move_data(folders.data, aside)
        aside.rename(folders.data / aside.name)
    _move_data(decided, folders.data)
    for name in CONFIG_FILES:
        if (decided / name).exists() and not (folders.config / name).exists():
            write_privately(folders.config / name, (decided / name).read_bytes())
    for file in list(decided.iterdir()):
        file.unlink()
    decided.rmdir()


def _move_data(source: Path, target: Path) -> None:
    for name in _DATA:
        if os.path.lexists(source / name):
            (source / name).rename(target / name)
