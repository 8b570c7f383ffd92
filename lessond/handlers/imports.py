"""Lessons that another tool has logged, taken in as sightings. Importing never confirms."""

import os
import uuid
from dataclasses import dataclass, replace
from pathlib import Path

from lessond.errors import InputError
from lessond.handlers.app import App
from lessond.handlers.grouping import file_sighting
from lessond.handlers.learn import read_offline
from lessond.handlers.problems import report
from lessond.handlers.projects import Projects
from lessond.handlers.staging import raise_to
from lessond.learning.display import typed_rule
from lessond.learning.neighbours.journals import Entry, parse_journal
from lessond.learning.neighbours.lessons import lesson_from
from lessond.learning.redaction import redact
from lessond.learning.scopes import Origin
from lessond.learning.signals import Message
from lessond.learning.stages import Stage
from lessond.store import facts, patterns, turns
from lessond.store.database import Tx
from lessond.store.sightings import Finder, Sighting
from lessond.store.turns import Said
from lessond.textfile import read_text, signature

_AGENT = "import"
_WEIGHT = 3  # as much as the surest offline reading
_MAX_BYTES = 4 << 20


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
                if turns.claim(tx, _AGENT, sighting.said.id):
                    _file(app, tx, sighting)
                    added += 1
    return Imported(str(path), journal.format, len(journal.entries), added, journal.skipped)


def import_watched(app: App) -> list[Imported]:
    """Import each file of `learning.imports` that has been saved since it was last read."""
    done = []
    for path in app.settings.learning.imports:
        key, version = f"import:{path}", signature(path) or "missing"
        with app.store.read() as tx:
            if facts.get(tx, key) == version:
                continue
        try:
            if os.path.exists(path):
                done.append(import_journal(app, path))
            report(app, key, None)
        except InputError as error:
            report(app, key, str(error))
        with app.store.write() as tx:
            facts.put(tx, key, version)
    return done


def log_correction(app: App, text: str, conversation: str, project: str | None) -> int:
    """File a lesson that a program vouches for. Returns its pattern's id."""
    message = Message(typed_rule(text))
    if app.policy.forbids(message.text):
        raise InputError(f"{app.policy_file.path} says never to learn this. Nothing was stored.")
    lesson = read_offline(app, [message])[0].lesson or lesson_from(message.text)
    origin = Origin(Projects(app).root_of(project))
    said = Said("api", uuid.uuid4().hex, conversation, app.now(), origin, message)
    with app.store.write() as tx:
        return file_sighting(app, tx, Sighting(said, lesson, True, _WEIGHT, Finder.GIVEN))


def _file(app: App, tx: Tx, sighting: Sighting) -> None:
    pattern = patterns.get(tx, file_sighting(app, tx, sighting))
    # A rule that worked stopped being logged, so its age is no reason to archive it.
    is_too_old = pattern.stage is Stage.ARCHIVED and not (pattern.declined or pattern.retired_at)
    if sighting.lesson.standing and is_too_old:
        raise_to(app, tx, pattern.id, Stage.PENDING, "confirmed in an imported file")


def _sightings(app: App, entry: Entry, origin: Origin) -> list[Sighting]:
    message = Message(entry.text)
    if entry.declined or app.policy.forbids(entry.text, entry.lesson.rule):
        return []

    def sighting(name: str, conversation: int, *, standing: bool = False) -> Sighting:
        at = entry.last_seen if conversation > 1 else entry.at
        said = Said(_AGENT, f"{entry.id}:{name}", f"{entry.id}:{conversation}", at, origin, message)
        return Sighting(said, replace(entry.lesson, standing=standing), True, _WEIGHT, Finder.GIVEN)

    # An agent's own note is kept in sight, but only the user's words can bring it to a card.
    repeats = entry.count if entry.from_user else 1
    found = [sighting(str(number), number) for number in range(1, repeats + 1)]
    if entry.confirmed and entry.from_user:
        found.append(sighting("confirmed", repeats, standing=True))
    return found
