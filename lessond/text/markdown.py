"""Markdown read line by line, as its writer meant it.

These files are rarely good CommonMark: tables lack their rule, fields are bare indented lines,
and a `---` after a field would make it a heading.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto


class LineShape(Enum):
    HEADING = auto()
    ITEM = auto()
    ROW = auto()
    TABLE_RULE = auto()
    PROSE = auto()
    BREAK = auto()  # a blank line or a rule


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    shape: LineShape
    text: str  # without its marker or bold marks
    level: int = 0  # of a heading
    indented: bool = False
    fenced: bool = False
    bold: bool = False  # from end to end


@dataclass(frozen=True, slots=True)
class Page:
    lines: tuple[Line, ...]
    problems: tuple[str, ...]


_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}+)")
_HEADING = re.compile(r"(#{1,6})(?: |(?=[^\x00-\x7f]))")
_BULLET = re.compile(r"(?:[-*+•] |-(?=[^\x00-\x7f])|\d{1,3}[.)] |\d{1,3}、)(?:\[[ xX]\] )?")
_CODE_OR_BOLD = re.compile(r"(`[^`]*`)|\*\*(?![\s/])((?:[^*]|\*(?!\*))++)\*\*")
_CODE_OR_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|(?P<unclosed>$))")


def read_page(text: str) -> Page:
    """The lines of `text`, without comments and fence marks."""
    lines = []
    fence = ""
    in_comment = False
    opened_at = 0
    for number, raw in enumerate(re.split(r"\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if in_comment:
            _, closed, raw = raw.partition("-->")
            in_comment = not closed
        if fence:
            if raw.strip().startswith(fence) and not raw.strip().strip(fence[0]):
                fence = ""
            else:
                lines.append(_line(number, raw, fenced=True))
        elif opening := _FENCE.match(raw):
            fence, opened_at = opening[1], number
            lines.append(Line(number, LineShape.BREAK, ""))
        else:
            if any(found["unclosed"] is not None for found in _CODE_OR_COMMENT.finditer(raw)):
                in_comment, opened_at = True, number
            lines.append(_line(number, _CODE_OR_COMMENT.sub(r"\1", raw), fenced=False))
    if not (fence or in_comment):
        return Page(tuple(lines), ())
    what = "code fence" if fence else "comment"
    problem = f"line {opened_at}: this {what} is never closed, so it hides the rest of the file"
    return Page(tuple(lines), (problem,))


def unwrapped(lines: tuple[Line, ...]) -> Iterator[Line]:
    """The lines, with each wrapped list item joined into one."""
    groups: list[list[Line]] = []
    for line in lines:
        continues = line.shape is LineShape.PROSE and line.indented and not line.fenced
        if continues and groups and groups[-1][0].shape is LineShape.ITEM:
            groups[-1].append(line)
        else:
            groups.append([line])
    for first, *rest in groups:
        text = " ".join(line.text for line in (first, *rest))
        yield replace(first, text=text) if rest else first


def _line(number: int, raw: str, *, fenced: bool) -> Line:
    text = " ".join(raw.split())
    shape, level = LineShape.PROSE, 0
    if not text.strip("-*_=|: "):
        shape, text = LineShape.TABLE_RULE if "|" in text and "-" in text else LineShape.BREAK, ""
    elif heading := _HEADING.match(text):
        shape, level, text = LineShape.HEADING, len(heading[1]), text[heading.end() :]
    elif bullet := _BULLET.match(text):
        shape, text = LineShape.ITEM, text[bullet.end() :]
    elif text.startswith("|") or " | " in text:
        shape = LineShape.ROW
    bold = text.startswith("**") and text.rstrip(":：").endswith("**") and text.count("**") == 2
    plain = _CODE_OR_BOLD.sub(r"\1\2", text).strip()
    return Line(number, shape, plain, level, raw[:1].isspace(), fenced, bold)
