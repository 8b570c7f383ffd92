"""File each sighting under a pattern: the one that the model named, or one with like terms."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.lesson import Lesson, Reading
from lessond.lessons.patterns import OwnLine, Pattern, PatternVerdict
from lessond.lessons.sightings import Finder, Sighting
from lessond.lessons.stage_changes import restage
from lessond.lessons.stages import Stage
from lessond.scopes import Origin
from lessond.store.database import ReadTx, Tx, stamp
from lessond.store.messages import Message
from lessond.text.cues import Exchange
from lessond.text.display import as_rule
from lessond.text.prose import own_sentences
from lessond.text.similarity import Relation, are_two_cases, compare, key_terms, stance_term

Link = int | OwnLine | None  # a pattern, or a sentence of the user's own

_CANDIDATES = 6
_WORDINGS = 4
# A pattern's first sightings are followed up one by one, so that each change of stage has its
# cause. Doing so for all would count the earlier ones again each time.
_FOLLOWED_UP_AT_ONCE = 4
_SHORTEST_TEMPLATE = 200  # bytes
# The heaviest sighting words its pattern. A model's wording wins, and then a recurring one.
_WEIGHTS = {Finder.OFFLINE: 0, Finder.GIVEN: 0, Finder.RECURRENCE: 2.5, Finder.MODEL: 4}


class Filing:
    """Adds sightings within one transaction. Call `finish` before that commits."""

    def __init__(self, app: App, tx: Tx) -> None:
        self._app = app
        self._tx = tx
        self._added: Counter[int] = Counter()
        self._to_follow_up: dict[int, str] = {}

    def add(self, sighting: Sighting, same: Link = None, against: Link = None) -> int:
        """File a sighting and return its pattern's id.

        `same` and `against` are what the model said that the lesson repeats or reverses.
        """
        tx, source = self._tx, sighting.source
        lesson = replace(sighting.lesson, rule=as_rule(sighting.lesson.rule))
        rivals = _existing(tx, against)
        named = [pattern for pattern in _existing(tx, same) if applies_at(pattern, source.origin)]
        alike, opposite = (named, []) if named else related_patterns(tx, lesson, source.origin)
        if sighting.found_by is not Finder.MODEL:
            rivals += opposite
        chosen = max((p for p in alike if p not in rivals), key=precedence, default=None)
        pattern_id = chosen.id if chosen else patterns.add(tx, lesson.rule)
        if sighting.template and sightings.has_template(tx, pattern_id, sighting.template):
            return pattern_id

        for rival in rivals:
            patterns.oppose(tx, pattern_id, rival.id)
            is_lasting_there = sighting.durable and applies_at(rival, source.origin)
            if is_lasting_there and _overturns(tx, source, rival):
                lesson = replace(lesson, standing=True)
        sightings.add(tx, pattern_id, replace(sighting, lesson=lesson))
        patterns.index(tx, pattern_id, terms_of(lesson))
        line = next((link for link in (same, against) if isinstance(link, OwnLine)), None)
        self._follow_up(patterns.get(tx, pattern_id), source, lesson, line)
        return pattern_id

    def take_back(self, source: Message) -> None:
        """Remove what an earlier reading found in a message, unless the user has acted on it."""
        tx = self._tx
        for sighting_id, pattern_id in sightings.given_by(tx, source.agent, source.id).items():
            if not _is_behind_a_decision(tx, patterns.get(tx, pattern_id), source):
                sightings.remove(tx, sighting_id)
                self._to_follow_up[pattern_id] = "its messages were read again"

    def finish(self) -> None:
        """Restage the patterns that changed, and remove those left with no sighting."""
        tx = self._tx
        for pattern_id, cause in self._to_follow_up.items():
            pattern = patterns.get(tx, pattern_id)
            if pattern.worded or pattern.raised_to or sightings.last_seen(tx, pattern_id):
                restage(self._app, tx, pattern_id, cause)
            else:
                patterns.remove(tx, pattern_id)

    def _follow_up(
        self, pattern: Pattern, source: Message, lesson: Lesson, line: OwnLine | None
    ) -> None:
        tx = self._tx
        if line and not (pattern.is_decided or pattern.is_own_rule):
            patterns.update(tx, pattern.id, own_line=line)
        if lesson.standing and pattern.verdict is PatternVerdict.PASSING:
            patterns.update(tx, pattern.id, verdict=None)
        cause = f"said in {source.agent} conversation {source.conversation}"
        self._added[pattern.id] += 1
        is_early = self._added[pattern.id] <= _FOLLOWED_UP_AT_ONCE
        if is_early and pattern.stage is not Stage.PENDING and pattern.id not in self._to_follow_up:
            restage(self._app, tx, pattern.id, cause, source.at)
        else:
            self._to_follow_up[pattern.id] = cause


def sighting_in(source: Message, quote: str, reading: Reading, finder: Finder) -> Sighting:
    """Make the sighting for a reading that has a lesson, keeping only `quote` of the message."""
    assert reading.lesson
    # A lasting wording beats a doubtful one.
    weight = _WEIGHTS[finder] + 2 * reading.durable + reading.confidence
    quoted = replace(source, exchange=Exchange(quote, source.exchange.previous))
    template = template_of(source.text, whole=reading.durable)
    return Sighting(quoted, reading.lesson, reading.durable, weight, finder, template)


def file_sighting(app: App, tx: Tx, sighting: Sighting) -> int:
    filing = Filing(app, tx)
    pattern_id = filing.add(sighting)
    filing.finish()
    return pattern_id


def related_patterns(
    tx: ReadTx, lesson: Lesson, origin: Origin
) -> tuple[list[Pattern], list[Pattern]]:
    """Compare terms to find the patterns that say the same at `origin`, and the opposite ones."""
    exact = patterns.with_term(tx, stance_term(lesson.rule))
    near = patterns.candidates(tx, terms_of(lesson), _CANDIDATES)
    alike, opposite = [], []
    for pattern in (patterns.get(tx, i) for i in dict.fromkeys([*exact, *near])):
        wordings = dict.fromkeys([pattern.rule, *sightings.wordings(tx, pattern.id, _WORDINGS)])
        relation = relation_between(lesson.rule, list(wordings))
        if relation is Relation.OPPOSITE:
            opposite.append(pattern)
        elif relation is Relation.SAME and applies_at(pattern, origin):
            alike.append(pattern)
    return [p for p in alike if p.id in exact] or alike, opposite


def relation_between(rule: str, wordings: Sequence[str]) -> Relation:
    """Say how a rule relates to a pattern that has these wordings, the best first."""
    if rule in wordings:
        return Relation.SAME
    relations = {
        compare(rule, wording)
        for wording in wordings
        if not any(are_two_cases(rule, other, of=wording) for other in wordings)
    }
    # To repeat one of a rule's several orders is to repeat the rule.
    orders = [sentence.text for sentence in own_sentences(wordings[0])]
    if len(orders) > 1 and any(compare(rule, order) is Relation.SAME for order in orders):
        relations.add(Relation.SAME)
    return next(
        (r for r in (Relation.OPPOSITE, Relation.SAME) if r in relations), Relation.DIFFERENT
    )


def terms_of(lesson: Lesson) -> frozenset[str]:
    return key_terms(lesson.rule).union(
        *map(key_terms, lesson.keywords), [stance_term(lesson.rule)]
    )


def applies_at(pattern: Pattern, origin: Origin) -> bool:
    """A rule does not apply outside its scope, so there the same lesson is learned afresh."""
    if pattern.stage is Stage.CONFIRMED:
        return pattern.reach.covers(origin)
    line = pattern.own_line
    return not (line and pattern.is_own_rule) or line.project in (None, origin.project)


def precedence(pattern: Pattern) -> tuple[int, ...]:
    """Rank patterns that are the same lesson. The highest keeps its number and its wording."""
    confirmed, settled = pattern.stage is Stage.CONFIRMED, pattern.verdict is PatternVerdict.SETTLED
    return confirmed, pattern.declined, settled, pattern.is_own_rule, pattern.worded, -pattern.id


def template_of(text: str, *, whole: bool) -> str | None:
    """Hash a long message, so that a saved prompt counts once however often it is sent.

    Its end is enough, unless it holds a lasting lesson, which may be typed above any pasted text.
    """
    words = " ".join(text.split()).encode(errors="replace")
    if len(words) < _SHORTEST_TEMPLATE:
        return None
    return hashlib.sha256(words if whole else words[-_SHORTEST_TEMPLATE:]).hexdigest()[:16]


def _existing(tx: ReadTx, link: Link) -> list[Pattern]:
    """Return the linked pattern, unless it was merged or forgotten while the model read."""
    found = [patterns.get(tx, link)] if isinstance(link, int) and patterns.exists(tx, link) else []
    return [pattern for pattern in found if pattern.rule]


def _is_behind_a_decision(tx: ReadTx, pattern: Pattern, source: Message) -> bool:
    if pattern.is_decided or pattern.retired_at:
        return any(stamp(source.at) <= change["at"] for change in patterns.history(tx, pattern.id))
    return pattern.verdict is PatternVerdict.SETTLED


def _overturns(tx: ReadTx, source: Message, rule: Pattern) -> bool:
    """Whether this is the user's latest word against a confirmed rule, and not old history."""
    last_seen = sightings.last_seen(tx, rule.id)
    return rule.stage is Stage.CONFIRMED and (last_seen is None or source.at >= last_seen)
