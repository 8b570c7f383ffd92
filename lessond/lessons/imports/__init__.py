"""Import the lessons that another tool has logged, as sightings. An import confirms nothing."""

import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lessond.app import App
from lessond.app.problems import report
from lessond.app.projects import Projects
from lessond.errors import InputError
from lessond.lessons import patterns
from lessond.lessons.filing import file_sighting
from lessond.lessons.imports.corrections import CorrectionEntry, find_corrections
from lessond.lessons.imports.entries import BadEntryError, Format, Journal, JournalEntry, distinct
from lessond.lessons.imports.learnings import Learning, find_learnings
from lessond.lessons.lesson import lesson_from
from lessond.lessons.offline.reading import read_offline
from lessond.lessons.policy import current_policy, policy_file
from lessond.lessons.sightings import Finder, Sighting
from lessond.lessons.stage_changes import raise_to
from lessond.lessons.stages import Stage
from lessond.scopes import Origin
from lessond.store import keyvalue, messages
from lessond.store.database import Tx
from lessond.store.messages import Message
from lessond.text.cues import Exchange
from lessond.text.dates import UnclearDateError
from lessond.text.display import typed_rule
from lessond.text.files import read_text, signature
from lessond.text.markdown import Line, LineShape, read_page
from lessond.text.redaction import redact

_LEARNINGS_TITLE = re.compile(r"\blearnings\b|学习(?:记录|日志)", re.I)
_CORRECTIONS_TITLE = re.compile(r"\bcorrections\b|correction log|[纠更修]正(?:记录|日志)", re.I)

_AGENT = "import"
_WEIGHT = 3  # as much as the surest offline reading
_MAX_BYTES = 4 << 20


def parse_journal(text: str) -> Journal:
    page = read_page(text)
    format, written = _recognise([line for line in page.lines if line.shape is not LineShape.CODE])
    entries, skipped = [], []
    for each in written:
        try:
            entries.append(each.entry())
        except (BadEntryError, UnclearDateError) as error:
            skipped.append(f"line {each.line}: {error}")
    return Journal(format, distinct(entries), (*skipped, *page.problems))


@dataclass(frozen=True)
class Imported:
    file: str
    format: str
    entries: int
    new_sightings: int
    skipped: tuple[str, ...]


def import_journal(app: App, path: Path) -> Imported:
    text = redact(read_text(path, _MAX_BYTES))
    try:
        journal = parse_journal(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    folder = path.absolute().parent
    project = Projects(app).root_of(str(folder.parent)) if folder.name == ".learnings" else None
    added = 0
    for entry in sorted(journal.entries, key=lambda entry: entry.at):
        with app.store.write() as tx:
            for sighting in _sightings(app, entry, Origin(project)):
                if messages.claim(tx, _AGENT, sighting.source.id):
                    _file(app, tx, sighting)
                    added += 1
    return Imported(str(path), journal.format, len(journal.entries), added, journal.skipped)


def import_watched(app: App) -> list[Imported]:
    """Import each file of `learning.imports` that has been saved since it was last read."""
    done = []
    for path in app.settings.learning.imports:
        key, version = f"import:{path}", signature(path) or "missing"
        with app.store.read() as tx:
            if keyvalue.get(tx, key) == version:
                continue
        try:
            if os.path.exists(path):
                done.append(import_journal(app, path))
            report(app, key, None)
        except InputError as error:
            report(app, key, str(error))
        with app.store.write() as tx:
            keyvalue.put(tx, key, version)
    return done


def log_correction(app: App, text: str, conversation: str, project: str | None) -> int:
    """File a correction that came through the Python API, and return its pattern's id."""
    message = Exchange(typed_rule(text))
    if current_policy(app).forbids(message.text):
        raise InputError(f"{policy_file(app)} says never to learn this. Nothing was stored.")
    lesson = read_offline(app, [message])[0].lesson or lesson_from(message.text)
    origin = Origin(Projects(app).root_of(project))
    source = Message("api", uuid.uuid4().hex, conversation, app.now(), origin, message)
    with app.store.write() as tx:
        return file_sighting(app, tx, Sighting(source, lesson, True, _WEIGHT, Finder.GIVEN))


def _recognise(lines: list[Line]) -> tuple[Format, Sequence[CorrectionEntry | Learning]]:
    learnings = find_learnings(lines)
    if any(each.label for each in learnings):
        return Format.LEARNINGS, learnings
    corrections = find_corrections(lines)
    title = next((line.text for line in lines if line.shape is LineShape.HEADING), "")
    if any("correction" in each.fields for each in corrections):
        return Format.CORRECTIONS, corrections
    # With no entry yet, only the title can say which template this is.
    if _LEARNINGS_TITLE.search(title):
        return Format.LEARNINGS, learnings
    if _CORRECTIONS_TITLE.search(title):
        return Format.CORRECTIONS, corrections
    raise InputError(
        'This is neither a corrections.md (entries under "## YYYY-MM-DD") nor a LEARNINGS.md '
        '(entries headed "## [LRN-YYYYMMDD-XXX] category"). Nothing was imported.'
    )


def _file(app: App, tx: Tx, sighting: Sighting) -> None:
    pattern = patterns.get(tx, file_sighting(app, tx, sighting))
    # A rule that worked stopped being logged, so its age is no reason to archive it.
    is_too_old = pattern.stage is Stage.ARCHIVED and not (pattern.declined or pattern.retired_at)
    if sighting.lesson.standing and is_too_old:
        raise_to(app, tx, pattern.id, Stage.PENDING, "confirmed in an imported file")


def _sightings(app: App, entry: JournalEntry, origin: Origin) -> list[Sighting]:
    message = Exchange(entry.text)
    if entry.declined or current_policy(app).forbids(entry.text, entry.lesson.rule):
        return []

    def sighting(name: str, conversation: int, *, standing: bool = False) -> Sighting:
        at = entry.last_seen if conversation > 1 else entry.at
        source = Message(
            _AGENT, f"{entry.id}:{name}", f"{entry.id}:{conversation}", at, origin, message
        )
        return Sighting(
            source, replace(entry.lesson, standing=standing), True, _WEIGHT, Finder.GIVEN
        )

    # An agent's own note is kept in sight, but only the user's words can bring it to a card.
    repeats = entry.count if entry.from_user else 1
    found = [sighting(str(number), number) for number in range(1, repeats + 1)]
    if entry.confirmed and entry.from_user:
        found.append(sighting("confirmed", repeats, standing=True))
    return found
