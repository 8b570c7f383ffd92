"""Gemini CLI is connected by an extension, which it loads without a change to its settings."""

import json
import os
from pathlib import Path

from lessond.agents.agent import Env, HookState
from lessond.agents.fields import mapping, strings
from lessond.agents.wiring import (
    HOOK_SECONDS,
    Launcher,
    Wiring,
    hooks_of_ours,
    settings_in,
    would_run,
)
from lessond.hook.prepared import GEMINI_PROCESS

_EXTENSION = "extensions/lessond"
_TELLS_WHO_ASKS = f"{GEMINI_PROCESS}=$PPID "
_HOOKS = {
    "SessionStart": "lessond-start",
    "BeforeModel": "lessond-context",
    "BeforeTool": "lessond-tool",
}


def build(home: Path, launcher: Launcher) -> Wiring:
    command = _TELLS_WHO_ASKS + launcher.hook_line("gemini-cli")
    hook = {"type": "command", "command": command, "timeout": HOOK_SECONDS * 1000}
    documents = {
        "gemini-extension.json": {
            "name": "lessond",
            "version": "1.0.0",
            "mcpServers": {"lessond": launcher.mcp_server} if launcher.serves_mcp else {},
        },
        "hooks/hooks.json": {
            "hooks": {event: [{"hooks": [{"name": n, **hook}]}] for event, n in _HOOKS.items()}
        },
    }
    folder = home / _EXTENSION
    return Wiring({folder / n: f"{json.dumps(each, indent=2)}\n" for n, each in documents.items()})


def state(home: Path, env: Env) -> HookState:
    ours = hooks_of_ours(settings_in(home / _EXTENSION / "hooks/hooks.json"), "BeforeModel")
    commands = [hook["command"].removeprefix(_TELLS_WHO_ASKS) for hook in ours.values()]
    is_live = any(would_run({"command": command}, env) for command in commands)
    if not (is_live and os.path.isfile(home / _EXTENSION / "gemini-extension.json")):
        return HookState.OFF
    settings = settings_in(home / "settings.json")
    hooks, security = mapping(settings.get("hooksConfig")), mapping(settings.get("security"))
    enablement = settings_in(home / "extensions/extension-enablement.json")
    folders = strings(mapping(enablement.get("lessond")).get("overrides"))
    is_held_back = (
        hooks.get("enabled") is False
        or {_HOOKS["SessionStart"], _HOOKS["BeforeModel"]} & set(strings(hooks.get("disabled")))
        # Such a list admits only extensions that Gemini itself has installed.
        or security.get("allowedExtensions")
        # Where it is off in even one folder, files must carry the rules.
        or any(folder.startswith("!") for folder in folders)
    )
    return HookState.WAITING if is_held_back else HookState.ON
