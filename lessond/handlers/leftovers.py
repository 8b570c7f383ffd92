"""The part of forgetting that comes after the commit: files, and the database's own old pages.

It is recorded in the transaction that forgets, so the next run finishes what a kill interrupts.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from lessond.handlers import backup
from lessond.handlers.app import App
from lessond.handlers.delivery import deliver
from lessond.store import contents, erasure, facts, journal
from lessond.store.database import Tx
from lessond.store.memory import index
from lessond.store.memory.shelf import Shelf

_LEFTOVERS = "leftovers"


def note(app: App, tx: Tx, paths: Iterable[Path] = (), cases: Iterable[str] = ()) -> None:
    """Have `clear` delete these files and folders of the data folder, and these test cases."""
    noted = facts.get(tx, _LEFTOVERS) or {"paths": [], "cases": []}
    noted["paths"] += (str(path.relative_to(app.folders.data)) for path in paths)
    noted["cases"] += cases
    facts.put(tx, _LEFTOVERS, noted)


def clear(app: App) -> None:
    """Safe to call at any time, outside a transaction."""
    with journal.writing(app.store):
        backup.clear_scratch(app.folders)
    with app.store.read() as tx:
        if not facts.get(tx, _LEFTOVERS):
            return
    deliver(app)
    with journal.writing(app.store):
        with app.store.read() as tx:
            noted, users = facts.get(tx, _LEFTOVERS), index.users(tx)
        if not noted:
            return
        _delete(app, noted["paths"], noted["cases"])
        contents.sweep(app.store)
        for user in users:
            index.Index(app.store, Shelf(app.folders.data, user)).refresh(app.now())
        with app.store.write() as tx:
            index.rebuild_terms(tx)
            erasure.sweep(tx)
            erasure.disown_forgotten(tx)
            # The paths are among what must go, while the record has to last to the end.
            facts.put(tx, _LEFTOVERS, {"paths": [], "cases": []})
        if app.store.compact():
            with app.store.write() as tx:
                facts.put(tx, _LEFTOVERS, None)


def _delete(app: App, paths: list[str], cases: list[str]) -> None:
    for path in (app.folders.data / name for name in paths):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    if cases:
        from lessond.handlers.evolution.forgetting import drop_cases

        drop_cases(app, set(cases))
