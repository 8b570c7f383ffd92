"""Two kinds of proposal: to make the edits that passed the gate, and to undo them later."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from datetime import datetime
from pathlib import Path
from typing import NotRequired, TypedDict

from lessond.app import App
from lessond.app.inbox import Answer, Choice, ProposalKind, Quote, View
from lessond.delivery import file_edits
from lessond.delivery.file_edits import FileEdit
from lessond.delivery.showing import about_to_change
from lessond.errors import InputError, LessondError
from lessond.evolution import records, teaching
from lessond.evolution.edits import SkillEdit, applied, rebased
from lessond.store import contents, journal, proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import counted, excerpt
from lessond.text.files import decode
from lessond.text.redaction import redact

EVOLUTION = "evolution"
ROLLBACK = "rollback"

_LONGEST_QUOTE = 1000


class Offer(TypedDict):
    """The details of a proposal to make edits."""

    skill: str
    file: FileEdit  # with every edit made
    edits: str  # a digest in `store.contents`: they quote the file, secrets and all
    measured: str
    cost: str
    flags: list[str]
    cited: NotRequired[list[str]]  # the ids of some corrections that the edits were seen to meet,
    patterns: NotRequired[list[int]]  # and their patterns
    example: NotRequired[list[str]]  # a request, and the answers to it before and after
    reapplied: NotRequired[bool]
    chosen: NotRequired[list[int]]  # once approved: the numbers of the edits,
    written: NotRequired[FileEdit]  # the change that those made,
    closed: NotRequired[teaching.Closed]  # and the patterns that it closed


class RollbackDetails(TypedDict):
    of: int  # the proposal whose edits would be undone
    reason: str


def offer_in(proposal: Proposal) -> Offer:
    return proposal.details_as(Offer)


def propose(app: App, tx: Tx, offer: Offer) -> int | None:
    title = f"Improve {offer['skill']}: {offer['measured']}"
    # It was paid for, and goes stale as soon as the skill is edited.
    return proposals.add(tx, EVOLUTION, title, app.now(), details=offer, urgency=1)


def proposals_for(tx: ReadTx, path: Path, state: ProposalState) -> list[Proposal]:
    listed = proposals.of_kind(tx, EVOLUTION, state)
    return [proposal for proposal in listed if offer_in(proposal)["file"]["path"] == str(path)]


def keep_edits(app: App, edits: Sequence[SkillEdit]) -> str:
    return contents.keep(app.store, json.dumps(list(map(astuple, edits))).encode())


def rejected_edits(app: App, tx: ReadTx, path: Path) -> list[SkillEdit]:
    """List the edits that the user refused, left out of an approval, or rolled back."""
    decided = [
        *proposals_for(tx, path, ProposalState.REJECTED),
        *proposals_for(tx, path, ProposalState.APPROVED),
    ]
    return [
        edit
        for proposal in sorted(decided, key=lambda proposal: proposal.id)
        for number, edit in enumerate(_edits_of(app, offer_in(proposal)), 1)
        if proposal.state is ProposalState.REJECTED or number not in offer_in(proposal)["chosen"]
    ]


def draft(app: App, path: Path, before: bytes, edits: Sequence[SkillEdit]) -> FileEdit:
    return file_edits.draft(app, path, before, applied(text_of(before), edits))


def text_of(saved: bytes) -> str:
    """Decode a skill's file as `Skill` holds it, so that the edits' line numbers fit."""
    return decode(saved).replace("\r\n", "\n").replace("\r", "\n")


class Evolution:
    accepts = frozenset({"edits"})

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        offer = offer_in(proposal)
        change = offer["written"] if proposal.state is ProposalState.APPROVED else offer["file"]
        return View(
            heading=f"Improve the skill {offer['skill']}",
            text=f"{offer['measured']}. It took {offer['cost']}.",
            notes=tuple(map(redact, _notes(app, proposal))),
            quotes=tuple(_quotes(tx, offer)),
            answers=(Answer("Apply", files=(about_to_change(Path(change["path"])),)),),
            diff=file_edits.diff(app, [change]),
            attach_diff=True,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        offer = offer_in(proposal)
        edits = dict(enumerate(_edits_of(app, offer), 1))
        chosen = sorted(set(choice.edits or edits))
        if unknown := set(chosen) - edits.keys():
            raise InputError(
                f"Proposal {proposal.id} has no edit {min(unknown)}. "
                f"It has {counted(len(edits), 'edit')}, numbered from 1."
            )
        if file_edits.is_stale(app, offer["file"]):
            proposals.withdraw(tx, proposal.id, _propose_again(app, tx, offer))
            return
        path, original = Path(offer["file"]["path"]), _original_of(app, offer)
        written = draft(app, path, original, [edits[number] for number in chosen])
        file_edits.plan(app, tx, proposal.id, [written])
        offer["chosen"], offer["written"] = chosen, written
        _mark_as_made(app, tx, proposal.id, offer)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """Do nothing: `rejected_edits` finds the proposal, and keeps its edits from returning."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is ProposalState.APPROVED:
            _take_back(app, tx, proposal)
        for rollback in proposals.of_kind(tx, ROLLBACK, ProposalState.OPEN):
            if rollback.details_as(RollbackDetails)["of"] == proposal.id:
                proposals.withdraw(tx, rollback.id, "the edits have been undone already.")


