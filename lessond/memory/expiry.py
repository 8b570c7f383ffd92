"""The daily round: remind once of what is worth a review, then let old notes and copies go."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

from lessond.app import App
from lessond.app.inbox import notify
from lessond.lessons.stages import Stage
from lessond.log import log
from lessond.memory import changes, judging, remembering, review_log, temporary
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer
from lessond.memory.temporary import File
from lessond.memory.verdicts import Action
from lessond.store import clock, contents, keyvalue
from lessond.store.database import ReadTx, moment, stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import counted

_NOTICE = timedelta(days=2)
_BETWEEN_REMINDERS = timedelta(days=7)


def expire(app: App) -> None:
    with app.store.write() as tx:
        believed = clock.believed(tx, app.now())
    for shelf in MemoryFolder.every(app.folders.data):
        temporary.remove(app, shelf, partial(_expired, app, shelf, believed))
    with app.store.write() as tx:
        for proposal in changes.recorded(tx):
            edits = changes.edits_of(proposal)
            if edits and (
                proposal.state is ProposalState.WITHDRAWN or changes.is_too_old(proposal, believed)
            ):
                changes.drop_edits(tx, proposal, edits)
    contents.sweep(app.store)


def _expired(app: App, shelf: MemoryFolder, believed: datetime) -> list[File]:
    now, times = app.now(), temporary.expiry_times(app, shelf)
    if all(at > now + _NOTICE for at in times.values()):
        return []
    notes = list(shelf.notes(Layer.TEMPORARY))
    reviewed = temporary.reviewed(app, shelf, notes)
    with app.store.read() as tx:
        asked = changes.questions(tx, shelf, ProposalState.OPEN)
        spared = {(n.sub, n.key) for n in notes if review_log.digest(n) in asked}
        unseen = [n for n in notes if n not in reviewed and (n.sub, n.key) not in spared]
        judged = list(judging.judge(app, tx, shelf, unseen, {}, rules_need_a_yes=False))
    worthy = {}
    for item in judged:
        file = (item.note.sub, item.note.key)
        if item.pattern and item.pattern.stage is Stage.PENDING:
            spared.add(file)
        elif item.verdict.action not in (Action.REFUSE, Action.DUPLICATE) and file in times:
            worthy[file] = times[file]
    spared |= _remind(app, shelf, worthy)
    return [file for file, at in times.items() if at <= believed and file not in spared]


def _remind(app: App, shelf: MemoryFolder, worthy: dict[File, datetime]) -> set[File]:
    """At most once a week. Returns the notes that stay until they have had their notice."""
    now, key = app.now(), f"memory:reminded:{shelf.user}"
    retention = timedelta(days=app.settings.memory.retention_days)
    with app.store.write() as tx:
        last = moment(keyvalue.get(tx, key))
        if last and last > now:  # the clock was ahead
            last = None
        unannounced = {file for file, at in worthy.items() if not last or at - retention > last}
        urgent = any(worthy[file] <= now + _NOTICE for file in unannounced)
        if urgent and (not last or now - last >= _BETWEEN_REMINDERS):
            keyvalue.put(tx, key, stamp(last := now))
            own = shelf.user == app.settings.memory.user
            command = "/review or `lessond memory review`" if own else _review_of(shelf)
            text = f"{counted(len(worthy), 'note')} from your conversations will expire unreviewed"
            notify(app, tx, f"{text}, the first in two days. To keep what lasts: {command}")
            log.info(f"{text}; run {_review_of(shelf)}")
    return set(worthy) if last and now - last < _NOTICE else unannounced


def _review_of(shelf: MemoryFolder) -> str:
    return f"`lessond memory review --user {shelf.user}`"


def notices(app: App, tx: ReadTx) -> Iterator[str]:
    """What Telegram would have said, for `status` to show while it is still news."""
    user = app.settings.memory.user
    reminded = moment(keyvalue.get(tx, f"memory:reminded:{user}"))
    if reminded and timedelta() <= app.now() - reminded < _NOTICE:
        entries = review_log.entries(MemoryFolder(app.folders.data, user))
        if not entries or str(entries[-1].get("ts")) < stamp(reminded):
            yield "Some notes from your conversations will soon expire: `lessond memory review`."
    yield from remembering.recent_refusals(app, tx)
    made = changes.recorded(tx, ProposalState.APPROVED)
    if recent := [
        p for p in made if p.decided_by == changes.MCP and not changes.is_too_old(p, app.now())
    ]:
        yield f"Agents made {counted(len(recent), 'change')} to memory: `lessond memory changes`."
