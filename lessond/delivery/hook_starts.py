"""Taking the hook's list of the conversations that it has started into the database."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from lessond.agents.fields import mapping, parse, string
from lessond.app import App
from lessond.app.projects import Projects
from lessond.hook import prepared
from lessond.store import erasure, journal, loads
from lessond.store.loads import Load

PROBE = "lessond-doctor"  # the conversation in whose name `doctor` tries the hook


def take_in(app: App) -> None:
    """Set the list aside, store it, and only then delete it, so that a kill loses nothing.

    A hook that still had the list open writes its line again, and a line is stored only once.
    """
    listed = app.folders.data / prepared.FOLDER / prepared.STARTS
    aside = listed.with_suffix(".taken")
    with journal.writing(app.store):
        for file in (aside, listed):
            with suppress(OSError):  # as a rule, there is no such file
                found = list(_loads_in(file.replace(aside).read_bytes(), Projects(app)))
                with app.store.write() as tx:
                    tombstones = erasure.tombstones(tx)
                    loads.add(tx, (x for x in found if not erasure.is_buried(tombstones, x)))
                aside.unlink()


def _loads_in(lines: bytes, projects: Projects) -> Iterator[Load]:
    for line in lines.splitlines():
        # A full disk can leave half a line, which the next one then continues.
        start = mapping(parse(line[max(0, line.rfind(b'{"agent"')) :]))
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            at, tags = datetime.fromtimestamp(start["at"], UTC), list(map(string, start["tags"]))
            agent, talk, cwd = (string(start[key]) for key in ("agent", "conversation", "cwd"))
            if talk != PROBE and not projects.is_ignored(cwd):
                yield Load(agent, talk, at, loads.HOOK, tags, projects.root_of(cwd), cwd)
