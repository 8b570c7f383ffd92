"""Filing the instructions that recur among the turns that were read offline."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.filing import Filing
from lessond.lessons.lesson import Lesson, Reading, subject_of, type_of
from lessond.lessons.offline.detect import detect
from lessond.lessons.offline.recurring import Recurrence, recurrences
from lessond.lessons.policy import current_policy
from lessond.lessons.sightings import Finder, Sighting
from lessond.store import keyvalue, messages
from lessond.store.database import ReadTx
from lessond.store.messages import Detector, Message
from lessond.text.cues import Exchange, MessageKind
from lessond.text.excerpts import quote_for
from lessond.text.similarity import Relation, compare, key_terms
from lessond.text.stance import is_quoted

OFFLINE_BATCH = 500

_SHORTEST_TEMPLATE = 200  # bytes
# Who words a pattern: a model before all, then what has been said more than once.
_WEIGHTS = {Finder.OFFLINE: 0, Finder.GIVEN: 0, Finder.RECURRENCE: 2.5, Finder.MODEL: 4}


def read_offline(app: App, messages: Sequence[Exchange]) -> list[Reading]:
    policy = current_policy(app)
    return [policy.steer(message, detect(message)) for message in messages]


def learn_offline(app: App, waiting: dict[int, Message]) -> None:
    """Read these turns, which come oldest first."""
    policy = current_policy(app)
    detected = {turn_id: detect(said.message) for turn_id, said in waiting.items()}
    with app.store.write() as tx:
        filing, kinds = Filing(app, tx), {}
        for turn_id, said in waiting.items():
            # The user may have had it forgotten while it was being read.
            if not messages.is_still(tx, turn_id, said):
                continue
            reading = policy.steer(said.message, detected[turn_id])
            filing.take_back(said)
            if reading.lesson:
                finder = Finder.OFFLINE if reading == detected[turn_id] else Finder.GIVEN
                quote = quote_for(said.message.text, reading.lesson.rule)
                filing.add(sighting_in(said, quote, reading, finder))
            kinds[turn_id] = reading.kind
        filing.finish()
        messages.mark_read(tx, kinds, Detector.OFFLINE)


def sighting_in(said: Message, quote: str, reading: Reading, finder: Finder) -> Sighting:
    assert reading.lesson
    # A lasting wording beats a doubtful one.
    weight = _WEIGHTS[finder] + 2 * reading.durable + reading.confidence
    quoted = replace(said, message=Exchange(quote, said.message.previous))
    template = None if reading.durable else _template(said.message.text)
    return Sighting(quoted, reading.lesson, reading.durable, weight, finder, template)


def _template(text: str) -> str | None:
    """Nobody types a long text twice: it comes from a button or a saved prompt, and counts once."""
    ending = " ".join(text.split()).encode(errors="replace")[-_SHORTEST_TEMPLATE:]
    return hashlib.sha256(ending).hexdigest()[:16] if len(ending) == _SHORTEST_TEMPLATE else None


_TURNS_COMPARED = 3000  # the latest: a habit shows in far fewer, and the cost must not grow


def learn_recurrences(app: App) -> None:
    """Doing it again adds nothing."""
    with app.store.read() as tx:
        state = messages.fingerprint(tx)
        if keyvalue.get(tx, "recurrences") == state:
            return
        latest = list(messages.latest(tx, _TURNS_COMPARED).items())
    found = recurrences([(s.agent + s.conversation, s.message.text) for _, s in latest])
    with app.store.write() as tx:
        filing = Filing(app, tx)
        for recurrence in found:
            _file_recurrence(app, tx, filing, recurrence, latest)
        filing.finish()
        keyvalue.put(tx, "recurrences", state)


def _file_recurrence(
    app: App, tx: ReadTx, filing: Filing, found: Recurrence, latest: list[tuple[int, Message]]
) -> None:
    policy, rule = current_policy(app), found.rule
    heard = [
        (said, repeat, _patterns_of(tx, said, repeat.quote, rule))
        for repeat in found.repeats
        for turn_id, said in [latest[repeat.message]]
        if messages.is_still(tx, turn_id, said) and not policy.forbids(said.message.text, rule)
    ]
    # Its wording may differ from pass to pass, so its pattern is known by its sightings.
    filed = Counter(pattern_id for _, _, known in heard for pattern_id in known)
    shown = {pattern_id for pattern_id in filed if patterns.get(tx, pattern_id).worded}
    same = max(filed, key=lambda i: (i in shown, filed[i]), default=None)
    # Only nearly the same words show that a rule in force had to be said again.
    is_in_force = same is not None and patterns.get(tx, same).is_decided
    lesson = Lesson(rule, type=type_of(rule), subject=subject_of(rule))
    reading = Reading(MessageKind.NONE, durable=False, confidence=0.5, lesson=lesson)
    for said, repeat, known in heard:
        is_counted = same in known or not shown.isdisjoint(known)
        if not is_counted and (repeat.is_close or not is_in_force):
            filing.add(sighting_in(said, repeat.quote, reading, Finder.RECURRENCE), same)


def _patterns_of(tx: ReadTx, said: Message, quote: str, rule: str) -> list[int]:
    """Those under which this message already stands for this instruction."""
    given = sightings.given_by(tx, said.agent, said.id).items()
    return [pattern_id for i, pattern_id in given if _is_of(sightings.get(tx, i), quote, rule)]


def _is_of(sighting: Sighting, quote: str, rule: str) -> bool:
    if sighting.found_by is Finder.RECURRENCE:
        return sighting.said.message.text == quote
    wording = sighting.lesson.rule
    shared = key_terms(wording) & key_terms(rule)
    is_alike = 2 * len(shared) > len(key_terms(rule)) and not is_quoted(wording)
    return is_alike and compare(wording, rule) is not Relation.OPPOSITE
