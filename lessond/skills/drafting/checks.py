"""What code holds against a model's draft: anything that the evidence does not bear out."""

import re
from collections.abc import Iterator

from lessond.llm.model import Model
from lessond.skills.composite import ScoringOptions, score
from lessond.skills.drafting.evidence import WorkflowEvidence
from lessond.skills.scores import Dimension, Score
from lessond.skills.skill import Skill

PASSING_SCORE = 0.5

_CODE = re.compile(r"(`+)(.+?)\1")
_PLACEHOLDER = re.compile(r"<[^\s<>][^<>]*>")
_ANY_VALUE = r"""(?:"[^"\0]*"|[^\s\0]+?)"""
_OF_ONE_OCCASION = re.compile(
    r"#\d+|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|\b\d{4}-\d\d-\d\d\b", re.ASCII
)
# Outside backticks: addresses, options, file names, tickets and long numbers.
_PARTICULAR = re.compile(
    r"\w+://[^\s,)，。]*[\w/]|[\w.+-]+@[\w.-]*\w|(?<![\w-])--[a-z][\w-]*"
    r"|[\w/-]{2,}\.[a-z]{2,4}\b|\b[A-Z]{2,}-\d{2,}|\b\d{4,}\b",
    re.ASCII,
)


def unfounded(text: str, evidence: WorkflowEvidence) -> Iterator[str]:
    """Object to each command or detail that fewer than two conversations, and no lesson, hold."""
    talks = [_squeezed("\0".join([*each.said, *each.ran])) for each in evidence.occasions]
    lessons = _squeezed("\0".join(evidence.lessons.values()))
    named = [code for _, code in _CODE.findall(text)] + _PARTICULAR.findall(_CODE.sub(" ", text))
    for detail in dict.fromkeys(named):
        pattern = _pattern(detail)
        seen = sum(bool(pattern.search(talk)) for talk in talks)
        if seen < 2 and not pattern.search(lessons):
            where = "in only one conversation" if seen else "nowhere in the evidence"
            yield f"`{detail}` is {where}. Use a <placeholder>, say it in words, or leave it out."


def unsafe(text: str) -> Iterator[str]:
    """Object to what no text that a model writes for a skill may hold."""
    for detail in dict.fromkeys(_OF_ONE_OCCASION.findall(text)):
        yield f"{detail} belongs to one occasion. Leave it out."
    if "[redacted" in text:
        yield "It holds a secret. Leave that out."
    if "!`" in text or "```" in text:
        # Claude Code runs such a command when it loads the skill, with nobody asked.
        yield "Use single backticks, and never put ! before one."


def hazards(scored: Score) -> list[str]:
    found = scored.failures(Dimension.SECURITY) + scored.failures(Dimension.LEAKAGE)
    return [f"{check.evidence} {check.fix}" for check in found]


def low_score(skill: Skill, options: ScoringOptions, model: Model | None) -> list[str]:
    """Object if the skill fails `lessond score`.

    The scorer's tips are not passed on, since they ask for examples that would be invented.
    """
    scored = score(skill, options)
    if scored.composite < PASSING_SCORE:
        # Offline, steps in everyday words cannot be told from filler.
        scored = score(skill, options, model)
    thin = "It says too little that is particular. Give their own criteria, files and tools."
    return hazards(scored) or [thin] * (scored.composite < PASSING_SCORE)


def _pattern(detail: str) -> re.Pattern[str]:
    literal = _ANY_VALUE.join(map(re.escape, _PLACEHOLDER.split(_squeezed(detail))))
    return re.compile(rf"(?<![\w-]){literal}(?![\w-])", re.ASCII)


def _squeezed(text: str) -> str:
    """Without differences of spacing or of quotation marks. A NUL parts one text from the next."""
    return " ".join(text.replace("\0", " \0 ").replace("'", '"').split())
