"""Telling what was typed from a saved prompt that an agent expanded before logging it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lessond.errors import InputError
from lessond.text.files import read_text

_FRONTMATTER = re.compile(r"\A---\n.*?\n---", re.DOTALL)
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS|@|\d+|\{(?:ARGUMENTS|@|\d+):[^}]*\})")
_SHELL = re.compile(r"!`[^`]+`")
_SHORTEST = 20  # characters of its own; a person could type a shorter one by chance
_MAX_BYTES = 1 << 20

Template = list[str]  # the text around its placeholders


def templates_in(folders: Iterable[Path], pattern: str = "*.md") -> list[Template]:
    found = []
    for folder in folders:
        with suppress(OSError, ValueError):
            for path in sorted(folder.glob(pattern)):
                with suppress(InputError):
                    found.append(template_of(read_text(path, _MAX_BYTES)))
    return found


def template_of(text: str) -> Template:
    parts = _PLACEHOLDER.split(_FRONTMATTER.sub("", text.replace("\r\n", "\n")))
    return [part.strip() for part in parts]


def without_template(text: str, templates: Iterable[Template]) -> str:
    """The arguments of the template that gave this text, or the whole text if none did."""
    for first, *rest in (parts for parts in templates if sum(map(len, parts)) >= _SHORTEST):
        pieces = [piece.strip() for part in (first, *rest) for piece in _SHELL.split(part)]
        runs_commands = len(pieces) > len(rest) + 1 and sum(map(len, pieces)) >= _SHORTEST
        if runs_commands and all(piece in text for piece in pieces):
            return ""  # its arguments cannot be told from what its commands printed
        if not text.startswith(first):
            continue
        arguments, position = [], len(first)
        for part in filter(None, rest):
            if (start := text.find(part, position)) < 0:
                break
            arguments.append(text[position:start].strip())
            position = start + len(part)
        else:
            return " ".join(filter(None, dict.fromkeys([*arguments, text[position:].strip()])))
    return text
