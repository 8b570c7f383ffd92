"""How much a skill's body really says."""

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


class BodyFeatures(NamedTuple):
    words: frozenset[str]
    measures: dict[str, float]  # named in brackets, which no word is

    @classmethod
    def of(cls, statements: Sequence[Statement], subject: frozenset[str]) -> Self:
        """Words from the description are left out, since repeating it shows nothing."""
        words: set[str] = set()
        own: set[str] = set()
        padded = actionable = exact = total = 0
        for statement in statements:
            words.update(statement.terms, statement.frame, statement.gist)
            total += statement.words
            if statement.padding:
                padded += statement.words
            else:
                own.update(statement.terms, statement.gist)
                actionable += statement.words * statement.actionable
                exact += statement.words * statement.exact
        total = max(1, total)
        own_words = sum(not is_commonplace(term) for term in own - subject)
        # Enough filler gathers any number of stray words. Past a passage, length must be advice.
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
        """The log-odds that it is real."""
        # Words come in the order of a set, which varies between runs; fsum does not depend on it.
        wording = fsum(map(weights.get, self.words, repeat(0.0))) * self.word_share
        return wording + fsum(weights[name] * value for name, value in self.measures.items())


@cache
def shipped_weights() -> dict[str, float]:
    lines = WEIGHTS_FILE.read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {name: float(weight) for name, weight in rows}


_ENOUGH = 10
_IN_DOUBT = 0.56  # the sufficiency of a body that is as likely hollow as real
_ADRIFT = -1.7  # log-odds; a tale is full of words of its own, but about something else
_SURELY_HOLLOW = -2  # log-odds; one section is too short to be judged more finely
_FEWEST_TIES = 0.2  # of a section's terms, shared with the sections before it
_MOST_GUIDES = 40
_GUIDES = (".md", ".py", ".sh", ".js")
_OPENING = 1000  # characters
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)


@dataclass(frozen=True)
class Substance:
    lines: tuple[BodyLine, ...]
    statements: tuple[Statement, ...]
    subject: frozenset[str]  # the terms of its name and description
    evidence: BodyFeatures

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
        """One for each piece of advice, however plainly it is put, and one for each specific word.

        Explanation counts only as far as there is advice to explain.
        """
        advice = sum(1 + len(s.fresh) for s in self.statements if s.actionable)
        explanation = sum(len(s.fresh) for s in self.statements if s.pertinent and not s.actionable)
        return advice + min(advice, explanation)

    @cached_property
    def sufficiency(self) -> float:
        """0 for a hollow body, and 1 for one that has enough to act on."""
        odds = self.evidence.odds(shipped_weights())
        if not self.amount and self.terms.isdisjoint(self.subject):
            odds += _ADRIFT
        return max(0, min(1, _IN_DOUBT + (1 - _IN_DOUBT) * odds))

    @property
    def potential(self) -> float:
        """What `sufficiency` would be if every line that is not padding were to the point."""
        lines = {s.terms for s in self.statements if s.terms and not s.padding}
        return max(self.sufficiency, min(1, (len(lines) + len(self.terms)) / _ENOUGH))


def substance_of(skill: Skill) -> Substance:
    # Approved rules are the user's words and comments are nobody's, so neither is credited.
    body = skill.body
    if block := block_of(body):
        body = body.replace(block, "\n" * block.count("\n"))
    if not skill.frontmatter.source and (keys := UNCLOSED.match(body)):
        body = "\n" * keys[0].count("\n") + body[keys.end() :]
    body = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), body)
    lines = tuple(outline(body, skill.frontmatter.source.count("\n") + 1))
    subject = terms(f"{skill.name} {skill.description[:_OPENING]}")
    statements = statements_in(lines, subject, _guides(skill))
    credited = tuple(_less_hollow_sections(statements, subject))
    return Substance(lines, credited, subject, BodyFeatures.of(statements, subject))


def _less_hollow_sections(
    statements: tuple[Statement, ...], subject: frozenset[str]
) -> Iterator[Statement]:
    """Filler that is added to a real skill earns as little as it would alone."""
    known = set(subject)
    for _, run in groupby(statements, lambda statement: statement.line.headings):
        section = list(run)
        named = frozenset().union(*(each.terms | each.gist for each in section))
        is_apart = (
            sum(not is_commonplace(term) for term in named & known) < len(named) * _FEWEST_TIES
        )
        if is_apart and BodyFeatures.of(section, subject).odds(shipped_weights()) < _SURELY_HOLLOW:
            yield from (each._replace(pertinent=False, actionable=False) for each in section)
        else:
            known |= named
            yield from section


def _guides(skill: Skill) -> dict[str, str]:
    """A skill may rightly leave its detail to the guides and scripts that it sends the agent to."""
    body = skill.body
    linked = islice((n for n in skill.files if n.endswith(_GUIDES) and n in body), _MOST_GUIDES)
    openings = {name: (skill.files[name] or "")[:_OPENING] for name in linked}
    return {n: text if n.endswith(".md") else f"```\n{text}" for n, text in openings.items()}
