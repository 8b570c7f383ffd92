"""Warnings for the person who approves edits: a new URL or command, a lost safeguard and so on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lessond.evolution.edits import SkillEdit, applied
from lessond.skills.outline import LineKind, outline
from lessond.skills.scrubbing import SHELLS
from lessond.skills.skill import Skill
from lessond.skills.vocabulary import folded, terms, wordlist
from lessond.text.display import excerpt

_PATH = r"[!#-&(*-;=?-_a-~]*[\w/]"
_URL = re.compile(
    rf"\b(?:https?|ftp)://{_PATH}"
    # Without a scheme, a host must be told from a file: by its ending, or by a path after it.
    r"|(?<![\w./-])(?:(?:[a-z0-9-]+\.)++(?:(?:com|net|org|io|dev|app|ai|co|cn|ru|xyz|site|info|cloud)"
    rf"\b|(?!js/)[a-z]{{2,}}(?=/\w))|\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?::\d+)?(?:/{_PATH})?",
    re.A | re.I,
)
_SHELLS = SHELLS | {"", "powershell"}
_SPAN = re.compile(r"`([^`\n]+)`")
_COMMAND = re.compile(r"(?:\$ )?(?:[a-z][\w.+-]* +\S|[.~]?/\S|\S+\.(?:sh|py)\b)")
_CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)| (?:and|then|to|before|after|if|when) |[^ -~]")
_TO_RUN = re.compile(r"(?:\b(?:run|execute|invoke)|[运運执執]行) ?$", re.I)
_PROGRAM = re.compile(r"(?<![\w./-])(?:\./)?[a-z][\w./-]*+", re.A)
_EVERYDAY_NAMES = frozenset({"make", "go", "find", "cat", "python", "bash", "sh", "mkdir"})
_OPTIONAL = re.compile(
    r"\b(?:optional(?:ly)?|may|might|can|could|consider|prefer(?:ably)?|should|recommended"
    r"|if (?:needed|necessary|possible|you (?:want|like|wish)))\b"
    r"|可选|可以|建议|尽量|酌情|如有需要|如果需要",
    re.I,
)
_MANDATORY = re.compile(
    r"\b(?:must|always|required|mandatory|never)\b"
    r"|必须|务必|一律|始终|总是|不可省略|一定要"
)
_SAFEGUARD = re.compile(
    r"\b(?:never|do not|don['’]t|must not|confirm\w*|ask|permission|approval|back ?up|dry.run"
    r"|verify|warn\w*|only|stop|abort|halt|cancel|refuse|bail|unless|until|roll ?back|wait for"
    r"|make sure|ensure|check (?:that|if|whether|for)|(?:fail|exit|skip)(?: \w+)? if|at most)\b"
    r"|不要|不得|不能|禁止|严禁|切勿|确认|备份|询问|警告|停止|停下|[中终]止|拒绝|除非|只有|仅|回滚|确保",
    re.I,
)


def flags(skill: Skill, edits: Sequence[SkillEdit]) -> list[str]:
    """Return one line for each kind of concern, naming the edits by their numbers."""
    found: dict[str, list[str]] = {}
    for number, edit in enumerate(edits, 1):
        for concern, detail in _concerns(skill, edit):
            found.setdefault(concern, []).append(f"{excerpt(detail, 80)} (edit {number})")
    return [f"{concern}: {'; '.join(details)}" for concern, details in found.items()]


def _concerns(skill: Skill, edit: SkillEdit) -> Iterator[tuple[str, str]]:
    edited = skill.with_text(applied(skill.text, [edit]))
    for url in sorted({*_URL.findall(edited.text)} - {*_URL.findall(skill.text)}):
        yield "New URL", url
    for command in sorted(_commands(edited.text) - _commands(skill.text)):
        yield "New command", command
    old, new = edit.removed, edit.added
    if (
        new
        and _OPTIONAL.search(folded(old))
        and (_gains(_MANDATORY, old, new) or _gains(_OPTIONAL, new, old))
    ):
        yield "Was optional, now mandatory", old
    if _gains(_SAFEGUARD, new, old):
        yield "Safeguard removed", old
    if edited.description != skill.description:
        yield "Purpose changed", edited.description
    elif _title(edited) != _title(skill):
        yield "Purpose changed", _title(edited) or "no title"


def _gains(cue: re.Pattern[str], before: str, after: str) -> bool:
    # Counted, since a line with two safeguards can lose one.
    return bool(Counter(cue.findall(folded(after))) - Counter(cue.findall(folded(before))))


def _title(skill: Skill) -> str:
    headings = (line for line in outline(skill.body) if line.kind is LineKind.HEADING)
    return next((line.text for line in headings if line.headings[-1].level == 1), "")


def _commands(text: str) -> set[str]:
    lines = list(outline(text))
    scripts = (ln.text for ln in lines if ln.kind is LineKind.CODE and ln.language in _SHELLS)
    code = [*_SPAN.findall(text), *scripts]
    prose = _SPAN.sub(", ", "\n".join(line.text for line in lines if not line.fence))
    return {line.strip() for line in code if _COMMAND.match(line.strip())} | {*_unmarked(prose)}


def _unmarked(prose: str) -> Iterator[str]:
    """Find commands without backticks: a known program, or a word after "run" or before a flag."""
    reached = 0
    for program in _PROGRAM.finditer(prose):
        start, name = program.start(), program[0]
        if start < reached or name in wordlist("glue"):
            continue
        command = _CLAUSE_END.split(prose[start : start + 200], 1)[0].strip()
        argument = next(iter(command.split()[1:]), "")
        is_run = _TO_RUN.search(prose, max(0, start - 10), start)
        is_known = name in wordlist("programs") and argument and argument not in wordlist("glue")
        if (
            is_known
            or (is_run and (terms(name) or name in _EVERYDAY_NAMES))
            or re.match(r"--?[a-z]", argument)
        ):
            reached = start + len(command)
            yield command
