"""What the model's prompts share: the known lessons to show it, and checks on its replies."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import log, log2, sqrt
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ValidatorFunctionWrapHandler, WrapValidator

from lessond.app.projects import Projects
from lessond.lessons import patterns
from lessond.lessons.lesson import LONGEST_RULE
from lessond.lessons.patterns import Pattern
from lessond.lessons.sightings import Finder
from lessond.lessons.stages import Stage
from lessond.llm.replies import parse_json, unusable
from lessond.store.database import ReadTx
from lessond.text.display import as_rule, estimate_tokens
from lessond.text.words import words

T = TypeVar("T")
Shape = TypeVar("Shape", bound=BaseModel)

_TOKENS_FOR_AN_ID = 3


def _or_none(value: object, check: ValidatorFunctionWrapHandler) -> object:
    try:
        return check(value)
    except ValueError:
        return None


# A field of a reply that we can do without, so that a bad value costs only itself.
Hint = Annotated[T | None, WrapValidator(_or_none)]


@cache
def instructions(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.txt").read_text(encoding="utf-8")


def compact(document: object) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def parse_reply(answer: str, shape: type[Shape], lacking: str) -> Shape:
    """An empty object means that nothing was found. One with only unknown keys is unusable."""
    reply = parse_json(answer, shape)
    if not reply.model_fields_set and "{}" not in "".join(answer.split()):
        raise unusable(lacking)
    return reply


def each_valid(shape: type[Shape], items: Sequence[Any] | None) -> Iterator[Shape]:
    for item in items or ():
        with suppress(ValueError):
            yield shape.model_validate(item)


def usable_rule(wording: str | None) -> str:
    """A model's wording as a rule, or "" if it is too long or holds a secret."""
    rule = as_rule(wording or "")
    return "" if len(rule) > LONGEST_RULE or "[redacted" in rule else rule


def keywords(given: Sequence[str] | None, most: int) -> tuple[str, ...]:
    tidy = (word.strip().lower() for word in given or ())
    return tuple(dict.fromkeys(word for word in tidy if 0 < len(word) <= 40))[:most]


def most_relevant(
    items: Sequence[T],
    topics: Sequence[Set[str]],
    tokens: int,
    text_of: Callable[[T], str],
    *,
    about: Callable[[T], str] | None = None,
    merit: Callable[[T], float] = lambda item: 0,
) -> list[T]:
    """As many items as fit in so many tokens, in their own order.

    An item ranks by the rare words that it shares with the one topic that is most like it.
    """
    costs = [estimate_tokens(text_of(item)) + _TOKENS_FOR_AN_ID for item in items]
    if sum(costs) <= tokens:
        return list(items)
    own = [words((about or text_of)(item)) for item in items]
    spread = Counter(word for found in (*own, *topics) for word in found)
    rarity = {word: log((len(own) + len(topics)) / count) for word, count in spread.items()}

    def rank(index: int) -> tuple[float, int]:
        shared = (sum(rarity[w] for w in sorted(own[index] & topic)) for topic in topics)
        return -max(shared, default=0) / sqrt(len(own[index]) + 1) - merit(items[index]), index

    chosen = []
    for index in sorted(range(len(items)), key=rank):
        if costs[index] <= tokens:
            chosen.append(index)
            tokens -= costs[index]
    return [items[index] for index in sorted(chosen)]


@dataclass(frozen=True)
class Known:
    """A pattern as the model is shown it, with the counts that rank it for a place in a prompt."""

    pattern: Pattern
    conversations: int
    projects: tuple[str | None, ...]  # where it was said, the most often first
    keywords: str
    found_by_model: bool  # at least one of its sightings was

    @property
    def name(self) -> str:
        return f"L{self.pattern.id}"

    @property
    def about(self) -> str:
        return f"{self.pattern.rule} {self.keywords}"

    def merit(self, project: str | None) -> float:
        """How likely it is to come up again, whatever the words of the messages."""
        decided = self.pattern.is_decided
        return log2(1 + self.conversations) + 2 * decided + (project in self.projects)


def known_lessons(tx: ReadTx, projects: Projects) -> list[Known]:
    """List the lessons that the model may be shown.

    Offline guesses that nobody has been asked about are left out, since they would mislead it.
    """
    seen: dict[int, dict[str | None, int]] = defaultdict(dict)
    topics: dict[int, str] = {}
    finders: dict[int, set[str]] = defaultdict(set)
    for pattern_id, project, conversations, found_by, lesson in tx.select(
        "SELECT pattern_id, project, count(DISTINCT conversation) AS seen,"
        " group_concat(DISTINCT found_by), min(lesson) FROM sightings"
        " GROUP BY pattern_id, project ORDER BY seen DESC, project"
    ):
        if not projects.is_ignored(project):
            seen[pattern_id][project] = conversations
            topics.setdefault(pattern_id, " ".join(json.loads(lesson)[-1]))
            finders[pattern_id].update(found_by.split(","))
    return [
        Known(pattern, sum(places.values()), tuple(places), topics[pattern.id], Finder.MODEL in by)
        for pattern in patterns.at_stages(tx, Stage)
        if (places := seen.get(pattern.id))
        if (by := finders[pattern.id]) & {Finder.MODEL, Finder.GIVEN} or pattern.worded
    ]
