"""Which instruction files carry a rule to which agents. Nothing here writes."""

# Unlike Path's methods, the tests in os.path do not raise for a folder that is closed to us.

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.agent import Env, Slot
from lessond.agents.registry import AGENTS


@dataclass(frozen=True)
class Target:
    path: Path
    agents: tuple[str, ...]
    max_chars: int | None  # the least that any of the agents loads of it
    max_bytes: int | None


def targets(agents: Iterable[str], env: Env, project: Path | None) -> list[Target]:
    """The files that these agents load, globally or in a project, each file once."""
    wanted = set(agents)
    slots = [
        (agent.name, slot)
        for agent in AGENTS.values()
        if agent.name in wanted or agent.installed(env)
        for slot in agent.instructions(env, project)
    ]
    forbidden = _global_files(env, project) if project else set()
    by_file: dict[str, list[tuple[str, Slot, Path]]] = {}
    for name, slot in slots:
        path = _choose(slot, [rival for _, rival in slots]) if name in wanted else None
        if path and (real := os.path.realpath(path)) not in forbidden:
            by_file.setdefault(real, []).append((name, slot, path))
    return [
        Target(
            path=users[0][2],
            agents=tuple(dict.fromkeys(name for name, _, _ in users)),
            max_chars=min((slot.max_chars for _, slot, _ in users if slot.max_chars), default=None),
            max_bytes=min((slot.max_bytes for _, slot, _ in users if slot.max_bytes), default=None),
        )
        for users in by_file.values()
    ]


def _choose(slot: Slot, rivals: list[Slot]) -> Path | None:
    harmless = (path for path in slot.new if not any(_hides(path, rival) for rival in rivals))
    return _loaded(slot) or next(harmless, None)


def _loaded(slot: Slot) -> Path | None:
    for path in slot.candidates:
        if os.path.isfile(path) and not (slot.skips_empty and path.stat().st_size == 0):
            return path
    return None


def _hides(new: Path, slot: Slot) -> bool:
    loaded = _loaded(slot)
    return loaded is not None and new in slot.candidates[: slot.candidates.index(loaded)]


def _global_files(env: Env, project: Path) -> set[str]:
    """Where a project's rule would reach other projects, be it through a symlink."""
    return {
        os.path.realpath(path)
        for agent in AGENTS.values()
        for slot in agent.instructions(env, None)
        for path in slot.candidates
        if not (slot.workspace and os.path.realpath(path.parent) == os.path.realpath(project))
    }
