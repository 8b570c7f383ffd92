"""Finding the logs that have changed, and storing their new messages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lessond.agents.discovery import LogFinder
from lessond.agents.records import FoundLog, PassedOver
from lessond.agents.registry import AGENTS, EXPORTERS
from lessond.app import App
from lessond.app.copies import copies_in, name_of
from lessond.app.projects import Projects
from lessond.handlers.slices import Slice, Slicer, added
from lessond.lessons.filing import Filing
from lessond.log import log
from lessond.store import conversations, erasure, keyvalue, loads, logs, messages, projects
from lessond.store.database import Tx
from lessond.store.messages import Message

_BYTES_TO_A_COMMIT = 32 << 20
_MESSAGES_TO_A_COMMIT = 800


def reread_if_less_is_ignored(app: App) -> None:
    """Read every log again if a pattern has been taken out of `logs.ignore`."""
    # As digests, since a project that is ignored may be forgotten as well.
    ignore = [erasure.tombstone("project", glob) for glob in app.settings.logs.ignore]
    with app.store.write() as tx:
        if not set(keyvalue.get(tx, "ignore") or ()) <= set(ignore):
            logs.remove(tx, list(logs.signatures(tx)))
        keyvalue.put(tx, "ignore", ignore)


def changed_logs(app: App, finder: LogFinder) -> list[FoundLog]:
    """Scan for logs with something unread, and drop the cursors of those that are gone."""
    with app.store.read() as tx:
        known = logs.signatures(tx)
    changed = finder.all(lambda log: known.pop(logs.key_of(log.path), None) != log.signature)
    if known:
        with app.store.write() as tx:
            logs.remove(tx, list(known))
    return changed


def changed_among(app: App, found: Iterable[FoundLog]) -> list[FoundLog]:
    with app.store.read() as tx:
        return [log for log in found if logs.get(tx, log.path).signature != log.signature]


class Intake:
    """Collects slices of logs and commits many at once, as a commit costs more than a slice."""

    def __init__(self, app: App, backlog: Sequence[FoundLog] = ()) -> None:
        self._app = app
        with app.store.read() as tx:
            self.slicer = Slicer(Projects(app, tx), erasure.tombstones(tx))
            known = logs.signatures(tx) if backlog else {}
        # One query here spares one for each log that was never read.
        self._new = {log.path for log in backlog if logs.key_of(log.path) not in known}
        self._slices: list[Slice] = []
        self._progress: dict[str, logs.Progress] = {}
        self._bytes = self._messages = 0

    def _progress_of(self, log: FoundLog) -> logs.Progress:
        if log.path in self._new:
            self._new.remove(log.path)
            return logs.Progress(log.path)
        with self._app.store.read() as tx:
            return self._progress.get(log.path) or logs.get(tx, log.path)

    def read(self, found: FoundLog) -> bool:
        """Take the log's next slice, and return True if there is more to read."""
        piece = self.slicer.next_slice(found, self._progress_of(found))
        if piece.progress.problem:
            log.warning(piece.progress.problem)
        self._slices.append(piece)
        self._progress[piece.progress.path] = piece.progress
        self._bytes += piece.bytes_read
        self._messages += len(piece.taken)
        if self._bytes >= _BYTES_TO_A_COMMIT or self._messages >= _MESSAGES_TO_A_COMMIT:
            self.commit()
        return piece.more

    def commit(self) -> None:
        if not self._slices:
            return
        with self._app.store.write() as tx:
            # What was read before a `forget` may hold what it deleted, so it is read again.
            overtaken = erasure.tombstones(tx) != self.slicer.tombstones
            copied = Counter[str]()
            for piece in () if overtaken else self._slices:
                self._store(tx, piece, copied)
                projects.note_remotes(tx, piece.remotes, self._app.now())
        self._slices, self._bytes, self._messages = [], 0, 0
        if not overtaken:
            self._progress = {}

    def _store(self, tx: Tx, piece: Slice, copied: Counter[str]) -> None:
        """`copied` counts by log the copies that this commit has met so far."""
        progress = piece.progress
        new, copies = _new_messages(tx, piece)
        exported = _yield_to_own_logs(tx, piece, new)
        messages.add(tx, new.values())
        if self._app.settings.llm:
            messages.refill(tx, [message for message, _ in piece.taken if message.id not in new])
        if going := [(progress.agent or "", *each) for each in copies + piece.withdrawn] + exported:
            filing = Filing(self._app, tx)
            for each in going:
                for message in messages.withdraw(tx, *each):
                    filing.take_back(message)
            filing.finish()
        for (day, project), found in piece.subjects.items():
            conversations.add_words(tx, day, project, found)
        if not piece.again:
            copied[progress.path] += len(piece.taken) - len(new) + len(copies)
        if count := copied[progress.path]:
            counts = added(progress.passed_over, [(PassedOver.COPY, count)])
            progress = replace(progress, passed_over=counts)
        logs.put(tx, progress)
        loads.add(tx, piece.loads)


def _new_messages(tx: Tx, piece: Slice) -> tuple[dict[str, Message], list[tuple[str, str]]]:
    """Return the messages not met before, by id, and the earlier ones that prove to be copies."""
    new, copies, runs = {}, [], messages.Runs(tx)
    for message, logged in piece.taken:
        ids = {logged.id, logged.copy_of or logged.id}
        claimed = [messages.claim(tx, message.agent, message_id) for message_id in ids]
        if all(claimed):
            new[message.id] = message
            for copy in copies_in(message.agent, logged.runs, runs):
                if not new.pop(copy, None):
                    copies.append((message.conversation, copy))
    return new, copies


def _yield_to_own_logs(tx: Tx, piece: Slice, new: dict[str, Message]) -> list[tuple[str, str, str]]:
    """Drop from `new` the exports of conversations that we know. Return those that it replaces."""
    runs, named = messages.Runs(tx), {message.conversation for message in new.values()}
    if piece.progress.agent not in EXPORTERS:
        for name in piece.unattended:
            runs.setdefault(name_of(PassedOver.UNATTENDED, name), PassedOver.UNATTENDED)
        named |= piece.unattended
        return [each for name in named for each in messages.ids_in(tx, EXPORTERS, name)]
    for name in named:  # an export holds only one
        is_unattended = runs.get(name_of(PassedOver.UNATTENDED, name))
        if is_unattended or messages.ids_in(tx, AGENTS.keys() - EXPORTERS, name):
            new.clear()
    return []
