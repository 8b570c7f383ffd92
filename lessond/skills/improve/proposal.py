"""Runs `lessond improve`, and handles the proposal that holds the repairs that it kept."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from lessond.agents.agent import is_managed
from lessond.app import App
from lessond.app.inbox import Answer, Choice, View
from lessond.delivery import file_edits
from lessond.delivery.file_edits import FileEdit
from lessond.delivery.showing import about_to_change
from lessond.errors import InputError, LessondError
from lessond.skills import score_history
from lessond.skills.improve.failures import FailureMemory, RepairDecision, RepairOutcome
from lessond.skills.skill import SKILL_FILE, Skill, load_skill
from lessond.store import journal, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState

if TYPE_CHECKING:
    from lessond.skills.improve.loop import Improvement


class _Details(TypedDict):
    skill: str  # the path of its SKILL.md
    edits: list[FileEdit]
    reasons: list[str]


def improve_skill(app: App, path: Path, max_iterations: int, *, offline: bool) -> dict[str, Any]:
    # Every decision imports this module, and only this function needs the slow-loading scorer.
    from lessond.skills.improve.loop import improve
    from lessond.skills.installed import find
    from lessond.skills.scoring import scoring_options

    skill = load_skill(find(app, path))
    if is_managed(skill.path):
        raise InputError(f"{skill.path} is a plugin's, and its next update would undo any change.")
    with app.store.read() as tx:
        stored = score_history.outcomes(tx)
    past = [
        replace(RepairOutcome(**row), decision=RepairDecision(row["decision"])) for row in stored
    ]
    model = None if offline else app.model
    result = improve(
        skill, max_iterations, model, FailureMemory(past, app.now()), scoring_options(app)
    )
    with app.store.write() as tx:
        edits = [_draft(app, skill, name, text) for name, text in result.files.items()]
        score_history.add_outcomes(tx, map(asdict, result.outcomes))
        proposal_id = _propose(app, tx, skill, result, edits) if edits else None
    return {
        "skill": skill.name,
        "iterations": [asdict(iteration) for iteration in result.iterations],
        **{decision.value: result.count(decision) for decision in RepairDecision},
        "final_scores": dict(result.after.scores),
        "composite_before": result.before.composite,
        "composite_after": result.after.composite,
        "gain": result.gain,
        "memory": asdict(result.memory),
        "proposal": proposal_id,
    }


class SkillImprovement:
    """The kind of proposal that applies repairs to a skill's files."""

    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        edits = proposal.details_as(_Details)["edits"]
        files = tuple(about_to_change(Path(edit["path"])) for edit in edits)
        return View(
            heading="Repairs to a skill",
            text=proposal.title,
            notes=tuple(proposal.details_as(_Details)["reasons"]),
            answers=(Answer("Apply", files=files),),
            diff=file_edits.diff(app, edits),
            attach_diff=True,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        edits = proposal.details_as(_Details)["edits"]
        if stale := [edit["path"] for edit in edits if file_edits.is_stale(app, edit)]:
            because = f"{stale[0]} has changed since. Nothing was written; run improve again."
            proposals.withdraw(tx, proposal.id, because)
        else:
            file_edits.plan(app, tx, proposal.id, edits)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """Only the user starts an improvement, so there is nothing to keep from recurring."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is ProposalState.APPROVED:
            file_edits.take_back(app, tx, proposal.id, proposal.details_as(_Details)["edits"])


def _draft(app: App, skill: Skill, name: str, text: str) -> FileEdit:
    path = skill.path if name == SKILL_FILE else skill.folder / name
    edit = file_edits.draft(app, path, journal.contents(path), text)
    if file_edits.text_at(app, edit["before"]).replace("\r", "\n") != skill.texts.get(name, ""):
        raise LessondError(f"{path} changed meanwhile, so nothing is proposed. Run improve again.")
    return edit


def _propose(
    app: App, tx: Tx, skill: Skill, result: "Improvement", edits: list[FileEdit]
) -> int | None:
    for earlier in proposals.of_kind(tx, "improve", ProposalState.OPEN):
        if earlier.details_as(_Details)["edits"] == edits:
            return earlier.id
        if earlier.details_as(_Details)["skill"] == str(skill.path):
            proposals.withdraw(tx, earlier.id, "a later run replaced it.")
    reasons = [each.reason for each in result.iterations if each.decision is RepairDecision.KEPT]
    details = _Details(skill=str(skill.path), edits=edits, reasons=reasons)
    title = f"Improve {skill.name}: {result.gain}"
    return proposals.add(tx, "improve", title, app.now(), details=details)
