"""The text that `lessond context` gives to an agent's start-up hook.

Every session waits for it, and loading an `App` takes too long. So this module reads the one
setting that it needs by itself, and imports neither pydantic nor the store.
"""

import json
import sqlite3
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

from lessond.config.folders import DEFAULT_USER, Folders, home_of
from lessond.errors import ConfigError, InputError, LessondError
from lessond.memory.folder import MemoryFolder
from lessond.memory.notes import Layer
from lessond.places import checkout_of, project_of, scopes_at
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
SELECT rule, json_extract(own_line, '$[3]') = 'same', (
    SELECT json_group_array(json_array(path, tag, json(target))) FROM deliveries
    WHERE pattern_id = p.id AND state = 'written'
) FROM patterns p
WHERE stage = 'confirmed' AND (scope = 'global' OR (scope = 'project' AND place = ?))
  AND coalesce((SELECT max(state != 'deleted') FROM deliveries WHERE pattern_id = p.id), true)
ORDER BY scope = 'global', id DESC
"""
_FILE_BYTES = 8 << 20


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
    return [rule for rule, _, _ in _in_force(database, project)]


def _in_force(database: Path, project: str) -> list[tuple[str, bool, str]]:
    """Each rule, whether the user's own files say it, and its deliveries as JSON."""
    if not database.exists():
        return []
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(_IN_FORCE, (project,)).fetchall()
    except sqlite3.Error as error:
        raise LessondError(f"Cannot read {database}: {error}. Run `lessond doctor`.") from error


def context(
    env: Mapping[str, str],
    directory: str,
    user: str | None,
    budget: int,
    *,
    as_hook: bool = False,
    agent: str | None = None,
) -> str:
    """The confirmed rules, then the permanent memories, newest first, that apply in a folder.

    `as_hook` leaves out the rules that the agent's files carry, or any agent's if it is unknown.
    """
    folders, project = Folders.of(env), project_of(directory, home_of(env))
    finish_restore(folders)
    folder = MemoryFolder(folders.data, _configured_user(env, folders) if user is None else user)
    scopes = (None, *scopes_at(directory, home_of(env)))
    notes = (note for note in folder.notes(Layer.PERMANENT) if note.project in scopes)
    memories = (f"{note.key}: {note.text}" for note in notes if note.text)
    root = Path(checkout_of(directory, home_of(env)) or project)
    rules = (
        rule
        for rule, is_own, lines in _in_force(folders.database, project)
        if not (as_hook and (is_own or _is_in_a_file(lines, agent, root)))
    )
    return briefing(chain(rules, memories), budget)


def _is_in_a_file(deliveries: str, agent: str | None, root: Path) -> bool:
    """Whether a file in this checkout, or a global one, gives the rule to the agent, or to any."""
    for path, tag, target in json.loads(deliveries):
        if not target.get("via_hook") and agent in (None, *target["agents"]):
            with suppress(InputError, ValueError):
                file = root / Path(path).relative_to(target["within"]) if target["within"] else path
                if f"lessond:{tag}" in read_text(Path(file), _FILE_BYTES):
                    return True
    return False


def _configured_user(env: Mapping[str, str], folders: Folders) -> str:
    file = folders.config_file
    if "LESSOND_MEMORY__USER" in env or not file.exists():
        return env.get("LESSOND_MEMORY__USER", DEFAULT_USER)
    try:
        table = tomllib.loads(read_text(file, _FILE_BYTES))
        return str(table.get("memory", {}).get("user", DEFAULT_USER))
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise ConfigError(f"{file} is not a valid config. `lessond doctor` says why.") from error
