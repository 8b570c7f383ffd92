"""Completeness and coverage, which both concern the files that a skill ships.

A skill is complete if all that it links to exists, and all that it ships is referred to. Its
coverage is how many of the optional parts it has: scripts, references, tests and a README.
"""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from lessond.skills.outline import LineKind, link_targets
from lessond.skills.padding import Padding, padding_in, without_code
from lessond.skills.scores import Dimension, Measurement, Result, SkillCheck, check, optional
from lessond.skills.skill import SKILL_FILE, Skill
from lessond.skills.substance import Substance
from lessond.skills.vocabulary import wording_of

_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.|_|licen[sc]e|notice|readme|changelog|contributing|conftest|test_|requirements"
    r"|package(?:-lock)?\.json|pyproject)|^(?:tests?|evals)/|^agents/openai\.yaml$",
    re.I,
)
_BUNDLED = re.compile(
    r"(?:(?<![\w./~$-])|(?<=[\s`(]\./))"
    r"(?:scripts|references?|assets|examples|templates)/[\w./-]{1,200}\.[a-zA-Z]\w{0,4}(?![\w*{<])"
)
# Under any other variable, a path is the user's and cannot be looked for.
_OWN_ROOT = re.compile(r"\{\w*(?:skill|plugin|base_?dir)\w*\}/", re.I)
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|[/~#]|\.\./|.*[{}$*]|[^./]*$|www\.")
_PARTS = {
    "scripts": re.compile(r"scripts?/"),
    "references": re.compile(r"references?/"),
    "tests": re.compile(r"tests?/"),
    "readme": re.compile(r"readme(?:[._-][^/]*)?$"),
}
_SAYS_NOTHING = re.compile(r"\s*(?:$|#|//|<!--|```|pass\s*$)")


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
    ] or [SkillCheck(here, "links", Result.PASS, f"Linked files, all present: {len(links)}.")]
    fix = "Say in SKILL.md when to read or run it, or delete it."
    checks += [
        SkillCheck(here, "shipped", Result.FAIL, f"Nothing refers to {name}.", fix, file=name)
        for name in orphans
    ] or [
        SkillCheck(here, "shipped", Result.PASS, f"Shipped files, all referred to: {len(shipped)}.")
    ]
    # Faults are counted, not averaged: links that work do not make up for one that does not.
    value = (0.7 ** len(dangling) + 1 - len(orphans) / max(1, len(shipped))) / 2
    return Measurement(value, tuple(checks))


def links_in(substance: Substance) -> dict[str, int]:
    """Map each path inside the skill that the body points to, to the first line that does."""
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
    """List the shipped files to which no chain of mentions leads from SKILL.md."""
    waiting = {name for name in skill.files if not _HOUSEKEEPING.search(name)}
    readers = [SKILL_FILE]
    while readers and waiting:
        reader = readers.pop()
        text = skill.texts.get(reader, "")
        found = {name for name in waiting if text and _refers(text, name, reader)}
        waiting -= found
        readers += sorted(found)
    return sorted(waiting)


def measure_coverage(skill: Skill) -> Measurement:
    checks = []
    for part, place in _PARTS.items():
        names = [name for name in skill.files if place.match(name.lower())]
        filled = next((name for name in names if has_content(skill, name)), None)
        evidence = f"Has {filled}." if filled else "Empty." if names else "Absent."
        checks.append(optional(Dimension.COVERAGE, part, bool(filled), evidence, None))
    parts = sum(each.result is Result.PASS for each in checks)
    return Measurement(0.6 + 0.1 * parts, tuple(checks))


def has_content(skill: Skill, name: str) -> bool:
    """Whether a file holds more than headings, comments and stand-in text."""
    text = skill.files[name]
    if posixpath.basename(name).startswith("."):
        return False
    if text is None:
        return True
    lines = (line for line in text[:20_000].split("\n") if not _SAYS_NOTHING.match(line))
    return any(
        (wording := wording_of(line)).words
        and padding_in(line, wording, code=True) is not Padding.PLACEHOLDER
        for line in lines
    )


def _refers(text: str, name: str, reader: str) -> bool:
    folder, base = posixpath.split(name)
    module, suffix = posixpath.splitext(base)
    if base in text or any(_names_folder(text, each) for each in folder.split("/") if each):
        return True
    if reader.endswith(".md"):
        return f"{folder}.{module}" in text  # as in `python -m scripts.report`
    return suffix in (".py", ".js", ".ts") and module in text  # as in an import


def _names_folder(text: str, folder: str) -> bool:
    """Whether the text names the folder as a whole, and not as a word or on the way to a file."""
    name = re.escape(folder)
    return folder in text and bool(
        re.search(
            rf"(?<![\w-]){name}(?:/(?![\w-]++(?![*{{<$]))|\W{{0,3}}(?:(?:sub)?(?:dir|folder)|目录|文件夹))"
            rf"|(?:[/`\"']|\]\(|(?:directory|folder) ){name}(?![\w/-]|\.\w)",
            text,
            re.ASCII,
        )
    )


def _targets(text: str, *, code: bool) -> Iterator[str]:
    if not code and "](" in text:
        for link in link_targets(without_code(text)):
            if not _ELSEWHERE.match(link):
                yield unquote(link.partition("#")[0]).removeprefix("./")
    # In a code block, other paths are as likely to be the user's as the skill's.
    paths = _BUNDLED.findall(_OWN_ROOT.sub(" ", text))
    yield from (path for path in paths if not code or path.startswith("scripts/"))


def _on_disk(skill: Skill, path: str) -> bool:
    """Look in the skill's folder, and at the root of the plugin or project that holds it.

    `Skill.files` is not enough even for the first, as it leaves out nested skills and links.
    """
    try:
        folders = {skill.folder, skill.folder.resolve()}
        roots = [
            each.parent
            for folder in folders
            for each in (folder, *folder.parents)
            if each.name == "skills"
            or each.name.startswith(".")
            or any((each.parent / mark).exists() for mark in (".git", ".claude-plugin"))
        ]
        return any((root / path).exists() for root in (*folders, *roots))
    except (OSError, ValueError, RuntimeError):
        return False
