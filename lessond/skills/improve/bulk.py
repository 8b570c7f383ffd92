"""Moves reference material out of a long SKILL.md, so that it is read only when needed."""

import re
from collections import defaultdict

from lessond.skills.dimensions.density import FREE_LINES, MOST_LINES, weight_in_lines
from lessond.skills.outline import BodyLine, Heading, LineKind
from lessond.skills.skill import SKILL_FILE, Files, Skill
from lessond.skills.substance import substance_of
from lessond.skills.vocabulary import is_chinese

_WORTH_A_FILE = 25  # lines
_MOST_MOVES = 40
_LOOK_UP = re.compile(
    r"reference|appendix|\bapi\b|schema|catalog|glossary|troubleshoot|\bfaq|advanced|changelog"
    r"|cheat ?sheet|specific|examples|recipes|参考|附录|术语|常见问题|故障|排查|进阶|高级|速查"
    r"|示例",
    re.I,
)
_MUST_STAY = re.compile(
    r"when|workflow|process|step|phase|rule|safety|secur|critical|important|requir|quick start"
    r"|何时|适用|流程|步骤|阶段|规则|安全|必须|重要",
    re.I,
)
_ENTRY = re.compile(r"\||[-*] .*`")
_RELATIVE_LINK = re.compile(r"\]\((?![a-z]+:|[/#])(?:\./)?")


def move_bulk(skill: Skill) -> Files:
    """Move sections out, each leaving a pointer, until the rest is short or has to stay."""
    for _ in range(_MOST_MOVES):
        if not (lines := _next_to_move(skill)):
            break
        skill = skill.with_files(_moved(skill, lines))
    return dict(skill.texts)


def _next_to_move(skill: Skill) -> list[BodyLine]:
    """Choose the largest section that an agent looks things up in, rather than follows."""
    length = weight_in_lines(skill.text)
    if length <= FREE_LINES:
        return []
    sections: dict[Heading, list[BodyLine]] = defaultdict(list)
    for line in substance_of(skill).lines:
        for heading in line.headings:
            sections[heading].append(line)
    opening = next((heading for heading in sections if heading.level > 1), None)
    source = skill.text.split("\n")
    movable = []
    for heading, lines in sections.items():
        text = "\n".join(source[heading.line : lines[-1].number])
        if _can_move(lines, text):
            look_up = _is_look_up(lines)
            if look_up or (length > MOST_LINES and _is_side_topic(lines, opening)):
                movable.append(((look_up, weight_in_lines(text), heading.line), lines))
    return max(movable)[1] if movable else []


def _moved(skill: Skill, lines: list[BodyLine]) -> Files:
    heading, source = lines[0].headings[-1], skill.text.split("\n")
    name = _file_for(heading, skill)
    moved = source[heading.line - 1 : lines[-1].number]
    for line in lines:
        moved[line.number - heading.line] = _relocated(line, moved[line.number - heading.line])
    if is_chinese(skill.body):
        pointer = f"需要这部分内容时，先阅读 [{name}]({name})。"
    else:
        pointer = f"Read [{name}]({name}) when the task calls for this."
    source[heading.line : lines[-1].number] = ["", pointer]
    return {SKILL_FILE: "\n".join(source), name: "\n".join(moved) + "\n"}


def _can_move(lines: list[BodyLine], text: str) -> bool:
    headings = [heading for heading in lines[0].headings if heading.level > 1]
    if not headings or not lines[0].text.startswith("#") or weight_in_lines(text) < _WORTH_A_FILE:
        return False
    if "lessond:" in text or "](#" in text or any(_MUST_STAY.search(h.title) for h in headings):
        return False
    return text.count(".md") < 3  # an index of other files would end up two links away


def _is_look_up(lines: list[BodyLine]) -> bool:
    data = sum(line.kind is LineKind.CODE or bool(_ENTRY.match(line.text)) for line in lines)
    return bool(_LOOK_UP.search(lines[0].headings[-1].title)) or data > 0.8 * len(lines)


def _is_side_topic(lines: list[BodyLine], opening: Heading | None) -> bool:
    holds_steps = any(_MUST_STAY.search(ln.text) for ln in lines if ln.kind is LineKind.HEADING)
    return not holds_steps and opening not in lines[0].headings


def _file_for(heading: Heading, skill: Skill) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", heading.title.lower()))[:48].rstrip("-") or "details"
    folder = "reference" if any(n.startswith("reference/") for n in skill.files) else "references"
    taken = {name.lower() for name in skill.files}
    name, copy = f"{folder}/{slug}.md", 1
    while name in taken:
        copy += 1
        name = f"{folder}/{slug}-{copy}.md"
    return name


def _relocated(line: BodyLine, text: str) -> str:
    """Adjust a line's heading level or links for its new file, which is one folder down."""
    if line.kind is LineKind.HEADING:
        return text.replace("##", "#", 1)
    return _RELATIVE_LINK.sub("](../", text) if line.kind is LineKind.PROSE else text
