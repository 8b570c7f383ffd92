"""Wiring lessond into an agent and taking it out again: wholly, or not at all.

No copy of an agent's settings is kept, since they may hold secrets. Taking our entry out leaves
nearly the old text, and `connections.json` notes only the few characters by which it differs.
"""

import hashlib
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lessond.agents.agent import Agent, HookState
from lessond.agents.registry import AGENTS
from lessond.agents.wiring import PYTHON_OPTIONS, Launcher, SettingsEdit, Wiring
from lessond.app import App
from lessond.app.inbox import unified_diff
from lessond.delivery import deliveries
from lessond.delivery.converging import deliver
from lessond.delivery.deliveries import DeliveryState
from lessond.errors import InputError
from lessond.store import journal
from lessond.store.journal import Write
from lessond.store.own_files import write_privately
from lessond.text.display import Json, counted
from lessond.text.files import decode, encode_like

NOTES = "connections.json"  # {agent: {"files": [path], "settings": {path: its way back}}}

_WORDS = re.compile(r"\w+|.", re.DOTALL)


@dataclass(frozen=True)
class Plan:
    agent: Agent
    writes: Sequence[Write] = ()
    notes: Json | None = None  # what to remember of a connection; None when disconnecting
    settings: frozenset[Path] = field(default_factory=frozenset)  # the files that are the user's
    error: str | None = None


def launcher_of(app: App) -> Launcher:
    places = {n: app.env[n] for n in ("XDG_CONFIG_HOME", "XDG_DATA_HOME") if app.env.get(n)}
    if app.env.get("LESSOND_HOME"):
        places = {"LESSOND_HOME": str(app.folders.data)}
    command = (sys.executable, *PYTHON_OPTIONS)
    return Launcher(command, app.folders.data, places, serves_mcp=bool(find_spec("mcp")))


def agents_named(app: App, names: Sequence[str]) -> list[Agent]:
    """With no names, every installed agent that can be connected."""
    known = {name: agent for name, agent in AGENTS.items() if agent.wiring}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"lessond cannot connect {unknown[0]}. Nothing was changed. "
            f"Choose from {', '.join(known)}."
        )
    named = [known[name] for name in dict.fromkeys(names)]
    return named or [agent for agent in known.values() if agent.installed(app.env)]


def plan(app: App, agent: Agent, *, connect: bool) -> Plan:
    """Work out the writes. Nothing changes until `carry_out`."""
    try:
        return (_connection if connect else _disconnection)(app, agent)
    except InputError as error:
        return Plan(agent, error=f"{error} Nothing of {agent.title}'s was changed.")


def carry_out(app: App, plan: Plan) -> Plan:
    """Make the writes. If one fails the others are undone, and the plan returned has the error."""
    if plan.error:
        return plan
    with journal.writing(app.store):
        if plan.notes:
            _note(app, plan.agent, plan.notes)
        if failures := _write(app, plan.writes):
            made = [write for write in plan.writes if write.path not in failures]
            _write(app, [Write(write.path, write.after, write.before) for write in made[::-1]])
            path, why = next(iter(failures.items()))
            error = f"{app.short(path)} cannot be written: {why}. Put that right and try again."
            return Plan(plan.agent, error=f"{error} Nothing of {plan.agent.title}'s was changed.")
        if not plan.notes:
            _note(app, plan.agent, None)
    return plan


def converge(app: App) -> list[str]:
    """Move the rules to where each agent now gets them, and say what has moved."""
    before = _rules_by_place(app)
    deliver(app, recheck=True)
    after = _rules_by_place(app)
    return [
        *(f"{counted(n, 'rule')} now in {place}." for place, n in (after - before).items()),
        *(f"{counted(n, 'rule')} no longer in {place}." for place, n in (before - after).items()),
    ]


def describe(app: App, plan: Plan) -> Json:
    """The changes of a plan, and how its agent stands at present."""
    state = plan.agent.hook_state(app.env)
    is_wired = plan.notes is not None and not plan.error
    return {
        "agent": plan.agent.name,
        "connected": is_wired or state is not HookState.OFF,
        "changes": [_change(plan, write) for write in plan.writes],
        "next_step": _wiring(app, plan.agent).next_step if is_wired else None,
        "error": plan.error,
    }


def _change(plan: Plan, write: Write) -> Json:
    texts = (decode(data or b"", "replace") for data in (write.before, write.after))
    action = "create" if write.before is None else "delete" if write.after is None else "edit"
    diff = unified_diff(write.path, *texts) if write.path in plan.settings else None
    return {"path": str(write.path), "action": action, "diff": diff}


def _wiring(app: App, agent: Agent) -> Wiring:
    assert agent.wiring
    return agent.wiring(app.env, launcher_of(app))


