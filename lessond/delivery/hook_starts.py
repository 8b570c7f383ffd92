"""Taking the hook's lists into the database: the conversations that it started, and its stops."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from lessond.agents.fields import Record, mapping, parse, string
from lessond.app import App
from lessond.app.projects import Projects
from lessond.hook import prepared
from lessond.store import erasure, guarding, journal, loads
from lessond.store.database import Tx
from lessond.store.guarding import Outcome, Stop
from lessond.store.loads import Load
from lessond.store.projects import add_alias

PROBE = "lessond-doctor"  # the conversation in whose name `doctor` tries the hook


def take_in(app: App) -> None:
    _take(app, prepared.STARTS, _store_starts)
    take_in_stops(app)


def take_in_stops(app: App) -> None:
    # A command that only shows things need not wait for the lock when there is nothing new.
    if any((app.folders.data / prepared.FOLDER).glob("stops.*")):
        _take(app, prepared.STOPS, _store_stops)


def _take(app: App, name: str, store: Callable[[App, Tx, list[Record]], None]) -> None:
    """Set a list aside, store it, and only then delete it, so that a kill loses nothing.

    A hook that still had the list open writes its line again, and a line is stored only once.
    """
    listed = app.folders.data / prepared.FOLDER / name
    aside = listed.with_suffix(".taken")
    if not (os.path.exists(listed) or os.path.exists(aside)):
        return
    with journal.writing(app.store):
        for file in (aside, listed):
            with suppress(OSError):  # as a rule, there is no such file
                lines = list(map(_parsed, file.replace(aside).read_bytes().splitlines()))
                with app.store.write() as tx:
                    store(app, tx, lines)
                aside.unlink()


def _store_starts(app: App, tx: Tx, starts: list[Record]) -> None:
    _note_worktrees(app, tx, starts)
    loads.add(tx, [load for load, _ in _placed(app, tx, starts)])


def _store_stops(app: App, tx: Tx, lines: list[Record]) -> None:
    stops = [
        Stop(line["guard"], *where[:3], where.project, Outcome(line["outcome"]))
        for where, line in _placed(app, tx, lines)
        if isinstance(line.get("guard"), int) and line.get("outcome") in tuple(Outcome)
    ]
    guarding.add_stops(tx, stops)


def _parsed(line: bytes) -> Record:
    # A full disk can leave half a line, which the next one then continues.
    return mapping(parse(line[max(0, line.rfind(b'{"agent"')) :]))


def _note_worktrees(app: App, tx: Tx, starts: list[Record]) -> None:
    is_ignored = Projects(app).is_ignored
    for start in starts:
        with suppress(LookupError, TypeError, ValueError):
            worktree, project = map(string, start["worktree"])
            if not (is_ignored(project) or is_ignored(worktree)):
                add_alias(tx, worktree, project)
            elif not os.path.exists(worktree):
                # Nothing else is left to show whose it was, and its name may not be kept.
                erasure.bury(tx, "project", worktree, app.now())


def _placed(app: App, tx: Tx, lines: list[Record]) -> Iterator[tuple[Load, Record]]:
    """Each line that may be kept, with when and where it was written."""
    projects, tombstones = Projects(app, tx), erasure.tombstones(tx)
    for line in lines:
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            at = datetime.fromtimestamp(line["at"], UTC)
            tags = list(map(string, line.get("tags", ())))
            agent, talk, cwd = (string(line[key]) for key in ("agent", "conversation", "cwd"))
            if talk != PROBE and not projects.is_ignored(cwd):
                load = Load(agent, talk, at, loads.HOOK, tags, projects.root_of(cwd, at), cwd)
                if not erasure.is_buried(tombstones, load):
                    yield load, line
