"""The small programs, in Python or JavaScript, by which an agent with no hooks calls ours."""

import json
import re
import shlex
from pathlib import Path

from lessond.agents.agent import Env, settings_text
from lessond.agents.fields import parse, strings
from lessond.agents.wiring import would_run

_HOOK = re.compile(r"^((?:const )?HOOK\b[^=]*= )(\[.*\])", re.MULTILINE)


def source(template: Path, hook: list[str]) -> str:
    """The plugin, with the hook's command in its list `HOOK`."""
    command = json.dumps(hook, ensure_ascii=False)
    return _HOOK.sub(lambda line: line[1] + command, settings_text(template))


def is_live(plugin: Path, env: Env) -> bool:
    """Whether a plugin is there, and calls a lessond that is there too."""
    line = _HOOK.search(settings_text(plugin))
    return line is not None and would_run({"command": shlex.join(strings(parse(line[2])))}, env)
