"""Looking through the folders around a place, for a project that is no longer there."""

import os
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from lessond.places import remote_of, with_parents

_LEVELS_DOWN = 3
_MOST_FOLDERS = 5000
_PASSED_OVER = ("node_modules", "Library", "Trash")


class Nearby:
    """Remembers what it has listed, so make a new one for each search."""

    def __init__(self, home: Path) -> None:
        self._home = str(home)
        self._subfolders = cache(_subfolders)
        self.remote_of = cache(remote_of)

    def around(self, place: str) -> list[str]:
        """The folders a few levels below the two that are above a place, and below home."""
        too_high = with_parents(self._home)[1:]
        above = [f for f in with_parents(place)[1:] if f not in too_high and os.path.isdir(f)]
        tops = dict.fromkeys([*above[:2], self._home])
        return [folder for top in tops for folder in self.below(top)]

    def below(self, top: str) -> Iterator[str]:
        return islice(self._walk(top), _MOST_FOLDERS)

    def _walk(self, top: str) -> Iterator[str]:
        level = [top]
        for _ in range(_LEVELS_DOWN):
            parents, level = level, []
            for parent in parents:
                yield from self._subfolders(parent)
                level += (f for f in self._subfolders(parent) if not os.path.exists(f"{f}/.git"))


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            found = [e for e in islice(entries, _MOST_FOLDERS) if e.is_dir(follow_symlinks=False)]
    except OSError:
        return []
    shown = (e for e in found if e.name[0] != "." and e.name not in _PASSED_OVER)
    return sorted(entry.path for entry in shown if entry.name.isprintable())
