"""Works out what each line of a skill adds.

A line earns credit only for specific words that no earlier line has used. Headings, repeats,
keyword lists and prose that would fit any skill therefore earn nothing, however much is added. The
words must also be to the point, which they show in one of three ways: the line is exact, it returns
to the skill's subject, or its paragraph gives advice about things rather than virtues.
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
    wording_of,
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
    common_words: tuple[str, ...]
    guide_terms: frozenset[str]  # the terms of a guide or script that it points to
    new_terms: frozenset[str]  # the terms that no earlier line used
    pertinent: bool  # actionable, or tied to the skill's subject by words that recur
    actionable: bool
    exact: bool  # it gives code, a value, a path or a row of a table
    padding: Padding | None


class _WordedLine(NamedTuple):
    line: BodyLine
    wording: Wording
    padding: Padding | None


def statements_in(
    lines: tuple[BodyLine, ...], subject: frozenset[str], guides: dict[str, str]
) -> tuple[Statement, ...]:
    worded_lines = list(_worded_lines(lines))
    uses = Counter(
        chain.from_iterable(wording.terms for _, wording, padding in worded_lines if not padding)
    )
    themes = subject.union(t for t, count in uses.items() if count > 1 and not is_commonplace(t))
    on_topic = _sections_on_topic(worded_lines, themes)
    advice = _advice_in(worded_lines)
    statements = []
    seen: set[str] = set()
    for line, wording, padding in worded_lines:
        if line.number in advice:
            new_terms = (wording.terms | _particulars(line.text, wording)) - seen
        else:
            # A rare word adrift in a long, general sentence does not make the sentence specific.
            is_specific = not padding and len(wording.terms) * 8 >= wording.words
            new_terms = wording.terms - seen if is_specific else frozenset()
        seen |= new_terms
        guide_terms: frozenset[str] = frozenset()
        for name in [name for name in guides if name in line.text and not padding]:
            guide_terms |= _terms_of_guide(guides.pop(name), subject)
            new_terms |= guide_terms - seen
            on_topic.add(_section(line))
        exact = bool(new_terms) and _section(line) in on_topic and _is_exact(line, wording)
        recurs = bool(new_terms) and len(wording.terms & themes) * 5 >= len(wording.terms)
        advises = bool(new_terms) and line.number in advice
        actionable = exact or advises or (recurs and _instructs(line.text, wording))
        pertinent = actionable or recurs
        statements.append(
            Statement(
                line,
                wording.words,
                wording.terms,
                wording.common_words,
                guide_terms,
                new_terms,
                pertinent,
                actionable,
                exact,
                padding,
            )
        )
    return tuple(statements)


def _instructs(line: str, wording: Wording) -> bool:
    """Whether the line tells the agent what to do. Saying when to use the skill does not count."""
    if wording.words < 4:
        return False
    text = folded(line)
    return (
        _instructs_in_english(text, wording) or _instructs_in_chinese(text)
    ) and not _ROUTING.search(text)


def _particulars(line: str, wording: Wording) -> frozenset[str]:
    """Return what makes the line concrete: its numbers, quotations and contrasts."""
    if not _NARRATIVE.isdisjoint(wording.common_words):
        return frozenset()
    return (
        wordlist("particulars")
        .intersection([*wording.common_words, *wording.terms])
        .union(
            filter(line.__contains__, _CONTRASTS),
            _QUOTATION.findall(line),
            (_CHINESE_QUANTITY if has_chinese(line) else _FIGURE).findall(line),
        )
    )


def _instructs_in_english(text: str, wording: Wording) -> bool:
    if not _DIRECTIVES.isdisjoint(wording.common_words) or "do not" in text:
        return True
    if not _CONDITIONS.isdisjoint(wording.common_words) and _NARRATIVE.isdisjoint(
        wording.common_words
    ):
        return True
    openings = _CLAUSE_OPENING.findall(f". {text}".replace("then ", ", "))
    return any(_is_imperative(*opening) for opening in openings)


def _is_imperative(first: str, second: str) -> bool:
    """Whether a clause opens with a listed verb, or a word that takes an object: "Book a room"."""
    if first in wordlist("verbs"):
        return True
    if second not in _OBJECT_OPENERS:
        return False
    return first not in wordlist("glue") and not first.endswith(("s", "ed", "ing", "ly"))


def _instructs_in_chinese(text: str) -> bool:
    return has_chinese(text) and bool(
        _CHINESE_DIRECTIVE.search(text)
        or not wordlist("verbs").isdisjoint(_CHINESE_PAIRS.findall(text))
    )


def _terms_of_guide(guide: str, subject: frozenset[str]) -> frozenset[str]:
    """Return the terms that a line is credited with for pointing to this guide."""
    statements = statements_in(tuple(outline(guide)), subject, {})
    pertinent = frozenset().union(*(s.new_terms for s in statements if s.pertinent))
    return frozenset(sorted(pertinent)[:_TERMS_A_GUIDE])


def _sections_on_topic(worded_lines: list[_WordedLine], themes: frozenset[str]) -> set[int]:
    """Find the sections that touch a recurring term or explain something.

    Only there does code earn credit, since anything can be put between backticks.
    """
    on_topic: set[int] = set()
    for line, wording, padding in worded_lines:
        undecided = not padding and _section(line) not in on_topic
        if undecided and (not themes.isdisjoint(wording.terms) or _explains(line)):
            on_topic.add(_section(line))
    return on_topic


def _advice_in(worded_lines: list[_WordedLine]) -> set[int]:
    """Find the lines of advice in the first page, which earn credit without any recurring term.

    A short skill may never use a word twice. In a longer one, the words of its subject recur.
    """
    advice: set[int] = set()
    vocabulary: set[str] = set()
    for _, run in groupby(enumerate(worded_lines), lambda pair: pair[1].line.number - pair[0]):
        paragraph = [each for _, each in run]
        if not paragraph[0].line.fence and _is_advice(paragraph):
            advice.update(each.line.number for each in paragraph if not each.padding)
        vocabulary.update(*(each.wording.terms for each in paragraph))
        if len(vocabulary) > _A_PAGE:
            break
    return advice


def _is_advice(paragraph: list[_WordedLine]) -> bool:
    """Whether the paragraph gives orders or particulars, in words that name things.

    One line is too little to tell advice from a maxim, but over a paragraph maxims give themselves
    away: they are abstract, and commit to nothing.
    """
    lines = [(line, wording) for line, wording, padding in paragraph if not padding]
    named = frozenset().union(*starmap(_prose_terms, lines))
    commonplace = sum(map(is_commonplace, named))
    things, abstract = (
        len(named) - commonplace,
        commonplace + sum(each.wording.puffery for each in paragraph),
    )
    if things < max(1, abstract):
        return False
    vague = [
        (line.text, wording) for line, wording in lines if not _particulars(line.text, wording)
    ]
    committed = len(lines) - len(vague)
    if things + 3 * committed < max(2, 3 * abstract):
        return False
    return (committed + sum(starmap(_instructs, vague))) * 2 >= len(paragraph)


def _prose_terms(line: BodyLine, wording: Wording) -> frozenset[str]:
    return terms(without_code(line.text)) if "`" in line.text else wording.terms


def _section(line: BodyLine) -> int:
    return line.headings[-1].line if line.headings else 0


def _explains(line: BodyLine) -> bool:
    return line.kind is LineKind.PROSE and len(terms(without_code(line.text))) >= 2


def _worded_lines(lines: tuple[BodyLine, ...]) -> Iterator[_WordedLine]:
    # An address makes its line exact, but the words inside it say nothing.
    worded = [
        (line, wording_of(_ADDRESS.sub("", line.text) if "://" in line.text else line.text))
        for line in lines
        if line.kind in (LineKind.PROSE, LineKind.CODE)
    ]
    repeats, copies = Repeats(), set(copies_among(worded))
    for line, wording in worded:
        is_copy = line.number in copies
        # A true reference can be this regular, so copies that hold code cost nothing either.
        if not wording.words or (is_copy and (line.fence or "`" in line.text)):
            continue
        padding = _padding_of(line, wording)
        if not padding and (is_copy or (not line.fence and repeats.includes(line.text, wording))):
            padding = Padding.REPEAT
        yield _WordedLine(line, wording, padding)


def _padding_of(line: BodyLine, wording: Wording) -> Padding | None:
    if line.headings and _KEYWORD_HEADING.match(line.headings[-1].title):
        return Padding.KEYWORDS
    return padding_in(line.text, wording, code=line.kind is LineKind.CODE)


def _is_exact(line: BodyLine, wording: Wording) -> bool:
    """Whether it gives something to work with: code, a value, a path, a row of a table."""
    if line.kind is LineKind.CODE and (looks_like_code(line.text) or 2 <= wording.words <= 5):
        return True
    is_row = line.text.lstrip().startswith("|")
    return wording.words >= 3 and bool(
        is_row or _CONCRETE.search(line.text) or _QUANTITY.search(line.text)
    )
