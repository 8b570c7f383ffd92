"""Choose where a rule applies, and which files each choice would write it to."""

from pathlib import Path

from lessond.agents.places import is_managed
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery.deliveries import Destination
from lessond.delivery.targets import targets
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

_SIGHTINGS_WEIGHED = 20
_PERSONAL = (LessonType.COMMUNICATION, LessonType.PERSON)


def reach_from_evidence(tx: ReadTx, pattern: Pattern) -> Reach:
    """Choose a pattern's default scope from where and how it was said."""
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
    return is_global and "everywhere" in cues_in(sighting.source.message.text)


def project_in_question(tx: ReadTx, pattern: Pattern) -> str | None:
    """Return the project that "Only here" would mean for this pattern."""
    if pattern.reach.scope is Scope.PROJECT:
        return pattern.reach.place
    seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
    return next(filter(None, (sighting.source.origin.project for sighting in reversed(seen))), None)


def choices(app: App, tx: ReadTx, pattern: Pattern) -> dict[Reach, list[Destination]]:
    """Map each scope that the evidence allows to its files. The default comes first."""
    seen = list(sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values())
    origins = [sighting.source.origin for sighting in seen]
    # An agent whose logs are synced from elsewhere is in use, though it has no home folder here.
    heard = {sighting.source.agent for sighting in seen}
    agents = [name for name, agent in AGENTS.items() if name in heard or agent.installed(app.env)]

    found = {EVERYWHERE: _instruction_files(app, agents, None)}
    if project := pattern.here:
        found[Reach(Scope.PROJECT, project)] = _instruction_files(app, agents, project)
    for origin in origins:
        if skill := _editable_skill(tx, origin):
            file = Destination(skill.path, within=str(skill.path.parent))
            found[Reach(Scope.SKILL, origin.skill, skill.project)] = [file]
            break
    # Should the default's skill be gone, the next narrowest takes its place.
    return dict(sorted(found.items(), key=lambda c: (c[0] != pattern.reach, c[0] == EVERYWHERE)))


def _instruction_files(app: App, agents: list[str], project: str | None) -> list[Destination]:
    return [
        Destination(target.path, target.agents, project, target.max_chars, target.max_bytes)
        for target in targets(agents, app.env, Path(project) if project else None)
    ]


def _editable_skill(tx: ReadTx, origin: Origin) -> InstalledSkill | None:
    skill = skills.named(tx, origin.skill, origin.project) if origin.skill else None
    # A plugin's next update would wipe the rule.
    return skill if skill and not is_managed(skill.path) else None
