"""The lines of a Markdown body, each knowing its section and whether it is code.

Findings and repairs need line numbers and nothing finer, so this scans lines instead of
building a syntax tree.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}|~{3,})([^`]*)$")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*)|$)")
_UNDERLINE = re.compile(r"(?:={3,}|-{3,})\s*$")


class LineKind(Enum):
    HEADING = auto()
    PROSE = auto()
    FENCE = auto()
    CODE = auto()


@dataclass(frozen=True, slots=True)
class Heading:
    line: int
    level: int
    title: str


@dataclass(frozen=True, slots=True)
class BodyLine:
    number: int
    text: str
    kind: LineKind
    headings: tuple[Heading, ...]  # outermost first; a heading is its own last
    fence: int | None = None  # the line that opens the code block


def outline(text: str, first_line: int = 1) -> Iterator[BodyLine]:
    """Every line that is not blank."""
    headings: tuple[Heading, ...] = ()
    marker, opened = "", None
    lines = text.split("\n")
    for index, line in enumerate(lines):
        number = first_line + index
        if not line or line.isspace():
            continue
        fence = _FENCE.match(line) if "```" in line or "~~~" in line else None
        if opened is not None:
            closes = fence and fence[1].startswith(marker) and not fence[2].strip()
            yield BodyLine(
                number, line, LineKind.FENCE if closes else LineKind.CODE, headings, opened
            )
            opened = None if closes else opened
        elif fence:
            marker, opened = fence[1], number
            yield BodyLine(number, line, LineKind.FENCE, headings, opened)
        elif heading := _heading_at(lines, index, number):
            headings = (*(outer for outer in headings if outer.level < heading.level), heading)
            yield BodyLine(number, line, LineKind.HEADING, headings)
        else:
            yield BodyLine(number, line, LineKind.PROSE, headings)


def _heading_at(lines: list[str], index: int, number: int) -> Heading | None:
    line = lines[index]
    if marked := _HEADING.match(line):
        return Heading(number, len(marked[1]), (marked[2] or "").strip(" #\t\r"))
    below = lines[index + 1] if index + 1 < len(lines) else ""
    if line[0].isalnum() and _UNDERLINE.match(below) and not (index and lines[index - 1].strip()):
        return Heading(number, 1 if below[0] == "=" else 2, line.strip())
    return None
