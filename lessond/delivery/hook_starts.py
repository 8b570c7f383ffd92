"""Taking the hook's list of the conversations that it has started into the database."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from lessond.agents.fields import Record, mapping, parse, string
from lessond.app import App
from lessond.app.projects import Projects
from lessond.hook import prepared
from lessond.store import erasure, journal, loads
from lessond.store.database import Tx
from lessond.store.loads import Load
from lessond.store.projects import add_alias

PROBE = "lessond-doctor"  # the conversation in whose name `doctor` tries the hook


def take_in(app: App) -> None:
    """Set the list aside, store it, and only then delete it, so that a kill loses nothing.

    A hook that still had the list open writes its line again, and a line is stored only once.
    """
    listed = app.folders.data / prepared.FOLDER / prepared.STARTS
    aside = listed.with_suffix(".taken")
    if not (os.path.exists(listed) or os.path.exists(aside)):
        return
    with journal.writing(app.store):
        for file in (aside, listed):
            with suppress(OSError):  # as a rule, there is no such file
                starts = list(map(_parsed, file.replace(aside).read_bytes().splitlines()))
                with app.store.write() as tx:
                    _note_worktrees(app, tx, starts)
                    found, tombstones = _loads_in(starts, Projects(app, tx)), erasure.tombstones(tx)
                    loads.add(tx, [x for x in found if not erasure.is_buried(tombstones, x)])
                aside.unlink()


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


def _loads_in(starts: list[Record], projects: Projects) -> Iterator[Load]:
    for start in starts:
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            at, tags = datetime.fromtimestamp(start["at"], UTC), list(map(string, start["tags"]))
            agent, talk, cwd = (string(start[key]) for key in ("agent", "conversation", "cwd"))
            if talk != PROBE and not projects.is_ignored(cwd):
                yield Load(agent, talk, at, loads.HOOK, tags, projects.root_of(cwd, at), cwd)
