"""Writing the files that the hook reads. `hook/prepared.py` lists them."""

import json
from collections.abc import Mapping
from contextlib import suppress

from lessond.app import App
from lessond.hook import prepared
from lessond.store import keyvalue
from lessond.store.own_files import write_privately

UNCONNECTED, UNTRUSTED = "unconnected", "untrusted"


def prepare(app: App, name: str, content: Mapping[str, object]) -> None:
    """Replace one of the files in a single step, unless it is up to date."""
    path, data = app.folders.data / prepared.FOLDER / name, json.dumps(content, sort_keys=True)
    with suppress(FileNotFoundError):
        if path.read_bytes() == data.encode():
            return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_privately(path, data.encode())


def note_unconnected(app: App) -> None:
    """Record the installed agents that do not run the hook. `status` has no time to find out."""
    from lessond.agents.agent import HookState
    from lessond.agents.registry import AGENTS

    installed = (agent for agent in AGENTS.values() if agent.wiring and agent.installed(app.env))
    states = {agent.title: agent.hook_state(app.env) for agent in installed}
    for key, wanted in ((UNCONNECTED, HookState.OFF), (UNTRUSTED, HookState.WAITING)):
        titles = [title for title, state in states.items() if state is wanted]
        with app.store.read() as tx:
            if (keyvalue.get(tx, key) or []) == titles:
                continue
        with app.store.write() as tx:
            keyvalue.put(tx, key, titles)
