"""Where a rule applies."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Scope(StrEnum):
    GLOBAL = "global"
    PROJECT = "project"
    SKILL = "skill"


@dataclass(frozen=True, slots=True)
class Origin:
    """Where something was said."""

    project: str | None = None
    skill: str | None = None


@dataclass(frozen=True, slots=True)
class Spot:
    """Where in its project an agent ran, which decides the files that it finds."""

    worktree: str | None = None  # None in the main checkout
    in_subfolder: bool = False


@dataclass(frozen=True, slots=True)
class Reach:
    scope: Scope
    place: str | None = None  # the project's root or the skill's name
    within: str | None = None  # the project whose own skill that is

    def covers(self, origin: Origin) -> bool:
        if self.scope is Scope.GLOBAL:
            return True
        if self.scope is Scope.PROJECT:
            return self.place == origin.project
        return self.place == origin.skill and self.within in (None, origin.project)

    def overlaps(self, other: "Reach") -> bool:
        return self.scope is not other.scope or self == other

    def displaces(self, other: "Reach") -> bool:
        """Against a global rule, a narrower one is only an exception."""
        return self.overlaps(other) and (other != EVERYWHERE or self == other)

    def __str__(self) -> str:
        return "everywhere" if self.scope is Scope.GLOBAL else f"in {self.scope} {self.place}"


EVERYWHERE = Reach(Scope.GLOBAL)


def default_reach(
    origins: Sequence[Origin], *, said_for_project: bool, skill_project: str | None
) -> Reach:
    """The narrowest reach that covers the evidence, which comes oldest first.

    A skill that other projects share is chosen only once the lesson has come up in more than one
    of them.
    """
    projects = {origin.project for origin in origins}
    skills = {origin.skill for origin in origins}
    latest = origins[-1] if origins else Origin()
    one_project = None not in projects and (said_for_project or len(projects) == 1)
    if latest.skill and len(skills) == 1 and (skill_project or not one_project):
        return Reach(Scope.SKILL, latest.skill, skill_project)
    return Reach(Scope.PROJECT, latest.project) if origins and one_project else EVERYWHERE
