"""Estimates how much a skill's body really says.

A line earns credit only for specific words that no earlier line has used. A body or a section that
is only filler is called hollow, and earns none. A logistic regression, whose weights are in
hollowness.tsv, tells it from a real one. benchmarks/fit_hollowness.py fits them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, islice, repeat, starmap
from math import fsum, log1p
from pathlib import Path
from typing import NamedTuple, Self

from lessond.delivery.block import block_of
from lessond.skills.frontmatter import UNCLOSED
from lessond.skills.outline import BodyLine, LineKind, outline
from lessond.skills.padding import Padding, looks_like_code, without_code, worded_lines
from lessond.skills.skill import Skill
from lessond.skills.vocabulary import Wording, folded, has_chinese, is_commonplace, terms, wordlist

WEIGHTS_FILE = Path(__file__).with_name("hollowness.tsv")

_FEWEST_WORDS = 8
_PASSAGE = 150  # words
_ENOUGH = 10
_IN_DOUBT = 0.56  # the sufficiency of a body that is as likely hollow as real
_SURELY_HOLLOW = -1  # log-odds
_FOR_STEPS, _FOR_A_COMMAND = 2, 3  # log-odds
_LOOSE_TIE, _CLOSE_TIE = 0.07, 0.2  # of a section's terms, shared with what comes before it
_MOST_GUIDES = 40
_GUIDES = (".md", ".py", ".sh", ".js")
_OPENING = 1000  # characters
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.S)
_EXACT = re.compile(
    r"`[^`]|\]\(|://|\.(?<=\w\.)[a-z]{2,4}\b|[→≤≥%|]|\d(?: ?[a-z]{1,4}\b| ?[\u4e00-\u9fff])"
)
_STEP = re.compile(r"\s*\d+[.)、]")
_COMMAND = re.compile(r"[^`]*+(?:`[^`]*+`[^`]*+)*?`[\w-]++[ ./][^`]++`")  # or a file
_CLAUSE_OPENING = re.compile(r"(?:^|[.:;,!] |then )[\W\d]{0,16}+(?=([a-z]+) ?([a-z]*))")
_OBJECT_OPENERS = frozenset({"a", "an", "the", "each", "every", "any", "it", "them", "me", "their"})
_DIRECTIVE = re.compile(
    r"\b(?:must|should|don't|do not|instead|unless)\b|^\W*(?:never|always)"
    "|必须|务必|不[得能必]|禁止|避免|应[当该]|否则|如果|一律|不超过|[先再把请若才写让]"
    "|(?<![需重主想])要|(?:^|[ ，。；：])[别只每问按用删换看说列标]"
)


class Statement(NamedTuple):
    """A line of prose or code."""

    line: BodyLine
    wording: Wording
    padding: Padding | None
    terms: frozenset[str]  # with those of a guide that it points to; none if it is padding

    @property
    def is_exact(self) -> bool:
        """Whether it gives something to work with: code, a value, a path, a row of a table."""
        pattern = looks_like_code if self.line.kind is LineKind.CODE else _EXACT.search
        return bool(self.terms and pattern(self.line.text))


class BodyFeatures(NamedTuple):
    """What the regression is given about a body."""

    words: frozenset[str]
    measures: dict[str, float]  # their names are in brackets, to keep them apart from the words

    @classmethod
    def of(cls, statements: Sequence[Statement], subject: frozenset[str]) -> Self:
        """Collect the features. Words of the description are left out: repeating it is easy."""
        own = _terms_in(statements)
        words = own.union(*(s.wording.terms.union(s.wording.common_words) for s in statements))
        total = max(1, sum(s.wording.words for s in statements))
        exact = sum(s.wording.words for s in statements if s.is_exact)
        # Long filler collects stray specific words, so beyond a passage only exact lines count.
        earned = min(1, (_PASSAGE + exact) / total)
        measures = {
            "[any body]": 1.0,
            "[own words]": log1p(sum(not is_commonplace(term) for term in own - subject) * earned),
            "[padded share]": sum(s.wording.words for s in statements if s.padding) / total,
            "[exact share]": exact / total,
        }
        return cls(words - subject, measures)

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

    @cached_property
    def terms(self) -> frozenset[str]:
        return _terms_in(self.statements)

    @cached_property
    def sections(self) -> list[tuple[list[Statement], frozenset[str]]]:
        """The sections that are not hollow, each with the telling terms that it adds."""
        known: set[str] = set()
        real = []
        for _, run in groupby(self.statements, lambda statement: statement.line.headings):
            section = list(run)
            named = _terms_in(section)
            ties = sum(not is_commonplace(term) for term in named & (known | self.subject))
            # A story, or anything between backticks, is full of specific words.
            if ties < len(named) * _LOOSE_TIE and not any(map(_instructs, section)):
                continue
            # One section is too short to be judged by its words alone, so a close tie saves it.
            if ties >= max(2, len(named) * _CLOSE_TIE) or self._odds(section) > _SURELY_HOLLOW:
                real.append((section, frozenset(filter(_is_telling, named - known))))
                known |= named
        return real

    @cached_property
    def sufficiency(self) -> float:
        """Rate the body from 0, if it is hollow, to 1, if it has enough to act on."""
        real = [statement for section, _ in self.sections for statement in section]
        odds = min(self._odds(self.statements), self._odds(real))
        return max(0, min(1, _IN_DOUBT + (1 - _IN_DOUBT) * odds))

    @property
    def potential(self) -> float:
        """What `sufficiency` would be if every line that is not padding were to the point."""
        lines = {s.wording.terms for s in self.statements if s.wording.terms and not s.padding}
        return max(self.sufficiency, min(1, (len(lines) + len(set().union(*lines))) / _ENOUGH))

    def _odds(self, statements: Sequence[Statement]) -> float:
        odds = BodyFeatures.of(statements, self.subject).odds(shipped_weights())
        # A procedure is worth its order and its commands, even if it has few words of its own.
        steps = [s.line.text for s in statements if not s.padding and _STEP.match(s.line.text)]
        if len(steps) < max(3, len(statements) / 2):
            return odds
        return odds + _FOR_STEPS + _FOR_A_COMMAND * any(map(_COMMAND.match, steps))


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
    return Substance(lines, tuple(_statements(skill, lines)), subject)


def _statements(skill: Skill, lines: Sequence[BodyLine]) -> Iterator[Statement]:
    """A skill may leave its detail to other files, so a line earns the opening of one it names."""
    body = skill.body
    guides = list(
        islice((n for n in skill.files if n.endswith(_GUIDES) and n in body), _MOST_GUIDES)
    )
    for line, wording, padding in worded_lines(lines):
        openings = [(skill.files[name] or "")[:_OPENING] for name in guides if name in line.text]
        named = frozenset() if padding else wording.terms.union(*map(terms, openings))
        yield Statement(line, wording, padding, named)


def _instructs(statement: Statement) -> bool:
    """Whether the line tells the agent what to do, or explains an exact value."""
    line = statement.line
    if line.fence or not statement.terms:
        return False
    text, verbs = folded(without_code(line.text)), wordlist("verbs")
    is_command = _STEP.match(line.text) and _COMMAND.match(line.text)
    if is_command or (statement.is_exact and "://" not in text and len(terms(text)) >= 2):
        return True
    is_order = (
        _DIRECTIVE.search(text)
        or (has_chinese(text) and any(text[at : at + 2] in verbs for at in range(len(text))))
        or any(starmap(_is_imperative, _CLAUSE_OPENING.findall(text)))
    )
    return bool(is_order and ("`" not in line.text or terms(text)))


def _is_imperative(first: str, second: str) -> bool:
    """Whether a clause opens with a listed verb, or a word that takes an object: "Book a room"."""
    may_be_verb = first not in wordlist("glue") and not first.endswith(("s", "ed", "ing", "ly"))
    return first in wordlist("verbs") or (may_be_verb and second in _OBJECT_OPENERS)


def _is_telling(term: str) -> bool:
    return shipped_weights().get(term, 0) >= 0 and not is_commonplace(term)


def _terms_in(statements: Sequence[Statement]) -> frozenset[str]:
    return frozenset().union(*(statement.terms for statement in statements))
