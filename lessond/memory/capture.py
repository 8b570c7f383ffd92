"""Capture turns stored messages into temporary notes, once their conversation is ready.

What counts as a memory is decided by the model's reading, or offline by `extraction`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from lessond.app import App
from lessond.lessons.policy import current_policy
from lessond.lessons.stages import Stage
from lessond.memory import overlap, remembering, waiting
from lessond.memory.comparison import repeats
from lessond.memory.extraction import FoundMemory, findings_in, own_words, with_rule
from lessond.memory.fitness import tells_feelings
from lessond.memory.folder import File, MemoryFolder
from lessond.memory.notes import Layer, Note, NoteSource, Sub, free_key
from lessond.memory.search import Index
from lessond.memory.verdicts import Permanent, ReviewAction
from lessond.memory.waiting import UncapturedMessage
from lessond.memory.writing import changing, plan
from lessond.store.database import Tx, stamp

Found = list[tuple[UncapturedMessage, FoundMemory]]
# A first run reads only this much history: what is older may no longer be true.
_HISTORY = timedelta(days=30)
_HISTORY_MESSAGES = 1000
_WAITS_FOR_THE_MODEL = timedelta(days=1)


class _TemporaryLayer:
    """Capture writes only through this, which has no way to name a permanent file."""

    def __init__(self, folder: MemoryFolder) -> None:
        self.__folder = folder

    def notes_among(self, files: Iterable[File]) -> list[Note]:
        return self.__folder.notes_among(Layer.TEMPORARY, files)

    def has(self, note: Note) -> bool:
        return self.__folder.has(Layer.TEMPORARY, note)

    def put(self, tx: Tx, note: Note) -> None:
        path = self.__folder.path(Layer.TEMPORARY, note.sub, note.key)
        plan(tx, self.__folder, path, note.markdown)


def capture_due(app: App, folder: MemoryFolder) -> bool:
    """Capture one batch of the messages that are due. False if there were none."""
    layer, messages = _TemporaryLayer(folder), _due(app)
    if not messages:
        return False
    noted = [(message, _note_of(message, found)) for message, found in _findings(app, messages)]
    # Looked up before the locks are taken, so that only these few files are read under them.
    around = Index(app.store, folder).around([note for _, note in noted], app.now())
    with changing(app) as tx:
        lasting = folder.notes_among(Layer.PERMANENT, around)
        permanent = Permanent(lasting, partial(folder.has, Layer.PERMANENT))

        def is_new(note: Note) -> bool:
            pattern = overlap.pattern_for(tx, note)
            decided = pattern and (pattern.declined or pattern.stage is Stage.CONFIRMED)
            return not decided and permanent.place(note).action is not ReviewAction.DUPLICATE

        present = waiting.mark_captured(tx, (message.id for message in messages))
        heard = [(message, note) for message, note in noted if message.id in present]
        new = [(message, note) for message, note in heard if is_new(note)]
        # A key names one fact in both layers, since `get` and `delete` take it so.
        for message, note in _keep(app, tx, layer, new, around, permanent.has):
            if message.asks_to_remember:
                remembering.propose(app, tx, folder, note, permanent)
        # What the model took as a rule is answered by that rule's proposal.
        asked = [m for m in messages if m.id in present and not (m.memories is not None and m.rule)]
        remembering.explain_refusals(app, tx, asked, heard)
        remembering.withdraw_repeated_questions(app, tx, folder)
    return True


def _findings(app: App, messages: Sequence[UncapturedMessage]) -> Found:
    """Use the model's findings for each message that it has read, or else the offline rules."""
    found: Found = [
        (message, finding) for message in messages for finding in message.memories or ()
    ]
    offline = [message for message in messages if message.memories is None]
    for message, sentences in _readable(app, offline):
        stated = list(findings_in(sentences))
        has_a_fact = any(finding.sub is not Sub.RULES for finding in stated)
        if message.standing or (message.says_remember and not has_a_fact):
            stated = with_rule(stated, message.rule)
        found += [(message, finding) for finding in stated]
    return sorted(found, key=lambda each: each[0].stored.at)


def _keep(
    app: App,
    tx: Tx,
    layer: _TemporaryLayer,
    heard: Sequence[tuple[UncapturedMessage, Note]],
    around: Iterable[File],
    is_reserved: Callable[[Note], bool],
) -> list[tuple[UncapturedMessage, Note]]:
    """Add notes to the layer, and return each as it is filed there.

    No note's text is ever changed. Which of two is right is for a review to show the user.
    """
    before = {note.name: note for note in layer.notes_among(around)}
    held, filed = dict(before), []

    def is_taken(note: Note) -> bool:
        return note.name in held or layer.has(note) or is_reserved(note)

    for message, note in heard:
        if not (tells_feelings(note.text) or current_policy(app).forbids(note.text)):
            note = _heard_again(note, held.values()) or _under_a_free_key(note, is_taken)
            held[note.name] = note
            filed.append((message, note))
    for note in held.values():
        if note != before.get(note.name):
            layer.put(tx, note)
    return filed


def _readable(
    app: App, messages: Sequence[UncapturedMessage]
) -> Iterator[tuple[UncapturedMessage, list[str]]]:
    policy = current_policy(app)
    for message in messages:
        exchange = message.stored.exchange
        # Words copied from the agent's reply may be what it had recalled.
        sentences = [own for own in own_words(exchange.text) if own not in exchange.previous]
        if sentences and not policy.forbids(*sentences):
            yield message, sentences


def _note_of(message: UncapturedMessage, finding: FoundMemory) -> Note:
    stored = message.stored
    source = NoteSource(stored.agent, stored.id, stored.conversation, stamp(stored.at))
    project = stored.origin.project if finding.local else None
    return Note(finding.sub, finding.key, finding.text, project, (source,))


def _heard_again(note: Note, held: Iterable[Note]) -> Note | None:
    """Find the note that already says this, and add the source unless it was written by hand."""
    for old in held:
        if (old.sub, old.project) == (note.sub, note.project) and repeats(note.text, old.text):
            return old.restated(old.text, by=note) if old.sources else old
    return None


def _under_a_free_key(note: Note, is_taken: Callable[[Note], bool]) -> Note:
    return replace(note, key=free_key(note.key, lambda key: is_taken(replace(note, key=key))))


def _due(app: App) -> list[UncapturedMessage]:
    """List the messages that are ready: requests to remember, those that the model has read,
    and those of a conversation that is long enough or has gone quiet.
    """
    settings, now = app.settings.memory, app.now()
    conversations: dict[tuple[str, str], list[UncapturedMessage]] = defaultdict(list)
    with app.store.read() as tx:
        unread = waiting.uncaptured(tx, now - _HISTORY, _HISTORY_MESSAGES)
    for message in unread:
        conversations[message.stored.agent, message.stored.conversation].append(message)
    ripe = {
        name
        for name, messages in conversations.items()
        if len(messages) >= settings.after_messages
        or now - messages[-1].stored.at >= timedelta(minutes=settings.quiet_minutes)
    }

    def is_due(message: UncapturedMessage) -> bool:
        if message.asks_to_remember or message.memories is not None:
            return True
        may_yet_be_read = app.model and now - message.stored.at < _WAITS_FOR_THE_MODEL
        return (message.stored.agent, message.stored.conversation) in ripe and not may_yet_be_read

    return list(filter(is_due, unread))
