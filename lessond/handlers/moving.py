"""Giving a project's messages, rules and memories to another folder, in one transaction."""

from dataclasses import replace
from datetime import datetime

from lessond.app import App
from lessond.delivery import deliveries
from lessond.delivery.deliveries import DeliveryState
from lessond.delivery.file_edits import FileEdit
from lessond.delivery.planning import hook_file
from lessond.lessons.stage_changes import restage
from lessond.log import log
from lessond.memory import changes, writing
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer, Note
from lessond.places import project_of
from lessond.store import contents, projects, proposals
from lessond.store.database import Tx, stamp
from lessond.store.projects import renamed


def move(
    app: App, tx: Tx, old: str, new: str, *, is_a_copy: bool, left: datetime | None = None
) -> None:
    """Follow a project to `new`, files and all. Call it in `writing.changing`.

    What is later than `left` belongs to another project, which has taken the old name.
    """
    # Logs that were read after the move name its subfolders, since no repository was around them.
    for name in sorted(projects.named(tx) - projects.known(tx).keys(), reverse=True):
        there = renamed(name, old, new)
        if name not in (old, there) and (root := project_of(there, app.home)) != there:
            fold(app, tx, name, root)
    for delivery in deliveries.every(tx):
        within = delivery.destination.within or ""
        if delivery.is_live and (there := renamed(within, old, new)) != within:
            _carry_over(app, tx, delivery, there, is_a_copy=is_a_copy)
    projects.rename(tx, old, new, with_files=True, before=left)
    projects.add_alias(tx, old, new, stamp(left or app.now()))
    _rescope_memories(app, tx, old, new, left)
    _restage(app, tx, new)
    log.info("project moved", old=app.short(old), new=app.short(new))


def fold(app: App, tx: Tx, folder: str, project: str) -> None:
    """Count as a project's what was said in a folder that is gone, such as one of its worktrees."""
    for delivery in deliveries.every(tx):
        if delivery.destination.within == folder and not delivery.destination.via_hook:
            deliveries.remove(tx, delivery)
    projects.remove(tx, folder)
    # What the main checkout's files held says nothing of what these conversations were given.
    sql = "UPDATE turns SET worktree = ?1 WHERE project = ?1 AND worktree IS NULL"
    tx.execute(sql, [folder])
    projects.rename(tx, folder, project, with_files=False)
    _rescope_memories(app, tx, folder, project, None)
    _restage(app, tx, project)


def _carry_over(
    app: App, tx: Tx, delivery: deliveries.Delivery, project: str, *, is_a_copy: bool
) -> None:
    place = delivery.destination
    # A line that another clone's file lacks was never there. It was not deleted by the user.
    state = DeliveryState.ADDING if is_a_copy or place.via_hook else delivery.state
    deliveries.save(tx, replace(delivery, state=state, problem=None))
    if place.via_hook:
        # The hook's file is named for its project. The rule keeps the date since which it is given.
        path = str(hook_file(app, place.agents[0], project))
        tx.execute("UPDATE OR REPLACE deliveries SET path = ? WHERE id = ?", (path, delivery.id))
        deliveries.add(tx, delivery.pattern_id, place, delivery.rule, delivery.tag)
        sql = "UPDATE deliveries SET state = ? WHERE id = last_insert_rowid()"
        tx.execute(sql, [DeliveryState.REMOVING])


def _restage(app: App, tx: Tx, project: str) -> None:
    """A lesson that seemed to come from several projects may now come from one."""
    sql = (
        "SELECT id FROM patterns WHERE scope = 'global' AND stage != 'confirmed'"
        " AND id IN (SELECT pattern_id FROM sightings WHERE project = ?)"
    )
    for (pattern_id,) in tx.select(sql, project).fetchall():
        restage(app, tx, pattern_id, "its project was found")


def _rescope_memories(app: App, tx: Tx, old: str, new: str, left: datetime | None) -> None:
    """The copies in proposals change too, or a yes would bring the old name back."""

    def moved(note: Note) -> Note:
        return replace(note, project=note.project and renamed(note.project, old, new))

    for folder in MemoryFolder.every(app.folders.data):
        for layer, note in ((each, note) for each in Layer for note in folder.notes(each)):
            if moved(note) != note:
                file = folder.path(layer, note.sub, note.key)
                if left is None or file.stat().st_mtime < left.timestamp():
                    writing.plan(tx, folder, file, moved(note).markdown)

    def copy_of(path: str, digest: str | None) -> str | None:
        for note in changes.versions(app, FileEdit(path=path, before=None, after=digest)):
            if moved(note) != note:
                return contents.keep(app.store, moved(note).markdown.encode())
        return digest

    for proposal in (p for p in changes.recorded(tx) if left is None or p.created_at < left):
        edits = [
            FileEdit(path=path, before=copy_of(path, e["before"]), after=copy_of(path, e["after"]))
            for e in changes.edits_of(proposal)
            if (path := e["path"])
        ]
        if edits != changes.edits_of(proposal):
            proposals.update(tx, proposal.id, details={**proposal.details, "edits": edits})
