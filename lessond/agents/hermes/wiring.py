"""Hermes is connected by a plugin in each profile, which that profile's config has to enable."""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from lessond.agents import plugins
from lessond.agents.agent import Env, HookState, settings_text
from lessond.agents.fields import strings
from lessond.agents.hermes import install
from lessond.agents.wiring import Launcher, SettingsEdit, Wiring, is_our_server
from lessond.errors import InputError

_PLUGIN = "plugins/lessond"
_MANIFEST = 'name: lessond\nversion: "1"\ndescription: Rules and memories from lessond.\n'
_HOMES = "HOMES: dict[str, str] = "
_ENABLED = ("plugins", "enabled")
_SERVER = ("mcp_servers", "lessond")


def build(env: Env, launcher: Launcher) -> Wiring:
    source = plugins.source(Path(__file__).with_name("plugin.py"), launcher.hook("hermes"))
    profiles, files = install.profiles(env), {}
    for profile in profiles:
        homes = json.dumps(install.home_channels(profile), sort_keys=True)
        files[profile / _PLUGIN / "plugin.yaml"] = _MANIFEST
        files[profile / _PLUGIN / "__init__.py"] = source.replace(f"{_HOMES}{{}}", _HOMES + homes)
    step = None
    if _is_too_old(env):
        step = "Update Hermes with `hermes update`. This one cannot run lessond's plugin."
    elif any(os.path.isfile(profile / "gateway.pid") for profile in profiles):
        step = "Restart Hermes's gateway with `hermes gateway restart`."
    return Wiring(
        files,
        [SettingsEdit(each / "config.yaml", partial(_add, launcher), _remove) for each in profiles],
        step,
    )


def state(env: Env) -> HookState:
    states = {_state_of(profile, env) for profile in install.profiles(env)}
    if states == {HookState.OFF}:
        return HookState.OFF
    # While one profile lacks the plugin, files must carry the rules.
    return HookState.ON if states == {HookState.ON} and not _is_too_old(env) else HookState.WAITING


def _state_of(profile: Path, env: Env) -> HookState:
    plugin = profile / _PLUGIN / "__init__.py"
    if not (plugins.is_live(plugin, env) and os.path.isfile(plugin.with_name("plugin.yaml"))):
        return HookState.OFF
    # A gateway loads plugins only as it starts.
    with suppress(OSError):
        if (profile / "gateway.pid").stat().st_mtime_ns < plugin.stat().st_mtime_ns:
            return HookState.WAITING
    from lessond.agents.hermes.yaml_edits import get  # PyYAML is slow to import

    text = settings_text(profile / "config.yaml")
    with suppress(InputError):
        disabled = strings(get(text, ("plugins", "disabled")))
        if "lessond" in strings(get(text, _ENABLED)) and "lessond" not in disabled:
            return HookState.ON
    return HookState.WAITING


def _is_too_old(env: Env) -> bool:
    source = install.source(env)
    return source is not None and not os.path.exists(source / "hermes_cli/middleware.py")


def _add(launcher: Launcher, text: str) -> str:
    from lessond.agents.hermes.yaml_edits import extend, get, remove

    enabled = get(text, _ENABLED)
    if not (isinstance(enabled, list) and "lessond" in enabled):
        text = extend(text, _ENABLED, ["lessond"])
    wanted = launcher.mcp_server if launcher.serves_mcp else None
    if is_our_server(listed := get(text, _SERVER)) and listed != wanted:
        text = remove(text, _SERVER)
    # An entry that the user has made under that name stays as it is.
    if wanted and get(text, _SERVER) is None:
        text = extend(remove(text, _SERVER), _SERVER[:1], {"lessond": wanted})
    return text


def _remove(text: str) -> str:
    from lessond.agents.hermes.yaml_edits import get, remove

    if is_our_server(get(text, _SERVER)):
        text = remove(text, _SERVER)
    return remove(text, (*_ENABLED, "lessond"))
