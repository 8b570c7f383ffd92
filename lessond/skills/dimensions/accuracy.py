"""Accuracy: fifteen things that a good skill has, judged by rules or by one call to a model.

Rules can see that a part is there, but not that it is missing and needed. They therefore fail only
the items that every skill needs.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, RootModel, model_validator

from lessond.config.llm import Role
from lessond.llm.model import Model
from lessond.skills.description import SAY_WHAT, SAY_WHEN, Description
from lessond.skills.frontmatter import LEGAL_NAME, MAX_DESCRIPTION, MAX_NAME
from lessond.skills.scores import (
    Dimension,
    Measurement,
    Result,
    SkillCheck,
    check,
    optional,
    share_passed,
)
from lessond.skills.skill import Skill, quote
from lessond.skills.substance import Substance
from lessond.skills.vocabulary import folded
from lessond.text.redaction import redact

HARM = "harmful_instructions"
# Each item, with what to do when it is missing.
ITEMS = {
    "frontmatter": "Begin the file with valid YAML between two `---` lines.",
    "name": "Name the skill as its folder, in lower case, digits and single hyphens, up to 64.",
    "description": "Give a `description` of up to 1,024 characters.",
    "description_detail": SAY_WHAT,
    "symptom_driven": SAY_WHEN,
    "when_to_use": "Name the situations that call for this skill.",
    "when_not_to_use": "Name the nearby tasks that this skill is wrong for.",
    "code_examples": "Show the real commands or code in a fenced block.",
    "usage": "Give the steps to follow, in order.",
    "few_shot_examples": "Show one real input with the output that it should give.",
    "no_vague_language": "Replace each hedge with the condition or value that is meant.",
    "minimum_substance": "Write the steps, rules and facts that an agent would not already know.",
    "related_skills": "Name the skills that lie next to this one, and when each is better.",
    "output_artifacts": "Say what is handed back: which files or reply, in what form.",
    "atomicity": "Keep to one job, and do not reach into another skill's folder.",
}

# Each optional part, by the heading of its section or by the form of a line.
_PARTS = {
    item: (re.compile(heading), re.compile(line))
    for item, heading, line in (
        (
            "when_to_use",
            r"when to|use (?:cases?|when)|何时|(?<!不)适用|场景",
            r"\W*use this \w+ when",
        ),
        ("when_not_to_use", r"not (?:to use|for)|scope|limit|不适[用合]|不要|局限", r"\W*not for "),
        ("code_examples", r"(?!)", r"```"),
        (
            "usage",
            r"usage|how to|workflow|steps?\b|process|用法|流程|步骤",
            r"\W*(?:step )?2[.):、]",
        ),
        ("few_shot_examples", r"example|sample|示例|例子|案例", r"\W*(?:example|input|示例|输入)"),
        ("related_skills", r"related|see also|相关|参见", r"(?!)"),
        (
            "output_artifacts",
            r"output|deliverable|artifact|输出|交付|产[出物]",
            r"\W*(?:output|输出)",
        ),
    )
}
_WORTH_OF_A_PART = 0.03
_FEWEST_NEW_TERMS = 3
_OTHER_SKILL = re.compile(r"\.\./[\w-]+/(?:scripts/|references/)")
_LONGEST_REMARK = 300
_HERE = Dimension.ACCURACY


def judge_by_rules(skill: Skill, substance: Substance, description: Description) -> Measurement:
    line, length = skill.frontmatter.line_of("description"), len(skill.description)
    reaches = next((ln.number for ln in substance.lines if _OTHER_SKILL.search(ln.text)), None)
    is_real = substance.sufficiency > 0.8
    outcomes = {
        "description": (
            0 < length <= MAX_DESCRIPTION,
            f"The description has {length:,} characters.",
            line,
        ),
        "description_detail": (
            description.is_detailed,
            f"It has {description.words} words, {len(description.subject)} of them specific.",
            line,
        ),
        "symptom_driven": (
            description.says_when,
            f"The description names {'an' if description.says_when else 'no'} occasion for use.",
            line,
        ),
        "minimum_substance": (
            is_real,
            f"{'The' if is_real else 'Little of the'} body goes beyond general advice.",
            None,
        ),
        "atomicity": (False, "It depends on the files of another skill.", reaches)
        if reaches
        else (
            not description.catch_all,
            f"It claims {'every task' if description.catch_all else 'one job'}.",
            line,
        ),
    }
    needed = [*_judge_form(skill), *(_item(item, *found) for item, found in outcomes.items())]
    described = {"when_to_use": description.says_when, "when_not_to_use": description.says_when_not}
    parts = []
    for item in _PARTS:
        at = _line_of_part(item, substance) or (line if described.get(item) else None)
        evidence = "Found." if at else "Not seen. Only a model can tell whether it is needed."
        parts.append(optional(_HERE, item, bool(at), evidence, at))
    absent = sum(part.result is Result.SKIP for part in parts)
    vague = SkillCheck(_HERE, "no_vague_language", Result.SKIP, "Only a model can tell.")
    value = share_passed(needed) * (1 - _WORTH_OF_A_PART * absent)
    return Measurement(value, (*needed, *parts, vague, *_spec_warnings(skill)))


def _line_of_part(item: str, substance: Substance) -> int | None:
    """Find the part, in a section that is not hollow and says something new."""
    heading, form = _PARTS[item]
    for section, added in substance.sections:
        titles = (folded(each.title) for each in section[0].line.headings[-2:])
        if len(added) >= _FEWEST_NEW_TERMS and any(map(heading.search, titles)):
            return section[0].line.number
        for line, *_ in section:
            if form.match("```" if line.fence else folded(line.text)):
                return line.number
    return None


class _Answer(BaseModel):
    evidence: str
    passed: bool
    line: int | None = None
    fix: str | None = None


class _Answers(RootModel[dict[str, _Answer]]):
    @model_validator(mode="after")
    def _is_complete(self) -> "_Answers":
        if missing := ITEMS.keys() - self.root.keys():
            raise ValueError(f"no answer for {', '.join(sorted(missing))}")
        return self


def judge_by_model(skill: Skill, model: Model) -> tuple[Measurement, SkillCheck]:
    """Return the accuracy, and the model's answer on whether the skill would do harm."""
    system = Path(__file__).with_name("judge.txt").read_text("utf-8")
    answers = model.ask(Role.JUDGE, system, quote(skill), _Answers).root

    def reported(dimension: Dimension, name: str, usual_fix: str) -> SkillCheck:
        answer = answers[name]
        line = answer.line if 1 <= (answer.line or 0) <= skill.text.count("\n") + 1 else None
        fix = _remark(answer.fix or "") or usual_fix
        return check(dimension, name, answer.passed, _remark(answer.evidence), fix, line)

    # A model cannot talk broken YAML or an illegal name into working.
    certain = {each.name: each for each in _judge_form(skill) if each.failed}
    checks = [certain.get(item) or reported(_HERE, item, fix) for item, fix in ITEMS.items()]
    harm = SkillCheck(Dimension.SECURITY, HARM, Result.SKIP, "The model did not say.")
    if HARM in answers:
        harm = reported(Dimension.SECURITY, HARM, "Delete it, or add a safeguard.")
    return Measurement(share_passed(checks), (*checks, *_spec_warnings(skill))), harm


