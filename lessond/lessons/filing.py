"""Filing sightings under their patterns: as the model says, or else by comparing their terms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.lesson import Lesson
from lessond.lessons.patterns import OwnLine, Pattern, PatternVerdict
from lessond.lessons.sightings import Finder, Sighting
from lessond.lessons.stage_changes import restage
from lessond.lessons.stages import Stage
from lessond.scopes import Origin
from lessond.store.database import ReadTx, Tx, stamp
from lessond.store.messages import Message
from lessond.text.display import as_rule
from lessond.text.prose import own_sentences
from lessond.text.similarity import Relation, are_two_cases, compare, key_terms, stance_term

Link = int | OwnLine | None  # a pattern, or a sentence of the user's own

_CANDIDATES = 6
_WORDINGS = 4
# A pattern's first sightings are followed up one by one, so that each change of stage has its
# cause. Doing so for all would count the earlier ones again each time.
_FOLLOWED_UP_AT_ONCE = 4


class Filing:
    """Lives within one transaction, which must call `finish`."""

    def __init__(self, app: App, tx: Tx) -> None:
        self._app = app
        self._tx = tx
        self._added: Counter[int] = Counter()
        self._to_follow_up: dict[int, str] = {}

    def add(self, sighting: Sighting, same: Link = None, against: Link = None) -> int:
        """Returns its pattern's id. The links are what a model said that it repeats or reverses."""
        tx, said = self._tx, sighting.said
        lesson = replace(sighting.lesson, rule=as_rule(sighting.lesson.rule))
        rivals = _existing(tx, against)
        named = [pattern for pattern in _existing(tx, same) if has_a_say(pattern, said.origin)]
        alike, opposite = (named, []) if named else related_patterns(tx, lesson, said.origin)
        if sighting.found_by is not Finder.MODEL:
            rivals += opposite
        pattern_id = _chosen([p for p in alike if p not in rivals]) or patterns.add(tx, lesson.rule)
        if sighting.template and sightings.has_template(tx, pattern_id, sighting.template):
            return pattern_id

        for rival in rivals:
            patterns.oppose(tx, pattern_id, rival.id)
            if sighting.durable and has_a_say(rival, said.origin) and _overturns(tx, said, rival):
                lesson = replace(lesson, standing=True)
        sightings.add(tx, pattern_id, replace(sighting, lesson=lesson))
        patterns.index(tx, pattern_id, terms_of(lesson))
        line = next((link for link in (same, against) if isinstance(link, OwnLine)), None)
        self._follow_up(patterns.get(tx, pattern_id), said, lesson, line)
        return pattern_id

    def take_back(self, said: Message) -> None:
        """Remove what an earlier reading found in a message, unless the user has acted on it."""
        tx = self._tx
        for sighting_id, pattern_id in sightings.given_by(tx, said.agent, said.id).items():
            if not _is_behind_a_decision(tx, patterns.get(tx, pattern_id), said):
                sightings.remove(tx, sighting_id)
                self._to_follow_up[pattern_id] = "its messages were read again"

    def finish(self) -> None:
        tx = self._tx
        for pattern_id, cause in self._to_follow_up.items():
            pattern = patterns.get(tx, pattern_id)
            if pattern.worded or pattern.raised_to or sightings.last_seen(tx, pattern_id):
                restage(self._app, tx, pattern_id, cause)
            else:
                patterns.remove(tx, pattern_id)

    def _follow_up(
        self, pattern: Pattern, said: Message, lesson: Lesson, line: OwnLine | None
    ) -> None:
        tx = self._tx
        if line and not (pattern.is_decided or pattern.is_own_rule):
            patterns.update(tx, pattern.id, own_line=line)
        if lesson.standing and pattern.verdict is PatternVerdict.PASSING:
            patterns.update(tx, pattern.id, verdict=None)
        cause = f"said in {said.agent} conversation {said.conversation}"
        self._added[pattern.id] += 1
        is_early = self._added[pattern.id] <= _FOLLOWED_UP_AT_ONCE
        if is_early and pattern.stage is not Stage.PENDING and pattern.id not in self._to_follow_up:
            restage(self._app, tx, pattern.id, cause, said.at)
        else:
            self._to_follow_up[pattern.id] = cause


def file_sighting(app: App, tx: Tx, sighting: Sighting) -> int:
    filing = Filing(app, tx)
    pattern_id = filing.add(sighting)
    filing.finish()
    return pattern_id


def related_patterns(
    tx: ReadTx, lesson: Lesson, origin: Origin
) -> tuple[list[Pattern], list[Pattern]]:
    """By their terms, those that say the same and have a say there, and the opposite ones."""
    exact = patterns.with_term(tx, stance_term(lesson.rule))
    near = patterns.candidates(tx, terms_of(lesson), _CANDIDATES)
    alike, opposite = [], []
    for pattern in (patterns.get(tx, i) for i in dict.fromkeys([*exact, *near])):
        wordings = dict.fromkeys([pattern.rule, *sightings.wordings(tx, pattern.id, _WORDINGS)])
        relation = relation_between(lesson.rule, list(wordings))
        if relation is Relation.OPPOSITE:
            opposite.append(pattern)
        elif relation is Relation.SAME and has_a_say(pattern, origin):
            alike.append(pattern)
    return [p for p in alike if p.id in exact] or alike, opposite


def relation_between(rule: str, wordings: Sequence[str]) -> Relation:
    """How a rule relates to a pattern that is known by these wordings, the best first."""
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


def has_a_say(pattern: Pattern, origin: Origin) -> bool:
    """A rule has none outside its scope: there, the same lesson is learned in its own right."""
    if pattern.stage is Stage.CONFIRMED:
        return pattern.reach.covers(origin)
    line = pattern.own_line
    return not (line and pattern.is_own_rule) or line.project in (None, origin.project)


def precedence(pattern: Pattern) -> tuple[int, ...]:
    """Of patterns that are one lesson, the greatest keeps its number and its wording."""
    confirmed, settled = pattern.stage is Stage.CONFIRMED, pattern.verdict is PatternVerdict.SETTLED
    return confirmed, pattern.declined, settled, pattern.is_own_rule, pattern.worded, -pattern.id


def _chosen(alike: list[Pattern]) -> int | None:
    return max(alike, key=precedence).id if alike else None


def _existing(tx: ReadTx, link: Link) -> list[Pattern]:
    """It may have been merged or forgotten while the model was reading."""
    found = [patterns.get(tx, link)] if isinstance(link, int) and patterns.exists(tx, link) else []
    return [pattern for pattern in found if pattern.rule]


def _is_behind_a_decision(tx: ReadTx, pattern: Pattern, said: Message) -> bool:
    if pattern.is_decided or pattern.retired_at:
        return any(stamp(said.at) <= change["at"] for change in patterns.history(tx, pattern.id))
    return pattern.verdict is PatternVerdict.SETTLED


def _overturns(tx: ReadTx, said: Message, rule: Pattern) -> bool:
    """Whether this is the user's latest word against a confirmed rule, and not old history."""
    last_seen = sightings.last_seen(tx, rule.id)
    return rule.stage is Stage.CONFIRMED and (last_seen is None or said.at >= last_seen)
