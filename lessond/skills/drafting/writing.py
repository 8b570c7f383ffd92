"""Has the model draft a SKILL.md from a workflow's evidence, and mend what the checks refuse."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import yaml
from pydantic import BaseModel, Field

from lessond.app import App
from lessond.config.llm import Role
from lessond.lessons.prompting import Hint, most_relevant
from lessond.log import log
from lessond.skills.composite import ScoringOptions, score
from lessond.skills.drafting import checks
from lessond.skills.drafting.asking import ask
from lessond.skills.drafting.evidence import WorkflowEvidence
from lessond.skills.skill import SKILL_FILE, Skill
from lessond.text.display import as_rule, excerpt
from lessond.text.words import words

# With these, the whole of a draft fits on a Telegram card.
_LONGEST_BODY = 2000
LONGEST_DESCRIPTION = 600

_ATTEMPTS = 3
_SKILL_TOKENS = 1500
_NAME = re.compile(r"[a-z0-9]{1,20}(?:-[a-z0-9]{1,20}){0,4}")


@dataclass(frozen=True)
class CoveredBy:
    name: str


class _Line(BaseModel):
    text: str
    sources: list[str] = Field([], alias="from")


class _Reply(BaseModel):
    covered_by: Hint[str] = None
    skip: Hint[bool] = None
    name: str = ""
    description: str = ""
    title: str = ""
    steps: list[_Line] = []
    rules: Hint[list[_Line]] = None
    result: Hint[str] = None


def write(
    app: App,
    steps: str,
    evidence: WorkflowEvidence,
    others: Mapping[str, str],
    options: ScoringOptions,
) -> Skill | CoveredBy | None:
    """Draft a skill, unless one of `others`, which are descriptions by name, covers the job.

    Returns None if the model finds no procedure, or writes none that passes the checks.
    """
    said, ran = count(1), count(1)
    talks = [
        {
            "said": {f"S{next(said)}": text for text in occasion.said},
            "ran": {f"C{next(ran)}": command for command in occasion.ran},
        }
        for occasion in evidence.occasions
    ]
    lessons = {f"L{number}": rule for number, rule in evidence.lessons.items()}
    ids = {*lessons, *(name for talk in talks for part in talk.values() for name in part)}
    topics = [words(steps), *(words(request.text) for request in evidence.requests)]
    prompt: dict[str, object] = {
        "workflow": steps,
        "conversations": talks,
        "lessons": lessons,
        "skills": nearest(others, topics),
    }
    for _ in range(_ATTEMPTS):
        reply = ask(app, Role.REFLECT, "draft", prompt, _Reply)
        if reply.covered_by and reply.covered_by in others:
            return CoveredBy(reply.covered_by)
        if reply.skip or not (reply.steps or reply.covered_by):
            return None
        skill = _assembled(reply)
        objections = [
            *_malformed(reply, skill, ids, others),
            *checks.unsafe(skill.text),
            *checks.unfounded(f"{skill.description}\n{skill.body}", evidence),
            *checks.hazards(score(skill, options)),
        ] or checks.low_score(skill, options, app.model)
        if not objections:
            return skill
        prompt |= {"draft": reply.model_dump(by_alias=True, exclude_unset=True)}
        prompt |= {"objections": objections}
    log.info("a drafted skill failed its checks", objections=len(objections))
    return None


def nearest(descriptions: Mapping[str, str], topics: list[set[str]]) -> dict[str, str]:
    """As many skills as a prompt has room for, those most like the topics first to be kept."""
    short = [(name, excerpt(text, LONGEST_DESCRIPTION)) for name, text in descriptions.items()]
    return dict(most_relevant(sorted(short), topics, _SKILL_TOKENS, " ".join))


def _assembled(reply: _Reply) -> Skill:
    """Code lays the file out, so that the model's words can add no key or section to it."""
    name = reply.name if _NAME.fullmatch(reply.name) else "unnamed"
    keys = {"name": name, "description": as_rule(reply.description)}
    parts = (
        f"# {as_rule(reply.title) or name}",
        "\n".join(f"{number}. {as_rule(step.text)}" for number, step in enumerate(reply.steps, 1)),
        "\n".join(f"- {as_rule(rule.text)}" for rule in reply.rules or ()),
        as_rule(reply.result or ""),
    )
    front = yaml.safe_dump(keys, allow_unicode=True, sort_keys=False, width=float("inf"))
    body = "\n\n".join(filter(None, parts))
    return Skill(Path(name, SKILL_FILE), f"---\n{front}---\n\n{body}\n")


def _malformed(
    reply: _Reply, skill: Skill, ids: set[str], others: Mapping[str, str]
) -> Iterator[str]:
    if reply.covered_by:
        yield f"There is no skill named {reply.covered_by}."
    if reply.name != skill.name or len(reply.name) > 64 or reply.name in others:
        yield "The name must be new, and a few lowercase words with hyphens."
    if not 0 < len(skill.description) <= LONGEST_DESCRIPTION:
        yield "The description is missing or too long."
    if len(reply.steps) < 2:
        yield "A skill has two or more steps."
    if len(skill.body) > _LONGEST_BODY:
        yield "It is too long. Keep only what is particular to this person."
    for line in (*reply.steps, *(reply.rules or ())):
        if ids.isdisjoint(line.sources):
            yield f"This comes from nothing in the evidence: {line.text}"
