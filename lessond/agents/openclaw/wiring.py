"""OpenClaw is connected by one plugin for all its agents, which its config has to name."""

import json
import os
import re
from pathlib import Path

from lessond.agents import plugins
from lessond.agents.agent import Env, HookState
from lessond.agents.fields import mapping, string, strings
from lessond.agents.openclaw import config
from lessond.agents.wiring import Launcher, SettingsEdit, Wiring
from lessond.errors import InputError
from lessond.text import json_edits

_PLUGIN = "extensions/lessond"
_ENTRY = ("plugins", "entries", "lessond")
_ALLOWED = ("plugins", "allow")
_OLDEST = (2026, 5)  # before this, our entry makes OpenClaw refuse its whole config


def build(env: Env, launcher: Launcher) -> Wiring:
    server = {"transport": "stdio", **launcher.mcp_server}
    documents = {
        "package.json": {
            "name": "lessond",
            "version": "1.0.0",
            "type": "module",
            "openclaw": {"extensions": ["./index.js"]},
        },
        "openclaw.plugin.json": {
            "id": "lessond",
            "name": "lessond",
            "activation": {"onStartup": True},
            "configSchema": {"type": "object", "additionalProperties": False},
            "mcpServers": {"lessond": server} if launcher.serves_mcp else {},
        },
    }
    files = {name: f"{json.dumps(each, indent=2)}\n" for name, each in documents.items()}
    files["index.js"] = plugins.source(
        Path(__file__).with_name("plugin.js"), launcher.hook("openclaw")
    )
    reload = mapping(mapping(config.read(env).get("gateway")).get("reload")).get("mode")
    return Wiring(
        {config.home(env) / _PLUGIN / name: text for name, text in files.items()},
        [SettingsEdit(config.path(env), _add, _remove)],
        # A gateway reloads its plugins when the config changes, unless it is set not to.
        "Restart the gateway with `openclaw gateway restart`." if reload == "off" else None,
    )


def state(env: Env) -> HookState:
    folder = config.home(env) / _PLUGIN
    is_whole = all(os.path.isfile(folder / n) for n in ("package.json", "openclaw.plugin.json"))
    if not (is_whole and plugins.is_live(folder / "index.js", env)):
        return HookState.OFF
    section = mapping(config.read(env).get("plugins"))
    entry = mapping(mapping(section.get("entries")).get("lessond"))
    hooks = mapping(entry.get("hooks"))
    switches = (section.get("enabled"), entry.get("enabled"), hooks.get("allowPromptInjection"))
    is_on = (
        False not in switches
        and hooks.get("allowConversationAccess") is True
        and "lessond" not in strings(section.get("deny"))
        and "lessond" in (strings(section.get("allow")) or ["lessond"])
    )
    return HookState.ON if is_on else HookState.WAITING


def _add(text: str) -> str:
    version = string(json_edits.get(text, ("meta", "lastTouchedVersion")))
    if (found := re.match(r"(\d{4})\.(\d\d?)\.", version)) and (
        (int(found[1]), int(found[2])) < _OLDEST
    ):
        raise InputError(
            f"It was last written by OpenClaw {version}, which would refuse it with lessond's "
            "plugin in it. Update OpenClaw, and run `openclaw doctor --fix`."
        )
    text = json_edits.put(text, (*_ENTRY, "enabled"), True)
    text = json_edits.put(text, (*_ENTRY, "hooks", "allowConversationAccess"), True)
    # An empty list allows every plugin, so the first name in it would turn off all the others.
    allowed = strings(json_edits.get(text, _ALLOWED))
    is_needed = allowed and "lessond" not in allowed
    return json_edits.append(text, _ALLOWED, "lessond") if is_needed else text


def _remove(text: str) -> str:
    allowed = json_edits.get(text, _ALLOWED)
    if isinstance(allowed, list) and "lessond" in allowed and len(allowed) > 1:
        text = json_edits.remove(text, (*_ALLOWED, allowed.index("lessond")))
    return json_edits.remove(text, _ENTRY, prune=True)
