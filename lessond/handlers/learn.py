"""Reading the waiting turns without a model, and filing the lessons in them."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from lessond.handlers.app import App
from lessond.handlers.grouping import Filing
from lessond.learning.detect import detect
from lessond.learning.excerpts import quote_for
from lessond.learning.signals import Message, Reading
from lessond.store import turns
from lessond.store.sightings import Finder, Sighting
from lessond.store.turns import Detector, Said

OFFLINE_BATCH = 500

_SHORTEST_TEMPLATE = 200  # bytes
# Who words a pattern: a model before all, then what has been said more than once.
_WEIGHTS = {Finder.OFFLINE: 0, Finder.GIVEN: 0, Finder.RECURRENCE: 2.5, Finder.MODEL: 4}


def read_offline(app: App, messages: Sequence[Message]) -> list[Reading]:
    policy = app.policy
    return [policy.steer(message, detect(message)) for message in messages]


def learn_offline(app: App, waiting: dict[int, Said]) -> None:
    """Read these turns, which come oldest first."""
    policy = app.policy
    detected = {turn_id: detect(said.message) for turn_id, said in waiting.items()}
    with app.store.write() as tx:
        filing, kinds = Filing(app, tx), {}
        for turn_id, said in waiting.items():
            # The user may have had it forgotten while it was being read.
            if not turns.is_still(tx, turn_id, said):
                continue
            reading = policy.steer(said.message, detected[turn_id])
            filing.take_back(said)
            if reading.lesson:
                finder = Finder.OFFLINE if reading == detected[turn_id] else Finder.GIVEN
                quote = quote_for(said.message.text, reading.lesson.rule)
                filing.add(sighting_in(said, quote, reading, finder))
            kinds[turn_id] = reading.kind
        filing.finish()
        turns.mark_read(tx, kinds, Detector.OFFLINE)


def sighting_in(said: Said, quote: str, reading: Reading, finder: Finder) -> Sighting:
    assert reading.lesson
    # A lasting wording beats a doubtful one.
    weight = _WEIGHTS[finder] + 2 * reading.durable + reading.confidence
    quoted = replace(said, message=Message(quote, said.message.previous))
    template = None if reading.durable else _template(said.message.text)
    return Sighting(quoted, reading.lesson, reading.durable, weight, finder, template)


def _template(text: str) -> str | None:
    """Nobody types a long text twice: it comes from a button or a saved prompt, and counts once."""
    ending = " ".join(text.split()).encode(errors="replace")[-_SHORTEST_TEMPLATE:]
    return hashlib.sha256(ending).hexdigest()[:16] if len(ending) == _SHORTEST_TEMPLATE else None
