"""Noticing skills that are added, edited, renamed or removed."""

import os
import threading
import time
from pathlib import Path

from lessond.agents.agent import LogRoot
from lessond.app import App
from lessond.daemon.watcher import Watcher
from lessond.log import log
from lessond.skills.installed import skill_roots, sync_skills
from lessond.store import keyvalue, skills
from lessond.store.database import local_day

# An editor's save is several events, and halfway through it the file may be gone.
_SAVE_SECONDS = 0.3
_SCAN_SECONDS = 60


class SkillWatch:
    def __init__(self, app: App, stopping: threading.Event) -> None:
        self._app = app
        self._stopping = stopping
        self._folders: list[LogRoot] = []
        self._unscored: set[Path] = set()
        self._scanned = time.monotonic()
        self._day = local_day(app.now())

    def sync(self, *, announce: bool = False) -> None:
        roots = skill_roots(self._app)
        changes = sync_skills(self._app, roots)
        with self._app.store.read() as tx:
            installed = skills.every(tx)
        if announce and not installed:
            with self._app.store.write() as tx:
                keyvalue.put(tx, "started_without_skills", True)
        if announce:
            for root in roots:
                if count := sum(skill.path.is_relative_to(root) for skill in installed):
                    log.info("watching skills", path=self._app.short(root), skills=count)
        else:
            for change in changes:
                log.info(f"skill {change.what}", skill=change.skill.name)
        self._folders = _to_watch(roots, [skill.path for skill in installed])
        # At a start, any of them may have changed, or have been listed by `init` and not scored.
        # On a new day there are tokens for those that the model has not come to.
        yesterday, self._day = self._day, local_day(self._app.now())
        due = installed if announce or yesterday != self._day else [c.skill for c in changes]
        self._unscored |= {skill.path for skill in due}

    def follow(self, watcher: Watcher) -> None:
        watcher.watch(self._folders)
        hints, touched = watcher.take(), set[str]()
        is_time_to_scan = time.monotonic() - self._scanned >= _SCAN_SECONDS
        if hints.scan or hints.paths or watcher.failure or is_time_to_scan:
            self._stopping.wait(_SAVE_SECONDS)
            touched = hints.paths | watcher.take().paths
            self.sync()
            self._scanned = time.monotonic()
        self._rescore(touched)

    def _rescore(self, touched: set[str]) -> None:
        """Score the changed skills, even if only a script or a reference was saved."""
        if not touched and not self._unscored:
            return
        folders = {folder for path in touched for folder in Path(path).parents}
        with self._app.store.read() as tx:
            saved = {s.path for s in skills.every(tx) if s.path.parent.resolve() in folders}
        if due := self._unscored | saved:
            rescore_skills(self._app, due)
            self._unscored -= due


def rescore_skills(app: App, only: set[Path] | None = None) -> None:
    # The scorer compiles many patterns, which a machine without skills has no use for.
    with app.store.read() as tx:
        if not skills.every(tx):
            return
    from lessond.skills.scoring import rescore

    rescore(app, only)


def _to_watch(roots: dict[Path, str | None], files: list[Path]) -> list[LogRoot]:
    """List the folders to watch. A project's first skill is left for a scan to find."""
    folders = [
        LogRoot(root.parent, False) if os.path.isfile(root) else LogRoot(root, True)
        for root, project in roots.items()
        if project is None or os.path.isdir(root)
    ]
    # A link that is made after the watch began is silent, so its target is watched as well.
    real_roots = [folder.path.resolve() for folder in folders]
    linked = {file.resolve().parent for file in files}
    outside = (path for path in linked if not any(map(path.is_relative_to, real_roots)))
    return folders + [LogRoot(path, False) for path in outside]
