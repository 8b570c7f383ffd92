"""Connecting Cursor: two hooks in hooks.json, and the MCP server in mcp.json."""

import json
import shlex
from functools import partial
from pathlib import Path

from lessond.agents.agent import Env, HookState, folder_from
from lessond.agents.fields import mapping, string
from lessond.agents.wiring import (
    HOOK_SECONDS,
    Launcher,
    SettingsEdit,
    Wiring,
    server_edit,
    settings_in,
    would_run,
)
from lessond.hook.prepared import CURSOR_GOES_ON
from lessond.text import json_edits

_EVENTS = {"sessionStart": {}, "preToolUse": CURSOR_GOES_ON}  # with the answer that changes nothing


def home(env: Env) -> Path:
    return folder_from(env, "CURSOR_CONFIG_DIR", "~/.cursor")


def wiring(env: Env, launcher: Launcher) -> Wiring:
    hooks = SettingsEdit(home(env) / "hooks.json", partial(_with_hooks, launcher), _without_hooks)
    return Wiring(edits=[hooks, server_edit(home(env) / "mcp.json", launcher)])


def hook_state(env: Env) -> HookState:
    ours = _ours(settings_in(home(env) / "hooks.json"), "sessionStart").values()
    return HookState.ON if any(would_run({"command": c}, env) for c in ours) else HookState.OFF


def _ours(settings: object, event: str) -> dict[int, str]:
    """The script in each of lessond's entries, by its place in the list."""
    hooks = mapping(mapping(settings).get("hooks")).get(event)
    found = {}
    for place, hook in enumerate(hooks if isinstance(hooks, list) else ()):
        command = string(mapping(hook).get("command"))
        if command.startswith("/bin/sh -c '") and "lessond hook cursor --data " in command:
            found[place] = command[12:-1].replace("'\"'\"'", "'")
    return found


def _with_hooks(launcher: Launcher, text: str) -> str:
    if json_edits.get(text, ("version",)) is None:
        text = json_edits.put(text, ("version",), 1)
    for event, nothing in _EVENTS.items():
        # Cursor blocks a tool unless it gets an answer, so there is one even if lessond is gone.
        fallback = f"echo {shlex.quote(json.dumps(nothing))}"
        script = f"{shlex.join(launcher.hook('cursor'))} 2>/dev/null | grep '^{{' || {fallback}"
        hook = {"command": shlex.join(["/bin/sh", "-c", script]), "timeout": HOOK_SECONDS}
        ours = _ours(json_edits.parse(text), event)
        if not ours:
            text = json_edits.append(text, ("hooks", event), hook)
        for place in (place for place in ours if ours[place] != script):
            text = json_edits.put(text, ("hooks", event, place), hook)
    return text


def _without_hooks(text: str) -> str:
    for event in _EVENTS:
        for place in reversed(_ours(json_edits.parse(text), event)):
            text = json_edits.remove(text, ("hooks", event, place), prune=True)
    return text
