"""A sentence as clauses, each pared down to its substance.

"No, can you please use pnpm again" has the substance "use pnpm"; `phrases/*/openings.txt` and
`edges.txt` list what may be cut from either end.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from lessond.text.phrasebook import BREAK, Located, located_tokens, phrasebook
from lessond.text.prose import Sentence

# Families of openings that are named for the words that replace them.
REPLACEMENTS = frozenset(
    {"Don't", "Stop", "Avoid", "Prefer", "Use", "不要", "不要用", "避免", "用"}
)
_INSTRUCTS = REPLACEMENTS | {"do", "imperative", "your custom"}
_PEOPLE = frozenset({"i", "we", "you"})  # after a verb they make a question: "do we need…"
_DETERMINERS = frozenset({"a", "all", "an", "it", "me", "my", "our", "that", "the", "this"})
_NEVER_NOUNS = frozenset({"always", "ask", "avoid", "do", "keep", "never", "only", "put", "use"})
_NOT_IN_A_NAME = (
    _PEOPLE
    | {"it", "that", "this", "is", "are", "was", "were", "did", "does", "no", "not", "without"}
    | {"missing", "forgot", "skipped", "down", "what", "why", "where", "how", "which", "who"}
    # "CI again?" and "timeout again?" report trouble, and forbid nothing.
    | {"error", "errors", "timeout", "bug", "issue", "problem", "test", "tests", "ci", "lint"}
    | {"build", "same", "red", "blank", "empty", "slow", "404", "500"}
)
_PLACES = frozenset({"in", "on", "for"})
_LONGEST_NOUN = 3  # words
_LONGEST_TAIL = 5
_ASIDE = re.compile(r"(?<=\S )\([^()]*\)|(?<=\S)（[^（）]*）")


class Clause(NamedTuple):
    words: list[str]  # its substance
    opening: str  # the family of how it opens, if any
    cues: set[str]  # of the whole clause
    inner_cues: set[str]  # of its substance
    asks: bool
    typed_at: int  # where the whole clause starts in the sentence
    start: int  # where its substance does
    end: int

    @property
    def instructs(self) -> bool:
        return bool(self.words) and self.opening in _INSTRUCTS

    @property
    def points(self) -> bool:
        """Whether it refers to something that only this conversation knows, as "that one" does."""
        return "pointing" in self.inner_cues


def clauses_of(sentence: Sentence) -> Iterator[Clause]:
    # Blanked, so that no clause starts or ends between brackets.
    plain = sentence.unquoted
    if "(" in plain or "（" in plain:
        plain = _ASIDE.sub(lambda aside: "_" * len(aside[0]), plain)
    located = [*located_tokens(plain), Located(BREAK, len(sentence.text), 0)]
    words, edges = [token.word for token in located], phrasebook("edges")
    starters = edges.first_tokens
    pending: list[Located] = []
    for at, token in enumerate(located):
        ends = token.word in (BREAK, "?")
        if pending and (
            ends or (token.word in starters and edges.longest_at(words, at)[1] == "joint")
        ):
            yield _clause(pending, token, sentence.text)
            pending = []
        if not ends:
            pending.append(token)


def _clause(located: list[Located], closer: Located, text: str) -> Clause:
    words = [token.word for token in located]
    asks = closer.word == "?" or words[-1] in ("吗", "呢")
    first, opening = _opening(words, asks)
    if asks and words[-1] == "again" and opening in ("", "imperative"):
        # However it opens, "merge commits again?" does not ask for them.
        opening = "Avoid" if _names_a_relapse(words[first:-1]) else ""
    last = _before_tail(words, first)
    substance = words[first:last]
    cues = phrasebook("cues").families_in([*words, "?"] if asks else words)
    inner_cues = cues if substance == words else phrasebook("cues").families_in(substance)
    start, end = _span(located, first, last, text, closer.start)
    return Clause(substance, opening, cues, inner_cues, asks, located[0].start, start, end)


def _opening(words: list[str], asks: bool) -> tuple[int, str]:
    """Where the substance of a clause starts, and the family of what came before it."""
    openings, closed = phrasebook("openings"), [*words, BREAK]
    at, opening = 0, ""
    while at < len(words):
        end, family = openings.longest_at(closed, at)
        following = closed[min(end, len(words))]
        if words[at:end] == ["no"] and _negates_a_noun(closed[end:]):
            name = list(takewhile(lambda word: word not in _PLACES, words[end:]))
            forbids = len(name) <= _LONGEST_NOUN and not asks  # "no tests?" misses them
            return at, "imperative" if forbids else opening
        if not _fits(family, closed[end:] or [BREAK]):
            return at, ""
        if family in REPLACEMENTS or family == "again":
            return end, "不要" if family == "again" else family
        is_a_custom = family == "we" and following in ("always", "never", "only")
        if is_a_custom and words[at] == "you" and not opening:
            opening = "your custom"
        elif family == "do" or is_a_custom or (family == "rhetorical" and asks):
            opening = "do"
        elif family != "skip":
            return at, opening or family
        at = end
    return at, opening


def _names_a_relapse(words: list[str]) -> bool:
    """Whether what stands before "again?" is only the name of something unwanted."""
    if not words or words[0] in _NEVER_NOUNS or not _NOT_IN_A_NAME.isdisjoint(words):
        return False
    if len(words) > 1 and words[1] in _DETERMINERS:  # a verb and its object
        return False
    return "failure" not in phrasebook("cues").families_in(words)


def _negates_a_noun(rest: list[str]) -> bool:
    """Tell "no merge commits" from "no use pnpm" and "no run the tests", which lack a comma."""
    family = phrasebook("openings").longest_at(rest, 0)[1]
    if family == "imperative":
        return rest[0] not in _NEVER_NOUNS and rest[1] not in _DETERMINERS
    return not family and rest[0] not in _PEOPLE | _DETERMINERS | {BREAK}


def _fits(family: str, rest: list[str]) -> bool:
    """Whether the opening and the rest make an instruction. "Avoid tests to fail" does not."""
    if family == "imperative":
        return rest[0] not in _PEOPLE
    if family == "Stop":
        return rest[0].endswith("ing")
    if family == "again":  # with 吧 it suggests going back to something
        return "吧" not in rest and phrasebook("openings").longest_at(rest, 0)[1] == "imperative"
    if family == "Prefer":
        return rest[0] not in _PEOPLE | {"if", "it", "that"}
    return family != "Avoid" or "to" not in rest[:3]


def _before_tail(words: list[str], first: int) -> int:
    edges = phrasebook("edges")
    for at in range(max(first + 1, len(words) - _LONGEST_TAIL), len(words)):
        if words[at] in edges.first_tokens and edges.longest_at(words, at) == (len(words), "tail"):
            ends_a_word = edges.longest_at(words, at - 1) == (len(words), "word")
            return len(words) if ends_a_word else _before_tail(words[:at], first)
    return len(words)


def _span(located: list[Located], first: int, last: int, text: str, limit: int) -> tuple[int, int]:
    """Where the tokens lie in the text, widened to take in all of "--force" or "print()"."""
    if first >= last:
        return limit, limit
    start, end = located[first].start, located[last - 1].end
    floor = located[first - 1].end if first else 0
    while start > floor and text[start - 1] in "-@#$~/.<[":
        start -= 1
    while end < limit and text[end] in "()>]/*+#%&）":
        end += 1
    if aside := _ASIDE.match(text, end + text.startswith(" ", end), limit):
        end = aside.end()
    return start, end
