"""Keeping each pattern's link to the user's own instruction files true, as those files change."""

from pathlib import Path

from lessond.handlers.app import App
from lessond.learning.evidence import cues_in
from lessond.learning.signals import Relation
from lessond.lessons.own_rules import OwnRule, own_rules, related_to
from lessond.store import journal, sightings
from lessond.store.database import Tx
from lessond.store.patterns import OwnLine, Pattern, Verdict

_PROJECTS_SEARCHED = 5
_SIGHTINGS_WEIGHED = 20


def line_for(rule: OwnRule, relation: Relation) -> OwnLine:
    return OwnLine(rule.path, rule.text, rule.project, relation)


def still_stands(app: App, tx: Tx, line: OwnLine) -> bool:
    """A write of ours that is under way is taken to leave it there."""
    found = {(rule.path, rule.text) for rule in own_rules(app.env, line.project)}
    return (line.path, line.text) in found or journal.is_planned(tx, Path(line.path))


def own_line_of(app: App, tx: Tx, pattern: Pattern) -> OwnLine | None:
    """The sentence that holds an undecided pattern already, or that approving it would replace."""
    projects = sightings.projects(tx, pattern.id)
    linked = pattern.own_line
    found = [linked] if linked and still_stands(app, tx, linked) else []
    for project in projects[:_PROJECTS_SEARCHED]:
        related = related_to(pattern.rule, own_rules(app.env, project))
        # A model that has seen these sentences is the better judge of a contradiction.
        if related and (related[1] is Relation.SAME or pattern.verdict is not Verdict.HABIT):
            found.append(line_for(*related))
    return next((line for line in found if _bears_on(tx, line, pattern, projects)), None)


def _bears_on(tx: Tx, line: OwnLine, pattern: Pattern, projects: list[str | None]) -> bool:
    if line.relation is Relation.SAME:
        return line.project is None or projects == [line.project]
    # An undo could not bring back a secret, and "in this project" only asks for an exception.
    seen = sightings.of_pattern(tx, pattern.id, _SIGHTINGS_WEIGHED).values()
    is_an_exception = all("project" in cues_in(sighting.said.message.text) for sighting in seen)
    return "[redacted" not in line.text and not (line.project is None and is_an_exception)
