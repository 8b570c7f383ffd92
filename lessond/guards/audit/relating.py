"""How rules relate to each other and to what the user said. A model reads, and code keeps count."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files

from pydantic import BaseModel

from lessond.config.llm import Role
from lessond.guards.audit.records import Event, Sort
from lessond.guards.audit.rules import Rule
from lessond.guards.drafting import ask
from lessond.lessons.patterns import Pattern
from lessond.lessons.prompting import (
    Hint,
    compact,
    each_valid,
    most_relevant,
    parse_reply,
    usable_rule,
)
from lessond.llm.model import Model
from lessond.store.messages import Message
from lessond.text.clauses import clauses_of
from lessond.text.excerpts import both_ends, quote_around, trimmed
from lessond.text.prose import Sentence
from lessond.text.similarity import Relation, compare, key_terms, stance_term
from lessond.text.words import words

RULES_TO_A_CALL = 400
MESSAGES_TO_A_CALL = 50

_TOKENS_FOR_LESSONS = 8000
_COMMONEST_TERM = 50  # comparing all the rules that share a commoner one would be quadratic


@dataclass
class Relations:
    lessons: list[tuple[Rule, int]] = field(default_factory=list)
    conflicts: list[tuple[Rule, Rule]] = field(default_factory=list)
    duplicates: list[tuple[Rule, Rule]] = field(default_factory=list)
    checkable: dict[Rule, str] = field(default_factory=dict)


class _Reply(BaseModel):
    same: Hint[dict[str, Hint[list[str]]]] = None
    conflicts: Hint[list[Hint[tuple[str, str]]]] = None
    duplicates: Hint[list[Hint[tuple[str, str]]]] = None
    checkable: Hint[dict[str, Hint[str]]] = None


class _Answer(BaseModel):
    label: Sort
    quote: str = ""


def by_terms(rules: Sequence[Rule], lessons: Sequence[Pattern]) -> Relations:
    """What is sure without a model: sentences that name the same things, and take sides."""
    found, index = Relations(), defaultdict[str, list[Rule]](list)

    def related(text: str) -> Iterator[tuple[Rule, Relation]]:
        postings = (index[term][-_COMMONEST_TERM:] for term in sorted(key_terms(text)))
        near = dict.fromkeys(rule for each in postings for rule in each)
        return ((rule, compare(text, rule.plain)) for rule in near)

    for rule in filter(_gives_an_order, rules):
        for other, relation in related(rule.plain):
            # Under different headings of one file, they may be for different situations.
            is_alike = rule.plain.rstrip(".。") == other.plain.rstrip(".。")
            if is_alike or rule.file != other.file or rule.under == other.under:
                if relation is Relation.OPPOSITE:
                    found.conflicts.append((other, rule))
                elif stance_term(rule.plain) == stance_term(other.plain):
                    found.duplicates.append((other, rule))
        for term in key_terms(rule.plain):
            index[term].append(rule)
    for lesson in lessons:
        found.lessons += [(r, lesson.id) for r, how in related(lesson.rule) if how is Relation.SAME]
    return found


def by_model(model: Model, rules: Sequence[Rule], lessons: Sequence[Pattern]) -> Relations:
    """One call. Raises `ModelError`."""
    named = {f"R{number}": rule for number, rule in enumerate(rules, 1)}
    sections: dict[str, dict[str, str]] = defaultdict(dict)
    for name, rule in named.items():
        sections[f"{'/'.join(rule.file.split('/')[-2:])}: {rule.under}"][name] = rule.text
    topics = [words(rule.text) for rule in rules]
    shown = most_relevant(lessons, topics, _TOKENS_FOR_LESSONS, lambda lesson: lesson.rule)
    ids = {f"L{lesson.id}": lesson.id for lesson in shown}
    reply = model.ask_parsed(
        Role.REFLECT,
        (files("lessond.guards") / "prompts/relate.txt").read_text(encoding="utf-8"),
        compact({"rules": sections, "lessons": {f"L{each.id}": each.rule for each in shown}}),
        lambda answer: parse_reply(answer, _Reply, "it says nothing of the rules"),
    )

    def pairs(given: Sequence[tuple[str, str] | None] | None) -> list[tuple[Rule, Rule]]:
        known = (pair for pair in given or () if pair and len(named.keys() & pair) == 2)
        return [(named[first], named[second]) for first, second in known]

    same, checkable = reply.same or {}, reply.checkable or {}
    return Relations(
        [(named[r], ids[n]) for r in same if r in named for n in same[r] or () if n in ids],
        pairs(reply.conflicts),
        pairs(reply.duplicates),
        {named[r]: text for r in checkable if r in named and (text := usable_rule(checkable[r]))},
    )


def read_beside(model: Model, items: Mapping[int, tuple[Rule, Event, Message]]) -> None:
    """Have the model sort each event by reading its message beside the rule, in one call.

    It must quote the words that show a repeat. Raises `ModelError`.
    """
    shown = {
        number: {
            "rule": rule.text,
            "under": rule.under,
            "agent": message.exchange.previous[-300:],
            "person": _around(trimmed(message.text), event.text),
        }
        for number, (rule, event, message) in items.items()
    }
    for number, given in ask(model, "repeats", shown, {}, "items").items():
        _, event, message = items[number]
        for answer in each_valid(_Answer, [given]):
            quote = quote_around(message.text, answer.quote)
            if quote and answer.label in (Sort.CORRECTED, Sort.RESTATED):
                event.sort, event.text = answer.label, quote
            else:
                event.sort = Sort.UNRELATED


def _around(text: str, quote: str) -> str:
    short = both_ends(text, 600)
    return short if quote in short else f"{both_ends(text, 300)}\n…\n{quote}"


def _gives_an_order(rule: Rule) -> bool:
    if rule.written not in ("", rule.text) and ":" in rule.text:
        return False  # it was put together with its heading, which only a model can weigh
    return any(clause.instructs for clause in clauses_of(Sentence.of(rule.plain)))