class Rollback:
    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        evolved = proposals.get(tx, proposal.details_as(RollbackDetails)["of"])
        offer = offer_in(evolved)
        return View(
            heading=f"Undo #{evolved.id}, the edits to {offer['skill']}",
            text=proposal.details_as(RollbackDetails)["reason"],
            answers=(Answer("Undo them", files=(about_to_change(Path(offer["file"]["path"])),)),),
            refusal="Keep",
            diff=file_edits.diff(app, file_edits.reverse([offer["written"]])),
            attach_diff=True,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        evolved = _target_in_state(tx, proposal, ProposalState.APPROVED)
        _take_back(app, tx, evolved)
        proposals.update(tx, evolved.id, state=ProposalState.REJECTED)

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """Do nothing: the edits stay, and the proposal's key keeps the question from returning."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        if proposal.state is ProposalState.APPROVED:
            evolved = _target_in_state(tx, proposal, ProposalState.REJECTED)
            file_edits.plan(app, tx, proposal.id, [offer_in(evolved)["written"]])
            _mark_as_made(app, tx, evolved.id, offer_in(evolved))
            proposals.update(tx, evolved.id, state=ProposalState.APPROVED)


KINDS: dict[str, ProposalKind] = {EVOLUTION: Evolution(), ROLLBACK: Rollback()}


def _edits_of(app: App, offer: Offer) -> list[SkillEdit]:
    return [SkillEdit(*fields) for fields in json.loads(contents.fetch(app.store, offer["edits"]))]


def _original_of(app: App, offer: Offer) -> bytes:
    return contents.fetch(app.store, offer["file"]["before"] or "")


def _notes(app: App, proposal: Proposal) -> Iterator[str]:
    offer = offer_in(proposal)
    edits = _edits_of(app, offer)
    numbers = range(1, len(edits) + 1)
    chosen = offer["chosen"] if proposal.state is ProposalState.APPROVED else numbers
    if offer.get("reapplied"):
        yield "You changed the skill after the gain was measured. These are the same edits."
    if len(chosen) < len(edits):
        yield "Only some edits were made. The measured gain was for the whole."
    yield from (f"⚠ {flag}" for flag in offer["flags"])
    for number, edit in zip(numbers, edits, strict=True):
        yield f"{number}. {'' if number in chosen else '(left out) '}{edit.reason}"
    if proposal.state is ProposalState.OPEN and len(edits) > 1:
        yield f"For some only: /approve {proposal.id} 1,2 here, or --edits 1,2 in a terminal."
    for label, text in zip(("Asked", "Before", "After"), offer.get("example", ()), strict=False):
        yield f"{label}: {text}"


def _names(offer: Offer) -> set[str]:
    return {offer["skill"], Path(offer["file"]["path"]).parent.name}


def _quotes(tx: ReadTx, offer: Offer) -> Iterator[Quote]:
    cited = {name.partition(":")[0] for name in offer.get("cited", ())}
    for row in reversed(records.corrections(tx, _names(offer))):
        if row["nth"] == 1 and records.case_id(row) in cited:
            at = datetime.fromisoformat(row["at"])
            yield Quote(at, row["agent"], row["project"], excerpt(row["text"], _LONGEST_QUOTE))


def _mark_as_made(app: App, tx: Tx, proposal_id: int, offer: Offer) -> None:
    # The lessons were seen to hold with all the edits, so with only some their patterns stay open.
    is_whole = len(offer["chosen"]) == len(_edits_of(app, offer))
    taught = offer.get("patterns", []) if is_whole else []
    offer["closed"] = teaching.close(app, tx, taught, _names(offer), proposal_id)
    proposals.update(tx, proposal_id, details=offer)


def _propose_again(app: App, tx: Tx, offer: Offer) -> str:
    """Propose the edits for the changed skill if they still fit, and say what happened."""
    path = Path(offer["file"]["path"])
    changed = f"{app.short(path)} has changed since, so nothing was written."
    current = journal.contents(path) or b""
    was, now = text_of(_original_of(app, offer)), text_of(current)
    if not (edits := rebased(_edits_of(app, offer), was, now)):
        return f"{changed} The edits are stale: evolve the skill again."
    again = offer.copy()
    again["file"] = draft(app, path, current, edits)
    again["edits"] = keep_edits(app, edits)
    again["reapplied"] = True
    return f"{changed} The edits still fit: proposal {propose(app, tx, again)} has them."


def _take_back(app: App, tx: Tx, evolved: Proposal) -> None:
    file_edits.take_back(app, tx, evolved.id, [offer_in(evolved)["written"]])
    teaching.reopen(app, tx, offer_in(evolved).get("closed", {}), evolved.id)


def _target_in_state(tx: ReadTx, rollback: Proposal, state: ProposalState) -> Proposal:
    """Return the proposal that a rollback is about, which must still be in this state."""
    evolved = proposals.get(tx, rollback.details_as(RollbackDetails)["of"])
    if evolved.state is not state:
        raise LessondError(
            f"A later decision has made proposal {evolved.id} {evolved.state}, "
            "so nothing was changed."
        )
    return evolved
