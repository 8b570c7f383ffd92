"""The part of `lessond forget` that deletes what evolving and improving skills has stored."""

from collections.abc import Collection
from pathlib import Path

from lessond.app import App
from lessond.errors import LessondError
from lessond.evolution import kinds, records
from lessond.evolution.artifacts import Artifacts
from lessond.evolution.subjects import artifacts_root
from lessond.skills import score_history
from lessond.store import contents, erasure, proposals, skills
from lessond.store.database import Row, Tx, stamp
from lessond.store.erasure import Traces
from lessond.store.own_files import is_held


def forget(app: App, tx: Tx, traces: Traces) -> tuple[list[Path], list[str]]:
    """Delete the rows, and return the files and test cases to be deleted after the commit."""
    corrections = records.forget_corrections(tx, traces.messages, traces.conversations)
    if corrections and is_held(app.store.path.with_name("evolution.lock")):
        raise LessondError(
            "A skill is being evolved, perhaps from these messages, so nothing was deleted. "
            "Try again when that has finished."
        )
    root = artifacts_root(app)
    # A copy of a skill holds the rules that were in it.
    files = [file for file in root.glob("*/*") if traces.has_rule(file)]
    files += root.glob("*/.*.tmp")
    for run in records.latest(tx, -1):
        if traces.is_inside(run.path):
            files.append(root / run.folder)
        elif not _could_have_read(corrections, run.skill, run.path, run.at) and not any(
            mark in run.diff for mark in traces.marks
        ):
            continue
        records.remove(tx, run)
    copies = [f.name for f in contents.folder_of(app.store).glob("*") if traces.has_rule(f)]
    proposal_ids = {
        proposal.id for digest in copies for proposal in proposals.mentioning(tx, digest)
    }
    for state in proposals.ProposalState:
        for proposal in proposals.of_kind(tx, kinds.EVOLUTION, state):
            offer = kinds.offer_in(proposal)
            path, at = offer["file"]["path"], stamp(proposal.created_at)
            if _could_have_read(corrections, offer["skill"], path, at):
                proposal_ids.add(proposal.id)
    erasure.erase_proposals_by_id(tx, proposal_ids)
    return files, [records.case_id(row) for row in corrections]


def forget_repairs(tx: Tx, traces: Traces) -> None:
    """Delete the outcomes of `improve`. Call this while the skills are still listed by name."""
    known = [(str(skill.path), skill.name) for skill in skills.every(tx)]
    known += [(path, scored.name) for path, scored in score_history.latest(tx).items()]
    score_history.forget_outcomes(tx, {name for path, name in known if traces.is_inside(path)})


def drop_cases(app: App, cases: Collection[str]) -> None:
    for pool in artifacts_root(app).glob("*/eval_cases.json"):
        Artifacts(pool.parent).forget(cases)


def _could_have_read(corrections: list[Row], skill: str, path: str, at: str) -> bool:
    """Whether a model that wrote edits to this skill at that time had these corrections."""
    return any(
        row["skill"] in (skill, Path(path).parent.name) and row["at"] <= at for row in corrections
    )
