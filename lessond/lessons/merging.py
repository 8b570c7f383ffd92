"""Ask the model which lessons are one habit, and how to word that habit.

Messages are read in batches that cannot see each other, and a habit's cases are each worded for
their occasion. So no lesson that the model found is proposed before it has been through here.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from lessond.config.llm import Role
from lessond.lessons.lesson import subject_of
from lessond.lessons.own_rules import OwnRule
from lessond.lessons.prompting import (
    Hint,
    Known,
    compact,
    each_valid,
    instructions,
    keywords,
    most_relevant,
    parse_reply,
    usable_rule,
)
from lessond.llm.model import Model
from lessond.scopes import Scope
from lessond.text.display import excerpt
from lessond.text.words import words

LESSONS_TO_A_CALL = 120
QUOTES_SHOWN = 6

_LONGEST_QUOTE = 180
# For other lessons, and for the user's rules: a floor, and so many more for each candidate.
_CONTEXT_TOKENS = (600, 60)
_MOST_CONTEXT_TOKENS = 4000


@dataclass(frozen=True)
class Candidate:
    known: Known
    quotes: Sequence[str]
    is_due: bool  # its evidence would bring it to the inbox


@dataclass(frozen=True)
class Habit:
    lessons: Sequence[Known]
    is_a_rule: bool
    rule: str = ""  # none where the wording that it has will do
    scope: Scope | None = None
    subject: tuple[str, ...] = ()
    same: OwnRule | None = None
    against: Known | OwnRule | None = None


class _Habit(BaseModel):
    ids: list[str]
    rule: Hint[str] = None
    scope: Hint[Scope] = None
    subject: Hint[list[str]] = None
    same: Hint[str] = None
    against: Hint[str] = None


class _Reply(BaseModel):
    habits: list[Any] | None = None
    drop: list[Hint[list[str] | str]] | None = None


def habits_among(
    model: Model,
    candidates: Sequence[Candidate],
    others: Sequence[Known],
    own_rules: Sequence[OwnRule],
) -> list[Habit]:
    """Compare the candidates with each other and with the others most like them, in one call."""
    topics = [words(candidate.known.about) for candidate in candidates]
    floor, each = _CONTEXT_TOKENS
    room = min(floor + each * len(candidates), _MOST_CONTEXT_TOKENS)
    near = most_relevant(
        others,
        topics,
        room,
        lambda known: known.pattern.rule,
        about=lambda known: known.about,
        merit=lambda known: known.merit(None) / 2,
    )
    shown = [*candidates, *(Candidate(known, (), is_due=False) for known in near)]
    own = most_relevant(own_rules, topics, room, lambda rule: rule.text)
    rules = {f"R{number}": rule for number, rule in enumerate(own, 1)}
    prompt = {
        "lessons": {candidate.known.name: _described(candidate) for candidate in shown},
        "rules": {name: rule.text for name, rule in rules.items()},
    }
    parse = partial(parse_reply, shape=_Reply, lacking="it has no habits")
    reply = model.ask_parsed(Role.DETECT, instructions("merge"), compact(prompt), parse)
    return list(_habits(reply, {c.known.name: c.known for c in shown}, rules))


def _described(candidate: Candidate) -> dict[str, object]:
    known = candidate.known
    described = {
        "rule": known.pattern.rule,
        "seen": known.conversations,
        "words": [excerpt(quote, _LONGEST_QUOTE) for quote in candidate.quotes],
        "due": candidate.is_due,
        "decided": known.pattern.worded and not candidate.is_due,
    }
    return {key: value for key, value in described.items() if value}


def _habits(
    reply: _Reply, lessons: Mapping[str, Known], rules: Mapping[str, OwnRule]
) -> Iterator[Habit]:
    unused = dict(lessons)  # a lesson belongs to the first habit that names it

    def take(names: Sequence[str]) -> list[Known]:
        return [unused.pop(name) for name in dict.fromkeys(names) if name in unused]

    for habit in each_valid(_Habit, reply.habits):
        rule = usable_rule(habit.rule)
        subject = subject_of(rule) if habit.subject is None else keywords(habit.subject, 4)
        against = rules.get(habit.against or "") or lessons.get(habit.against or "")
        if members := take([*habit.ids, habit.same or ""]):
            same = rules.get(habit.same or "")
            yield Habit(members, True, rule, habit.scope, subject, same, against)
    for names in filter(None, reply.drop or ()):
        if members := take([names] if isinstance(names, str) else names):
            yield Habit(members, is_a_rule=False)
