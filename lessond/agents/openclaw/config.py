"""OpenClaw's config, and the workspaces that follow from it."""

import os
import re
from pathlib import Path
from typing import Any

from lessond.agents.agent import Env, expand
from lessond.agents.fields import Record, mapping, string, strings
from lessond.agents.wiring import settings_in

_DEEPEST_INCLUDE = 10
_LONGEST_ID = 64


def home(env: Env) -> Path:
    if state := env.get("OPENCLAW_STATE_DIR"):
        return expand(state, env).absolute()
    base = expand(env.get("OPENCLAW_HOME") or "~", env).absolute()
    if (profile := env.get("OPENCLAW_PROFILE") or "default") != "default":
        return base / f".openclaw-{profile}"
    current, former = base / ".openclaw", base / ".clawdbot"
    return former if os.path.isdir(former) and not os.path.isdir(current) else current


def path(env: Env) -> Path:
    if chosen := env.get("OPENCLAW_CONFIG_PATH"):
        return expand(chosen, env).absolute()
    current, former = home(env) / "openclaw.json", home(env) / "clawdbot.json"
    return former if os.path.isfile(former) and not os.path.isfile(current) else current


def read(env: Env) -> Record:
    return mapping(_with_includes(settings_in(file := path(env)), (file,)))


def workspaces(env: Env) -> list[Path]:
    agents = mapping(read(env).get("agents"))
    roster = _roster(agents)
    common = string(mapping(agents.get("defaults")).get("workspace")).strip()
    default = common or env.get("OPENCLAW_WORKSPACE_DIR") or f"{home(env)}/workspace"
    heir = _heir(agents, roster)
    found = []
    for name, entry in roster.items():
        implicit = f"{common}/{name}" if common else f"{home(env)}/workspace-{name}"
        own = string(entry.get("workspace")).strip()
        written = own or (default if name == heir else implicit)
        found.append(expand(re.sub(r"\$\{(\w+)\}", lambda v: env.get(v[1], v[0]), written), env))
    # A relative path, or a variable that only the gateway has, cannot be resolved from here.
    return list(dict.fromkeys(p for p in found if p.is_absolute() and "${" not in str(p)))


def _roster(agents: Record) -> dict[str, Record]:
    listed = agents["list"] if isinstance(agents.get("list"), list) else []
    entries = mapping(agents.get("entries")) or {string(mapping(e).get("id")): e for e in listed}
    return {_id(name): mapping(entry) for name, entry in entries.items()} or {"main": {}}


def _id(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]+", "-", name.strip().lower()).strip("-")[:_LONGEST_ID] or "main"


def _heir(agents: Record, roster: dict[str, Record]) -> str | None:
    """The agent that gets the default workspace, if any does. Its name plays no part."""
    marked = [name for name, entry in roster.items() if entry.get("default") is True]
    if len(marked) == 1 and agents.get("ownership") != "explicit":
        return marked[0]
    is_plain_list = not (agents.get("entries") or marked or agents.get("ownership"))
    return next(iter(roster)) if len(roster) == 1 or is_plain_list else None


def _with_includes(value: Any, files: tuple[Path, ...]) -> Any:
    """`files` are those that led here, the last of which holds the value."""
    if isinstance(value, list):
        return [_with_includes(item, files) for item in value]
    if not isinstance(value, dict):
        return value
    whole: Record = {}
    for name in strings(value.get("$include")):
        file = files[-1].parent / name
        if file not in files and len(files) <= _DEEPEST_INCLUDE:
            whole = _merged(whole, _with_includes(settings_in(file), (*files, file)))
    rest = {key: _with_includes(item, files) for key, item in value.items() if key != "$include"}
    return _merged(whole, rest)


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merged(first.get(key), value) for key, value in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second
