"""The small programs, in Python or JavaScript, by which an agent with no hooks calls ours."""

import json
import re
import shlex
from pathlib import Path

from lessond.agents.agent import Env, settings_text
from lessond.agents.fields import parse, strings
from lessond.agents.wiring import would_run

_HOOK = re.compile(r"^((?:const )?HOOK\b[^=]*= )(\[.*\])", re.MULTILINE)


def source(template: Path, hook: list[str], server: object = None) -> str:
    """The plugin, with the hook's command in `HOOK`, and any MCP server in `MCP_SERVER`."""
    command = json.dumps(hook, ensure_ascii=False)
    text = _HOOK.sub(lambda line: line[1] + command, settings_text(template))
    return text.replace("MCP_SERVER = null", f"MCP_SERVER = {json.dumps(server)}", 1)


def is_live(plugin: Path, env: Env) -> bool:
    """Whether a plugin is there, and calls a lessond that is there too."""
    line = _HOOK.search(settings_text(plugin))
    return line is not None and would_run({"command": shlex.join(strings(parse(line[2])))}, env)
