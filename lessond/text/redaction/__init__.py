"""Finding secrets, so that none is stored, sent or logged.

A secret that gets through costs far more than a harmless token that is hidden, so `find_secrets`
takes whatever is likely to be one. To fault a skill for holding one, use the stricter
`find_certain_secrets`.

All that is stored passes through here, and scanning it with every pattern is too slow for that.
So a search for cues finds the few places that could hold a secret, and patterns run there.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from lessond.text.redaction.places import PLACES
from lessond.text.redaction.random_tokens import random_tokens
from lessond.text.redaction.shapes import (
    ISSUED,
    ISSUED_CHARACTERS,
    MARKER,
    SHAPES,
    SHORTEST_ISSUED,
    Shape,
)

_MARKED = re.compile(re.escape(MARKER) + r" [a-z ]{1,12}\]")
_BLANK = "\0"
_TO_CUES = bytes.maketrans(
    f"{string.ascii_uppercase}{string.digits}-".encode(),
    f"{string.ascii_lowercase}{'0' * 10} ".encode(),
)
_TO_RUNS = bytes(ord("x" if chr(byte) in ISSUED_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = "x" * SHORTEST_ISSUED
_LONGEST_NEARBY = 40
_COMMONEST_FIRST = " etaoinsrlcdhupmfgy0bw.vk/:_(xjqz"
_STAND_IN = re.compile(r"your|example|placeholder|xxxx|[_-]here$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Secret:
    kind: str
    start: int
    end: int


def redact(text: str) -> str:
    """The text with `[redacted <kind>]` in place of each secret."""
    # Removing one secret can lay bare another that touched it.
    while secrets := find_secrets(text):
        text = _replaced(text, secrets, lambda secret: f"{MARKER} {secret.kind}]")
    return text


def find_secrets(text: str) -> list[Secret]:
    """The likely secrets in a text, in order and without overlaps."""
    text, narrow = _prepared(text)
    found = _merged(_ALL_SHAPES.search(text, narrow))
    # A shape knows better where its secret ends, so only the rest is judged by its look.
    if found:
        text, narrow = _prepared(_replaced(text, found, lambda s: _BLANK * (s.end - s.start)))
    return _merged(found + [Secret("token", *span) for span in random_tokens(text, narrow)])


def find_certain_secrets(text: str) -> list[Secret]:
    """Only the secrets that name their issuer, or whose context leaves little doubt."""
    return _merged(_CERTAIN_SHAPES.search(*_prepared(text)))


def _replaced(text: str, secrets: list[Secret], stand_in: Callable[[Secret], str]) -> str:
    pieces, position = [], 0
    for secret in secrets:
        pieces += [text[position : secret.start], stand_in(secret)]
        position = secret.end
    return "".join(pieces) + text[position:]


def _prepared(text: str) -> tuple[str, bytes]:
    """The text, and a copy with one byte for each character, so that positions hold in both."""
    # A marker is neither a secret nor a cue. Each round of `redact` thus has less text to take.
    if MARKER in text:
        text = _MARKED.sub(lambda marker: _BLANK * len(marker[0]), text)
    return text, text.encode("ascii", "replace")


class _ShapeIndex:
    def __init__(self, shapes: Iterable[Shape]) -> None:
        self._by_cue: dict[str, list[Shape]] = {}
        for shape in shapes:
            for cue in shape.cues:
                self._by_cue.setdefault(cue.encode().translate(_TO_CUES).decode(), []).append(shape)
        self._ascii_cues = {cue: _rarest_in(cue) for cue in self._by_cue if cue.isascii()}
        self._chinese_cues = [cue for cue in self._by_cue if not cue.isascii()]

    @cached_property
    def _rarest_letters(self) -> re.Pattern[str]:
        """Matches the rarest letter of any cue, so that one pass rules out nearly all of them."""
        around: dict[str, list[str]] = {}
        for cue, letter in self._ascii_cues.items():
            before, _, after = map(re.escape, cue.partition(letter))
            around.setdefault(re.escape(letter), []).append(f"{after}(?<={before}.{after})")
        return re.compile("|".join(f"{key}(?={'|'.join(each)})" for key, each in around.items()))

    def search(self, text: str, narrow: bytes) -> list[Secret]:
        found: list[Secret] = []
        runs = narrow.translate(_TO_RUNS).decode()
        if _LONG_RUN in runs:
            found += _issued(text, runs)
        folded = narrow.translate(_TO_CUES).decode()
        if letters := set(self._rarest_letters.findall(folded)):
            for cue, letter in self._ascii_cues.items():
                if letter in letters and cue in folded:
                    found += _at_cue(cue, self._by_cue[cue], folded, text)
        if not text.isascii():
            for cue in self._chinese_cues:
                if cue[0] in text:  # one character is found far faster than two
                    found += _at_cue(cue, self._by_cue[cue], text, text)
        return found


def _rarest_in(cue: str) -> str:
    return max(cue, key=lambda letter: (_COMMONEST_FIRST + letter).index(letter))


_CERTAIN_SHAPES = _ShapeIndex(SHAPES)
_ALL_SHAPES = _ShapeIndex((*SHAPES, *PLACES))


def _issued(text: str, runs: str) -> Iterator[Secret]:
    end = 0
    while (start := runs.find(_LONG_RUN, end)) >= 0:
        end = runs.find(" ", start)
        if end < 0:
            end = len(runs)
        for match in ISSUED.finditer(text, start, end):
            kind = str(match.lastgroup)
            if _looks_issued(match[kind]):
                yield Secret(kind.replace("_", " "), *match.span(kind))


def _looks_issued(value: str) -> bool:
    # Lower-case words are a name, such as the style class sk-folding-cube-container.
    return not re.fullmatch(r"[a-z]+(?:[_-][a-z]{1,15})+", value) and not _STAND_IN.search(value)


def _at_cue(cue: str, shapes: list[Shape], haystack: str, text: str) -> Iterator[Secret]:
    # No shape reads the same text twice, which keeps the search linear.
    read_up_to = [0] * len(shapes)
    position = haystack.find(cue)
    while position >= 0:
        for index, shape in enumerate(shapes):
            for match in _matches(shape, text, position, read_up_to[index]):
                read_up_to[index] = match.end()
                value = match.lastindex or 0
                if _BLANK not in match[value] and shape.is_real(match[value]):
                    yield Secret(shape.kind, *match.span(value))
        position = haystack.find(cue, position + len(cue))


def _matches(shape: Shape, text: str, cue_at: int, unread: int) -> Iterable[re.Match[str]]:
    if shape.reach:
        start, end = max(unread, cue_at - shape.reach), cue_at + shape.reach
        found = shape.pattern.finditer(text, start, end + _LONGEST_NEARBY)
        return takewhile(lambda match: match.start() < end, found)
    match = shape.pattern.match(text, cue_at) if cue_at >= unread else None
    return [match] if match else []


def _merged(found: list[Secret]) -> list[Secret]:
    if not found:
        return found
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = Secret(merged[-1].kind, merged[-1].start, secret.end)
    return merged
