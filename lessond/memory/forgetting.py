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


def erase(app: App, folder: MemoryFolder, sub: Sub, key: str) -> None:
    """Delete a memory from both layers, or else the temporary copy would answer in its place."""
    with writing.changing(app) as tx:
        notes = [note for layer in Layer if (note := folder.readable(layer, sub, key))]
        files = [(layer, sub, key) for layer in Layer] + _copies_of(notes, folder)
        paths = list(dict.fromkeys(folder.path(*file) for file in files))
        names = {Note(each, name, "").name for _, each, name in files}
        for note in notes if sub is not Sub.RULES else ():
            overlap.erase_patterns_of(tx, note)
        for proposal in changes.recorded(tx, user=folder.user):
            edits = changes.edits_of(proposal)
            asks_about_it = changes.details_of(proposal).get("note") in names
            if holding := [e for e in edits if asks_about_it or Path(e["path"]) in paths]:
                changes.drop_edits(tx, proposal, holding)
        for path in filter(Path.exists, paths):
            writing.plan(tx, folder, path, None)
        search.drop(tx, folder.user, files)
        keys = {name for _, _, name in files}
        review_log.strike(tx, folder, keys.__contains__)
        for proposal in changes.recorded(tx, user=folder.user):
            _stop_quoting(tx, proposal, keys.__contains__)
        model_calls.forget_replies(tx)
        leftovers.note(app, tx)  # for the next run, should a kill come before the lines below
    contents.sweep(app.store)
    app.store.empty_log()


def forget(app: App, tx: Tx, traces: Traces) -> int:
    """Plan the removal of every memory that came from what is being forgotten, and count them.

    A note that has expired, or was deleted by hand, cannot be traced to what it came from.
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
    for folder in MemoryFolder.every(app.folders.data):
        going = {(layer, n.sub, n.key) for layer in Layer for n in folder.notes(layer) if goes(n)}
        for file in sorted(going):
            writing.plan(tx, folder, folder.path(*file), None)
        search.drop(tx, folder.user, going)
        files = {(layer, sub, key) for layer in Layer for sub, key in folder.files(layer)}
        keys = {key for _, _, key in files - going}
        review_log.strike(tx, folder, partial(_is_not_among, keys))
        removed, staying = removed + len(going), staying | keys
    for proposal in changes.recorded(tx):
        _stop_quoting(tx, proposal, partial(_is_not_among, staying))
    for proposal in changes.recorded(tx):
        edits = changes.edits_of(proposal)
        if holding := [edit for edit in edits if any(map(goes, changes.versions(app, edit)))]:
            changes.drop_edits(tx, proposal, holding)
            removed += 1
    return removed


def rebuild_index(app: App) -> None:
    """Rebuild every user's search index from the files. Call it outside any transaction."""
    with app.store.write() as tx:
        search.clear(tx)
    for folder in MemoryFolder.every(app.folders.data):
        Index(app.store, folder).refresh(app.now())


def _copies_of(notes: list[Note], folder: MemoryFolder) -> list[File]:
    """Find the temporary notes that these were made from, which may have other keys."""
    return [
        (Layer.TEMPORARY, copy.sub, copy.key)
        for copy in folder.notes(Layer.TEMPORARY)
        if any(set(copy.sources) & set(n.sources) and repeats(copy.text, n.text) for n in notes)
    ]


def _is_not_among(keys: Collection[str], key: str) -> bool:
    return key not in keys


def _stop_quoting(tx: Tx, proposal: Proposal, goes: Callable[[str], bool]) -> None:
    """Cut the quotation of a conflicting note out of a proposal's title, if that note goes."""
    question, _, other = proposal.title.partition(changes.MAY_CONFLICT)
    if other and goes(other.partition("/")[2].partition(".md, ")[0]):
        proposals.update(tx, proposal.id, title=question)