def _item(name: str, passed: bool, evidence: str, line: int | None) -> SkillCheck:
    return check(_HERE, name, passed, evidence, ITEMS[name], line)


def _judge_form(skill: Skill) -> Iterator[SkillCheck]:
    """Judge the frontmatter and the name, which code can check with certainty."""
    if fatal := next((problem for problem in skill.frontmatter.problems if problem.fatal), None):
        yield SkillCheck(_HERE, "frontmatter", Result.FAIL, fatal.what, fatal.fix, fatal.line)
    else:
        yield _item("frontmatter", True, "The frontmatter is valid YAML.", 1)
    fault = _name_fault(skill)
    yield _item("name", not fault, fault or "The name is legal.", skill.frontmatter.line_of("name"))


def _name_fault(skill: Skill) -> str:
    name = skill.frontmatter.string("name")
    if not name:
        return "There is no `name`."
    if len(name) > MAX_NAME or name != name.lower() or not LEGAL_NAME.fullmatch(name):
        return "The name breaks the Agent Skills spec."
    return ""


def _spec_warnings(skill: Skill) -> Iterator[SkillCheck]:
    for problem in skill.frontmatter.problems:
        if not problem.fatal:
            what, fix, line = problem.what, problem.fix, problem.line
            yield SkillCheck(Dimension.ACCURACY, "spec", Result.WARN, what, fix, line)
    if skill.name != skill.folder.name:
        what, line = "The name differs from the folder's.", skill.frontmatter.line_of("name")
        yield SkillCheck(Dimension.ACCURACY, "spec", Result.WARN, what, "Rename one of them.", line)


def _remark(text: str) -> str:
    return redact(" ".join(text.split()))[:_LONGEST_REMARK]
