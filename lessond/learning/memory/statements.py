"""A note's text as lines, sentences and terms."""

import re
from functools import lru_cache

from lessond.learning.prose import own_sentences
from lessond.learning.words import simplified, words

_MARKUP = re.compile(r"^\s*(?:[-*+>]|\d{1,3}[.)])\s+|\*\*")
_NOT_A_STATEMENT = re.compile(r"\s*(?:#{1,6} |```|---|$)")
_HEADING = re.compile(r"^ *#{1,6} +(.+)", re.MULTILINE)
_FILLER = words("i my me we our the a an is are am to of in on at for and that it s user user's")


def pattern(verbose: str) -> re.Pattern[str]:
    """For matching `folded` text."""
    return re.compile(verbose, re.VERBOSE | re.IGNORECASE)


def folded(text: str) -> str:
    """In Simplified characters and plain apostrophes, one for one, so that offsets still hold."""
    return simplified(text).replace("’", "'")


def lines_of(text: str) -> list[str]:
    """The lines that say something, without their bullets."""
    lines = (line for line in text.splitlines() if not _NOT_A_STATEMENT.match(line))
    return [_MARKUP.sub("", line).strip() for line in lines]


def headings_of(text: str) -> list[str]:
    return _HEADING.findall(text)


@lru_cache(maxsize=4096)
def sentences_of(text: str) -> tuple[str, ...]:
    found = []
    for line in lines_of(text):
        parts = [sentence.text for sentence in own_sentences(line)]
        # The splitter leaves out what looks pasted, but all of a note counts.
        found += parts if "".join(parts) == line else [line]
    return tuple(sentence.strip() for sentence in found)


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    # Versions and "C++" are whole terms: 3.11 is not 11.3.
    exact = re.findall(r"\d+(?:[.:]\d+)+|[+-]\d+|[a-z][+#]+", text.lower())
    return frozenset(words(text) - _FILLER).union(exact)
