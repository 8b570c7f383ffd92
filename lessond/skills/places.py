"""Who reads each place in a Markdown file, and so whether a variable put there would expand."""

import re
from bisect import bisect_right
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate

from lessond.skills.outline import Line, outline

SHELLS = frozenset({"sh", "bash", "zsh", "shell", "console"})

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n.*?\n---", re.S)
_LANGUAGE = re.compile(r"[`~]{3,} *([\w+-]*)")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*+] |\d+[.)] )[^`]*$")
_ANOTHER_LANGUAGE = re.compile(r"""\w\(|^\s*(?:[{\[<]|[\w. ]+ =|(?:- )?["\w-]+: |import )""", re.M)
_LINK = re.compile(
    r"""
    \]\( (?: <[^>]*+> | (?:[^\s()]|\([^\s()]*+\))*+ )  # where it leads
  | \[ \w++:// [^\s\[\]]*+ (?=\][(\[])  # an address as its own label
  | < \w++:// [^\s<>]*+ >
  | ^[ ]{0,3} \[ (?!\^) [^\]]++ \]: \s*+ \S++
  | \b(?:href|src)= \S++
    """,
    re.VERBOSE,
)
# An escape, a comment, a closed quotation, or else the start of what is still open.
_SHELL_SYNTAX = re.compile(
    r"""\\.|(?<!\S)#[^\n]*|'[^']*'|"(?:\\.|[^"\\])*+"|(?P<open>['"]|<<(?!<))""", re.S
)


class Place(Enum):
    PROSE = auto()
    SHELL = auto()
    DOUBLE_QUOTES = auto()  # in a shell
    SINGLE_QUOTES = auto()  # in a shell
    LITERAL = auto()  # another language, data, a link or frontmatter: nothing expands


class Places:
    def __init__(self, text: str) -> None:
        self._text = text

    def at(self, offset: int) -> Place:
        text = self._text
        if (frontmatter := _FRONTMATTER.match(text)) and offset < frontmatter.end():
            return Place.LITERAL
        line = self._lines[bisect_right(self._starts, offset)]
        if line.fence:
            fence = _LANGUAGE.search(self._lines[line.fence].text)
            before = text[self._starts[line.fence] : offset]
            if fence and fence[1]:
                return _in_shell(before) if fence[1].lower() in SHELLS else Place.LITERAL
            return _in_unlabelled(before)
        before = text[self._starts[line.number - 1] : offset]
        if before.count("`") % 2:
            return _in_unlabelled(before.rpartition("`")[2])
        if _INDENTED_CODE.match(line.text):
            return _in_unlabelled(before)
        links = (link.span() for link in _LINK.finditer(line.text))
        in_link = any(start <= len(before) < end for start, end in links)
        return Place.LITERAL if in_link else Place.PROSE

    @cached_property
    def _lines(self) -> dict[int, Line]:
        return {line.number: line for line in outline(self._text)}

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]


def _in_unlabelled(before: str) -> Place:
    if not before:
        return Place.PROSE  # a value on its own, set off as code
    return Place.LITERAL if _ANOTHER_LANGUAGE.search(before) else _in_shell(before)


def _in_shell(before: str) -> Place:
    for syntax in _SHELL_SYNTAX.finditer(before):
        if opened := syntax["open"]:
            return {"'": Place.SINGLE_QUOTES, '"': Place.DOUBLE_QUOTES}.get(opened, Place.LITERAL)
    return Place.SHELL
