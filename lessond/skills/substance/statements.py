"""What each line of a skill adds.

A line earns credit only for specific words that no earlier line has used. Headings, repeats,
keyword lists and prose that would fit any skill therefore earn nothing, however much is added.
The words must also be to the point, which they show in one of three ways: the line is exact, it
returns to the skill's subject, or its paragraph gives advice about things rather than virtues.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby, starmap
from typing import NamedTuple

from lessond.skills.outline import BodyLine, LineKind, outline
from lessond.skills.padding import (
    Padding,
    Repeats,
    copies_among,
    looks_like_code,
    padding_in,
    without_code,
)
from lessond.skills.vocabulary import (
    Wording,
    folded,
    has_chinese,
    is_commonplace,
    terms,
    wording,
    wordlist,
)

_ROUTING = re.compile(
    r"(?:use|invoke|activate|trigger) (?:this skill |this |it )?when|this skill (?:when|if|for)"
    r"|(?:invoke this|activate|trigger) (?:if|for|on)\b|user (?:mentions|types)|时使用|触发"
)
_DIRECTIVES = frozenset({"must", "should", "don", "instead", "unless"})
_CONDITIONS = frozenset({"never", "always", "only", "if"})
_NARRATIVE = frozenset({"he", "she", "was", "were", "had"})
_CLAUSE_OPENING = re.compile(r"[.:;,!] [\W\d]{0,16}+(?=([a-z]+) ?([a-z]*))")
_OBJECT_OPENERS = frozenset({"a", "an", "the", "each", "every", "any", "it", "them", "me", "their"})
_CHINESE_DIRECTIVE = re.compile(
    "必须|务必|不[得能必]|禁止|避免|应[当该]|否则|如果|一律|不超过|[先再把请若才写让]"
    "|(?<![需重主想])要|(?:^|[ ，。；：])[别只每问按用删换看说列标]"
)
_CHINESE_PAIRS = re.compile(r"(?=([\u4e00-\u9fff]{2}))")
_CONTRASTS = ("rather than", ", not ", "such as", "at most", "at least", "而不是", "不超过", "第一")
_QUOTATION = re.compile(r'"[^"]+"|“[^“”]+”|「[^「」]+」')
_FIGURE = re.compile(r" (?<=[a-z] )\d+")
_CHINESE_QUANTITY = re.compile(
    r"[一两二三四五六七八九十百半\d] ?(?:[条句次天周页种道]|(?<!一)[个遍字分秒岁层])"
)


def instructs(line: str, said: Wording) -> bool:
    """Saying when to use the skill is no instruction: by now the agent is using it."""
    if said.words < 4:
        return False
    text = folded(line)
    return (_in_english(text, said) or _in_chinese(text)) and not _ROUTING.search(text)


def particulars(line: str, said: Wording) -> frozenset[str]:
    """Where it gives a number, the very words, or one thing as against another."""
    if not _NARRATIVE.isdisjoint(said.frame):
        return frozenset()
    return (
        wordlist("particulars")
        .intersection([*said.frame, *said.terms])
        .union(
            filter(line.__contains__, _CONTRASTS),
            _QUOTATION.findall(line),
            (_CHINESE_QUANTITY if has_chinese(line) else _FIGURE).findall(line),
        )
    )


def _in_english(text: str, said: Wording) -> bool:
    if not _DIRECTIVES.isdisjoint(said.frame) or "do not" in text:
        return True
    if not _CONDITIONS.isdisjoint(said.frame) and _NARRATIVE.isdisjoint(said.frame):
        return True
    openings = _CLAUSE_OPENING.findall(f". {text}".replace("then ", ", "))
    return any(_is_imperative(*opening) for opening in openings)


def _is_imperative(first: str, second: str) -> bool:
    """No list has every verb, but a bare word that takes an object is one: "Book a room"."""
    if first in wordlist("verbs"):
        return True
    if second not in _OBJECT_OPENERS:
        return False
    return first not in wordlist("glue") and not first.endswith(("s", "ed", "ing", "ly"))


def _in_chinese(text: str) -> bool:
    return has_chinese(text) and bool(
        _CHINESE_DIRECTIVE.search(text)
        or not wordlist("verbs").isdisjoint(_CHINESE_PAIRS.findall(text))
    )


_A_PAGE = 80  # specific words
_TERMS_A_GUIDE = 15

# Kept apart, and each branch led by a literal, so that a search can skip ahead.
_CONCRETE = re.compile(r"`[^`]|\]\(|://|\.(?<=\w\.)[a-z]{2,4}\b|→|≤|≥|%")
_QUANTITY = re.compile(r"\d(?: ?[a-z]{1,4}\b|[\u4e00-\u9fff])")
_KEYWORD_HEADING = re.compile(
    r"\W*(?:(?:key ?words?|tags|trigger words)\W*$|关键[词字]|触发词)", re.I
)
_ADDRESS = re.compile(r"(?<=://)[^\s)>`\"'\u3000-\uffff]+")


class Statement(NamedTuple):
    """A line of prose or code, and what it adds."""

    line: BodyLine
    words: int
    terms: frozenset[str]
    frame: tuple[str, ...]  # the other words
    gist: frozenset[str]  # the terms of a guide or script that it points to
    fresh: frozenset[str]  # the terms that no earlier line used
    pertinent: bool  # actionable, or tied to the skill's subject by words that recur
    actionable: bool
    exact: bool
    padding: Padding | None


class _Reading(NamedTuple):
    line: BodyLine
    said: Wording
    padding: Padding | None


def statements_in(
    lines: tuple[BodyLine, ...], subject: frozenset[str], guides: dict[str, str]
) -> tuple[Statement, ...]:
    read = list(_read(lines))
    uses = Counter(chain.from_iterable(said.terms for _, said, padding in read if not padding))
    themes = subject.union(t for t, count in uses.items() if count > 1 and not is_commonplace(t))
    on_topic = _sections_on_topic(read, themes)
    advice = _advice_in(read)
    statements = []
    seen: set[str] = set()
    for line, said, padding in read:
        if line.number in advice:
            fresh = (said.terms | particulars(line.text, said)) - seen
        else:
            # A rare word adrift in a long, general sentence does not make the sentence specific.
            is_specific = not padding and len(said.terms) * 8 >= said.words
            fresh = said.terms - seen if is_specific else frozenset()
        seen |= fresh
        gist: frozenset[str] = frozenset()
        for name in [name for name in guides if name in line.text and not padding]:
            gist |= _gist_of(guides.pop(name), subject)
            fresh |= gist - seen
            on_topic.add(_section(line))
        exact = bool(fresh) and _section(line) in on_topic and _is_exact(line, said)
        recurs = bool(fresh) and len(said.terms & themes) * 5 >= len(said.terms)
        advises = bool(fresh) and line.number in advice
        actionable = exact or advises or (recurs and instructs(line.text, said))
        pertinent = actionable or recurs
        statements.append(
            Statement(
                *(line, said.words, said.terms, said.frame, gist, fresh),
                *(pertinent, actionable, exact, padding),
            )
        )
    return tuple(statements)


def _gist_of(guide: str, subject: frozenset[str]) -> frozenset[str]:
    """What the line that points to a guide is credited with."""
    said = statements_in(tuple(outline(guide)), subject, {})
    pertinent = frozenset().union(*(s.fresh for s in said if s.pertinent))
    return frozenset(sorted(pertinent)[:_TERMS_A_GUIDE])


def _sections_on_topic(read: list[_Reading], themes: frozenset[str]) -> set[int]:
    """Anything can be put between backticks. It counts where there is a theme or an explanation."""
    on_topic: set[int] = set()
    for line, said, padding in read:
        undecided = not padding and _section(line) not in on_topic
        if undecided and (not themes.isdisjoint(said.terms) or _explains(line)):
            on_topic.add(_section(line))
    return on_topic


def _advice_in(read: list[_Reading]) -> set[int]:
    """The lines that need not share a word with any other.

    A short skill may never use a word twice. After a page, what belongs to it does.
    """
    advice: set[int] = set()
    vocabulary: set[str] = set()
    for _, run in groupby(enumerate(read), lambda pair: pair[1].line.number - pair[0]):
        paragraph = [each for _, each in run]
        if not paragraph[0].line.fence and _is_advice(paragraph):
            advice.update(each.line.number for each in paragraph if not each.padding)
        vocabulary.update(*(each.said.terms for each in paragraph))
        if len(vocabulary) > _A_PAGE:
            break
    return advice


def _is_advice(paragraph: list[_Reading]) -> bool:
    """Whether it gives orders or particulars, in words that name things.

    One line is too little to tell advice from a maxim, but over a paragraph maxims give themselves
    away: they are abstract, and commit to nothing.
    """
    lines = [(line, said) for line, said, padding in paragraph if not padding]
    named = frozenset().union(*starmap(_prose_terms, lines))
    stock = sum(map(is_commonplace, named))
    things, airy = len(named) - stock, stock + sum(each.said.puffery for each in paragraph)
    if things < max(1, airy):
        return False
    vague = [(line.text, said) for line, said in lines if not particulars(line.text, said)]
    committed = len(lines) - len(vague)
    if things + 3 * committed < max(2, 3 * airy):
        return False
    return (committed + sum(starmap(instructs, vague))) * 2 >= len(paragraph)


def _prose_terms(line: BodyLine, said: Wording) -> frozenset[str]:
    return terms(without_code(line.text)) if "`" in line.text else said.terms


def _section(line: BodyLine) -> int:
    return line.headings[-1].line if line.headings else 0


def _explains(line: BodyLine) -> bool:
    return line.kind is LineKind.PROSE and len(terms(without_code(line.text))) >= 2


def _read(lines: tuple[BodyLine, ...]) -> Iterator[_Reading]:
    # An address makes its line exact, but the words inside it say nothing.
    worded = [
        (line, wording(_ADDRESS.sub("", line.text) if "://" in line.text else line.text))
        for line in lines
        if line.kind in (LineKind.PROSE, LineKind.CODE)
    ]
    repeats, copies = Repeats(), set(copies_among(worded))
    for line, said in worded:
        is_copy = line.number in copies
        # A true reference can be this regular, so copies that hold code cost nothing either.
        if not said.words or (is_copy and (line.fence or "`" in line.text)):
            continue
        padding = _padding_of(line, said)
        if not padding and (is_copy or (not line.fence and repeats.includes(line.text, said))):
            padding = Padding.REPEAT
        yield _Reading(line, said, padding)


def _padding_of(line: BodyLine, said: Wording) -> Padding | None:
    if line.headings and _KEYWORD_HEADING.match(line.headings[-1].title):
        return Padding.KEYWORDS
    return padding_in(line.text, said, code=line.kind is LineKind.CODE)


def _is_exact(line: BodyLine, said: Wording) -> bool:
    """Whether it gives something to work with: code, a value, a path, a row of a table."""
    if line.kind is LineKind.CODE and (looks_like_code(line.text) or 2 <= said.words <= 5):
        return True
    is_row = line.text.lstrip().startswith("|")
    return said.words >= 3 and bool(
        is_row or _CONCRETE.search(line.text) or _QUANTITY.search(line.text)
    )
