"""Where a rule can apply, and which files that would change."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lessond.agents.agent import is_managed
from lessond.app import App
from lessond.app.inbox import Quote
from lessond.delivery.converging import rule_in_force
from lessond.delivery.deliveries import Destination
from lessond.delivery.planning import Planner
from lessond.lessons import patterns, sightings
from lessond.lessons.lesson import LessonType
from lessond.lessons.patterns import Pattern
from lessond.lessons.sightings import Sighting
from lessond.lessons.stages import Stage
from lessond.scopes import EVERYWHERE, Origin, Reach, Scope, default_reach
from lessond.store import skills
from lessond.store.database import ReadTx
from lessond.store.skills import InstalledSkill
from lessond.text.cues import cues_in
from lessond.text.display import excerpt

_SIGHTINGS_WEIGHED = 20
_QUOTES = 50
_QUOTE_CHARS = 1000
_PERSONAL = (LessonType.COMMUNICATION, LessonType.PERSON)


def reach_from_evidence(tx: ReadTx, pattern: Pattern) -> Reach:
    """Choose a pattern's default scope from where and how it was at."""
    seen = list(sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values())
    origins = [sighting.source.origin for sighting in seen]
    skill = _editable_skill(tx, origins[-1]) if origins else None
    said_for_project = all(sighting.lesson.scope is Scope.PROJECT for sighting in seen)
    # A change of mind replaces a rule where it stood, unless it was said of this project.
    reverses = any(rule.reach == EVERYWHERE for rule in opposite_rules(tx, pattern))
    # How one likes to be spoken to does not depend on the project.
    is_personal = pattern.meant_for is Scope.GLOBAL or (
        pattern.type in _PERSONAL and pattern.meant_for is None and not said_for_project
    )
    if any(map(is_said_of_all_projects, seen)) or (reverses and not said_for_project):
        return EVERYWHERE
    reach = default_reach(
        origins if skill else [Origin(origin.project) for origin in origins],
        said_for_project=said_for_project,
        skill_project=skill.project if skill else None,
    )
    if is_personal and reach.scope is Scope.PROJECT:
        return EVERYWHERE
    # Later evidence may widen the default, but never moves the "here" that a card has shown.
    shown = reach.scope is Scope.PROJECT and pattern.stage is Stage.PENDING and pattern.here
    return Reach(Scope.PROJECT, pattern.here) if shown else reach


def opposite_rules(tx: ReadTx, pattern: Pattern) -> list[Pattern]:
    return [p for p in patterns.opposites(tx, pattern.id) if p.stage is Stage.CONFIRMED]


def is_said_of_all_projects(sighting: Sighting) -> bool:
    is_global = sighting.lesson.scope is Scope.GLOBAL
    return is_global and "everywhere" in cues_in(sighting.source.text)


def project_in_question(tx: ReadTx, pattern: Pattern) -> str | None:
    """Return the project that "Only here" would mean for this pattern."""
    if pattern.reach.scope is Scope.PROJECT:
        return pattern.reach.place
    seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
    return next(filter(None, (sighting.source.origin.project for sighting in reversed(seen))), None)


def choices(tx: ReadTx, pattern: Pattern) -> list[Reach]:
    """One choice for each scope that the evidence allows. The default is first."""
    found = [EVERYWHERE]
    if pattern.here:
        found.append(Reach(Scope.PROJECT, pattern.here))
    for sighting in sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values():
        if skill := _editable_skill(tx, sighting.source.origin):
            found.append(Reach(Scope.SKILL, sighting.source.origin.skill, skill.project))
            break
    # Should the default's skill be gone, the next narrowest takes its place.
    return sorted(found, key=lambda reach: (reach != pattern.reach, reach == EVERYWHERE))


def files_for(
    app: App, tx: ReadTx, pattern: Pattern, reach: Reach, said_in: Iterable[Path] = ()
) -> list[Destination]:
    """Where approval would put the rule, if the files `said_in` had it already."""
    if reach.scope is Scope.SKILL:
        # Agents look in different folders, so a skill may be installed more than once.
        copies = (
            s.path for s in skills.every(tx) if (s.name, s.project) == (reach.place, reach.within)
        )
        return [Destination(p, within=str(p.parent)) for p in copies if not is_managed(p)]
    rule = replace(
        rule_in_force(tx, pattern.id, []),
        project=reach.place,
        shared=False,
        deleted_from=frozenset(said_in),
    )
    return Planner(app, tx).destinations(rule)


def quotes(tx: ReadTx, pattern_id: int) -> tuple[Quote, ...]:
    return tuple(
        Quote(m.at, m.agent, m.origin.project, excerpt(m.text, _QUOTE_CHARS))
        for m in (seen.source for seen in sightings.of_pattern(tx, pattern_id, _QUOTES).values())
    )


def _editable_skill(tx: ReadTx, origin: Origin) -> InstalledSkill | None:
    skill = skills.named(tx, origin.skill, origin.project) if origin.skill else None
    # A plugin's next update would wipe the rule.
    return skill if skill and not is_managed(skill.path) else None
