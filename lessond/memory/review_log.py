"""The log of reviews, improve/review_log.jsonl, and what it says about each temporary note.

Each line is one review, made by lessond or by Auto_Improve.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lessond.app import App
from lessond.memory import changes, writing
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Note
from lessond.store import journal
from lessond.store.database import Tx
from lessond.store.proposals import ProposalState
from lessond.text.display import Json
from lessond.text.files import decode

_OLDER = ".1.jsonl"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_STRING_AND_VALUE = re.compile(f"(?P<string>{_STRING})(?P<value>: *{_STRING})?")
_OTHER_NOTE = re.compile(r"\S+/.+\.md$")
_ROTATE_AT = journal.MAX_FILE_BYTES // 2


def entries(folder: MemoryFolder) -> list[Json]:
    """Oldest first. A damaged line is passed over, and stays in the file."""
    found = []
    for line in _text(_path(folder)).split("\n"):
        with suppress(ValueError, RecursionError):
            found.append(json.loads(line))
    return [entry for entry in found if isinstance(entry, dict)]


def narrowed(entry: Json, temporary: Collection[str], permanent: Collection[str]) -> Json | None:
    """What an entry says about the notes with these names. None if it is only about others."""

    def field(name: str, kind: type) -> Any:
        return entry[name] if isinstance(entry.get(name), kind) else kind()

    operations = [
        {part: op.get(part) for part in ("action", "sub", "filename")}
        for op in field("ops_summary", list)
        if isinstance(op, dict) and f"{op.get('sub')}/{op.get('filename')}" in permanent
    ]
    taken = [name for name in field("files_absorbed", list) if str(name) in temporary]
    left = {
        name: reason_naming(str(reason), permanent.__contains__)
        for name, reason in field("left", dict).items()
        if name in temporary
    }
    shown = {"ops_summary": operations, "files_absorbed": taken, "left": left}
    is_whole = all(len(part) == len(field(name, type(part))) for name, part in shown.items())
    if not (is_whole or any(shown.values())):
        return None
    plain = {name: entry.get(name) for name in ("ts", "by", "proposal")}
    errors = field("errors", list) if is_whole else []  # they may be about any of its notes
    return plain | shown | {"ops_count": len(operations), "errors": errors}


def reason_naming(reason: str, may_name: Callable[[str], bool]) -> str:
    """A verdict's reason, without the name of the permanent note in it unless that is allowed."""
    return _OTHER_NOTE.sub(lambda name: name[0] if may_name(name[0]) else "another note", reason)


def append(tx: Tx, folder: MemoryFolder, entry: Json) -> None:
    """Plan the new line with the review's other writes, so that none happens without the rest."""
    text = _text(_path(folder))
    if len(text.encode()) > _ROTATE_AT:
        writing.plan(tx, folder, _path(folder).with_suffix(_OLDER), text)
        text = ""
    if text and not text.endswith("\n"):
        text += "\n"
    writing.plan(tx, folder, _path(folder), f"{text}{json.dumps(entry, ensure_ascii=False)}\n")


def strike(tx: Tx, folder: MemoryFolder, goes: Callable[[str], bool]) -> None:
    """Remove erased notes' keys and reasons from the log, since they hold the notes' own words."""

    def struck(found: re.Match[str]) -> str:
        with suppress(ValueError):
            start, slash, name = json.loads(found["string"]).rpartition("/")
            if name.endswith(".md") and goes(name.removesuffix(".md")):
                return json.dumps(f"{start}{slash}erased") + (': ""' if found["value"] else "")
        # A reason may name another note.
        return found["string"] + _STRING_AND_VALUE.sub(struck, found["value"] or "")

    # As text, so that a damaged line is covered too, and every other byte stays.
    for path in (_path(folder), _path(folder).with_suffix(_OLDER)):
        text = _text(path)
        if (without := _STRING_AND_VALUE.sub(struck, text)) != text:
            writing.plan(tx, folder, path, without)


def digest(note: Note) -> str:
    """Hash what a note says and where it applies. Hearing it again does not change the hash."""
    content = json.dumps([note.name, note.text, note.project])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def absorbed(app: App, folder: MemoryFolder, notes: Iterable[Note]) -> set[Note]:
    """Return the notes that a review took in, if they are unchanged and it was not undone."""
    with app.store.read() as tx:
        in_force = {
            None,
            *(p.id for p in changes.recorded(tx, ProposalState.APPROVED, user=folder.user)),
        }
    reviews = [e for e in entries(folder) if e.get("proposal") in tuple(in_force)]
    written = folder.last_written()

    def took(entry: Json, note: Note) -> bool:
        with suppress(KeyError, TypeError, ValueError):
            if note.name not in entry["files_absorbed"]:
                return False
            if "digests" in entry:
                return bool(entry["digests"][note.name] == digest(note))
            at = datetime.fromisoformat(entry["ts"])  # Auto_Improve's entries have only a time
            return written[note.sub, note.key] <= at.replace(tzinfo=at.tzinfo or UTC)
        return False

    return {note for note in notes if any(took(entry, note) for entry in reviews)}


def reviewed(app: App, folder: MemoryFolder, notes: list[Note]) -> set[Note]:
    """Return the notes that a review has judged in their present form, whatever it decided."""
    left = {
        entry["digests"].get(name)
        for entry in entries(folder)
        if isinstance(entry.get("digests"), dict) and isinstance(entry.get("left"), dict)
        for name in entry["left"]
    }
    return absorbed(app, folder, notes) | {n for n in notes if digest(n) in left}


def _path(folder: MemoryFolder) -> Path:
    return folder.root / "review_log.jsonl"


def _text(path: Path) -> str:
    return decode(journal.contents(path) or b"", "replace")
