"""Reads a skill's YAML frontmatter, and lists where it departs from the Agent Skills spec."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import yaml

from lessond.errors import InputError

MAX_NAME = 64
MAX_DESCRIPTION = 1024
# Keys that lack their closing `---`, but plainly end at a blank line or a heading.
UNCLOSED = re.compile(r"\s*---[ \t]*\n(?:[\w-]+:.*\n(?:[ \t-].*\n)*+)++(?=[\n#])")
LEGAL_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")

_MAX_COMPATIBILITY = 500
_MAX_CHARACTERS = 64 * 1024
_MAX_NODES = 10_000
_MAX_DEPTH = 20
_SPEC_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_OPENING = re.compile(r"\s*---[ \t]*\r?\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"([\w-]+)[ \t]*:(?!//)")
# An unquoted value that a `#` cuts short. A true comment follows a whole sentence, and a space.
_CUT_SHORT = re.compile(r"""\s*+(?![|>"'\[{])(?:#\S|.*?(?:\s#\S|[^\s.!?。]\s+#))""", re.S)
_PROSE_KEYS = ("description", "when_to_use", "compatibility")
# Every scalar stays the string that was typed: `name: 2024-13-45` is no date, `no` no boolean.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class Entry:
    """One top-level key, on lines `line` to `last_line` of the file."""

    key: str
    value: object
    line: int
    last_line: int
    fault: str = ""  # why agents do not read it as it was meant


@dataclass(frozen=True)
class Problem:
    line: int
    what: str
    fix: str
    # Agents load a skill with extra keys, but may drop one whose YAML is broken.
    fatal: bool = False


@dataclass(frozen=True)
class Frontmatter:
    source: str = ""  # as saved, with both `---` lines; empty if there is none
    entries: Mapping[str, Entry] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()

    @property
    def valid(self) -> bool:
        return not any(problem.fatal for problem in self.problems)

    def string(self, key: str) -> str:
        entry = self.entries.get(key)
        return entry.value.strip() if entry and isinstance(entry.value, str) else ""

    def line_of(self, key: str) -> int:
        return self.entries[key].line if key in self.entries else 1


def read_frontmatter(text: str) -> Frontmatter:
    """Read every key that can be read. Only a huge frontmatter or a YAML bomb is refused."""
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        what = "The frontmatter is never closed." if opening else "There is no frontmatter."
        fix = "Begin the file with `name` and `description` between two `---` lines."
        return Frontmatter(problems=(Problem(1, what, fix, fatal=True),))
    source = text[opening.end() : closing.start()]
    if len(source) > _MAX_CHARACTERS:
        raise InputError("The frontmatter is over 64 KiB. Move its content into the body.")
    first_line = opening[0].count("\n") + 1
    whole = _parse(source)
    entries = list(_entries(source, first_line, whole))
    problems = [*_syntax_problems(entries, whole, first_line), *_spec_problems(entries)]
    if not text.startswith("---"):
        problems.append(Problem(1, "Blank space precedes the first `---`.", "Delete it.", True))
    return Frontmatter(text[: closing.end()], {e.key: e for e in entries}, tuple(problems))


def _parse(source: str) -> dict[str, object] | None:
    try:
        _refuse_bombs(source)
        parsed = yaml.load(source, _LOADER)
    except (yaml.YAMLError, UnicodeError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _refuse_bombs(source: str) -> None:
    """Count nodes as if aliases were expanded, without expanding them."""
    nodes = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, nodes_before = unclosed.pop()
            sizes[anchor] = nodes - nodes_before
        nodes += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if nodes > _MAX_NODES or len(unclosed) > _MAX_DEPTH:
            raise InputError(
                "The frontmatter expands too far, as a YAML alias bomb does. It was not read. "
                "Write its values out plainly, without aliases or deep nesting."
            )


def _entries(source: str, first_line: int, whole: dict[str, object] | None) -> Iterator[Entry]:
    """Yield each key. In broken YAML they are parsed singly, so that one slip spares the rest."""
    lines = source.rstrip().split("\n")
    keys = [(index, key) for index, line in enumerate(lines) if (key := _KEY.match(line))]
    ends = [index for index, _ in keys[1:]] + [len(lines)]
    for (start, key), end in zip(keys, ends, strict=False):
        while end > start + 1 and lines[end - 1][:1] in ("", "#"):
            end -= 1
        chunk = "\n".join(lines[start:end])
        parsed = whole or _parse(chunk) or {}
        fault = "" if whole or key[1] in parsed else "is not valid YAML"
        if key[1] in _PROSE_KEYS and _CUT_SHORT.match(chunk, key.end()):
            fault = "is cut short at its `#`, where YAML begins a comment"
        value = " ".join(chunk[key.end() :].split()) if fault else parsed.get(key[1], "")
        yield Entry(key[1], value, first_line + start, first_line + end - 1, fault)
    # Quoted keys, an indented mapping or JSON: valid, but not found line by line.
    for name in sorted((whole or {}).keys() - {key[1] for _, key in keys}):
        yield Entry(name, (whole or {})[name], first_line, first_line - 1)


def _syntax_problems(entries: list[Entry], whole: object, first_line: int) -> Iterator[Problem]:
    broken = [entry for entry in entries if entry.fault]
    for entry in broken:
        yield Problem(entry.line, f"`{entry.key}` {entry.fault}.", "Quote its value.", True)
    if whole is None and not broken:
        fix = "Write one `key: value` a line."
        yield Problem(first_line, "The frontmatter is not a YAML mapping.", fix, True)
    seen = set()
    for entry in entries:
        if entry.key in seen:
            yield Problem(entry.line, f"`{entry.key}` is given twice.", "Keep one.", True)
        seen.add(entry.key)


def _spec_problems(entries: list[Entry]) -> Iterator[Problem]:
    for entry in entries:
        key, value, line = entry.key, entry.value, entry.line
        if key not in _SPEC_KEYS:
            fix = "Move it under `metadata`, unless your agent reads it."
            yield Problem(line, f"`{key}` is not in the Agent Skills spec.", fix)
        elif key == "metadata":
            if not isinstance(value, dict) or not all(isinstance(v, str) for v in value.values()):
                yield Problem(line, "`metadata` must map strings to strings.", "Flatten it.")
        elif not isinstance(value, str):
            yield Problem(line, f"`{key}` must be one string.", "Write it as one quoted string.")
        elif key == "compatibility" and len(value) > _MAX_COMPATIBILITY:
            yield Problem(line, "`compatibility` is over 500 characters.", "Shorten it.")
