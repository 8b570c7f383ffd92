"""Noticing that a project's folder has gone or been replaced, and finding where it is now."""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from lessond import places
from lessond.app import App
from lessond.app.for_hook import prepare
from lessond.app.nearby import Nearby
from lessond.app.projects import Projects
from lessond.delivery import hook_starts
from lessond.errors import InputError
from lessond.handlers import moving
from lessond.hook import prepared
from lessond.memory.writing import changing
from lessond.store import projects
from lessond.store.projects import KnownProject

# A project whose name another has taken waits under this, inside the old name so that
# `logs.ignore` and `forget` still cover it.
_REPLACED = "{}/(replaced {:%Y-%m-%d %H.%M.%S})"


def follow(app: App, *, thorough: bool = False) -> None:
    """Bring the stored projects into line with the disk. Call it before rules are delivered.

    The disk is searched when a project is first missed, and after that only if `thorough`.
    """
    hook_starts.take_in(app)
    search = _Search(app)
    for project in _known(app):
        if places.is_replaced(project.root, project.identity) or search.has_left(project):
            _set_aside(app, project)
    for project in _known(app):
        is_gone = not os.path.isdir(project.root) or os.path.realpath(project.root) != project.root
        if is_gone and not search.is_ignored(project.root):
            _look_for(app, project, search, widely=thorough or not project.lost)
    _fold_aliases(app)
    _record(app)
    prepare_projects(app)


def prepare_projects(app: App) -> None:
    """Let the hook know a project with rules or memories, even before lessond has seen it move."""
    with app.store.read() as tx:
        known, guided = projects.known(tx), projects.guided(tx)
    prepare(app, prepared.PROJECTS, {root: known[root].identity for root in guided & known.keys()})


def move_by_hand(app: App, old: Path, new: str) -> str:
    """Move a project that could not be found. Returns the name under which it was stored."""
    follow(app)
    typed = os.path.normpath(old.absolute())
    with changing(app) as tx:
        stored = sorted(projects.named(tx))
        replaced = [name for name in stored if name.startswith(f"{typed}/(replaced ")]
        name = next(iter(replaced[-1:] or [n for n in stored if n == typed != new]), None)
        if name is None:
            raise InputError(
                f"No project is stored as {typed}, or it is there already. Nothing was changed. "
                "`lessond status` names those that cannot be found."
            )
        if os.path.isdir(name):
            raise InputError(f"{name} is still there. Move the folder first. Nothing was changed.")
        moving.move(app, tx, name, new, is_a_copy=True)
        projects.remove(tx, new)
    return name


class _Search:
    def __init__(self, app: App) -> None:
        self._home, self._nearby = app.home, Nearby(app.home)
        self.is_ignored = Projects(app).is_ignored
        with app.store.read() as tx:
            self._seen = sorted(projects.named(tx))

    def has_left(self, project: KnownProject) -> bool:
        """Whether a plain folder is elsewhere now. Nothing else shows that this is another."""
        with suppress(OSError):
            inode, name, *_ = project.identity
            is_new = name not in ("", places.IN_GIT) and Path(project.root).stat().st_ino != inode
            return is_new and self.by_identity(project, widely=True) is not None
        return False

    def by_identity(self, project: KnownProject, *, widely: bool) -> str | None:
        folders = self._folders(project, widely) if project.device is not None else []
        return next((f for f in folders if places.has_identity(f, project.identity)), None)

    def by_remote(self, project: KnownProject, *, widely: bool) -> str | None:
        remote = project.identity[3]
        if not remote or self._may_be_elsewhere(project):
            return None

        def clones(folders: list[str]) -> set[str]:
            alike = (folder for folder in folders if self._nearby.remote_of(folder) == remote)
            return {places.project_of(folder, self._home) for folder in alike}

        # One clone among those that were seen is not yet known to be the only one.
        found = clones(self._folders(project, widely or bool(clones(self._seen))))
        if project.device is None and len(found) > 1:
            # Codex names a worktree after the checkout that it was made from.
            found = {clone for clone in found if Path(clone).name in Path(project.root).parts}
        return found.pop() if len(found) == 1 else None

    def _folders(self, project: KnownProject, widely: bool) -> list[str]:
        near = self._nearby.around(project.root) if widely else []
        folders = (os.path.realpath(project.root), *self._seen, *near)
        return [folder for folder in folders if folder != project.root]

    def _may_be_elsewhere(self, project: KnownProject) -> bool:
        """Whether it may be on a disk that is not mounted, or its log from another machine."""
        above = next(folder for folder in Path(project.root).parents if os.path.isdir(folder))
        if project.device is not None:
            return above.stat().st_dev != project.device
        is_ours = os.access(above, os.R_OK | os.W_OK) and any(above.iterdir())
        return not above.is_relative_to(self._home) and (above in self._home.parents or not is_ours)


