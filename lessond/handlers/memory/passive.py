"""When capture runs."""

from collections import defaultdict
from datetime import timedelta
from functools import partial

from lessond.handlers.app import App
from lessond.handlers.memory import capture, lessons, remembering
from lessond.learning.memory.notes import Layer, Note
from lessond.learning.memory.review import Action, Permanent
from lessond.learning.stages import Stage
from lessond.store.memory import waiting
from lessond.store.memory.index import Index
from lessond.store.memory.shelf import Shelf
from lessond.store.memory.waiting import Turn
from lessond.store.memory.writing import TemporaryLayer, changing

# A first run reads only this much history: what is older may no longer be true.
_HISTORY = timedelta(days=30)
_HISTORY_TURNS = 1000
_WAITS_FOR_THE_MODEL = timedelta(days=1)


def capture_due(app: App, shelf: Shelf) -> bool:
    """Capture one batch of the turns that are due. False if there were none."""
    layer, turns = TemporaryLayer(shelf), _due(app)
    if not turns:
        return False
    noted = [(turn, capture.note_of(turn, found)) for turn, found in capture.findings(app, turns)]
    # Looked up before the locks are taken, so that only these few files are read under them.
    around = Index(app.store, shelf).around([note for _, note in noted], app.now())
    with changing(app.store) as tx:
        lasting = shelf.notes_among(Layer.PERMANENT, around)
        permanent = Permanent(lasting, partial(shelf.has, Layer.PERMANENT))

        def is_new(note: Note) -> bool:
            pattern = lessons.pattern_for(tx, note)
            decided = pattern and (pattern.declined or pattern.stage is Stage.CONFIRMED)
            return not decided and permanent.place(note).action is not Action.DUPLICATE

        present = waiting.mark_captured(tx, (turn.id for turn in turns))
        heard = [(turn, note) for turn, note in noted if turn.id in present]
        new = [(turn, note) for turn, note in heard if is_new(note)]
        # A key names one fact in both layers, since `get` and `delete` take it so.
        for turn, note in capture.keep(app, tx, layer, new, around, permanent.has):
            if turn.asks_to_remember:
                remembering.propose(app, tx, shelf, note, permanent)
        # What the model took as a rule is answered by that rule's proposal.
        asked = [t for t in turns if t.id in present and not (t.memories is not None and t.rule)]
        remembering.explain_refusals(app, tx, asked, heard)
        remembering.withdraw_repeated_questions(app, tx, shelf)
    return True


def _due(app: App) -> list[Turn]:
    settings, now = app.settings.memory, app.now()
    conversations: dict[tuple[str, str], list[Turn]] = defaultdict(list)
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

    def is_due(turn: Turn) -> bool:
        if turn.asks_to_remember or turn.memories is not None:
            return True
        may_yet_be_read = app.model and now - turn.said.at < _WAITS_FOR_THE_MODEL
        return (turn.said.agent, turn.said.conversation) in ripe and not may_yet_be_read

    return list(filter(is_due, unread))
