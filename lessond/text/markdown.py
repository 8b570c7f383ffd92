"""Markdown as markdown-it parses it: its block tokens, and a flat list of lines made from them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it.token import Token

# Agents write `---` straight under a field and indent fields freely. CommonMark would read the
# first as a heading, the second as code, and `[09:10]: text` as a link definition.
_RULES_THAT_MISREAD_NOTES = ("lheading", "code", "reference")
# Inline parsing would take `__init__` for bold and leave `**纠正：**先` alone, so it is not used.
_CODE_SPAN = re.compile(r"(`[^`]*`)")
_CODE_OR_BOLD = re.compile(rf"{_CODE_SPAN.pattern}|\*\*(?![\s/])((?:[^*]|\*(?!\*))++)\*\*")
_CODE_OR_COMMENT = re.compile(rf"{_CODE_SPAN.pattern}|<!--.*?(?:-->|\Z)", re.DOTALL)


class LineShape(Enum):
    HEADING = auto()
    ITEM = auto()  # the start of a list item
    ROW = auto()  # a row of a table, below its header
    PROSE = auto()
    CODE = auto()


@dataclass(frozen=True, slots=True)
class Line:
    number: int
    shape: LineShape
    text: str  # without its marker, bold marks or comments; a row's cells are joined by " | "
    level: int = 0  # a heading's level, or how many list items the line is inside


@dataclass(frozen=True, slots=True)
class Page:
    lines: tuple[Line, ...]
    problems: tuple[str, ...]


def block_tokens(text: str, *, without: tuple[str, ...] = ()) -> "list[Token]":
    """Parse CommonMark with tables, less the named rules. Text inside a block stays as written.

    A token's `map` is the range of its lines, counted from 0.
    """
    from markdown_it import MarkdownIt  # slow to import

    return MarkdownIt().enable("table").disable(["inline", *without]).parse(text)


def read_page(text: str, *, join_wrapped: bool = False) -> Page:
    """List the lines that have content. With `join_wrapped`, a paragraph is a single line."""
    tokens = block_tokens(text + "\n", without=_RULES_THAT_MISREAD_NOTES)
    lines = tuple(line for line in _lines(tokens, join_wrapped) if line.text)
    return Page(lines, tuple(_unclosed(tokens)))


def _lines(tokens: "list[Token]", join_wrapped: bool) -> Iterator[Line]:
    depth = 0
    for index, token in enumerate(tokens):
        number = token.map[0] + 1 if token.map else 0
        match token.type:
            case "list_item_open" | "list_item_close":
                depth += token.nesting
            case "fence":
                for at, code in enumerate(token.content.split("\n"), number + 1):
                    yield Line(at, LineShape.CODE, code.strip(), depth)
            case "heading_open":
                title = _plain(tokens[index + 1].content)[0]
                yield Line(number, LineShape.HEADING, title, len(token.markup))
            case "tr_open" if tokens[index + 1].type == "td_open":
                end = next(at for at in count(index) if tokens[at].type == "tr_close")
                row = tokens[index:end]
                cells = (_plain(cell.content)[0] for cell in row if cell.type == "inline")
                yield Line(number, LineShape.ROW, " | ".join(cells).strip(" |"), depth)
            case "paragraph_open" | "html_block":
                first, *rest = _plain(token.content or tokens[index + 1].content)
                if join_wrapped:
                    first, rest = " ".join([first, *rest]).strip(), []
                is_item = tokens[index - 1].type == "list_item_open"
                yield Line(number, LineShape.ITEM if is_item else LineShape.PROSE, first, depth)
                for at, wrapped in enumerate(rest, number + 1):
                    yield Line(at, LineShape.PROSE, wrapped, depth)


def _plain(content: str) -> list[str]:
    """A comment leaves its line breaks behind, so that later lines keep their numbers."""
    content = _CODE_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), content)
    lines = (" ".join(line.split()) for line in content.split("\n"))
    return [_CODE_OR_BOLD.sub(r"\1\2", line).strip() for line in lines]


def _unclosed(tokens: "list[Token]") -> Iterator[str]:
    for token in tokens:
        start, end = token.map or (0, 0)
        is_fence = token.type == "fence" and token.content.count("\n") > end - start - 2
        _, comment, rest = _CODE_SPAN.sub("", token.content).rpartition("<!--")
        if is_fence or (token.type != "fence" and comment and "-->" not in rest):
            what = "code fence" if is_fence else "comment"
            yield f"line {start + 1}: this {what} is never closed, so it hides the text after it"
