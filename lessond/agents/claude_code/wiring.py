"""Connecting Claude Code, by a plugin that it loads from its skills folder without being told.

The plugin holds no SKILL.md, so neither Claude Code nor lessond takes it for a skill.
"""

import json
from pathlib import Path
from typing import Any

from lessond.agents.agent import Env, HookState, folder_from, user_home
from lessond.agents.fields import Record, mapping
from lessond.agents.wiring import (
    HOOK_SECONDS,
    Launcher,
    SettingsEdit,
    Wiring,
    hooks_of_ours,
    settings_in,
    would_run,
)
from lessond.text import json_edits

_MANIFEST = "skills/lessond/.claude-plugin/plugin.json"
_HOOKS = "skills/lessond/hooks/hooks.json"
_PLUGIN = "lessond@skills-dir"


def home(env: Env) -> Path:
    return folder_from(env, "CLAUDE_CONFIG_DIR", "~/.claude")


def wiring(env: Env, launcher: Launcher) -> Wiring:
    manifest: dict[str, Any] = {
        "name": "lessond",
        "description": "Your approved rules and memories. `lessond disconnect` removes this.",
    }
    state = (home(env) if env.get("CLAUDE_CONFIG_DIR") else user_home(env)) / ".claude.json"
    # A server that the user has added by hand stays, and must not be listed twice.
    if launcher.serves_mcp and "lessond" not in mapping(settings_in(state).get("mcpServers")):
        manifest["mcpServers"] = {"lessond": launcher.mcp_server}
    hook = {"type": "command", "command": launcher.hook_line("claude-code")}
    groups = [{"hooks": [hook | {"timeout": HOOK_SECONDS}]}]
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse"), groups)
    files = {_MANIFEST: manifest, _HOOKS: {"hooks": events}}
    settings = home(env) / "settings.json"
    return Wiring(
        {home(env) / name: json.dumps(value, indent=2) + "\n" for name, value in files.items()},
        # Nothing is added there, but only readable settings tell whether the plugin will run.
        [SettingsEdit(settings, add=_checked, remove=lambda text: text)],
        _obstacle(settings_in(settings)),
    )


def hook_state(env: Env) -> HookState:
    ours = hooks_of_ours(settings_in(home(env) / _HOOKS), "SessionStart")
    if not ours or not settings_in(home(env) / _MANIFEST):
        return HookState.OFF
    is_held_up = _obstacle(settings_in(home(env) / "settings.json"))
    runs = any(would_run(hook, env) for hook in ours.values())
    return HookState.ON if runs and not is_held_up else HookState.WAITING


def _obstacle(settings: Record) -> str | None:
    if settings.get("disableAllHooks"):
        return "Its settings have disableAllHooks. Take that out, or no memory will reach it."
    if mapping(settings.get("enabledPlugins")).get(_PLUGIN) is False:
        return f"You have disabled the plugin. Run `claude plugin enable {_PLUGIN}`."
    return None


def _checked(text: str) -> str:
    json_edits.parse(text)
    return text
