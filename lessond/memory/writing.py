"""Changing memory files. Every change goes through the journal, so a kill leaves none half made."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lessond.app import App
from lessond.app.for_hook import note_unconnected
from lessond.errors import LessondError
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer
from lessond.store import journal
from lessond.store.database import Store, Tx


@contextmanager
def at_rest(store: Store) -> Iterator[dict[Path, str]]:
    """Take the write lock and finish any writes that a kill left. Yields those that still fail."""
    with journal.writing(store):
        yield journal.carry_out(store)


@contextmanager
def changing(app: App) -> Iterator[Tx]:
    """Open a transaction under the write lock, and make its planned writes once it commits."""
    # Here, so that `status` starts quickly.
    from lessond.app.announcing import prepare_notice
    from lessond.memory.arrival import prepare_memory

    with at_rest(app.store) as failing:
        with app.store.write() as tx:
            yield tx
            folders = {Path(path).parent.name for (path,) in tx.select("SELECT path FROM writes")}
        failures = journal.carry_out(app.store)
        if Layer.PERMANENT in folders:
            prepare_memory(app)
            note_unconnected(app)
        prepare_notice(app)
        for path, problem in failures.items():
            if path not in failing:
                raise LessondError(f"Cannot write {path}: {problem}. Mend that and try again.")


def plan(tx: Tx, folder: MemoryFolder, path: Path, text: str | None) -> None:
    """Plan to write this text to a file, or to delete the file if the text is None."""
    folder.make_directory(path.parent)
    after = None if text is None else text.encode(errors="replace")
    journal.plan(tx, journal.Write(path, journal.contents(path), after))
    journal.disown(tx, path)  # or the database would keep the name of a deleted memory
