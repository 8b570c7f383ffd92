"""pi is connected by one extension file, which it loads without a change to its settings."""

from fnmatch import fnmatch
from pathlib import Path

from lessond.agents import plugins
from lessond.agents.agent import Env, HookState
from lessond.agents.fields import strings
from lessond.agents.wiring import Launcher, Wiring, settings_in

_EXTENSION = "extensions/lessond.js"


def build(home: Path, launcher: Launcher) -> Wiring:
    server = launcher.mcp_server if launcher.serves_mcp else None
    source = plugins.source(Path(__file__).with_name("plugin.js"), launcher.hook("pi"), server)
    return Wiring({home / _EXTENSION: source})


def state(home: Path, env: Env) -> HookState:
    if not plugins.is_live(file := home / _EXTENSION, env):
        return HookState.OFF
    listed = strings(settings_in(home / "settings.json").get("extensions"))
    excluded = [entry[1:].removeprefix("./") for entry in listed if entry.startswith(("-", "!"))]
    names = (_EXTENSION, file.name, str(file))
    is_excluded = any(fnmatch(name, pattern) for pattern in excluded for name in names)
    return HookState.WAITING if is_excluded else HookState.ON
