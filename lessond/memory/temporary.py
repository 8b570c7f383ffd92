"""The temporary layer's life: what reviews have made of each note, and when it goes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from lessond.app import App
from lessond.memory import changes, review_log
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer, Note, Sub
from lessond.memory.review_log import Entry
from lessond.memory.search import Index
from lessond.memory.writing import at_rest
from lessond.store.proposals import ProposalState

File = tuple[Sub, str]


def absorbed(app: App, shelf: MemoryFolder, notes: Iterable[Note]) -> set[Note]:
    """Those that a review took in just as they now are, unless that review was undone."""
    with app.store.read() as tx:
        standing = {
            None,
            *(p.id for p in changes.recorded(tx, ProposalState.APPROVED, user=shelf.user)),
        }
    entries = [e for e in review_log.entries(shelf) if e.get("proposal") in tuple(standing)]
    written = last_written(shelf)

    def took(entry: Entry, note: Note) -> bool:
        with suppress(KeyError, TypeError, ValueError):
            if note.name not in entry["files_absorbed"]:
                return False
            if "digests" in entry:
                return bool(entry["digests"][note.name] == review_log.digest(note))
            at = datetime.fromisoformat(entry["ts"])  # Auto_Improve's entries have only a time
            return written[note.sub, note.key] <= at.replace(tzinfo=at.tzinfo or UTC)
        return False

    return {note for note in notes if any(took(entry, note) for entry in entries)}


def reviewed(app: App, shelf: MemoryFolder, notes: list[Note]) -> set[Note]:
    """Those that a review has judged as they now are, whatever it decided."""
    left = {
        entry["digests"].get(name)
        for entry in review_log.entries(shelf)
        if isinstance(entry.get("digests"), dict) and isinstance(entry.get("left"), dict)
        for name in entry["left"]
    }
    return absorbed(app, shelf, notes) | {n for n in notes if review_log.digest(n) in left}


def last_written(shelf: MemoryFolder) -> dict[File, datetime]:
    files = shelf.files(Layer.TEMPORARY)
    return {file: datetime.fromtimestamp(status.st_mtime, UTC) for file, status in files.items()}


def expiry_times(app: App, shelf: MemoryFolder) -> dict[File, datetime]:
    """Counted from first sight, so that opening an old folder does not empty it."""
    index = Index(app.store, shelf)
    index.refresh(app.now())
    seen, retention = index.first_seen(), timedelta(days=app.settings.memory.retention_days)
    return {f: max(at, seen.get(f, at)) + retention for f, at in last_written(shelf).items()}


def remove(app: App, shelf: MemoryFolder, choose: Callable[[], Iterable[File]]) -> list[Note]:
    """Remove temporary files. They are chosen under the lock, so capture cannot renew one first."""
    with at_rest(app.store):
        removed = []
        for sub, key in sorted(choose()):
            removed.append(shelf.readable(Layer.TEMPORARY, sub, key) or Note(sub, key, ""))
            shelf.path(Layer.TEMPORARY, sub, key).unlink(missing_ok=True)
    Index(app.store, shelf).refresh(app.now())
    return removed