def _connection(app: App, agent: Agent) -> Plan:
    if not agent.installed(app.env):
        raise InputError(f"{agent.title} has no folder here. Install it and start it once.")
    wiring, noted = _wiring(app, agent), _notes(app).get(agent.name, {})
    ways_back = noted.get("settings", {})
    is_new = agent.hook_state(app.env) is HookState.OFF
    files: dict[Path, str | None] = {Path(old): None for old in noted.get("files", ())}
    writes = [_own_file(app, path, text) for path, text in (files | dict(wiring.files)).items()]
    for edit in wiring.edits:
        with _naming(app, edit.path):
            before = journal.contents(edit.path)
            old = decode(before or b"")
            if (new := edit.add(old)) == old:
                continue
            writes.append(Write(edit.path, before, encode_like(before or b"", new)))
            # When the wiring is only repaired, the way back to the text before it still holds.
            if (is_new and str(edit.path) not in ways_back) or edit.remove(old) == old:
                ways_back[str(edit.path)] = _way_back(edit.remove(new), old, made=before is None)
    notes = {"files": list(map(str, wiring.files)), "settings": ways_back}
    return replace(_plan_of(agent, wiring, writes), notes=notes)


def _disconnection(app: App, agent: Agent) -> Plan:
    wiring, noted = _wiring(app, agent), _notes(app).get(agent.name, {})
    ways_back = noted.get("settings", {})
    writes = [_unedited(app, edit, ways_back.get(str(edit.path), {})) for edit in wiring.edits]
    files = dict.fromkeys([*wiring.files, *map(Path, noted.get("files", ()))])
    return _plan_of(agent, wiring, [*writes, *(_own_file(app, path, None) for path in files)])


def _plan_of(agent: Agent, wiring: Wiring, writes: list[Write]) -> Plan:
    due = [write for write in writes if write.before != write.after]
    return Plan(agent, due, settings=frozenset(edit.path for edit in wiring.edits))


def _own_file(app: App, path: Path, text: str | None) -> Write:
    with _naming(app, path):
        return Write(path, journal.contents(path), None if text is None else os.fsencode(text))


def _unedited(app: App, edit: SettingsEdit, way_back: Json) -> Write:
    with _naming(app, edit.path):
        before = journal.contents(edit.path)
        text = decode(before or b"")
        try:
            text = text and edit.remove(text)
        except InputError:
            if "lessond" in text:  # otherwise nothing of ours is stuck there
                raise
    if way_back.get("from") == _digest(text):
        for start, end, old in reversed(way_back["splices"]):
            text = text[:start] + old + text[end:]
    if before is None or (way_back.get("made") and not text.strip("{} \t\r\n")):
        return Write(edit.path, before, None)
    return Write(edit.path, before, encode_like(before, text))


def _way_back(bare: str, original: str, *, made: bool) -> Json:
    """How to get the original from the text that is left once our entry has been removed."""
    head = _shared_start(bare, original)
    tail = _shared_start(bare[head:][::-1], original[head:][::-1])
    now, was = (_WORDS.findall(text[head : len(text) - tail]) for text in (bare, original))
    splices = [
        (head + len("".join(now[:a])), head + len("".join(now[:b])), "".join(was[c:d]))
        for kind, a, b, c, d in SequenceMatcher(None, now, was).get_opcodes()
        if kind != "equal"
    ]
    return {"from": _digest(bare), "splices": splices, "made": made}


def _shared_start(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071, since these are not paths


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


@contextmanager
def _naming(app: App, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{app.short(path)} cannot be read: {error.strerror}.") from error
    except (InputError, UnicodeError) as error:
        raise InputError(f"{app.short(path)}: {error}") from error


def _write(app: App, writes: Sequence[Write]) -> dict[Path, str]:
    with app.store.write() as tx:
        for write in writes:
            journal.plan(tx, write)
    failures = journal.carry_out(app.store)
    app.store.empty_log()  # settings may hold secrets of a kind that the journal does not know
    return {write.path: failures[write.path] for write in writes if write.path in failures}


def _notes(app: App) -> dict[str, Any]:
    try:
        return dict(json.loads((app.folders.data / NOTES).read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}  # our entries still come out, though some spacing may then differ


def _note(app: App, agent: Agent, notes: Json | None) -> None:
    every = {name: kept for name, kept in (_notes(app) | {agent.name: notes}).items() if kept}
    if every != _notes(app):
        write_privately(app.folders.data / NOTES, json.dumps(every).encode())


def _rules_by_place(app: App) -> Counter[str]:
    with app.store.read() as tx:
        places = [d.destination for d in deliveries.every(tx) if d.state is DeliveryState.WRITTEN]
    return Counter(
        f"the hook of {AGENTS[p.agents[0]].title}" if p.via_hook else app.short(p.path)
        for p in places
        if not p.in_worktree
    )
