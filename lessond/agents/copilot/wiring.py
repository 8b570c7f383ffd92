"""Copilot is connected by a file of hooks, which its CLI and VS Code both load, and by MCP."""

import json
from pathlib import Path

from lessond.agents.agent import Env, HookState, folder_from
from lessond.agents.fields import mapping
from lessond.agents.wiring import (
    HOOK_SECONDS,
    Launcher,
    Wiring,
    server_edit,
    settings_in,
    would_run,
)

_HOOKS = "hooks/lessond.json"


def home(env: Env) -> Path:
    return folder_from(env, "COPILOT_HOME", "~/.copilot")


def wiring(env: Env, launcher: Launcher) -> Wiring:
    hook = {"type": "command", "command": launcher.hook_line("copilot"), "timeout": HOOK_SECONDS}
    # Under Claude Code's names for the events, it describes them as Claude Code does.
    hooks = {"version": 1, "hooks": {"SessionStart": [hook], "PreToolUse": [hook]}}
    step = "Its settings have disableAllHooks. Take that out, or no memory will reach it."
    return Wiring(
        {home(env) / _HOOKS: json.dumps(hooks, indent=2) + "\n"},
        [server_edit(home(env) / "mcp-config.json", launcher, tools=["*"])],
        step if _hooks_are_off(env) else None,
    )


def hook_state(env: Env) -> HookState:
    hooks = mapping(settings_in(home(env) / _HOOKS).get("hooks")).get("SessionStart")
    ours = [mapping(hook) for hook in hooks] if isinstance(hooks, list) else []
    if not any(would_run({"command": str(hook.get("command"))}, env) for hook in ours):
        return HookState.OFF
    return HookState.WAITING if _hooks_are_off(env) else HookState.ON


def _hooks_are_off(env: Env) -> bool:
    files = (home(env) / name for name in ("settings.json", "config.json"))
    return any(settings_in(file).get("disableAllHooks") for file in files)
