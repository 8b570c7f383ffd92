"""The briefing for an agent's start-up hook.

Every session waits for it, and loading an `App` takes longer than it may. So this reads the one
setting that it needs for itself, and imports neither pydantic nor the store.
"""

import tomllib
from collections.abc import Mapping
from itertools import chain

from lessond.agents.places import project_of
from lessond.config.folders import Folders, home_of
from lessond.errors import ConfigError
from lessond.handlers.restoring import finish_restore
from lessond.learning.memory.briefing import briefing
from lessond.learning.memory.keys import DEFAULT_USER
from lessond.learning.memory.notes import Layer
from lessond.store.memory.confirmed import confirmed_rules
from lessond.store.memory.shelf import Shelf
from lessond.textfile import read_text

_CONFIG_BYTES = 1 << 20


def context(env: Mapping[str, str], folder: str, user: str | None, budget: int) -> str:
    """The confirmed rules, then the permanent memories, newest first, that apply in a folder."""
    folders, project = Folders.of(env), project_of(folder, home_of(env))
    finish_restore(folders)
    shelf = Shelf(folders.data, _configured_user(env, folders) if user is None else user)
    notes = (note for note in shelf.notes(Layer.PERMANENT) if note.project in (None, project))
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
