"""Has a model write what a skill lacks, from what the skill already says."""

import re
from pathlib import Path

from pydantic import BaseModel

from lessond.config.llm import Role
from lessond.llm.model import Model
from lessond.skills.improve.repairs import with_entry
from lessond.skills.outline import LineKind, outline
from lessond.skills.padding import Padding, padding_in
from lessond.skills.scores import SkillCheck
from lessond.skills.skill import SKILL_FILE, Skill, quote
from lessond.skills.vocabulary import is_chinese, wording_of

_EXACT = re.compile(r"https?://[^\s)>`]+[\w/]|(?<![\w-])--[a-z][\w-]+|\b\w+/[\w/-]+\.\w{2,4}\b")


class _Rewording(BaseModel):
    old: str
    new: str


class _Draft(BaseModel):
    description: str | None = None
    section: str | None = None
    before_heading: str | None = None
    rewordings: list[_Rewording] | None = None


def write_missing(skill: Skill, fault: SkillCheck, model: Model) -> dict[str, str]:
    system = Path(__file__).with_name("writing.txt").read_text("utf-8")
    task = f"Fault: {fault.name}\nFound: {fault.evidence}\nFix: {fault.fix}"
    draft = model.ask(Role.REFLECT, system, f"{task}\n\n{quote(skill)}", _Draft)
    rewordings = draft.rewordings or []
    new = [draft.description or "", draft.section or "", *(each.new for each in rewordings)]
    if not all(_is_faithful(text, skill) for text in new):
        return {}
    body = skill.body
    for rewording in rewordings:
        if body.count(rewording.old) == 1:
            body = body.replace(rewording.old, rewording.new)
    if draft.section:
        body = _inserted(body, draft.section.strip(), draft.before_heading)
    skill = skill.with_text(skill.frontmatter.source + body)
    if draft.description:
        return {SKILL_FILE: with_entry(skill, "description", " ".join(draft.description.split()))}
    return {SKILL_FILE: skill.text}


def _is_faithful(text: str, skill: Skill) -> bool:
    """Whether the text has no placeholder, other language, or invented address, flag or path."""
    known = "\n".join((*skill.texts.values(), *skill.files))
    if "[redacted" in text or (is_chinese(text) and not re.search("[\u4e00-\u9fff]", skill.text)):
        return False
    if any(padding_in(line, wording_of(line)) is Padding.PLACEHOLDER for line in text.split("\n")):
        return False
    return all(exact in known for exact in _EXACT.findall(text))


def _inserted(body: str, section: str, before_heading: str | None) -> str:
    title = (before_heading or "").strip("# ")
    for line in outline(body):
        if line.kind is LineKind.HEADING and line.headings[-1].title == title:
            lines = body.split("\n")
            lines.insert(line.number - 1, f"{section}\n")
            return "\n".join(lines)
    return f"{body.rstrip()}\n\n{section}\n"
