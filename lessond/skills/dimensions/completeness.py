"""Completeness: what a skill links to exists, and what it ships is referred to."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from lessond.skills.outline import LineKind
from lessond.skills.scores import Check, Dimension, Measurement, Result, check
from lessond.skills.skill import SKILL_FILE, Skill
from lessond.skills.substance import Substance

_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.|_|licen[sc]e|notice|readme|changelog|contributing|conftest|test_|requirements"
    r"|package(?:-lock)?\.json|pyproject)|^(?:tests?|evals)/|^agents/openai\.yaml$",
    re.I,
)
_LINK = re.compile(r"\]\(<?([^()\s<>]{1,300})>?(?: \"[^\"]*\")?\)")
_INLINE_CODE = re.compile(r"`[^`]*`")
_BUNDLED = re.compile(
    r"(?:(?<![\w./~$-])|(?<=[\s`(]\./)|(?<=\}/))"
    r"(?:scripts|references?|assets|examples|templates)/[\w./-]{1,200}\.[a-zA-Z]\w{0,4}(?![\w*{<])"
)
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|[/~#]|\.\./|.*[{}$*]|[^./]*$|www\.")


def measure_completeness(skill: Skill, substance: Substance) -> Measurement:
    links = links_in(substance)
    dangling = {target: line for target, line in links.items() if not exists(skill, target)}
    shipped = [name for name in skill.files if not _HOUSEKEEPING.search(name)]
    orphans = unmentioned(skill)
    here = Dimension.COMPLETENESS
    checks = [
        check(
            here, "links", False, f"{target} does not exist.", "Add it or correct the path.", line
        )
        for target, line in dangling.items()
    ] or [Check(here, "links", Result.PASS, f"Linked files, all present: {len(links)}.")]
    fix = "Say in SKILL.md when to read or run it, or delete it."
    checks += [
        Check(here, "shipped", Result.FAIL, f"Nothing refers to {name}.", fix, file=name)
        for name in orphans
    ] or [Check(here, "shipped", Result.PASS, f"Shipped files, all referred to: {len(shipped)}.")]
    # Faults are counted, not averaged: links that work do not make up for one that does not.
    value = (0.7 ** len(dangling) + 1 - len(orphans) / max(1, len(shipped))) / 2
    return Measurement(value, tuple(checks))


def links_in(substance: Substance) -> dict[str, int]:
    """Each path inside the skill that the body points to, with the first line that does."""
    links: dict[str, int] = {}
    for line in substance.lines:
        if "/" in line.text or "](" in line.text:
            for target in _targets(line.text, code=line.kind is LineKind.CODE):
                links.setdefault(target, line.number)
    return links


def exists(skill: Skill, target: str) -> bool:
    path = posixpath.normpath(target)
    if path in skill.files or path in (SKILL_FILE, "."):
        return True
    return any(name.startswith(f"{path}/") for name in skill.files) or _on_disk(skill, path)


def unmentioned(skill: Skill) -> list[str]:
    """Shipped files to which no chain of mentions leads from SKILL.md."""
    waiting = {name for name in skill.files if not _HOUSEKEEPING.search(name)}
    readers = [SKILL_FILE]
    while readers and waiting:
        reader = readers.pop()
        text = skill.texts.get(reader, "")
        found = {name for name in waiting if text and _refers(text, name, reader)}
        waiting -= found
        readers += sorted(found)
    return sorted(waiting)


def _refers(text: str, name: str, reader: str) -> bool:
    folder, base = posixpath.split(name)
    module, suffix = posixpath.splitext(base)
    if base in text or (folder and re.search(rf"{re.escape(folder)}/(?![\w-])", text)):
        return True
    if reader.endswith(".md"):
        return f"{folder}.{module}" in text  # as in `python -m scripts.report`
    return suffix in (".py", ".js", ".ts") and module in text  # as in an import


def _targets(text: str, *, code: bool) -> Iterator[str]:
    if not code and "](" in text:
        for link in _LINK.findall(_INLINE_CODE.sub("", text)):
            if not _ELSEWHERE.match(link):
                yield unquote(link.partition("#")[0]).removeprefix("./")
        text = _LINK.sub("]", text)
    # In a code block, other paths are as likely to be the user's as the skill's.
    yield from (path for path in _BUNDLED.findall(text) if not code or path.startswith("scripts/"))


def _on_disk(skill: Skill, path: str) -> bool:
    """The inventory leaves out nested skills and linked folders."""
    try:
        return (skill.folder / path).exists()
    except (OSError, ValueError):
        return False
