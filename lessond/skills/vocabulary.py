"""Sorts a text's words into specific terms and common words, in English and Chinese."""

import re
from functools import cache, lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from lessond.text.words import HAN, simplified, stem

_TOKEN = re.compile(rf"[{HAN}]+|[^\W\d_{HAN}]+")
_HAN = re.compile(f"[{HAN}]")
_FOREIGN_LETTER = re.compile(r"[^\x00-\x7f\W]")
_LETTERS_ONLY = bytes(b | 32 if b < 128 and chr(b).isalpha() else 32 for b in range(256))
_LONGEST_WORD = 24
# As they end a stem: "-ive" has lost its "e", and "-ness" nothing.
_ABSTRACT = re.compile(
    r"(?<=...)(?:.ly|ful|[ln]ess|ity|tion|ment|ous|ical|ual|atic|ular|i[vz]|[ai]bl|[ae]nc)$"
)
_GLUE, _GENERAL, _LOREM = "glue", "general", "lorem"
_CLASSES = frozenset({_GLUE, _GENERAL, _LOREM})


class Wording(NamedTuple):
    """The words of a text, sorted by kind. In Chinese, two characters count as a word."""

    terms: frozenset[str]  # the specific words, as stems
    common_words: tuple[str, ...]  # the other words, in order
    words: int
    glue: int  # how many only join others, such as "the" and "of"
    lorem: int  # how many are lorem ipsum


def wording_of(text: str) -> Wording:
    if has_chinese(text):
        tokens = [word for run in _TOKEN.findall(folded(text)) for word in _split(run)]
    elif text.isascii() or not _FOREIGN_LETTER.search(text):
        # Splitting bytes is several times faster than a regex.
        tokens = text.encode("ascii", "replace").translate(_LETTERS_ONLY).decode().split()
    else:
        tokens = _TOKEN.findall(text.lower())
    words = list(map(_classify, tokens))
    return Wording(
        frozenset(words) - _CLASSES,
        tuple(compress(tokens, map(_CLASSES.__contains__, words))),
        len(words),
        words.count(_GLUE),
        words.count(_LOREM),
    )


def terms(text: str) -> frozenset[str]:
    return wording_of(text).terms


@lru_cache(maxsize=50_000)
def is_commonplace(term: str) -> bool:
    """Whether advice on any task might use the term, as with "quality" or "careful"."""
    return term in _stems("commonplace") or bool(_ABSTRACT.search(term))


def folded(text: str) -> str:
    """Return the text in lower case and Simplified characters, as every pattern here is written."""
    return simplified(text.lower()) if has_chinese(text) else text.lower()


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(_HAN.search(text))


def is_chinese(text: str) -> bool:
    """Whether it is written mostly in Chinese, allowing for the English names that it carries."""
    return len(_HAN.findall(text)) * 8 > len(text)


@cache
def wordlist(name: str) -> frozenset[str]:
    return frozenset().union(*wordlist_rows(name))


def wordlist_rows(name: str) -> list[frozenset[str]]:
    lines = (Path(__file__).with_name("wordlists") / f"{name}.txt").read_text("utf-8").splitlines()
    return [frozenset(line.split()) for line in lines if not line.startswith("#")]


@cache
def _stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, wordlist(name)))


@cache
def _classes() -> dict[str, str]:
    stemmed = {word: name for name in (_LOREM, _GENERAL) for word in _stems(name)}
    return stemmed | dict.fromkeys(wordlist(_GLUE), _GLUE)


@lru_cache(maxsize=50_000)
def _classify(word: str) -> str:
    """The word's class, or its stem if it is in none."""
    classes = _classes()
    for form in (word, stem(word), stem(word.removesuffix("ly"))):
        if form in classes:
            return classes[form]
    return stem(word) if 2 < len(word) <= _LONGEST_WORD or has_chinese(word) else _GENERAL


def _split(run: str) -> list[str]:
    """Split Chinese into words: listed words first, and what lies between them in pairs."""
    if not _HAN.match(run):
        return [run]
    classes, known = _classes(), _known_pairs()
    words, index = [], 0
    while index < len(run):
        pair = run[index : index + 2]
        if pair in known:
            words.append(pair)
        elif pair[0] in classes:
            words.append(pair[0])
            index -= 1
        elif len(pair) < 2 or pair[1] in classes or run[index + 1 : index + 3] in known:
            index -= 1
        else:
            words.append(pair)
        index += 2
    return words


@cache
def _known_pairs() -> frozenset[str]:
    return wordlist("commonplace").union(_classes())
