"""When capture runs."""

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
from lessond.memory.verdicts import Action, Permanent
from lessond.memory.waiting import UncapturedMessage
from lessond.memory.writing import TemporaryLayer, changing
from lessond.store.database import Tx, stamp

Found = list[tuple[UncapturedMessage, FoundMemory]]


def findings(app: App, turns: Sequence[UncapturedMessage]) -> Found:
    """Those of the model's one reading, where it has read the turn. It never reads one again."""
    found: Found = [(turn, finding) for turn in turns for finding in turn.memories or ()]
    for turn, sentences in _readable(app, [turn for turn in turns if turn.memories is None]):
        stated = list(findings_in(sentences))
        has_a_fact = any(finding.sub is not Sub.RULES for finding in stated)
        if turn.standing or (turn.asks_in_so_many_words and not has_a_fact):
            stated = with_rule(stated, turn.rule)
        found += [(turn, finding) for finding in stated]
    return sorted(found, key=lambda each: each[0].said.at)


def keep(
    app: App,
    tx: Tx,
    layer: TemporaryLayer,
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

    for turn, note in heard:
        if not (tells_feelings(note.text) or current_policy(app).forbids(note.text)):
            note = _heard_again(note, held.values()) or _under_a_free_key(note, is_taken)
            held[note.name] = note
            filed.append((turn, note))
    for note in held.values():
        if note != before.get(note.name):
            layer.put(tx, note)
    return filed


def _readable(
    app: App, turns: Sequence[UncapturedMessage]
) -> Iterator[tuple[UncapturedMessage, list[str]]]:
    policy = current_policy(app)
    for turn in turns:
        message = turn.said.message
        # Words copied from the agent's reply may be what it had recalled.
        sentences = [own for own in own_words(message.text) if own not in message.previous]
        if sentences and not policy.forbids(*sentences):
            yield turn, sentences


def note_of(turn: UncapturedMessage, finding: FoundMemory) -> Note:
    said = turn.said
    source = NoteSource(said.agent, said.id, said.conversation, stamp(said.at))
    project = said.origin.project if finding.local else None
    return Note(finding.sub, finding.key, finding.text, project, (source,))


def _heard_again(note: Note, held: Iterable[Note]) -> Note | None:
    """The note that already says it, with one more source unless it was written by hand."""
    for old in held:
        if (old.sub, old.project) == (note.sub, note.project) and repeats(note.text, old.text):
            return old.restated(old.text, by=note) if old.sources else old
    return None


def _under_a_free_key(note: Note, is_taken: Callable[[Note], bool]) -> Note:
    return replace(note, key=free_key(note.key, lambda key: is_taken(replace(note, key=key))))


# A first run reads only this much history: what is older may no longer be true.
_HISTORY = timedelta(days=30)
_HISTORY_TURNS = 1000
_WAITS_FOR_THE_MODEL = timedelta(days=1)


def capture_due(app: App, shelf: MemoryFolder) -> bool:
    """Capture one batch of the turns that are due. False if there were none."""
    layer, turns = TemporaryLayer(shelf), _due(app)
    if not turns:
        return False
    noted = [(turn, note_of(turn, found)) for turn, found in findings(app, turns)]
    # Looked up before the locks are taken, so that only these few files are read under them.
    around = Index(app.store, shelf).around([note for _, note in noted], app.now())
    with changing(app.store) as tx:
        lasting = shelf.notes_among(Layer.PERMANENT, around)
        permanent = Permanent(lasting, partial(shelf.has, Layer.PERMANENT))

        def is_new(note: Note) -> bool:
            pattern = overlap.pattern_for(tx, note)
            decided = pattern and (pattern.declined or pattern.stage is Stage.CONFIRMED)
            return not decided and permanent.place(note).action is not Action.DUPLICATE

        present = waiting.mark_captured(tx, (turn.id for turn in turns))
        heard = [(turn, note) for turn, note in noted if turn.id in present]
        new = [(turn, note) for turn, note in heard if is_new(note)]
        # A key names one fact in both layers, since `get` and `delete` take it so.
        for turn, note in keep(app, tx, layer, new, around, permanent.has):
            if turn.asks_to_remember:
                remembering.propose(app, tx, shelf, note, permanent)
        # What the model took as a rule is answered by that rule's proposal.
        asked = [t for t in turns if t.id in present and not (t.memories is not None and t.rule)]
        remembering.explain_refusals(app, tx, asked, heard)
        remembering.withdraw_repeated_questions(app, tx, shelf)
    return True


def _due(app: App) -> list[UncapturedMessage]:
    settings, now = app.settings.memory, app.now()
    conversations: dict[tuple[str, str], list[UncapturedMessage]] = defaultdict(list)
    with app.store.read() as tx:
        unread = waiting.turns(tx, now - _HISTORY, _HISTORY_TURNS)
    for turn in unread:
        conversations[turn.said.agent, turn.said.conversation].append(turn)
    ripe = {
        name
        for name, turns in conversations.items()
        if len(turns) >= settings.after_messages
        or now - turns[-1].said.at >= timedelta(minutes=settings.quiet_minutes)
    }

    def is_due(turn: UncapturedMessage) -> bool:
        if turn.asks_to_remember or turn.memories is not None:
            return True
        may_yet_be_read = app.model and now - turn.said.at < _WAITS_FOR_THE_MODEL
        return (turn.said.agent, turn.said.conversation) in ripe and not may_yet_be_read

    return list(filter(is_due, unread))
