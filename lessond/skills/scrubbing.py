"""Removes credentials, private names, home paths and invisible characters from a skill's Markdown.

`improve` offers these as repairs. Each value becomes a variable. Where a variable would not expand,
a credential becomes a placeholder and any other leak is left alone.

Scoring removes them `everywhere` before it judges the rest of a skill, so that a leak earns nothing
and removing one cannot lower another dimension.
"""

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import accumulate

from lessond.delivery.block import block_of
from lessond.skills.dimensions.leakage import home_folders, internal_hosts, private_pattern
from lessond.skills.dimensions.security import INVISIBLE, real_secrets
from lessond.skills.outline import BodyLine, outline
from lessond.skills.skill import Files, Skill

SHELLS = frozenset({"sh", "bash", "zsh", "shell", "console"})

_FRONTMATTER = re.compile(r"\s*---[ \t]*\n.*?\n---", re.S)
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
_Edit = tuple[int, int, str]  # a span, and what replaces it
_VARIABLE = re.compile(r"(?:\$\{?|YOUR_)(\w+)")
# A link, or a path on another machine or under another account.
_NOT_OUR_HOME = re.compile(
    r"(?:\w:|//|\]\()$|(?<![\w./])(?:ssh|su|sudo -\w*u|(?:docker|kubectl) exec) "
)
_MOST_EDITS = 500  # in one file and one pass; each has its place worked out


class _Place(Enum):
    PROSE = auto()
    SHELL = auto()
    DOUBLE_QUOTES = auto()  # in a shell
    SINGLE_QUOTES = auto()  # in a shell
    LITERAL = auto()  # another language, data, a link or frontmatter: nothing expands


class _Places:
    """Tells what surrounds an offset in a text, which decides whether a variable expands there."""

    def __init__(self, text: str) -> None:
        self._text = text

    def at(self, offset: int) -> _Place:
        text = self._text
        if (frontmatter := _FRONTMATTER.match(text)) and offset < frontmatter.end():
            return _Place.LITERAL
        line = self._lines[bisect_right(self._starts, offset)]
        if line.fence:
            before = text[self._starts[line.fence] : offset]
            if line.language:
                return _in_shell(before) if line.language in SHELLS else _Place.LITERAL
            return _in_unlabelled(before)
        before = text[self._starts[line.number - 1] : offset]
        if before.count("`") % 2:
            return _in_unlabelled(before.rpartition("`")[2])
        if _INDENTED_CODE.match(line.text):
            return _in_unlabelled(before)
        links = (link.span() for link in _LINK.finditer(line.text))
        in_link = any(start <= len(before) < end for start, end in links)
        return _Place.LITERAL if in_link else _Place.PROSE

    @cached_property
    def _lines(self) -> dict[int, BodyLine]:
        return {line.number: line for line in outline(self._text)}

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]


def scrubbed(skill: Skill, private_terms: Sequence[str]) -> Skill:
    """Return the skill without any leak. Lines keep their numbers, so findings still fit."""
    skill = skill.with_files(remove_invisible(skill))
    skill = skill.with_files(remove_credentials(skill, everywhere=True))
    skill = skill.with_files(shorten_home_paths(skill, everywhere=True))
    return skill.with_files(hide_private_names(skill, private_terms, everywhere=True))


def remove_invisible(skill: Skill) -> Files:
    return _in_markdown(skill, lambda text: INVISIBLE.sub("", text))


def remove_credentials(skill: Skill, *, everywhere: bool = False) -> Files:
    variable = _Variables(skill)

    def edits(text: str) -> Iterator[_Edit]:
        for secret in real_secrets(text):
            value = text[secret.start : secret.end]
            line_ends = "\n" * value.count("\n") if everywhere else ""
            yield secret.start, secret.end, variable.of(secret.kind, value) + line_ends

    return _substituted(skill, edits, _as_placeholder)


def shorten_home_paths(skill: Skill, *, everywhere: bool = False) -> Files:
    """Write home folders as `~`, unless the skill names several people's and `~` is ambiguous."""
    folders = (
        text[start:end] for text in skill.texts.values() for start, end in home_folders(text)
    )
    if not everywhere and len({re.split(r"[/\\]", path)[-1].lower() for path in folders}) > 1:
        return {}

    def edits(text: str) -> Iterator[_Edit]:
        for start, end in home_folders(text):
            before = text[max(0, start - 200) : start].rpartition("\n")[2]
            if everywhere or not _NOT_OUR_HOME.search(before):
                yield start, end, "%USERPROFILE%" if "\\" in text[start:end] else "~"

    return _substituted(skill, edits, _forced if everywhere else _dropped)


