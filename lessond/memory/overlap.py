"""Matching notes to patterns, so that a lesson which is both is put to the user only once."""

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.patterns import Pattern
from lessond.lessons.stage_changes import raise_to
from lessond.lessons.stages import Stage
from lessond.memory.comparison import clashes, repeats
from lessond.memory.notes import Note, sentences_of
from lessond.scopes import Origin
from lessond.store import erasure, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import ProposalState
from lessond.text.similarity import Relation, compare, key_terms

_CANDIDATES = 6
_LONGEST_LESSON = 600


def pattern_for(tx: ReadTx, note: Note) -> Pattern | None:
    """Find the pattern that says the same as the note, if there is one."""
    if len(note.text) > _LONGEST_LESSON:
        return None
    for pattern, is_from_its_message in _candidates(tx, note):
        if pattern.stage is Stage.CONFIRMED and not _applies(pattern, note):
            continue
        # A pattern may be just the first sentence of a longer note.
        is_part = len(sentences_of(note.text)) > len(sentences_of(pattern.rule))
        if _say_the_same(note.text, pattern.rule) or (is_from_its_message and not is_part):
            return pattern
    return None


def erase_patterns_of(tx: Tx, fact: Note) -> None:
    """Erase the patterns that detection made from the same words as this fact.

    A confirmed one is a rule that the user approved in its own right, and stays.
    """
    for pattern, is_from_its_message in _candidates(tx, fact):
        is_an_echo = is_from_its_message and not sightings.tally(tx, pattern.id).standing
        if pattern.stage is not Stage.CONFIRMED and (
            is_an_echo or _say_the_same(pattern.rule, fact.text)
        ):
            erasure.erase_pattern(tx, pattern.id, pattern.rule)
    erasure.sweep(tx)


def was_asked(pattern: Pattern | None) -> bool:
    return bool(pattern and (pattern.declined or pattern.stage in (Stage.PENDING, Stage.CONFIRMED)))


def ask_about(app: App, tx: Tx, pattern: Pattern, cause: str) -> int | None:
    """Bring a pattern to the inbox unless it has been there. Returns its open proposal, if any."""
    if not was_asked(pattern):
        raise_to(app, tx, pattern.id, Stage.PENDING, cause)
    waiting = proposals.about(tx, pattern.id, ProposalState.OPEN)
    return waiting[0].id if waiting and pattern.stage is not Stage.CONFIRMED else None


def standing_of(pattern: Pattern) -> str:
    if pattern.declined:
        return f"you declined it as pattern {pattern.id}"
    return f"it is already pattern {pattern.id}, which is {pattern.stage}"


def _candidates(tx: ReadTx, note: Note) -> list[tuple[Pattern, bool]]:
    """The patterns on its subject that agree with it, and whether one message gave both."""
    given = (sightings.given_by(tx, source.agent, source.message) for source in note.sources)
    sighted = [pattern_id for each in given for pattern_id in each.values()]
    subject = key_terms(note.text)
    alike = patterns.candidates(tx, subject, _CANDIDATES)
    found = (patterns.get(tx, i) for i in dict.fromkeys([*sighted, *alike]))
    return [
        (pattern, pattern.id in sighted)
        for pattern in found
        # One message can give a rule and, beside it, something that is no part of the rule.
        if pattern.id in alike or subject & key_terms(pattern.rule)
        if not clashes(note.text, pattern.rule)
    ]


def _say_the_same(text: str, known: str) -> bool:
    return repeats(text, known) or compare(text, known) is Relation.SAME


def _applies(pattern: Pattern, note: Note) -> bool:
    return note.project is None or pattern.reach.covers(Origin(note.project))
