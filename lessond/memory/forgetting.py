"""Removing memories so that no copy stays: not in the index, an undo record or the model cache."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from lessond.app import App, leftovers
from lessond.memory import changes, overlap, review_log, search, writing
from lessond.memory.comparison import repeats
from lessond.memory.folder import File, MemoryFolder
from lessond.memory.notes import Layer, Note, Sub
from lessond.memory.search import Index
from lessond.store import contents, model_calls, proposals
from lessond.store.database import Tx
from lessond.store.erasure import Traces
from lessond.store.proposals import Proposal


def erase(app: App, shelf: MemoryFolder, sub: Sub, key: str) -> None:
    """From both layers, or the temporary copy would answer in its place."""
    with writing.changing(app.store) as tx:
        notes = [note for layer in Layer if (note := shelf.readable(layer, sub, key))]
        files = [(layer, sub, key) for layer in Layer] + _copies_of(notes, shelf)
        paths = list(dict.fromkeys(shelf.path(*file) for file in files))
        names = {Note(each, name, "").name for _, each, name in files}
        for note in notes if sub is not Sub.RULES else ():
            overlap.erase_patterns_of(tx, note)
        for proposal in changes.recorded(tx, user=shelf.user):
            edits = changes.edits_of(proposal)
            asks_about_it = changes.details_of(proposal).get("note") in names
            if holding := [e for e in edits if asks_about_it or Path(e["path"]) in paths]:
                changes.drop_edits(tx, proposal, holding)
        for path in filter(Path.exists, paths):
            writing.plan(tx, shelf, path, None)
        search.drop(tx, shelf.user, files)
        keys = {name for _, _, name in files}
        review_log.strike(tx, shelf, keys.__contains__)
        for proposal in changes.recorded(tx, user=shelf.user):
            _stop_quoting(tx, proposal, keys.__contains__)
        model_calls.forget_replies(tx)
        leftovers.note(app, tx)  # for the next run, should a kill come before the lines below
    contents.sweep(app.store)
    app.store.empty_log()


def _copies_of(notes: list[Note], shelf: MemoryFolder) -> list[File]:
    """The temporary notes that they were made from, which may have other keys."""
    return [
        (Layer.TEMPORARY, copy.sub, copy.key)
        for copy in shelf.notes(Layer.TEMPORARY)
        if any(set(copy.sources) & set(n.sources) and repeats(copy.text, n.text) for n in notes)
    ]


def forget(app: App, tx: Tx, traces: Traces) -> int:
    """Plan the removal of every memory that the forgotten had a part in. Returns how many.

    A note that has expired, or was deleted by hand, can no longer be traced to what it came from.
    So the keys of all such notes go as well.
    """

    def goes(note: Note) -> bool:
        return traces.is_inside(note.project) or any(
            (source.agent, source.message) in traces.messages
            or source.conversation == traces.conversation
            for source in note.sources
        )

    removed = 0
    staying: set[str] = set()
    for shelf in MemoryFolder.every(app.folders.data):
        going = {(layer, n.sub, n.key) for layer in Layer for n in shelf.notes(layer) if goes(n)}
        for file in sorted(going):
            writing.plan(tx, shelf, shelf.path(*file), None)
        search.drop(tx, shelf.user, going)
        files = {(layer, sub, key) for layer in Layer for sub, key in shelf.files(layer)}
        keys = {key for _, _, key in files - going}
        review_log.strike(tx, shelf, partial(_is_not_among, keys))
        removed, staying = removed + len(going), staying | keys
    for proposal in changes.recorded(tx):
        _stop_quoting(tx, proposal, partial(_is_not_among, staying))
    for proposal in changes.recorded(tx):
        edits = changes.edits_of(proposal)
        if holding := [edit for edit in edits if any(map(goes, changes.versions(app, edit)))]:
            changes.drop_edits(tx, proposal, holding)
            removed += 1
    return removed


def _is_not_among(keys: Collection[str], key: str) -> bool:
    return key not in keys


def _stop_quoting(tx: Tx, proposal: Proposal, goes: Callable[[str], bool]) -> None:
    """A question about one note may quote another, with which it conflicts."""
    question, _, other = proposal.title.partition(changes.MAY_CONFLICT)
    if other and goes(other.partition("/")[2].partition(".md, ")[0]):
        proposals.update(tx, proposal.id, title=question)


def rebuild_index(app: App) -> None:
    """From the files, for every user. Call it outside any transaction."""
    with app.store.write() as tx:
        search.clear(tx)
    for shelf in MemoryFolder.every(app.folders.data):
        Index(app.store, shelf).refresh(app.now())
