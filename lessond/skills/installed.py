"""Finds the installed skills, and keeps their list in the database in step with the disk."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.projects import Projects
from lessond.delivery import deliveries
from lessond.delivery.block import BrokenBlockError, rules_in, without_block
from lessond.delivery.writing import text_of
from lessond.errors import InputError
from lessond.lessons import patterns
from lessond.skills.frontmatter import read_frontmatter
from lessond.store import messages, skills
from lessond.store.database import ReadTx, Tx
from lessond.store.skills import InstalledSkill

_MAX_DEPTH = 6  # as deep as any agent looks
_NEVER_SKILLS = {".git", ".venv", "__pycache__", "node_modules"}


def find_skills(roots: Iterable[Path]) -> list[Path]:
    """Find every SKILL.md at or under the roots. A file that two links reach is listed once."""
    found: dict[str, Path] = {}
    visited: set[str] = set()
    for root in roots:
        for path in [root] if os.path.isfile(root) else _walk(root, _MAX_DEPTH, visited):
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())


def find(app: App, name_or_path: str | Path) -> Path:
    """Return the SKILL.md that the user means, given its path, its folder or its installed name.

    A name is that of the skill's folder or its `name:`. Of several skills with one name, the
    current project's is taken, and copies with the same text count as one.
    """
    given = Path(name_or_path)
    if os.path.isfile(given):
        return given
    if own := next(_walk(given, 0, set()), None):
        return own
    for roots in (roots_here(app), skill_roots(app)):
        named = [path for path in find_skills(roots) if str(name_or_path) in names_of(path)]
        if len({_installed(path, {}).digest for path in named}) > 1:
            listed = ", ".join(map(app.short, named))
            raise InputError(f"Several skills are named {given}: {listed}. Give the path of one.")
        if named:
            return named[0]
    raise InputError(
        f"{given} is neither a skill's folder nor the name of an installed skill. "
        "`lessond score --offline` lists those that are installed."
    )


def roots_here(app: App) -> list[Path]:
    """List the skill folders of the current project, of which no log may have been read yet."""
    folder = Path.cwd()
    project = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    return [root for agent in AGENTS.values() for root in agent.skill_roots(app.env, project)]


def names_of(path: Path) -> set[str]:
    with suppress(OSError, UnicodeError, InputError):
        return {path.parent.name, read_frontmatter(text_of(path)).string("name")} - {""}
    return {path.parent.name}


@dataclass(frozen=True)
class SkillChange:
    what: Literal["added", "edited", "renamed", "removed"]
    skill: InstalledSkill


def skill_roots(app: App) -> dict[Path, str | None]:
    """Map each folder that may hold skills to its project, or to None if it is global."""
    with app.store.read() as tx:
        known = messages.projects(tx)
    is_ignored = Projects(app).is_ignored
    projects = [
        p for p in known if Path(p).is_absolute() and os.path.isdir(p) and not is_ignored(p)
    ]
    roots: dict[Path, str | None] = dict.fromkeys(app.settings.skills.paths)
    for project in (None, *projects):
        for agent in AGENTS.values():
            for root in agent.skill_roots(app.env, Path(project) if project else None):
                roots.setdefault(root, project)
    return roots


def sync_skills(app: App, roots: dict[Path, str | None]) -> list[SkillChange]:
    """Record which skills have been added, edited, renamed or removed, and return those changes."""
    found = {path: _installed(path, roots) for path in find_skills(roots)}
    with app.store.read() as tx:
        known = {skill.path: skill for skill in skills.every(tx)}
    if found == known:
        return []
    gone = [skill for path, skill in known.items() if path not in found]
    changes = []
    with app.store.write() as tx:
        for path, skill in found.items():
            if known.get(path) == skill:
                continue
            skills.put(tx, skill)
            if path in known:
                changes.append(SkillChange("edited", skill))
            elif former := next((old for old in gone if _is_same_skill(tx, old, skill)), None):
                gone.remove(former)
                _follow_rename(tx, former, skill)
                changes.append(SkillChange("renamed", skill))
            else:
                changes.append(SkillChange("added", skill))
        for skill in gone:
            skills.remove(tx, skill.path)
            changes.append(SkillChange("removed", skill))
    return changes


def _walk(folder: Path, depth: int, visited: set[str]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in visited:
        return
    visited.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        skill = [e for e in entries if e.name.lower() == "skill.md" and e.is_file()]
        below = [e for e in entries if e.name not in _NEVER_SKILLS and e.is_dir()]
    except OSError:
        return
    if skill:
        # What lies below a skill is its own material, even if that holds a sample SKILL.md.
        yield folder / skill[0].name
    elif depth:
        for entry in below:
            yield from _walk(folder / entry.name, depth - 1, visited)


def _installed(path: Path, roots: dict[Path, str | None]) -> InstalledSkill:
    try:
        # Without our block, so that delivering a rule is not an edit.
        text = without_block(text_of(path))
    except (OSError, UnicodeError) as error:
        text = f"{path}: {error}"
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    project = next((roots[folder] for folder in path.parents if folder in roots), None)
    return InstalledSkill(path, path.parent.name, project, digest)


def _is_same_skill(tx: ReadTx, gone: InstalledSkill, new: InstalledSkill) -> bool:
    """Recognise a renamed skill by its text or, if `name:` changed too, by our rules in it."""
    if gone.digest == new.digest:
        return True
    tags = {delivery.tag for delivery in deliveries.to_file(tx, gone.path)}
    with suppress(OSError, UnicodeError, BrokenBlockError):
        return bool(tags and tags & rules_in(text_of(new.path)).keys())
    return False


def _follow_rename(tx: Tx, old: InstalledSkill, new: InstalledSkill) -> None:
    skills.remove(tx, old.path)
    for delivery in deliveries.to_file(tx, old.path):
        patterns.update(tx, delivery.pattern_id, place=new.name, within=new.project)
    messages.rename_skill(tx, old.name, new.name, old.project)
    deliveries.follow_move(tx, old.path, new.path)
