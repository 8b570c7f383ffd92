"""Filing the instructions that recur among the turns that were read offline."""

from collections import Counter

from lessond.handlers.app import App
from lessond.handlers.grouping import Filing
from lessond.handlers.learn import sighting_in
from lessond.learning.grouping import compare, key_terms
from lessond.learning.remarks import is_quoted
from lessond.learning.signals import Kind, Lesson, Reading, Relation
from lessond.learning.subjects import subject_of, type_of
from lessond.lessons.recurring import Recurrence, recurrences
from lessond.store import facts, patterns, sightings, turns
from lessond.store.database import Tx
from lessond.store.sightings import Finder, Sighting
from lessond.store.turns import Said

_TURNS_COMPARED = 3000  # the latest: a habit shows in far fewer, and the cost must not grow


def learn_recurrences(app: App) -> None:
    """Doing it again adds nothing."""
    with app.store.read() as tx:
        state = turns.fingerprint(tx)
        if facts.get(tx, "recurrences") == state:
            return
        latest = list(turns.latest(tx, _TURNS_COMPARED).items())
    found = recurrences([(s.agent + s.conversation, s.message.text) for _, s in latest])
    with app.store.write() as tx:
        filing = Filing(app, tx)
        for recurrence in found:
            _file_recurrence(app, tx, filing, recurrence, latest)
        filing.finish()
        facts.put(tx, "recurrences", state)


def _file_recurrence(
    app: App, tx: Tx, filing: Filing, found: Recurrence, latest: list[tuple[int, Said]]
) -> None:
    policy, rule = app.policy, found.rule
    heard = [
        (said, repeat, _patterns_of(tx, said, repeat.quote, rule))
        for repeat in found.repeats
        for turn_id, said in [latest[repeat.message]]
        if turns.is_still(tx, turn_id, said) and not policy.forbids(said.message.text, rule)
    ]
    # Its wording may differ from pass to pass, so its pattern is known by its sightings.
    filed = Counter(pattern_id for _, _, known in heard for pattern_id in known)
    shown = {pattern_id for pattern_id in filed if patterns.get(tx, pattern_id).worded}
    same = max(filed, key=lambda i: (i in shown, filed[i]), default=None)
    # Only nearly the same words show that a rule in force had to be said again.
    is_in_force = same is not None and patterns.get(tx, same).is_decided
    lesson = Lesson(rule, type=type_of(rule), subject=subject_of(rule))
    reading = Reading(Kind.NONE, durable=False, confidence=0.5, lesson=lesson)
    for said, repeat, known in heard:
        is_counted = same in known or not shown.isdisjoint(known)
        if not is_counted and (repeat.is_close or not is_in_force):
            filing.add(sighting_in(said, repeat.quote, reading, Finder.RECURRENCE), same)


def _patterns_of(tx: Tx, said: Said, quote: str, rule: str) -> list[int]:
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
