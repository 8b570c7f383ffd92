"""`lessond improve`: the loop runs on a copy, and what it keeps becomes one proposal."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from lessond.agents.places import is_managed
from lessond.errors import InputError, LessondError
from lessond.handlers import file_edits
from lessond.handlers.app import App
from lessond.handlers.file_edits import FileEdit
from lessond.handlers.scoring import scoring_options
from lessond.skills.improve.loop import Improvement, improve
from lessond.skills.improve.memory import Decision, FailureMemory, Outcome
from lessond.skills.skill import SKILL_FILE, Skill, load_skill
from lessond.store import journal, proposals, scores
from lessond.store.database import Tx
from lessond.store.proposals import State


def improve_skill(app: App, path: Path, max_iterations: int, *, offline: bool) -> dict[str, Any]:
    skill = load_skill(path)
    if is_managed(skill.path):
        raise InputError(f"{skill.path} is a plugin's, and its next update would undo any change.")
    with app.store.read() as tx:
        stored = scores.outcomes(tx)
    past = [replace(Outcome(**row), decision=Decision(row["decision"])) for row in stored]
    model = None if offline else app.model
    result = improve(
        skill, max_iterations, model, FailureMemory(past, app.now()), scoring_options(app)
    )
    with app.store.write() as tx:
        edits = [_draft(app, skill, name, text) for name, text in result.files.items()]
        scores.add_outcomes(tx, map(asdict, result.outcomes))
        proposal_id = _propose(app, tx, skill, result, edits) if edits else None
    return {
        "skill": skill.name,
        "iterations": [asdict(iteration) for iteration in result.iterations],
        **{decision.value: result.count(decision) for decision in Decision},
        "final_scores": dict(result.after.scores),
        "composite_before": result.before.composite,
        "composite_after": result.after.composite,
        "memory": asdict(result.memory),
        "proposal": proposal_id,
    }


def _draft(app: App, skill: Skill, name: str, text: str) -> FileEdit:
    path = skill.path if name == SKILL_FILE else skill.folder / name
    edit = file_edits.draft(app, path, journal.contents(path), text)
    if file_edits.text_at(app, edit["before"]).replace("\r", "\n") != skill.texts.get(name, ""):
        raise LessondError(f"{path} changed meanwhile, so nothing is proposed. Run improve again.")
    return edit


def _propose(
    app: App, tx: Tx, skill: Skill, result: Improvement, edits: list[FileEdit]
) -> int | None:
    for earlier in proposals.of_kind(tx, "improve", State.OPEN):
        if earlier.details["edits"] == edits:
            return earlier.id
        if earlier.details["skill"] == str(skill.path):
            proposals.withdraw(tx, earlier.id, "a later run replaced it.")
    gain = f"{result.before.composite:.2f} → {result.after.composite:.2f}"
    reasons = [each.reason for each in result.iterations if each.decision is Decision.KEPT]
    details = {"skill": str(skill.path), "edits": edits, "reasons": reasons}
    return proposals.add(tx, "improve", f"Improve {skill.name}: {gain}", app.now(), details=details)
