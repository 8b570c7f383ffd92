"""Finding the project of the folder in which an agent ran, and whether the user ignores it."""

import os
from collections.abc import Iterator
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from glob import escape, has_magic, iglob
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from lessond.app.nearby import Nearby
from lessond.config.folders import expand
from lessond.places import SCRATCH_PREFIX, project_of, remote_of, with_parents, worktree_of
from lessond.scopes import Spot
from lessond.store.database import ReadTx, stamp
from lessond.store.projects import WORKTREE, aliases, renamed

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.store.messages import Message


class Projects:
    """Caches its answers, so make a new one for each round of reading."""

    def __init__(self, app: "App", tx: ReadTx | None = None) -> None:
        """Given the database, it also knows projects by their former folders and worktrees."""
        self._aliases: dict[str, list[tuple[str, str]]] = {}
        for alias, until, project in aliases(tx) if tx else ():
            self._aliases.setdefault(alias, []).append((until, project))
        self._ignores_any = bool(app.settings.logs.ignore)
        self._home = app.home
        written = (*app.settings.logs.ignore, f"{SCRATCH_PREFIX}*")
        globs = [str(expand(glob.replace("\\", "/"), app.env)) for glob in written]
        self._globs = {*globs, *(real for glob in globs for real in _through_links(glob))}
        self._roots: dict[str, str | None] = {}
        self._ignored: dict[str, bool] = {}
        self._spots: dict[str, Spot] = {}

    def root_of(self, cwd: str | None, at: datetime | None = None) -> str | None:
        """The present folder of the project that was worked on there at that time, or now."""
        if not cwd:
            return None
        root = self._root_on_disk(cwd)
        return (root and self.former_root_of(root, at)) or root

    def former_root_of(self, folder: str, at: datetime | None = None) -> str | None:
        """Where the project is now, if the folder was in one that has left it."""
        for alias in with_parents(folder) if self._aliases else ():
            if held := self._aliases.get(alias):
                then = [project for until, project in held if at and stamp(at) < until]
                # An agent that was running during the move goes on naming the old folder.
                if then or not os.path.isdir(alias):
                    project = then[0] if then else held[-1][1]
                    there = renamed(folder, alias, project)
                    return self._root_on_disk(there) if os.path.isdir(project) else project
        return None

    def ignores_remote(self, remote: str) -> bool:
        """Whether an ignored project is a clone of it, so that its worktrees are ignored too."""
        return self._ignores_any and remote in self._ignored_remotes

    @cached_property
    def _ignored_remotes(self) -> set[str | None]:
        named = [found for glob in self._globs if _is_local(glob) for found in _on_disk(glob)]
        nearby = Nearby(self._home)
        below = (folder for top in (*named, self._home) for folder in nearby.below(str(top)))
        return {remote_of(folder) for folder in (*named, *below) if self._matches(folder)}

    def _root_on_disk(self, cwd: str) -> str | None:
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
            for alias in with_parents(folder):
                until, project = self._aliases.get(alias, [(WORKTREE, "")])[-1]
                if until != WORKTREE and not os.path.isdir(alias):
                    folder = renamed(folder, alias, project)
            worktree = worktree_of(folder, root, self._home)
            self._spots[cwd] = Spot(worktree, folder != (worktree or root))
        return self._spots[cwd]

    def is_ignored(self, cwd: str | None) -> bool:
        if not cwd:
            return False
        if cwd not in self._ignored:
            names = {cwd, self._root_on_disk(cwd) or cwd, self.root_of(cwd) or cwd}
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
    yield from map(escape, _on_disk(glob))


def _on_disk(glob: str) -> Iterator[str]:
    return map(os.path.realpath, iglob(glob.removesuffix("/**")))  # noqa: PTH207 (it is absolute)


def _is_local(path: str) -> bool:
    return path.startswith("/") and path.isprintable()