def _known(app: App) -> list[KnownProject]:
    with app.store.read() as tx:
        return list(projects.known(tx).values())


def _set_aside(app: App, project: KnownProject) -> None:
    now, newcomer = app.now(), places.identity_of(project.root)
    made = datetime.fromtimestamp(newcomer[2] / 1e9, UTC) if newcomer else now
    # A folder that was made before this one was noted has been moved here, at an unknown time.
    left = made if project.noted_at < made < now else now
    with changing(app) as tx:
        if projects.known(tx).get(project.root) == project:  # or another process was first
            aside = _REPLACED.format(project.root, now.astimezone())
            moving.move(app, tx, project.root, aside, is_a_copy=False, left=left)


def _look_for(app: App, project: KnownProject, search: _Search, *, widely: bool) -> None:
    same = search.by_identity(project, widely=widely)
    new = same or search.by_remote(project, widely=widely)
    if new is None and project.lost:
        return
    with changing(app) as tx:
        if projects.known(tx).get(project.root) != project:
            return  # it went along with a folder above it, or another process was first
        if new is None:
            projects.put(tx, replace(project, lost=True))
        elif project.device is None:
            moving.fold(app, tx, project.root, new)
            projects.add_alias(tx, project.root, new)
        else:
            moving.move(app, tx, project.root, new, is_a_copy=not same)
            projects.remove(tx, new)  # to be recorded afresh


def _fold_aliases(app: App) -> None:
    """Rename what was stored under a folder before it was known whose that was."""
    with app.store.read() as tx:
        names, root_of = projects.named(tx), Projects(app, tx).former_root_of
        seen = {root for root, project in projects.known(tx).items() if project.device is not None}
    for name in sorted(names - seen, reverse=True):
        if (root := root_of(name)) and root != name:
            with changing(app) as tx:
                moving.fold(app, tx, name, root)


def _record(app: App) -> None:
    with app.store.read() as tx:
        names, known = projects.named(tx), projects.known(tx)
        aliases = {(alias, project) for alias, _, project in projects.aliases(tx)}
    fresh = [found for name in names if (found := _as_it_is(app, name, known.get(name)))]
    worktrees = {(worktree, name) for name in names for worktree in places.worktrees(name)}
    if fresh or worktrees - aliases:
        with app.store.write() as tx:
            for project in fresh:
                projects.put(tx, project)
            for worktree, name in worktrees - aliases:
                projects.add_alias(tx, worktree, name)


def _as_it_is(app: App, root: str, was: KnownProject | None) -> KnownProject | None:
    """The project's new record, or None if it needs none."""
    with suppress(OSError, ValueError):
        device = Path(root).stat().st_dev
        if was and places.is_replaced(root, was.identity):
            return None  # just now, so the next look sets it aside
        is_same = was and (was.device, was.lost) == (device, False)
        is_plain = not os.path.exists(f"{root}/.git")
        if was and is_same and is_plain and places.has_identity(root, was.identity):
            return None  # without looking at each of its files again
        identity = places.identity_of(root)
        if identity and not (was and is_same and was.identity == identity):
            return KnownProject(root, identity, device, app.now())
    return None
