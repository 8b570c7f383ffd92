"""Works out where a new skill must stand so that each of the user's agents lists it once."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.agent import is_managed
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.skills.installed import names_of
from lessond.skills.skill import SKILL_FILE
from lessond.store import messages, skills
from lessond.store.database import ReadTx

_COMMON_ROOT = ".agents/skills"


@dataclass(frozen=True)
class Placement:
    files: dict[Path, list[str]]  # with the titles of the agents that load each
    left_out: list[str]  # the titles of those that have no folder for it


def place(app: App, tx: ReadTx, name: str, project: str | None) -> Placement:
    folder = Path(project) if project else None
    heard = {row["agent"] for row in messages.by_agent(tx)}
    roots = {
        agent.title: [root for root in agent.skill_roots(app.env, folder) if _is_open(root, folder)]
        for agent in AGENTS.values()
        if (agent.name in heard or agent.installed(app.env)) and agent.skill_roots(app.env, None)
    }
    if not roots:
        return Placement({(folder or app.home) / _COMMON_ROOT / name / SKILL_FILE: []}, [])
    real = {title: set(map(os.path.realpath, own)) for title, own in roots.items()}

    def readers(root: Path) -> list[str]:
        return [title for title in roots if os.path.realpath(root) in real[title]]

    files: dict[Path, list[str]] = {}
    served: set[str] = set()
    # An agent with one folder has no choice. The others then avoid folders that it also reads.
    for title in sorted(roots, key=lambda title: len(roots[title])):
        if title not in served and roots[title]:
            best = min(roots[title], key=lambda root: _cost(readers(root), served))
            files[best / name / SKILL_FILE] = readers(best)
            served.update(readers(best))
    return Placement(files, [title for title in roots if title not in served])


def namesake(app: App, tx: ReadTx, name: str, project: str | None) -> Path | None:
    """Find what a skill of this name would overwrite, hide or be listed beside."""
    places = [project] if project else messages.projects(tx)
    folders = [None, *(Path(each) for each in places if Path(each).is_absolute())]
    roots = [r for agent in AGENTS.values() for f in folders for r in agent.skill_roots(app.env, f)]
    known = [
        skill.path.parent
        for skill in skills.every(tx)
        if (project is None or skill.project in (None, project)) and name in names_of(skill.path)
    ]
    return next(filter(os.path.lexists, [*(root / name for root in roots), *known]), None)


def _cost(readers: Collection[str], served: set[str]) -> tuple[int, int]:
    return len(served.intersection(readers)), -len(readers)


def _is_open(root: Path, project: Path | None) -> bool:
    """Whether a skill may go there. A repository's link must not steer a write out of it."""
    real = Path(os.path.realpath(root))
    return not is_managed(root) and (not project or real.is_relative_to(os.path.realpath(project)))
