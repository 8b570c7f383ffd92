"""Trigger quality: whether an agent will pick this skill at the right time, and only then."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lessond.skills.description import (
    FEWEST_WORDS,
    SAY_WHAT,
    SAY_WHEN,
    Description,
    read_description,
)
from lessond.skills.frontmatter import MAX_DESCRIPTION
from lessond.skills.scores import Dimension, Measurement, check, optional, share_passed
from lessond.skills.skill import Skill

_SAME_GROUND = 0.7
_FEWEST_SHARED = 3
# Bounds on one look-up, which keep scoring a whole library linear in its size.
_RAREST_TERMS = 12
_SKILLS_A_TERM = 16
_CANDIDATES = 8


@dataclass(frozen=True)
class _Claim:
    name: str
    path: Path
    subject: frozenset[str]


class InstalledSkills:
    """The descriptions that a skill competes with. Build it once and score many against it."""

    def __init__(self, skills: Iterable[Skill] = ()) -> None:
        self._by_term: dict[str, list[_Claim]] = defaultdict(list)
        for skill in skills:
            claim = _Claim(skill.name, skill.path, read_description(skill.description).subject)
            for term in claim.subject:
                self._by_term[term].append(claim)

    def rival_of(self, skill: Skill, subject: frozenset[str]) -> str | None:
        """Name a skill with much the same subject, unless the description already mentions it."""
        known = sorted((len(self._by_term[t]), t) for t in subject if t in self._by_term)
        common = [term for count, term in known if count > 1]
        unique = [term for count, term in known if count == 1]
        near = Counter(
            claim
            for term in unique + common[:_RAREST_TERMS]
            for claim in self._by_term[term][:_SKILLS_A_TERM]
            # One skill installed for two agents is not its own rival.
            if claim.name != skill.name and claim.path != skill.path
        )
        for claim, _ in near.most_common(_CANDIDATES):
            # Measured against the shorter description, so that adding words hides nothing.
            enough = max(_FEWEST_SHARED, _SAME_GROUND * min(len(subject), len(claim.subject)))
            if len(subject & claim.subject) >= enough and not _mentions(skill, claim.name):
                return claim.name
        return None


def measure_triggers(
    skill: Skill, description: Description, installed: InstalledSkills
) -> Measurement:
    rival = installed.rival_of(skill, description.subject)
    focused = not (description.stuffed or description.catch_all)
    outcomes = {
        "length": (
            description.words >= FEWEST_WORDS and len(skill.description) <= MAX_DESCRIPTION,
            f"{description.words} words that count, in {len(skill.description):,} characters.",
            "Write one to three sentences, within 1,024 characters.",
        ),
        "specificity": (
            focused and description.is_detailed,
            f"Specific words: {len(description.subject)}."
            if focused
            else "It is stuffed with keywords, or claims every task.",
            SAY_WHAT,
        ),
        "triggers": (
            focused and description.says_when,
            _occasion(says=description.says_when, focused=focused),
            SAY_WHEN,
        ),
        "overlap": (
            bool(description.subject) and not rival,
            f"It claims the same ground as {rival}." if rival else "No installed skill is alike.",
            f"Say when to use {rival} instead, or merge the two." if rival else "Name a subject.",
        ),
    }
    here, line = Dimension.TRIGGER_QUALITY, skill.frontmatter.line_of("description")
    checks = [check(here, name, *outcome, line) for name, outcome in outcomes.items()]
    # Only a skill with a rival has to say what it is not for, and "overlap" asks for that.
    limited = focused and description.says_when_not
    evidence = f"It {'says' if limited else 'does not say'} what the skill is not for."
    limits = optional(here, "disambiguation", limited, evidence, line)
    return Measurement(share_passed(checks), (*checks, limits))


def _occasion(*, says: bool, focused: bool) -> str:
    if not says:
        return "It does not say when to use the skill, or only in words that would fit any skill."
    return f"It says when to use the skill{'' if focused else ', but that is lost in the rest'}."


def _mentions(skill: Skill, name: str) -> bool:
    # A one-word name, such as "pdf", turns up in a description without meaning the skill.
    forms = [name] if "-" in name else [f"{name} skill", f"`{name}`", f"{name} instead"]
    return any(form in skill.description for form in forms)
