"""Finds the files that a skill points to, which an agent would open and a model must be sent."""

import re
from pathlib import PurePosixPath

from lessond.evolution.calls import tagged
from lessond.evolution.cases import EVALS_FILE
from lessond.skills.skill import Skill

_MOST_CHARACTERS = 24_000  # they are paid for again with every answer
_PROSE = (".md", ".txt", ".rst")


def linked_files(skill: Skill) -> dict[str, str | None]:
    """Return the linked files, nearest first. One that is binary or does not fit has no text."""
    answers = PurePosixPath(EVALS_FILE).parts[0]
    unread = [
        name
        for name in skill.files
        if not (name.startswith(f"{answers}/") or PurePosixPath(name).name.startswith("."))
    ]
    found: dict[str, str | None] = {}
    room, texts = _MOST_CHARACTERS, [skill.body]
    for text in texts:
        named = {n: hit.start() for n in unread if n not in found and (hit := _mention(n, text))}
        for name in sorted(named, key=lambda name: (not name.endswith(_PROSE), named[name])):
            content = skill.files[name]
            found[name] = content if content is not None and len(content) <= room else None
            if content and found[name]:
                room -= len(content)
                texts += [content] * name.endswith(_PROSE)
    return found


def with_linked_files(skill: Skill) -> str:
    """Quote the skill and its linked files for a prompt."""
    found = linked_files(skill)
    shown = (tagged(file=f"{name}:\n{text}") for name, text in found.items() if text)
    missing = ", ".join(name for name, text in found.items() if text is None)
    return tagged(skill=skill.text, linked_files="\n".join(shown), files_not_shown=missing)


def _mention(name: str, text: str) -> re.Match[str] | None:
    """Find where the text first names the file, or a folder that holds it."""
    path = PurePosixPath(name)
    folders = [rf"{re.escape(str(folder))}(?:/(?![\w-])|[`)])" for folder in path.parents[:-1]]
    ways = "|".join([rf"{re.escape(path.name)}(?![\w-])", *folders])
    return re.search(rf"(?<![\w-])(?:{ways})", text)
