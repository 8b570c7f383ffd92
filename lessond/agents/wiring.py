"""What `lessond connect` puts into an agent: files of its own, and entries in the settings."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from lessond.agents.fields import Record, mapping, string
from lessond.config.folders import Folders
from lessond.errors import InputError
from lessond.text.files import decode

HOOK_SECONDS = 10  # how long an agent waits for the hook before it goes on without
# Without -EP, Python would import modules from the project in which the agent works.
PYTHON_OPTIONS = ("-EP", "-m", "lessond")

_OUR_HOOK = re.compile(r"\blessond'? hook [\w-]+ --data ")


@dataclass(frozen=True)
class Launcher:
    """How an agent starts this lessond, whatever its own PATH and environment are."""

    command: tuple[str, ...]
    data: Path
    mcp_env: Mapping[str, str] = field(default_factory=dict)
    serves_mcp: bool = True  # False without the `mcp` extra, when no server should be listed

    def hook(self, agent: str) -> list[str]:
        return [*self.command, "hook", agent, "--data", str(self.data)]

    def hook_line(self, agent: str) -> str:
        """The hook for a shell. It cannot fail, since some exit statuses block the agent."""
        return f"{shlex.join(self.hook(agent))} 2>/dev/null || true"

    @property
    def mcp(self) -> list[str]:
        return [*self.command, "mcp"]

    @property
    def mcp_server(self) -> dict[str, object]:
        """The MCP server in the form that most agents' settings share."""
        return {"command": self.mcp[0], "args": self.mcp[1:], "env": dict(self.mcp_env)}


@dataclass(frozen=True)
class SettingsEdit:
    """A change to a file that is the user's. A missing file is given as empty text.

    Both functions are idempotent and keep all else in the text. They raise InputError for a text
    that cannot be parsed, and the caller names the file. `add` replaces what an earlier lessond at
    another path added, and `remove` takes that out too.

    `remove` need not restore the layout, or drop a table that `add` made and that is now empty:
    unless the user has changed the rest, `disconnect` puts the old bytes back by itself.
    """

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]


@dataclass(frozen=True)
class Wiring:
    files: Mapping[Path, str] = field(default_factory=dict)  # lessond's alone
    edits: Sequence[SettingsEdit] = ()  # at most one for each file
    next_step: str | None = None  # what the user has yet to do in the agent, in whole sentences


def settings_in(path: Path) -> Record:
    """What an agent's JSON or TOML file says. Nothing, if it is missing or broken."""
    from lessond.text import json_edits, toml_edits

    with suppress(OSError, InputError):
        text = decode(path.read_bytes(), "replace") if os.path.isfile(path) else ""
        if path.suffix == ".toml":
            return toml_edits.parse(text)
        with suppress(InputError):  # the quick way, for the megabytes in ~/.claude.json
            return mapping(json_edits.parse(text, strict=True))
        return mapping(json_edits.parse(text))
    return {}


def hooks_of_ours(settings: object, event: str) -> dict[tuple[int, int], Record]:
    """lessond's entries among hooks in Claude Code's form, by group and by place in the group."""
    groups = _listed(mapping(mapping(settings).get("hooks")).get(event))
    return {
        (number, place): hook
        for number, group in enumerate(groups)
        for place, hook in enumerate(_listed(mapping(group).get("hooks")))
        if _OUR_HOOK.search(string(mapping(hook).get("command")))
    }


def would_run(hook: Record, env: Mapping[str, str]) -> bool:
    """Whether one of our entries names a program that is still there, and the data in use."""
    with suppress(ValueError, OSError):
        words = shlex.split(hook["command"])
        data = Path(words[words.index("--data") + 1])
        return os.access(words[0], os.X_OK) and data.resolve() == Folders.of(env).data.resolve()
    return False


def is_our_server(server: object) -> bool:
    """Whether `connect` wrote this MCP entry, and not the user."""
    return mapping(server).get("args") == [*PYTHON_OPTIONS, "mcp"]


def server_edit(path: Path, launcher: Launcher, **more: object) -> SettingsEdit:
    """Lists the MCP server in a JSON file. One that the user has put there stays."""
    from lessond.text import json_edits

    keys, server = ("mcpServers", "lessond"), launcher.mcp_server | more

    def remove(text: str) -> str:
        is_ours = is_our_server(json_edits.get(text, keys))
        return json_edits.remove(text, keys) if is_ours else text

    def add(text: str) -> str:
        listed = json_edits.get(text, keys)
        if not launcher.serves_mcp:
            return remove(text)
        is_due = listed is None or (is_our_server(listed) and listed != server)
        return json_edits.put(text, keys, server) if is_due else text

    return SettingsEdit(path, add, remove)


def _listed(value: object) -> list[Record]:
    return value if isinstance(value, list) else []
