"""The text that `lessond context` gives to an agent's start-up hook.

Every session waits for it, and loading an `App` takes too long. So this module reads the one
setting that it needs by itself, and imports neither pydantic nor the store.
"""

import sqlite3
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

from lessond.config.folders import DEFAULT_USER, Folders, home_of
from lessond.errors import ConfigError, LessondError
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer
from lessond.places import project_of
from lessond.store.restoring import finish_restore
from lessond.text.display import as_rule, estimate_tokens, excerpt
from lessond.text.files import read_text

_OPENING = "<lessond-context>\nWhat the user has approved or asked to be remembered:\n"
_CLOSING = "</lessond-context>\n"
_MORE = "There is more: `lessond memory search QUERY`.\n"
_LONGEST_LINE = 600
_MISFITS = 20  # after so many lines that do not fit, the budget counts as full
# A rule whose line the user has deleted from every file is not brought back by another door.
_IN_FORCE = """
SELECT rule FROM patterns p
WHERE stage = 'confirmed' AND (scope = 'global' OR (scope = 'project' AND place = ?))
  AND coalesce((SELECT max(state != 'deleted') FROM deliveries WHERE pattern_id = p.id), true)
ORDER BY scope = 'global', id DESC
"""
_CONFIG_BYTES = 1 << 20


def briefing(entries: Iterable[str], budget: int) -> str:
    """List as many entries as fit the budget, in order, and read no more than that takes."""
    room = budget - estimate_tokens(_OPENING + _MORE + _CLOSING)
    lines, misfits = [], 0
    for entry in entries:
        line = f"- {excerpt(as_rule(entry), _LONGEST_LINE)}\n".replace("</lessond", "&lt;/lessond")
        if (cost := estimate_tokens(line)) <= room:
            lines.append(line)
            room -= cost
        elif (misfits := misfits + 1) == _MISFITS:
            break
    return "".join([_OPENING, *lines, _MORE if misfits else "", _CLOSING]) if lines else ""


def confirmed_rules(database: Path, project: str) -> list[str]:
    """The project's own rules, then those for everywhere."""
    if not database.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as db:
            return [rule for (rule,) in db.execute(_IN_FORCE, (project,))]
    except sqlite3.Error as error:
        raise LessondError(f"Cannot read {database}: {error}. Run `lessond doctor`.") from error


def context(env: Mapping[str, str], directory: str, user: str | None, budget: int) -> str:
    """The confirmed rules, then the permanent memories, newest first, that apply in a folder."""
    folders, project = Folders.of(env), project_of(directory, home_of(env))
    finish_restore(folders)
    folder = MemoryFolder(folders.data, _configured_user(env, folders) if user is None else user)
    notes = (note for note in folder.notes(Layer.PERMANENT) if note.project in (None, project))
    memories = (f"{note.key}: {note.text}" for note in notes if note.text)
    return briefing(chain(confirmed_rules(folders.database, project), memories), budget)


def _configured_user(env: Mapping[str, str], folders: Folders) -> str:
    file = folders.config_file
    if "LESSOND_MEMORY__USER" in env or not file.exists():
        return env.get("LESSOND_MEMORY__USER", DEFAULT_USER)
    try:
        table = tomllib.loads(read_text(file, _CONFIG_BYTES))
        return str(table.get("memory", {}).get("user", DEFAULT_USER))
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise ConfigError(f"{file} is not a valid config. `lessond doctor` says why.") from error
