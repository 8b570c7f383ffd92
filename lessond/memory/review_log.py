"""improve/review_log.jsonl: a line for each review, ours or Auto_Improve's."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lessond.memory import writing
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Note
from lessond.store import journal
from lessond.store.database import Tx

Entry = dict[str, Any]

_OLDER = ".1.jsonl"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_STRING_AND_VALUE = re.compile(f"(?P<string>{_STRING})(?P<value>: *{_STRING})?")
_ROTATE_AT = journal.MAX_FILE_BYTES // 2


def entries(shelf: MemoryFolder) -> list[Entry]:
    """Oldest first. A damaged line is passed over, and stays in the file."""
    found = []
    for line in _text(_path(shelf)).split("\n"):
        with suppress(ValueError, RecursionError):
            found.append(json.loads(line))
    return [entry for entry in found if isinstance(entry, dict)]


def append(tx: Tx, shelf: MemoryFolder, entry: Entry) -> None:
    """Planned with the review's other writes, so that neither happens without the other."""
    text = _text(_path(shelf))
    if len(text.encode()) > _ROTATE_AT:
        writing.plan(tx, shelf, _path(shelf).with_suffix(_OLDER), text)
        text = ""
    if text and not text.endswith("\n"):
        text += "\n"
    writing.plan(tx, shelf, _path(shelf), f"{text}{json.dumps(entry, ensure_ascii=False)}\n")


def strike(tx: Tx, shelf: MemoryFolder, goes: Callable[[str], bool]) -> None:
    """A key is made of its note's words, so it goes when the note is erased. So does its reason."""

    def struck(found: re.Match[str]) -> str:
        with suppress(ValueError):
            start, slash, name = json.loads(found["string"]).rpartition("/")
            if name.endswith(".md") and goes(name.removesuffix(".md")):
                return json.dumps(f"{start}{slash}erased") + (': ""' if found["value"] else "")
        # A reason may name another note.
        return found["string"] + _STRING_AND_VALUE.sub(struck, found["value"] or "")

    # As text, so that a damaged line is covered too, and every other byte stays.
    for path in (_path(shelf), _path(shelf).with_suffix(_OLDER)):
        text = _text(path)
        if (without := _STRING_AND_VALUE.sub(struck, text)) != text:
            writing.plan(tx, shelf, path, without)


def digest(note: Note) -> str:
    """Of what a note says and where it applies. Hearing it again does not change this."""
    said = json.dumps([note.name, note.text, note.project])
    return hashlib.sha256(said.encode()).hexdigest()[:16]


def _path(shelf: MemoryFolder) -> Path:
    return shelf.root / "review_log.jsonl"


def _text(path: Path) -> str:
    return (journal.contents(path) or b"").decode(errors="replace")
