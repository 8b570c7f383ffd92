"""OpenCode is connected by one plugin file, which it loads without a change to its settings."""

from pathlib import Path

from lessond.agents import plugins
from lessond.agents.agent import Env, HookState, folder_from, rows_in
from lessond.agents.wiring import Launcher, Wiring

_PLUGIN = "plugins/lessond.js"


def home(env: Env) -> Path:
    return folder_from(env, "XDG_CONFIG_HOME", "~/.config") / "opencode"


def database(env: Env) -> Path:
    folder = folder_from(env, "XDG_DATA_HOME", "~/.local/share") / "opencode"
    return folder / (env.get("OPENCODE_DB") or "opencode.db")


def wiring(env: Env, launcher: Launcher) -> Wiring:
    template, hook = Path(__file__).with_name("plugin.js"), launcher.hook("opencode")
    server = {"type": "local", "command": launcher.mcp, "environment": dict(launcher.mcp_env)}
    source = plugins.source(template, hook, server if launcher.serves_mcp else None)
    step = "OpenCode 2 does not run this plugin, so files go on carrying its rules."
    return Wiring({home(env) / _PLUGIN: source}, next_step=step if _is_version_2(env) else None)


def hook_state(env: Env) -> HookState:
    if not plugins.is_live(home(env) / _PLUGIN, env):
        return HookState.OFF
    return HookState.WAITING if _is_version_2(env) else HookState.ON


def _is_version_2(env: Env) -> bool:
    return bool(rows_in(database(env), "SELECT 1 FROM session_v2 LIMIT 1"))
