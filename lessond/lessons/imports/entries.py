"""The entries of an imported file, and the field syntax that both formats share."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lessond.lessons.lesson import Lesson
from lessond.text.words import simplified

MOST_REPEATS = 100
LONGEST_TEXT = 2000

_FIELD = re.compile(r"[*_]*([^\W\d_][\w -]{0,24}?)[*_]* ?[:：](?:[*_]+(?= |$))? ?(?!//)(.*)")


class Format(StrEnum):
    CORRECTIONS = "corrections"
    LEARNINGS = "learnings"


@dataclass(frozen=True, slots=True)
class JournalEntry:
    id: str  # survives edits to the count and status, and moves within the file
    at: datetime
    last_seen: datetime
    lesson: Lesson
    text: str  # the entry's own words, as evidence
    count: int
    confirmed: bool  # in the other tool, which binds nobody here
    declined: bool
    from_user: bool  # as opposed to a note that the agent made for itself


@dataclass(frozen=True, slots=True)
class Journal:
    format: Format
    entries: tuple[JournalEntry, ...]
    skipped: tuple[str, ...]  # each with its line and cause


class BadEntryError(ValueError):
    """Why an entry is skipped."""


def entry_id(*identity: str) -> str:
    content = "\n".join(" ".join(part.split()) for part in identity)
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()[:20]


def distinct(entries: Iterable[JournalEntry]) -> tuple[JournalEntry, ...]:
    """Keep one copy of each entry: a decided one if there is one, or else the most repeated."""
    copies: dict[str, list[JournalEntry]] = {}
    for entry in entries:
        copies.setdefault(entry.id, []).append(entry)
    return tuple(
        max(same, key=lambda entry: (entry.declined, entry.confirmed, entry.count))
        for same in copies.values()
    )


def named_field(text: str, aliases: Mapping[str, str]) -> tuple[str, str] | None:
    """The name and value of a `Name: value` line."""
    found = _FIELD.fullmatch(text)
    return (field_name(found[1], aliases), found[2].strip()) if found else None


def field_name(label: str, aliases: Mapping[str, str]) -> str:
    name = re.sub(r"[ _]", "-", simplified(label).lower().strip(" :："))
    return aliases.get(name, name)


def repeats(text: str) -> int:
    """The first number in `text`, as a count of at least one."""
    number = re.search(r"\d{1,9}", text)
    return min(max(int(number[0]), 1), MOST_REPEATS) if number else 1
