"""Estimates how much a skill's body really says.

A body that is only filler is called hollow. A logistic regression, whose weights are in
weights.tsv, tells it from a real one. benchmarks/fit_hollowness.py fits them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, islice, repeat
from math import fsum, log1p
from pathlib import Path
from typing import NamedTuple, Self

from lessond.delivery.block import block_of
from lessond.skills.frontmatter import UNCLOSED
from lessond.skills.outline import BodyLine, outline
from lessond.skills.skill import Skill
from lessond.skills.substance.statements import Statement, statements_in
from lessond.skills.vocabulary import is_commonplace, terms

WEIGHTS_FILE = Path(__file__).with_name("weights.tsv")

_FEWEST_WORDS = 8
_PASSAGE = 150  # words
_ENOUGH = 10
_IN_DOUBT = 0.56  # the sufficiency of a body that is as likely hollow as real
_OFF_TOPIC = -1.7  # log-odds; a story has many specific words, but none on the subject
_SURELY_HOLLOW = -2  # log-odds; one section is too short to be judged more finely
_FEWEST_TIES = 0.2  # of a section's terms, shared with the sections before it
_MOST_GUIDES = 40
_GUIDES = (".md", ".py", ".sh", ".js")
_OPENING = 1000  # characters
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)


class BodyFeatures(NamedTuple):
    """What the regression is given about a body."""

    words: frozenset[str]
    measures: dict[str, float]  # their names are in brackets, to keep them apart from the words

    @classmethod
    def of(cls, statements: Sequence[Statement], subject: frozenset[str]) -> Self:
        """Collect the features. Words of the description are left out: repeating it is easy."""
        words: set[str] = set()
        own: set[str] = set()
        padded = actionable = exact = total = 0
        for statement in statements:
            words.update(statement.terms, statement.common_words, statement.guide_terms)
            total += statement.words
            if statement.padding:
                padded += statement.words
            else:
                own.update(statement.terms, statement.guide_terms)
                actionable += statement.words * statement.actionable
                exact += statement.words * statement.exact
        total = max(1, total)
        own_words = sum(not is_commonplace(term) for term in own - subject)
        # Long filler collects stray specific words, so beyond a passage only advice counts.
        earned = min(1, (_PASSAGE + actionable) / total)
        measures = {
            "[any body]": 1.0,
            "[own words]": log1p(own_words * earned),
            "[padded share]": padded / total,
            "[actionable share]": actionable / total,
            "[exact share]": exact / total,
        }
        return cls(frozenset(words - subject), measures)

    @property
    def word_share(self) -> float:
        """What each word counts for, so that length alone decides nothing."""
        return 1 / max(len(self.words), _FEWEST_WORDS)

    def odds(self, weights: Mapping[str, float]) -> float:
        """Return the log-odds that the body is real rather than hollow."""
        # Words come in the order of a set, which varies between runs; fsum does not depend on it.
        from_words = fsum(map(weights.get, self.words, repeat(0.0))) * self.word_share
        return from_words + fsum(weights[name] * value for name, value in self.measures.items())


@cache
def shipped_weights() -> dict[str, float]:
    lines = WEIGHTS_FILE.read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {name: float(weight) for name, weight in rows}


@dataclass(frozen=True)
class Substance:
    """A skill's body, line by line, with measures of how much it says."""

    lines: tuple[BodyLine, ...]
    statements: tuple[Statement, ...]
    subject: frozenset[str]  # the terms of its name and description
    features: BodyFeatures

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset().union(*(s.terms for s in self.statements if not s.padding))

    @cached_property
    def words(self) -> int:
        return sum(statement.words for statement in self.statements)

    @cached_property
    def actionable_share(self) -> float:
        return sum(s.words for s in self.statements if s.actionable) / max(1, self.words)

    @cached_property
    def amount(self) -> int:
        """Count one for each line of advice, and one for each new specific word.

        Words in explanations can at most double what the advice earned.
        """
        advice = sum(1 + len(s.new_terms) for s in self.statements if s.actionable)
        explanation = sum(
            len(s.new_terms) for s in self.statements if s.pertinent and not s.actionable
        )
        return advice + min(advice, explanation)

    @cached_property
    def sufficiency(self) -> float:
        """Rate the body from 0, if it is hollow, to 1, if it has enough to act on."""
        odds = self.features.odds(shipped_weights())
        if not self.amount and self.terms.isdisjoint(self.subject):
            odds += _OFF_TOPIC
        return max(0, min(1, _IN_DOUBT + (1 - _IN_DOUBT) * odds))

    @property
    def potential(self) -> float:
        """What `sufficiency` would be if every line that is not padding were to the point."""
        lines = {s.terms for s in self.statements if s.terms and not s.padding}
        return max(self.sufficiency, min(1, (len(lines) + len(self.terms)) / _ENOUGH))


def substance_of(skill: Skill) -> Substance:
    # Neither our block of approved rules nor an HTML comment earns the skill any credit.
    body = skill.body
    if block := block_of(body):
        body = body.replace(block, "\n" * block.count("\n"))
    if not skill.frontmatter.source and (keys := UNCLOSED.match(body)):
        body = "\n" * keys[0].count("\n") + body[keys.end() :]
    body = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), body)
    lines = tuple(outline(body, skill.frontmatter.source.count("\n") + 1))
    subject = terms(f"{skill.name} {skill.description[:_OPENING]}")
    statements = statements_in(lines, subject, _guides(skill))
    credited = tuple(_discount_filler_sections(statements, subject))
    return Substance(lines, credited, subject, BodyFeatures.of(statements, subject))


def _discount_filler_sections(
    statements: tuple[Statement, ...], subject: frozenset[str]
) -> Iterator[Statement]:
    """Withdraw the credit from sections of filler that have been added to a real skill."""
    known = set(subject)
    for _, run in groupby(statements, lambda statement: statement.line.headings):
        section = list(run)
        named = frozenset().union(*(each.terms | each.guide_terms for each in section))
        is_apart = (
            sum(not is_commonplace(term) for term in named & known) < len(named) * _FEWEST_TIES
        )
        if is_apart and BodyFeatures.of(section, subject).odds(shipped_weights()) < _SURELY_HOLLOW:
            yield from (each._replace(pertinent=False, actionable=False) for each in section)
        else:
            known |= named
            yield from section


def _guides(skill: Skill) -> dict[str, str]:
    """Return the opening of each file that the body names, since a skill may leave detail to it."""
    body = skill.body
    linked = islice((n for n in skill.files if n.endswith(_GUIDES) and n in body), _MOST_GUIDES)
    openings = {name: (skill.files[name] or "")[:_OPENING] for name in linked}
    return {n: text if n.endswith(".md") else f"```\n{text}" for n, text in openings.items()}
