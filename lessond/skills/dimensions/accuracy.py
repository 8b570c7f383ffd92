"""Accuracy: fifteen things that a good skill has, judged by rules or by one call to a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, RootModel, model_validator

from lessond.config.llm import Role
from lessond.llm.model import Model
from lessond.skills.description import Description
from lessond.skills.dimensions.passages import Passages
from lessond.skills.frontmatter import LEGAL_NAME, MAX_DESCRIPTION, MAX_NAME
from lessond.skills.scores import Check, Dimension, Measurement, Result, check
from lessond.skills.skill import Skill, quote
from lessond.skills.substance import Substance
from lessond.text.redaction import redact

# Each item, with what to do when it is missing.
ITEMS = {
    "frontmatter": "Begin the file with valid YAML between two `---` lines.",
    "name": "Name the skill as its folder, in lower case, digits and single hyphens, up to 64.",
    "description": "Give a `description` of up to 1,024 characters.",
    "description_detail": "Say in the description what the skill does, and to what.",
    "symptom_driven": "Say in the description what the user asks or sees: “Use when …”.",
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

# Led by a space rather than a word boundary, so that a search can skip ahead.
_VAGUE = re.compile(
    r" (as (?:appropriate|needed|necessary|you see fit)|if possible|maybe|perhaps|somehow"
    r"|and so on|or something|stuff|might want|(?:where|when) appropriate)\b"
)
_VAGUE_CHINESE = re.compile("(酌情|视情况|看情况|适当地?|差不多|也许|或许|大概|之类的|看着办)")
_OTHER_SKILL = re.compile(r"\.\./[\w-]+/(?:SKILL\.md|scripts/|references/)")
_LONGEST_REMARK = 300


@dataclass(frozen=True)
class ItemVerdict:
    passed: bool
    evidence: str
    line: int | None = None
    fix: str = ""


def measure_accuracy(skill: Skill, verdicts: dict[str, ItemVerdict]) -> Measurement:
    checks = [
        check(Dimension.ACCURACY, item, v.passed, v.evidence, v.fix or ITEMS[item], v.line)
        for item, v in verdicts.items()
    ]
    value = sum(verdict.passed for verdict in verdicts.values()) / len(ITEMS)
    return Measurement(value, (*checks, *_spec_warnings(skill)))


def judge_by_rules(
    skill: Skill, substance: Substance, description: Description
) -> dict[str, ItemVerdict]:
    line = skill.frontmatter.line_of("description")
    length = len(skill.description)
    specific = f"Specific words in the description: {len(description.subject)}."
    occasion = (
        f"The description names {'an' if description.says_when else 'no'} occasion for the skill."
    )

    def shown(found: int | None, what: str, *, described: bool = False) -> ItemVerdict:
        if found or described:
            return ItemVerdict(True, f"Found {what}.", found or line)
        return ItemVerdict(False, f"Found no {what}. A heading or general words are not enough.")

    body = Passages(substance, description.subject)
    return _judge_form(skill) | {
        "description": ItemVerdict(
            0 < length <= MAX_DESCRIPTION, f"The description has {length:,} characters.", line
        ),
        "description_detail": ItemVerdict(
            description.words >= 10 and len(description.subject) >= 4 and not description.stuffed,
            specific,
            line,
        ),
        "symptom_driven": ItemVerdict(description.says_when, occasion, line),
        "when_to_use": shown(
            body.when_to_use(), "occasions for use", described=description.says_when
        ),
        "when_not_to_use": shown(
            body.when_not(), "limits of use", described=description.says_when_not
        ),
        "code_examples": shown(body.code(), "code on the skill's subject"),
        "usage": shown(body.usage(), "steps or usage"),
        "few_shot_examples": shown(body.examples(), "worked examples"),
        "no_vague_language": _judge_hedging(substance),
        "minimum_substance": ItemVerdict(
            substance.sufficiency == 1,
            f"Pieces of advice, and the specific words in and around them: {substance.amount}."
            if substance.sufficiency == 1
            else "Too little of the body goes beyond its description and general advice.",
        ),
        "related_skills": shown(body.related_skills(skill.name), "related skills"),
        "output_artifacts": shown(body.outputs(), "account of the output"),
        "atomicity": _judge_atomicity(substance, description, line),
    }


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


def judge_by_model(skill: Skill, model: Model) -> dict[str, ItemVerdict]:
    system = Path(__file__).with_name("judge.txt").read_text("utf-8")
    answers = model.ask(Role.JUDGE, system, quote(skill), _Answers).root
    last_line = skill.text.count("\n") + 1
    verdicts = {item: _verdict(answers[item], last_line) for item in ITEMS}
    # A model cannot talk broken YAML or an illegal name into working.
    return verdicts | {
        item: verdict for item, verdict in _judge_form(skill).items() if not verdict.passed
    }


def _judge_form(skill: Skill) -> dict[str, ItemVerdict]:
    """Judge the frontmatter and the name, which code can check with certainty."""
    fatal = next((problem for problem in skill.frontmatter.problems if problem.fatal), None)
    fault = _name_fault(skill)
    return {
        "frontmatter": ItemVerdict(False, fatal.what, fatal.line, fatal.fix)
        if fatal
        else ItemVerdict(True, "The frontmatter is valid YAML.", 1),
        "name": ItemVerdict(
            not fault, fault or "The name is legal.", skill.frontmatter.line_of("name")
        ),
    }


def _name_fault(skill: Skill) -> str:
    name = skill.frontmatter.string("name")
    if not name:
        return "There is no `name`."
    if len(name) > MAX_NAME or name != name.lower() or not LEGAL_NAME.fullmatch(name):
        return "The name breaks the Agent Skills spec."
    return ""


def _spec_warnings(skill: Skill) -> Iterator[Check]:
    for problem in skill.frontmatter.problems:
        if not problem.fatal:
            what, fix, line = problem.what, problem.fix, problem.line
            yield Check(Dimension.ACCURACY, "spec", Result.WARN, what, fix, line)
    if skill.name != skill.folder.name:
        what, line = "The name differs from the folder's.", skill.frontmatter.line_of("name")
        yield Check(Dimension.ACCURACY, "spec", Result.WARN, what, "Rename one of them.", line)


def _judge_hedging(substance: Substance) -> ItemVerdict:
    hedges = [
        (statement.line.number, hedge)
        for statement in substance.statements
        if not statement.line.fence and (hedge := _hedge_in(statement.line.text))
    ]
    if len(hedges) > 1 + substance.amount // 200:
        line, first = hedges[0]
        return ItemVerdict(False, f"{len(hedges)} lines hedge, the first with “{first}”.", line)
    if substance.sufficiency < 0.5:
        return ItemVerdict(False, "Little in the body is specific.", fix=ITEMS["minimum_substance"])
    return ItemVerdict(True, f"Lines that hedge: {len(hedges)}.")


def _hedge_in(text: str) -> str | None:
    found = _VAGUE.search(f" {text.lower()}".replace("(", " "))
    if not found and not text.isascii():
        found = _VAGUE_CHINESE.search(text)
    return found[1] if found else None


def _judge_atomicity(
    substance: Substance, description: Description, description_line: int
) -> ItemVerdict:
    if description.catch_all or not description.subject:
        return ItemVerdict(False, "The description does not keep to one job.", description_line)
    for line in substance.lines:
        if "../" in line.text and _OTHER_SKILL.search(line.text):
            return ItemVerdict(False, "It depends on the files of another skill.", line.number)
    return ItemVerdict(True, "It has one job and needs no other skill's files.")


def _verdict(answer: _Answer, last_line: int) -> ItemVerdict:
    line = answer.line if answer.line and 1 <= answer.line <= last_line else None
    return ItemVerdict(answer.passed, _remark(answer.evidence), line, _remark(answer.fix or ""))


def _remark(text: str) -> str:
    return redact(" ".join(text.split()))[:_LONGEST_REMARK]
