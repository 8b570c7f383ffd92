"""The second half of forgetting: deleting files, and the database's old pages, after the commit.

The work is recorded in the transaction that forgets, so the next run finishes it after a kill.
"""

import shutil
from pathlib import Path

from lessond.app import App
from lessond.app.announcing import prepare_notice
from lessond.app.leftovers import KEY
from lessond.delivery.converging import deliver
from lessond.guards.in_force import prepare_guards
from lessond.handlers import backup, tracking
from lessond.memory import search
from lessond.memory.arrival import prepare_memory
from lessond.memory.folder import MemoryFolder
from lessond.store import contents, erasure, journal, keyvalue, projects


def clear(app: App) -> None:
    """Delete whatever is recorded as left over. Safe at any time, outside a transaction."""
    with journal.writing(app.store):
        backup.clear_scratch(app.folders)
    with app.store.read() as tx:
        if not keyvalue.get(tx, KEY):
            return
    deliver(app)
    with journal.writing(app.store):
        with app.store.read() as tx:
            noted, users = keyvalue.get(tx, KEY), search.users(tx)
        if not noted:
            return
        _delete(app, noted["paths"], noted["cases"])
        contents.sweep(app.store)
        for user in users:
            search.Index(app.store, MemoryFolder(app.folders.data, user)).refresh(app.now())
        prepare_memory(app)
        prepare_guards(app)
        prepare_notice(app)
        with app.store.write() as tx:
            search.rebuild_terms(tx)
            erasure.sweep(tx)
            projects.prune(tx)
            erasure.disown_forgotten(tx)
            # The paths are among what must go, while the record has to last to the end.
            keyvalue.put(tx, KEY, {"paths": [], "cases": []})
        tracking.prepare_projects(app)
        if app.store.compact():
            with app.store.write() as tx:
                keyvalue.put(tx, KEY, None)


def remove(path: Path) -> None:
    """Delete a file or a whole folder, if it is there. Of a link, only the link goes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _delete(app: App, paths: list[str], cases: list[str]) -> None:
    for name in paths:
        remove(app.folders.data / name)
    if cases:
        from lessond.evolution.forgetting import drop_cases

        drop_cases(app, set(cases))
