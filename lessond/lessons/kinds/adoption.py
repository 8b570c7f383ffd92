"""The `rule` and `reversal` proposals: adopt a pending pattern, and retire its opposite."""

from lessond.app import App
from lessond.app.inbox import Answer, Choice, View
from lessond.delivery import deliveries, showing
from lessond.errors import InputError, LessondError
from lessond.lessons import destinations, patterns, rules, sightings
from lessond.lessons.destinations import choices, files_for
from lessond.lessons.patterns import Pattern
from lessond.lessons.policy import current_policy
from lessond.lessons.policy.steering import StandingAnswer
from lessond.lessons.rules import AdoptionDetails
from lessond.lessons.stage_changes import keep_proposal_in_step, raise_to, replaced_by
from lessond.lessons.stages import Stage
from lessond.scopes import EVERYWHERE, Reach, Scope
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import counted


class Adoption:
    accepts = frozenset({"scope", "share"})

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        pattern = pattern_of(tx, proposal)
        how_often = said_how_often(tx, pattern)
        if proposal.state is ProposalState.APPROVED:
            written = deliveries.of_pattern(tx, pattern.id)
            files = showing.outcomes(written)
            answers = [
                Answer(_label(pattern.reach), pattern.reach.scope, pattern.reach.place, files)
            ]
            replaced = proposal.details_as(AdoptionDetails)["replaced"]
            notes = [f"Replaced: {old['rule']}" for old in replaced]
            if pattern.stage is Stage.CONFIRMED and not (written or pattern.is_own_rule):
                notes.append("Undelivered: no agent here has a file for it. Try `lessond connect`.")
            places = [delivery.destination for delivery in written]
            diff = showing.preview(places, proposal.title, [], done=True)
        else:
            options = choices(tx, pattern)
            planned = {r: files_for(app, tx, pattern, r) for r in _offered(app, options)}
            answers = [
                Answer(_label(r), r.scope, r.place, showing.to_change(planned[r])) for r in planned
            ]
            default, places = next(iter(planned.items()))
            olds = {old.id: old for r in options for old in replaced_by(tx, pattern, r)}.values()
            notes = [f"Retires the opposite rule ({old.reach}): {old.rule}" for old in olds]
            if len(answers) > 1 and any(old.reach == EVERYWHERE for old in olds):
                notes.append("“Only here” makes an exception instead, and keeps that rule.")
            going = replaced_by(tx, pattern, default)
            removing = [d for old in going for d in deliveries.of_pattern(tx, old.id)]
            diff = showing.preview(places, pattern.rule, removing)
        for_team = pattern.shared and proposal.state is ProposalState.APPROVED
        notes += showing.remarks(places, for_team=for_team)
        if line := pattern.own_line:
            says = "already says" if pattern.is_own_rule else "says otherwise"
            notes.append(f"{app.short(line.path)} {says}: {line.text}")
        return View(
            heading=f"{'Reversal' if proposal.kind == 'reversal' else 'New rule'}, {how_often}",
            text=pattern.rule,
            notes=tuple(notes),
            quotes=destinations.quotes(tx, pattern.id),
            answers=tuple(answers),
            diff=diff,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        adopt(app, tx, proposal, choice, cause)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        pattern = pattern_of(tx, proposal)
        patterns.update(tx, pattern.id, declined=True)
        patterns.move(tx, pattern.id, Stage.ARCHIVED, cause, app.now())

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        pattern = pattern_of(tx, proposal)
        as_decided = (
            pattern.declined
            if proposal.state is ProposalState.REJECTED
            else (pattern.stage is Stage.CONFIRMED)
        )
        if not as_decided:
            raise LessondError(
                f"A later decision has made this pattern {pattern.stage}, so nothing was changed. "
                f"`lessond pattern show {pattern.id}` names it; undo that one first."
            )
        for revision in proposals.about(tx, pattern.id, ProposalState.APPROVED):
            proposals.withdraw(tx, revision.id, f"proposal {proposal.id} was undone.")
        deliveries.withdraw(tx, pattern.id)
        raise_to(app, tx, pattern.id, Stage.PENDING, cause)
        if proposal.state is ProposalState.APPROVED:
            for snapshot in proposal.details_as(AdoptionDetails)["replaced"]:
                rules.reinstate(app, tx, snapshot, cause)
        rules.update_opposites(app, tx, pattern.id)

    def reword(self, app: App, tx: Tx, proposal: Proposal, text: str) -> None:
        pattern = pattern_of(tx, proposal)
        rules.reword(tx, pattern.id, text)
        keep_proposal_in_step(app, tx, pattern.id)


def adopt(app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
    pattern = pattern_of(tx, proposal)
    options = choices(tx, pattern)
    scope = choice.scope or (Scope.PROJECT if choice.share else _offered(app, options)[0].scope)
    if choice.share and scope is not Scope.PROJECT:
        raise InputError("Only a project's rule can be shared with its team. Name the project.")
    reach = next((reach for reach in options if reach.scope is scope), None)
    if reach is None:
        raise InputError(
            f"This lesson did not come up in a {scope} that lessond can write to. "
            f"Choose {' or '.join(reach.scope for reach in options)}."
        )
    replaced = replaced_by(tx, pattern, reach)
    rules.confirm(app, tx, pattern.id, reach, cause)
    snapshots = [rules.retire(app, tx, old, f"reversed: {cause}") for old in replaced]
    patterns.update(tx, pattern.id, shared=choice.share)
    # The files of any other rule are planned after the commit, and again whenever they change.
    for skill in files_for(app, tx, pattern, reach) if scope is Scope.SKILL else ():
        deliveries.add(tx, pattern.id, skill, pattern.rule)
    proposals.update(tx, proposal.id, details=AdoptionDetails(replaced=snapshots))


def pattern_of(tx: ReadTx, proposal: Proposal) -> Pattern:
    assert proposal.pattern_id is not None
    return patterns.get(tx, proposal.pattern_id)


def said_how_often(tx: ReadTx, pattern: Pattern) -> str:
    return f"said {counted(sightings.tally(tx, pattern.id).count, 'time')}"


def _label(reach: Reach) -> str:
    return "Always" if reach.scope is Scope.GLOBAL else "Only here"


def _offered(app: App, reaches: list[Reach]) -> list[Reach]:
    """Keep "Always" and one "Only here", if the learning rules allow. The default is first."""
    first: dict[StandingAnswer, Reach] = {}
    for reach in reaches:
        is_global = reach.scope is Scope.GLOBAL
        first.setdefault(StandingAnswer.ALWAYS if is_global else StandingAnswer.HERE, reach)
    allowed = current_policy(app).answers
    return [reach for answer, reach in first.items() if answer in allowed] or reaches[:1]
