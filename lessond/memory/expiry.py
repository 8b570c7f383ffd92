"""Removing old temporary notes, after one reminder about those that are worth a review."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from functools import partial

from lessond.app import App
from lessond.app.inbox import notify
from lessond.lessons.stages import Stage
from lessond.log import log
from lessond.memory import changes, judging, review_log
from lessond.memory.folder import MemoryFolder, SubAndKey
from lessond.memory.notes import Layer, Note
from lessond.memory.notices import NOTICE_PERIOD, reminder_key
from lessond.memory.search import Index
from lessond.memory.verdicts import ReviewAction
from lessond.memory.writing import at_rest
from lessond.store import clock, contents, keyvalue
from lessond.store.database import moment, stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import counted

_BETWEEN_REMINDERS = timedelta(days=7)


def expire(app: App) -> None:
    """The daily job: remove the expired notes, and the copies of changes too old to undo."""
    with app.store.write() as tx:
        believed = clock.believed(tx, app.now())
    for folder in MemoryFolder.every(app.folders.data):
        remove(app, folder, partial(_expired, app, folder, believed))
    with app.store.write() as tx:
        for proposal in changes.recorded(tx):
            edits = changes.edits_of(proposal)
            if edits and (
                proposal.state is ProposalState.WITHDRAWN or changes.is_too_old(proposal, believed)
            ):
                changes.drop_edits(tx, proposal, edits)
    contents.sweep(app.store)


def expiry_times(app: App, folder: MemoryFolder) -> dict[SubAndKey, datetime]:
    """When each note expires. The count starts at first sight, so an old folder is not emptied."""
    index = Index(app.store, folder)
    index.refresh(app.now())
    seen, retention = index.first_seen(), timedelta(days=app.settings.memory.retention_days)
    return {f: max(at, seen.get(f, at)) + retention for f, at in folder.last_written().items()}


def remove(app: App, folder: MemoryFolder, choose: Callable[[], Iterable[SubAndKey]]) -> list[Note]:
    """Remove temporary files. They are chosen under the lock, so capture cannot renew one first."""
    with at_rest(app.store):
        removed = []
        for sub, key in sorted(choose()):
            removed.append(folder.readable(Layer.TEMPORARY, sub, key) or Note(sub, key, ""))
            folder.path(Layer.TEMPORARY, sub, key).unlink(missing_ok=True)
    Index(app.store, folder).refresh(app.now())
    return removed


def _expired(app: App, folder: MemoryFolder, believed: datetime) -> list[SubAndKey]:
    now, times = app.now(), expiry_times(app, folder)
    if all(at > now + NOTICE_PERIOD for at in times.values()):
        return []
    notes = list(folder.notes(Layer.TEMPORARY))
    reviewed = review_log.reviewed(app, folder, notes)
    with app.store.read() as tx:
        asked = changes.questions(tx, folder, ProposalState.OPEN)
        spared = {(n.sub, n.key) for n in notes if review_log.digest(n) in asked}
        unseen = [n for n in notes if n not in reviewed and (n.sub, n.key) not in spared]
        judged = list(judging.judge(app, tx, folder, unseen, {}, rules_need_a_yes=False))
    worthy = {}
    for item in judged:
        file = (item.note.sub, item.note.key)
        if item.pattern and item.pattern.stage is Stage.PENDING:
            spared.add(file)
        elif (
            item.verdict.action not in (ReviewAction.REFUSE, ReviewAction.DUPLICATE)
            and file in times
        ):
            worthy[file] = times[file]
    spared |= _remind(app, folder, worthy)
    return [file for file, at in times.items() if at <= believed and file not in spared]


def _remind(app: App, folder: MemoryFolder, worthy: dict[SubAndKey, datetime]) -> set[SubAndKey]:
    """Remind the user at most once a week. Returns the notes whose notice is not yet over."""
    now, key = app.now(), reminder_key(folder.user)
    retention = timedelta(days=app.settings.memory.retention_days)
    with app.store.write() as tx:
        last = moment(keyvalue.get(tx, key))
        if last and last > now:  # the clock was ahead
            last = None
        unannounced = {file for file, at in worthy.items() if not last or at - retention > last}
        urgent = any(worthy[file] <= now + NOTICE_PERIOD for file in unannounced)
        if urgent and (not last or now - last >= _BETWEEN_REMINDERS):
            keyvalue.put(tx, key, stamp(last := now))
            own = folder.user == app.settings.memory.user
            command = "/review or `lessond memory review`" if own else _review_of(folder)
            text = f"{counted(len(worthy), 'note')} from your conversations will expire unreviewed"
            notify(app, tx, f"{text}, the first in two days. To keep what lasts: {command}")
            log.info(f"{text}; run {_review_of(folder)}")
    return set(worthy) if last and now - last < NOTICE_PERIOD else unannounced


def _review_of(folder: MemoryFolder) -> str:
    return f"`lessond memory review --user {folder.user}`"
