"""Finding the project of the folder in which an agent ran, and whether the user ignores it."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from glob import escape, has_magic, iglob
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from lessond.config.folders import expand
from lessond.places import SCRATCH_PREFIX, project_of, worktree_of
from lessond.scopes import Spot

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.store.messages import Message


class Projects:
    """Caches its answers, so make a new one for each round of reading."""

    def __init__(self, app: "App") -> None:
        self._home = app.home
        written = (*app.settings.logs.ignore, f"{SCRATCH_PREFIX}*")
        globs = [str(expand(glob.replace("\\", "/"), app.env)) for glob in written]
        self._globs = {*globs, *(real for glob in globs for real in _through_links(glob))}
        self._roots: dict[str, str | None] = {}
        self._ignored: dict[str, bool] = {}
        self._spots: dict[str, Spot] = {}

    def root_of(self, cwd: str | None) -> str | None:
        if not cwd:
            return None
        if cwd not in self._roots:
            root = project_of(cwd, self._home)
            self._roots[cwd] = None if Path(root) in (self._home, Path("/")) else root
        return self._roots[cwd]

    def spot_of(self, cwd: str | None) -> Spot:
        root = self.root_of(cwd)
        if not (cwd and root and _is_local(cwd)):
            return Spot()
        if cwd not in self._spots:
            folder = os.path.realpath(cwd) if os.path.exists(cwd) else os.path.normpath(cwd)
            worktree = worktree_of(folder, root, self._home)
            self._spots[cwd] = Spot(worktree, folder != (worktree or root))
        return self._spots[cwd]

    def is_ignored(self, cwd: str | None) -> bool:
        if not cwd:
            return False
        if cwd not in self._ignored:
            names = {cwd, self.root_of(cwd) or cwd}
            real = {os.path.realpath(name) for name in names if _is_local(name)}
            self._ignored[cwd] = any(map(self._matches, names | real))
        return self._ignored[cwd]

    def ignores(self, message: "Message") -> bool:
        return self.is_ignored(message.folder) or self.is_ignored(message.origin.project)

    def _matches(self, folder: str) -> bool:
        path = PurePosixPath(folder.replace("\\", "/"))
        return any(
            fnmatchcase(str(above), spelling) or fnmatchcase(str(above), f"*/{spelling}")
            for glob in self._globs
            for spelling in {glob, glob.removesuffix("/**")}
            for above in (path, *path.parents)
        )


def _through_links(glob: str) -> Iterator[str]:
    """Yield the glob as it reads once the symbolic links in it are resolved."""
    if not _is_local(glob):
        return
    parts = PurePosixPath(glob).parts
    fixed = next((n for n, part in enumerate(parts) if has_magic(part)), len(parts))
    yield str(PurePosixPath(escape(os.path.realpath(Path(*parts[:fixed]))), *parts[fixed:]))
    for found in iglob(glob.removesuffix("/**")):  # noqa: PTH207 (the pattern is absolute)
        yield escape(os.path.realpath(found))


def _is_local(path: str) -> bool:
    return path.startswith("/") and path.isprintable()
