"""What `lessond connect` puts into an agent: files of its own, and entries in the settings."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

HOOK_SECONDS = 10  # how long an agent waits for the hook before it goes on without


@dataclass(frozen=True)
class Launcher:
    """How an agent starts this lessond, whatever its own PATH and environment are."""

    command: tuple[str, ...]
    data: Path
    mcp_env: Mapping[str, str] = field(default_factory=dict)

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
    while the file is as `add` left it, `disconnect` puts the old bytes back by itself.
    """

    path: Path
    add: Callable[[str], str]
    remove: Callable[[str], str]


@dataclass(frozen=True)
class Wiring:
    files: Mapping[Path, str] = field(default_factory=dict)  # lessond's alone
    edits: Sequence[SettingsEdit] = ()  # at most one for each file
    next_step: str | None = None  # what the user has yet to do in the agent, in whole sentences
