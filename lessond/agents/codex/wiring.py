"""Connecting Codex: three hooks in hooks.json, and the MCP server in config.toml.

Codex runs a hook only once the user has trusted it. It notes that in config.toml, under the hook's
position in hooks.json and with a hash of its entry. So ours go last, and when they are taken out,
the notes on any later hooks move with those hooks. lessond never marks a hook as trusted.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from lessond.agents.agent import Env, HookState, folder_from
from lessond.agents.fields import Record, mapping
from lessond.agents.wiring import (
    HOOK_SECONDS,
    Launcher,
    SettingsEdit,
    Wiring,
    hooks_of_ours,
    is_our_server,
    settings_in,
    would_run,
)
from lessond.text import json_edits, toml_edits
from lessond.text.files import encode_like

_EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
}
_SERVER = ("mcp_servers", "lessond")
_TRUST = ("hooks", "state")


def home(env: Env) -> Path:
    return folder_from(env, "CODEX_HOME", "~/.codex")


def wiring(env: Env, launcher: Launcher) -> Wiring:
    hooks, config = home(env) / "hooks.json", home(env) / "config.toml"
    edits = [
        SettingsEdit(hooks, partial(_with_hooks, launcher), _without_hooks),
        SettingsEdit(config, partial(_with_server, launcher), partial(_without_ours, hooks)),
    ]
    step = "Start Codex and trust lessond's three hooks when it asks, or with /hooks."
    if _hooks_are_off(settings_in(config)):
        step = f"Turn `hooks` on under [features] in its config.toml. {step}"
    if _has_a_mark(hooks):
        step = f"Save {hooks} as UTF-8 with no byte order mark, or Codex cannot read it. {step}"
    is_done = hook_state(env) is HookState.ON
    return Wiring(edits=edits, next_step=None if is_done else step)


def hook_state(env: Env) -> HookState:
    file = home(env) / "hooks.json"
    hooks, config = settings_in(file), settings_in(home(env) / "config.toml")
    notes = mapping(mapping(config.get("hooks")).get("state"))

    def runs(event: str, label: str) -> bool:
        for (group, place), hook in hooks_of_ours(hooks, event).items():
            note = mapping(notes.get(f"{_name_of(file, env)}:{label}:{group}:{place}"))
            is_trusted = note.get("trusted_hash") == _hash(label, hook)
            if is_trusted and note.get("enabled", True) and would_run(hook, env):
                return True
        return False

    if not hooks_of_ours(hooks, "SessionStart"):
        return HookState.OFF
    # Guards and reminders need the other two hooks, so one that is trusted is not enough.
    is_on = all(starmap(runs, _EVENTS.items())) and not _hooks_are_off(config)
    return HookState.ON if is_on and not _has_a_mark(file) else HookState.WAITING


def _has_a_mark(file: Path) -> bool:
    """Codex cannot parse a file with a byte order mark, and then runs none of its hooks."""
    with suppress(OSError):
        return encode_like(file.read_bytes(), "") != b""
    return False


def _name_of(file: Path, env: Env) -> Path:
    """Codex resolves the links in CODEX_HOME, but not those in its usual home."""
    return Path(os.path.realpath(file.parent), file.name) if env.get("CODEX_HOME") else file


def _hooks_are_off(config: Record) -> bool:
    features = mapping(config.get("features"))
    return features.get("hooks", features.get("codex_hooks")) is False


def _hash(label: str, hook: Record) -> str:
    """What Codex stores for a hook with no matcher. With one, it would miss some events."""
    entry = {"event_name": label, "hooks": [{"async": False, **hook}]}
    text = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _with_hooks(launcher: Launcher, text: str) -> str:
    for event in _EVENTS:
        hook: dict[str, Any] = {"type": "command", "command": launcher.hook_line("codex")}
        hook["timeout"] = HOOK_SECONDS
        if event == "SessionStart":
            # Codex would cut the text at 2,500 tokens. lessond's own budgets limit it instead.
            hook["additionalContextLimit"] = 0
        if ours := hooks_of_ours(json_edits.parse(text, strict=True), event):
            group, place = min(ours)
            text = json_edits.put(text, ["hooks", event, group, "hooks", place], hook)
        else:
            text = json_edits.append(text, ["hooks", event], {"hooks": [hook]})
    return text


def _without_hooks(text: str) -> str:
    for event in _EVENTS:
        for group, place in reversed(hooks_of_ours(json_edits.parse(text), event)):
            keys: list[str | int] = ["hooks", event, group, "hooks", place]
            is_alone = len(json_edits.get(text, keys[:-1])) == 1
            text = json_edits.remove(text, keys[:3] if is_alone else keys, prune=True)
    return text


def _with_server(launcher: Launcher, text: str) -> str:
    server = toml_edits.get(text, _SERVER)
    # One that the user has added by hand stays as it is.
    if not launcher.serves_mcp or not (server is None or is_our_server(server)):
        return text
    values = {key: value for key, value in launcher.mcp_server.items() if value}
    return toml_edits.update(text, *_SERVER, values)


def _without_ours(file: Path, text: str) -> str:
    if is_our_server(toml_edits.get(text, _SERVER)):
        text = toml_edits.remove(text, _SERVER)
    notes, hooks = mapping(toml_edits.get(text, _TRUST)), settings_in(file)
    names = "|".join(re.escape(f"{at}/{file.name}") for at in (file.parent, file.parent.resolve()))
    moves = {}
    for key in notes:
        for event, label in _EVENTS.items():
            if found := re.fullmatch(rf"(?:{names}):{label}:(\d+):(\d+)", key):
                now = _position_afterwards(hooks, event, int(found[1]), int(found[2]))
                if now is None:
                    text = toml_edits.remove(text, [*_TRUST, key])
                else:
                    moves[key] = f"{key[: found.start(1)]}{now[0]}:{now[1]}"
    if notes and toml_edits.get(text, _TRUST) == {}:
        text = toml_edits.remove(text, _TRUST)
    return re.sub(rf"(?:{names}):\w+:\d+:\d+", lambda key: moves.get(key[0], key[0]), text)


def _position_afterwards(
    hooks: Record, event: str, group: int, place: int
) -> tuple[int, int] | None:
    """Where a hook will stand once ours are gone. None for one of ours."""
    ours = hooks_of_ours(hooks, event)
    if (group, place) in ours:
        return None
    before = [g for g, _ in ours if g < group]
    emptied = {g for g in before if before.count(g) == len(hooks["hooks"][event][g]["hooks"])}
    return group - len(emptied), place - sum(g == group and p < place for g, p in ours)