def hide_private_names(
    skill: Skill, private_terms: Sequence[str], *, everywhere: bool = False
) -> Files:
    """Replace internal hosts and private terms with variables.

    Hosts go first, since a host with a private term replaced would not be recognised.
    """
    variable, otherwise = _Variables(skill), _forced if everywhere else _dropped

    def hosts(text: str) -> Iterator[_Edit]:
        for start, end in internal_hosts(text):
            yield start, end, variable.of("internal host", text[start:end].lower())

    hostless = _substituted(skill, hosts, otherwise)
    if not (private := private_pattern(private_terms)):
        return hostless
    skill = skill.with_files(hostless)
    # An agent finds the skill by its frontmatter, and its files by their names.
    paths = {path for name in skill.files for path in (name, posixpath.basename(name))}
    spared = [skill.frontmatter.source, *sorted(paths, key=len, reverse=True)]
    skip = "".join(f"{re.escape(text)}|" for text in spared if private.search(text))
    pattern = re.compile(rf"{skip}\$\{{\w+\}}|({private.pattern})", re.I)

    def names(text: str) -> Iterator[_Edit]:
        for found in pattern.finditer(text):
            if found[1]:
                yield *found.span(), variable.of("private name", found[1].lower())

    return _substituted(skill, names, otherwise)


class _Variables:
    """Gives each value one variable throughout a skill, and none that the skill uses already."""

    def __init__(self, skill: Skill) -> None:
        self._taken = {name for text in skill.texts.values() for name in _VARIABLE.findall(text)}
        self._numbers: Counter[str] = Counter()
        self._given: dict[str, str] = {}

    def of(self, kind: str, value: str) -> str:
        stem = re.sub(r"\W+", "_", kind).upper()
        while value not in self._given:
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem]}" if self._numbers[stem] > 1 else stem
            if name not in self._taken:
                self._given[value] = f"${{{name}}}"
        return self._given[value]


def _in_unlabelled(before: str) -> _Place:
    if not before:
        return _Place.PROSE  # a value on its own, set off as code
    return _Place.LITERAL if _ANOTHER_LANGUAGE.search(before) else _in_shell(before)


def _in_shell(before: str) -> _Place:
    for syntax in _SHELL_SYNTAX.finditer(before):
        if opened := syntax["open"]:
            return {"'": _Place.SINGLE_QUOTES, '"': _Place.DOUBLE_QUOTES}.get(
                opened, _Place.LITERAL
            )
    return _Place.SHELL


def _substituted(
    skill: Skill,
    edits: Callable[[str], Iterable[_Edit]],
    otherwise: Callable[[_Edit], _Edit | None],
) -> Files:
    """Make the edits. `otherwise` decides about an edit whose variable would not expand."""

    def rewritten(text: str) -> str:
        places, pieces, position = _Places(text), [], 0
        for count, edit in enumerate(edits(text)):
            place = places.at(edit[0]) if count < _MOST_EDITS else _Place.LITERAL
            if fitted := _fitted(edit, place, text) or otherwise(edit):
                start, end, variable = fitted
                pieces += [text[position:start], variable]
                position = end
        return "".join(pieces) + text[position:]

    return _in_markdown(skill, rewritten)


def _forced(edit: _Edit) -> _Edit:
    return edit


def _dropped(edit: _Edit) -> None:
    return None


def _as_placeholder(edit: _Edit) -> _Edit:
    """Turn the variable into a bare word, which needs no escaping in any language."""
    start, end, variable = edit
    return start, end, variable.replace("${", "YOUR_").replace("}", "")


def _fitted(edit: _Edit, place: _Place, text: str) -> _Edit | None:
    """Adapt the edit so that its variable expands in that place. None means that it cannot."""
    start, end, variable = edit
    if place is _Place.PROSE:
        return edit
    if place is _Place.LITERAL or variable.startswith("%"):
        return None
    # A shell expands a tilde only unquoted, at the start of a word.
    if variable == "~" and not (place is _Place.SHELL and text[start - 1].isspace()):
        variable = "$HOME"
    if place is not _Place.SINGLE_QUOTES:
        return start, end, variable
    # Step out of the quotes and back in, leaving no empty pair at either end.
    start, leave = (start - 1, "") if text[start - 1] == "'" else (start, "'")
    end, enter = (end + 1, "") if text.startswith("'", end) else (end, "'")
    return start, end, f'{leave}"{variable}"{enter}'


def _in_markdown(skill: Skill, edit: Callable[[str], str]) -> Files:
    """Edit the Markdown files, apart from our block. In a script, a substitution may break code."""

    def around_block(text: str) -> str:
        block = block_of(text)
        return block.join(map(edit, text.split(block))) if block else edit(text)

    return {name: around_block(text) for name, text in skill.texts.items() if name.endswith(".md")}
