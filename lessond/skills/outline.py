"""The lines of a Markdown text, each with its section and whether it is code.

markdown-it finds the blocks. Scoring and repairs work on lines, since findings give line numbers.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from markdown_it.helpers import parseLinkDestination

from lessond.text.markdown import block_tokens

# Skills indent fences freely and put Markdown straight inside tags such as <example>, which
# CommonMark would read as code or as HTML. Tables and link definitions are prose to us.
_UNUSED_RULES = ("code", "html_block", "table", "reference")
_LINK_OPENING = re.compile(r"\]\(")
_AFTER_DESTINATION = (")", ' "', " '")  # the end of the link, or its title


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
    language: str = ""  # of that code block, in lower case


def outline(text: str, first_line: int = 1) -> Iterator[BodyLine]:
    """Yield every line that is not blank."""
    lines = text.split("\n")
    titles: dict[int, Heading] = {}
    code: dict[int, tuple[LineKind, int, str]] = {}
    # markdown-it would end a line at a lone carriage return, and so number the rest differently.
    tokens = block_tokens(text.replace("\r", " ") + "\n", without=_UNUSED_RULES)
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "fence":
            language = next(iter(token.info.lower().split()), "")
            content = range(start + 1, start + 1 + token.content.count("\n"))
            for index in range(start, end):
                kind = LineKind.CODE if index in content else LineKind.FENCE
                code[index] = kind, first_line + start, language
        elif token.type == "heading_open" and _opens_section(lines, start, end):
            title = tokens[position + 1].content
            titles[start] = Heading(first_line + start, int(token.tag[1]), title)

    headings: tuple[Heading, ...] = ()
    for index, line in enumerate(lines):
        number = first_line + index
        if not line.strip():
            continue
        if index in code:
            kind, fence, language = code[index]
            yield BodyLine(number, line, kind, headings, fence, language)
        elif heading := titles.get(index):
            headings = (*(outer for outer in headings if outer.level < heading.level), heading)
            yield BodyLine(number, line, LineKind.HEADING, headings)
        else:
            yield BodyLine(number, line, LineKind.PROSE, headings)


def link_targets(line: str) -> Iterator[str]:
    """Yield where each link or image in a line leads, even if its label began on the line above."""
    for opening in _LINK_OPENING.finditer(line):
        target = parseLinkDestination(line, opening.end(), len(line))
        if target.ok and line.startswith(_AFTER_DESTINATION, target.pos):
            yield target.str


def _opens_section(lines: list[str], start: int, end: int) -> bool:
    """Rule out what only parses as a heading: an indented or quoted `#`, or frontmatter."""
    if end == start + 1:
        return lines[start][:4].lstrip(" ").startswith("#")
    stands_alone = end == start + 2 and not (start and lines[start - 1].strip())
    return stands_alone and lines[start][0].isalnum()
