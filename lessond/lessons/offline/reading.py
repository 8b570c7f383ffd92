"""Read waiting messages without a model, and file the lessons and recurrences in them."""

from collections import Counter
from collections.abc import Sequence

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.filing import Filing, sighting_in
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

_MESSAGES_COMPARED = 3000  # the latest: a habit shows in far fewer, and the cost must not grow


def read_offline(app: App, messages: Sequence[Exchange]) -> list[Reading]:
    policy = current_policy(app)
    return [policy.steer(message, detect(message)) for message in messages]


def learn_offline(app: App, waiting: dict[int, Message]) -> None:
    """File the lessons in these messages, which come by row id, oldest first."""
    policy = current_policy(app)
    detected = {row_id: detect(message.exchange) for row_id, message in waiting.items()}
    with app.store.write() as tx:
        filing, kinds = Filing(app, tx), {}
        for row_id, message in waiting.items():
            # The user may have had it forgotten while it was being read.
            if not messages.is_still(tx, row_id, message):
                continue
            reading = policy.steer(message.exchange, detected[row_id])
            filing.take_back(message)
            if reading.lesson:
                finder = Finder.OFFLINE if reading == detected[row_id] else Finder.GIVEN
                quote = quote_for(message.text, reading.lesson.rule)
                filing.add(sighting_in(message, quote, reading, finder))
            kinds[row_id] = reading.kind
        filing.finish()
        messages.mark_read(tx, kinds, Detector.OFFLINE)


def learn_recurrences(app: App) -> None:
    """File the instructions that recur in the latest messages. A second run adds nothing."""
    with app.store.read() as tx:
        state = messages.fingerprint(tx)
        if keyvalue.get(tx, "recurrences") == state:
            return
        latest = list(messages.latest(tx, _MESSAGES_COMPARED).items())
    found = recurrences([(s.agent + s.conversation, s.text) for _, s in latest])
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
    repeats = [
        (message, repeat, _patterns_of(tx, message, repeat.quote, rule))
        for repeat in found.repeats
        for row_id, message in [latest[repeat.message]]
        if messages.is_still(tx, row_id, message) and not policy.forbids(message.text, rule)
    ]
    # Its wording may differ from pass to pass, so its pattern is known by its sightings.
    filed = Counter(pattern_id for _, _, known in repeats for pattern_id in known)
    shown = {pattern_id for pattern_id in filed if patterns.get(tx, pattern_id).worded}
    same = max(filed, key=lambda i: (i in shown, filed[i]), default=None)
    # Only nearly the same words show that a rule in force had to be said again.
    is_in_force = same is not None and patterns.get(tx, same).is_decided
    lesson = Lesson(rule, type=type_of(rule), subject=subject_of(rule))
    reading = Reading(MessageKind.NONE, durable=False, confidence=0.5, lesson=lesson)
    for message, repeat, known in repeats:
        is_counted = same in known or not shown.isdisjoint(known)
        if not is_counted and (repeat.is_close or not is_in_force):
            filing.add(sighting_in(message, repeat.quote, reading, Finder.RECURRENCE), same)


def _patterns_of(tx: ReadTx, message: Message, quote: str, rule: str) -> list[int]:
    """Return the patterns under which this message already counts for this instruction."""
    given = sightings.given_by(tx, message.agent, message.id).items()
    return [pattern_id for i, pattern_id in given if _is_of(sightings.get(tx, i), quote, rule)]


def _is_of(sighting: Sighting, quote: str, rule: str) -> bool:
    if sighting.found_by is Finder.RECURRENCE:
        return sighting.source.text == quote
    wording = sighting.lesson.rule
    shared = key_terms(wording) & key_terms(rule)
    is_alike = 2 * len(shared) > len(key_terms(rule)) and not is_quoted(wording)
    return is_alike and compare(wording, rule) is not Relation.OPPOSITE
