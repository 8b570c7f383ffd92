"""Changing memory files. Every change goes through the journal, so a kill leaves none half made."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lessond.errors import LessondError
from lessond.memory.folder import File, MemoryFolder
from lessond.memory.notes import Layer, Note
from lessond.store import journal
from lessond.store.database import Store, Tx


@contextmanager
def at_rest(store: Store) -> Iterator[dict[Path, str]]:
    """Hold the files still, with what a killed process began finished. Gives what cannot be."""
    with journal.writing(store):
        yield journal.carry_out(store)


@contextmanager
def changing(store: Store) -> Iterator[Tx]:
    """A transaction that sees the files at rest, and whose planned writes are made as it ends."""
    with at_rest(store) as failing:
        with store.write() as tx:
            yield tx
        for path, problem in journal.carry_out(store).items():
            if path not in failing:
                raise LessondError(f"Cannot write {path}: {problem}. Mend that and try again.")


def plan(tx: Tx, shelf: MemoryFolder, path: Path, text: str | None) -> None:
    """Have a file hold this text, or with None be gone."""
    shelf.make_folder(path.parent)
    after = None if text is None else text.encode(errors="replace")
    journal.plan(tx, journal.Write(path, journal.contents(path), after))
    journal.disown(tx, path)  # or the database would keep the name of a deleted memory


class TemporaryLayer:
    """All that capture is given. It has no way to name a permanent file."""

    def __init__(self, shelf: MemoryFolder) -> None:
        self.__shelf = shelf

    def notes_among(self, files: Iterable[File]) -> list[Note]:
        return self.__shelf.notes_among(Layer.TEMPORARY, files)

    def has(self, note: Note) -> bool:
        return self.__shelf.has(Layer.TEMPORARY, note)

    def put(self, tx: Tx, note: Note) -> None:
        path = self.__shelf.path(Layer.TEMPORARY, note.sub, note.key)
        plan(tx, self.__shelf, path, note.markdown)
