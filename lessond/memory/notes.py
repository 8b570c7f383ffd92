"""A note is one memory. This has its file format, its key, and how its text is split up."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from lessond.config.folders import NAME_RULE, is_name
from lessond.errors import InputError
from lessond.text.prose import own_sentences
from lessond.text.words import simplified, words

_NEW_KEY = re.compile(r"[\w-][\w.-]*")
_WORDS_IN_A_KEY = 5
_LONGEST_KEY = 40
_REDACTED = re.compile(r"\[redacted [a-z ]+\]")
_KEY_FILLER = re.compile(
    r"\b(?:i|i'm|my|we|we're|our|the|this|an?|is|are|am|to|of|in|on|at|for|and|that|it)\b(?!')"
    r"|^我们?的?",
)
MAX_BYTES = 256 << 10

_TRAILER = re.compile(r"^<!-- lessond: (\{.*\}) -->\n?", re.MULTILINE)
_MARKUP = re.compile(r"^\s*(?:[-*+>]|\d{1,3}[.)])\s+|\*\*")
_NOT_A_STATEMENT = re.compile(r"\s*(?:#{1,6} |```|---|$)")
_HEADING = re.compile(r"^ *#{1,6} +(.+)", re.MULTILINE)
_FILLER = words("i my me we our the a an is are am to of in on at for and that it s user user's")


def checked(name: str, what: str) -> str:
    if not (isinstance(name, str) and is_name(name)):
        raise InputError(f"{str(name)[:60]!r} cannot be a {what}. Use {NAME_RULE}.")
    return name


def check_new_key(key: str) -> None:
    if not _NEW_KEY.fullmatch(key):
        raise InputError(f"{key[:60]!r} cannot be a new key. Use letters, digits, _ . and -.")


def key_for(text: str) -> str:
    """A key that a person can read, and that the same words always give."""
    plain = _KEY_FILLER.sub(" ", _REDACTED.sub(" ", text).casefold()).replace("'", "")
    parts = re.findall(r"[^\W_]+", plain)
    return "-".join(parts[:_WORDS_IN_A_KEY])[:_LONGEST_KEY].strip("-") or "note"


def free_key(key: str, is_taken: Callable[[str], bool]) -> str:
    spellings = (key if number == 1 else f"{key[:_LONGEST_KEY]}-{number}" for number in count(1))
    return next(spelling for spelling in spellings if not is_taken(spelling))


class Sub(StrEnum):
    MEMORY = "memory"  # facts and preferences
    RULES = "self-improving"  # how the agent should behave
    ONTOLOGY = "ontology"  # entities, and how they relate

    @classmethod
    def named(cls, name: str) -> "Sub":
        if name not in tuple(cls):
            raise InputError(f"{str(name)[:60]!r} is not a sub. Use one of: {', '.join(cls)}.")
        return cls(name)


class Layer(StrEnum):
    PERMANENT = "permanent"
    TEMPORARY = "temporary"


class NoteSource(NamedTuple):
    agent: str
    message: str
    conversation: str
    at: str


@dataclass(frozen=True)
class Note:
    sub: Sub
    key: str
    text: str
    project: str | None = None  # None if it holds everywhere
    sources: tuple[NoteSource, ...] = ()

    @classmethod
    def parse(cls, sub: Sub, key: str, markdown: str) -> "Note":
        if trailer := _TRAILER.search(markdown):
            try:
                about = json.loads(trailer[1])
                sources = tuple(NoteSource(**source) for source in about.get("sources", ()))
            except (ValueError, TypeError, RecursionError):
                pass  # mangled by hand, so it is now part of the text
            else:
                named = str(about.get("project") or "")
                project = named.encode(errors="replace").decode() or None
                return cls(sub, key, _TRAILER.sub("", markdown, 1).strip(), project, sources)
        return cls(sub, key, markdown.strip())

    @property
    def name(self) -> str:
        """The file's name as the review log writes it."""
        return f"{self.sub}/{self.key}.md"

    @property
    def last_said(self) -> str | None:
        return max((str(source.at) for source in self.sources), default=None)

    @property
    def markdown(self) -> str:
        if not (self.project or self.sources):
            return f"{self.text}\n"
        about = {"project": self.project, "sources": [s._asdict() for s in self.sources]}
        trailer = json.dumps(about, ensure_ascii=False).replace(">", "\\u003e")
        return f"{self.text}\n\n<!-- lessond: {trailer} -->\n"

    def shares_scope(self, other: "Note") -> bool:
        return self.project is None or other.project in (None, self.project)

    def restated(self, text: str, by: "Note") -> "Note":
        """Return a copy with a new text, adding the sources of the note that gave that text."""
        return replace(self, text=text, sources=tuple(dict.fromkeys(self.sources + by.sources)))


def pattern(verbose: str) -> re.Pattern[str]:
    """Compile a verbose regular expression for matching `folded` text."""
    return re.compile(verbose, re.VERBOSE | re.IGNORECASE)


def folded(text: str) -> str:
    """Change to Simplified characters and plain apostrophes, one for one, so that offsets hold."""
    return simplified(text).replace("’", "'")


def lines_of(text: str) -> list[str]:
    """The lines that say something, without their bullets."""
    lines = (line for line in text.splitlines() if not _NOT_A_STATEMENT.match(line))
    return [_MARKUP.sub("", line).strip() for line in lines]


def headings_of(text: str) -> list[str]:
    return _HEADING.findall(text)


@lru_cache(maxsize=4096)
def sentences_of(text: str) -> tuple[str, ...]:
    found = []
    for line in lines_of(text):
        parts = [sentence.text for sentence in own_sentences(line)]
        # The splitter leaves out what looks pasted, but all of a note counts.
        found += parts if "".join(parts) == line else [line]
    return tuple(sentence.strip() for sentence in found)


@lru_cache(maxsize=4096)
def terms(text: str) -> frozenset[str]:
    # Versions and "C++" are whole terms: 3.11 is not 11.3.
    exact = re.findall(r"\d+(?:[.:]\d+)+|[+-]\d+|[a-z][+#]+", text.lower())
    return frozenset(words(text) - _FILLER).union(exact)
