"""Rules in the user's own words, which need no evidence. Each runs in the caller's transaction."""

import os
from dataclasses import asdict
from pathlib import Path

from lessond.app import App
from lessond.app.inbox import Choice
from lessond.app.projects import Projects
from lessond.config.folders import expand
from lessond.delivery import deliveries
from lessond.errors import InputError
from lessond.handlers import decisions
from lessond.lessons import patterns, rules, sightings
from lessond.lessons.filing import related_patterns
from lessond.lessons.kinds.adoption import adopt
from lessond.lessons.lesson import Lesson, subject_of, type_of
from lessond.lessons.own_rules import own_line_of
from lessond.lessons.rules import RetirementDetails
from lessond.lessons.sightings import Finder, Sighting
from lessond.lessons.stage_changes import raise_to, stands_by_its_line
from lessond.lessons.stages import Stage
from lessond.scopes import EVERYWHERE, Origin, Reach, Scope
from lessond.store import proposals
from lessond.store.database import Tx
from lessond.store.messages import Message
from lessond.store.proposals import ProposalState
from lessond.text.cues import Exchange
from lessond.text.display import typed_rule
from lessond.text.phrasebook import tokens

_AGENT = "you"


def project_at(app: App, folder: Path) -> str:
    path = os.path.normpath(expand(str(folder), app.env).absolute())
    if not os.path.isdir(path):
        raise InputError(f"{path} is not a folder. Give the project's folder. Nothing was written.")
    root = Projects(app).root_of(path)
    if root is None:
        raise InputError(f"{path} is no project. Leave --project out for a rule that holds in all.")
    return root


def add_rule(
    app: App, tx: Tx, text: str, project: str | None, by: str, *, share: bool = False
) -> int:
    """Put a rule into force. Returns its proposal, which is approved and can be undone."""
    rule, origin = typed_rule(text), Origin(project)
    reach = Reach(Scope.PROJECT, project) if project else EVERYWHERE
    lesson = Lesson(rule, True, type_of(rule, reach.scope), reach.scope, subject_of(rule))
    alike, opposite = related_patterns(tx, lesson, origin)
    for known in alike:
        approvals = proposals.about(tx, known.id, ProposalState.APPROVED)
        is_the_same = tokens(known.rule.rstrip(".。")) == tokens(rule.rstrip(".。"))
        if known.stage is Stage.CONFIRMED and is_the_same and approvals:
            deliveries.clear_deletions(tx, known.id)
            if share and known.reach.scope is Scope.PROJECT:
                patterns.update(tx, known.id, shared=True)
            return approvals[0].id

    # It takes over the evidence of a lesson that says the same, which is then not asked about.
    undecided = (p for p in alike if p.stage is not Stage.CONFIRMED and not p.is_own_rule)
    waiting = [p for p in undecided if not project or sightings.projects(tx, p.id) == [project]]
    pattern_id = waiting[0].id if waiting else patterns.add(tx, rule)
    rules.reword(tx, pattern_id, rule)
    for rival in opposite:
        patterns.oppose(tx, pattern_id, rival.id)
    for asked in proposals.about(tx, pattern_id, ProposalState.OPEN):
        proposals.withdraw(tx, asked.id, "you added the rule yourself.")
    patterns.update(tx, pattern_id, **asdict(reach), here=project, type=lesson.type)
    decided = {"state": ProposalState.APPROVED, "decided_at": app.now(), "decided_by": by}
    proposal_id = proposals.add(tx, "rule", rule, app.now(), pattern_id=pattern_id)
    assert proposal_id
    proposals.update(tx, proposal_id, **decided)
    cause = f"proposal {proposal_id} added by {by}"
    adopt(app, tx, proposals.get(tx, proposal_id), Choice(reach.scope, share=share), cause)
    name = f"proposal {proposal_id}"
    message = Message(_AGENT, name, name, app.now(), origin, Exchange(rule))
    sightings.add(tx, pattern_id, Sighting(message, lesson, True, 0, Finder.GIVEN))
    patterns.update(tx, pattern_id, own_line=own_line_of(app, tx, patterns.get(tx, pattern_id)))
    return proposal_id


def reword_pattern(app: App, tx: Tx, pattern_id: int, text: str, by: str) -> int:
    """Reword a rule in its files at once, or put any other lesson in the inbox in new words.

    Returns the proposal: approved, so that the change can be undone, or else open.
    """
    pattern, rule = patterns.get(tx, pattern_id), typed_rule(text)
    if not pattern.rule:
        raise InputError(f"Pattern {pattern_id} was forgotten.")
    if pattern.own_line and stands_by_its_line(tx, pattern):
        raise InputError(f"That rule is a line of your own. Edit it in {pattern.own_line.path}.")
    if pattern.stage is not Stage.CONFIRMED:
        rules.reword(tx, pattern_id, rule)
        raise_to(app, tx, pattern_id, Stage.PENDING, "worded by you")
        asked = proposals.about(tx, pattern_id, ProposalState.OPEN)[0]
        proposals.update(tx, asked.id, title=rule)
        return asked.id
    if rule == pattern.rule:
        raise InputError(f"Rule {pattern_id} already says just that, so nothing changed.")
    for rival in related_patterns(tx, Lesson(rule), Origin())[1]:
        in_force = rival.stage is Stage.CONFIRMED and rival.id != pattern_id
        if in_force and pattern.reach == rival.reach:
            raise InputError(
                f"Rule {rival.id} says the opposite, so nothing changed: {rival.rule} "
                "`lessond add` with the new wording puts it in that rule's place."
            )
    for asked in proposals.about(tx, pattern_id, ProposalState.OPEN):
        proposals.withdraw(tx, asked.id, "you reworded the rule.")
    details = RetirementDetails(reason="You asked for it.", wording=rule)
    proposal_id = proposals.add(
        tx, "revise", f"Reword: {pattern.rule}", app.now(), details=details, pattern_id=pattern_id
    )
    assert proposal_id
    decisions.approve(app, tx, proposal_id, Choice(), by)
    return proposal_id
