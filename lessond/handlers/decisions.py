"""One approve, reject and undo for every proposal, from wherever the person is.

Each runs in the caller's transaction and only plans its writes: see `coordinator.decide`.
"""

from lessond.app import App
from lessond.app.inbox import Choice, ProposalKind, Rewordable, View
from lessond.errors import InputError, LessondError
from lessond.evolution import kinds as evolution
from lessond.guards import kinds as guards
from lessond.lessons import patterns
from lessond.lessons.kinds.adoption import Adoption
from lessond.lessons.kinds.replacement import Replacement
from lessond.lessons.kinds.retirement import Retirement
from lessond.lessons.patterns import Pattern
from lessond.lessons.stages import Stage
from lessond.memory import kinds
from lessond.skills.drafting import kinds as drafting
from lessond.skills.improve.proposal import SkillImprovement
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState
from lessond.text.display import typed_rule

KINDS: dict[str, ProposalKind] = {
    "rule": Adoption(),
    "reversal": Adoption(),
    "replace": Replacement(),
    "revise": Retirement(),
    "retire": Retirement(),
    "improve": SkillImprovement(),
    **kinds.KINDS,
    **drafting.KINDS,
    **guards.KINDS,
    **evolution.KINDS,
}


class AlreadyDecidedError(LessondError):
    def __init__(self, proposal: Proposal) -> None:
        remedy = "" if proposal.state is ProposalState.WITHDRAWN else " Undo it to decide again."
        super().__init__(
            f"Proposal {proposal.id} is already {proposal.state}, so nothing changed.{remedy}"
        )


def view(app: App, tx: ReadTx, proposal: Proposal) -> View:
    return KINDS[proposal.kind].view(app, tx, proposal)


def approve(app: App, tx: Tx, proposal_id: int, choice: Choice, by: str) -> None:
    proposal = open_one(tx, proposal_id)
    for option in ("scope", "edits", "share"):
        if getattr(choice, option) and option not in KINDS[proposal.kind].accepts:
            raise _no_such_choice(proposal, option)
    if choice.text is not None:
        reword(app, tx, proposal_id, choice.text)
        proposal = proposals.get(tx, proposal_id)
    cause = _decide(app, tx, proposal, ProposalState.APPROVED, by)
    KINDS[proposal.kind].approve(app, tx, proposal, choice, cause)


def reject(app: App, tx: Tx, proposal_id: int, by: str) -> None:
    proposal = open_one(tx, proposal_id)
    cause = _decide(app, tx, proposal, ProposalState.REJECTED, by)
    KINDS[proposal.kind].reject(app, tx, proposal, cause)


def undo(app: App, tx: Tx, proposal_id: int, by: str) -> None:
    """Take back an approval or a rejection. The proposal returns to the inbox, with no new card."""
    proposal = find(tx, proposal_id)
    if proposal.state not in (ProposalState.APPROVED, ProposalState.REJECTED):
        raise LessondError(f"Proposal {proposal_id} is {proposal.state}: there is nothing to undo.")
    proposals.update(tx, proposal_id, state=ProposalState.OPEN)
    KINDS[proposal.kind].undo(app, tx, proposal, f"proposal {proposal_id} undone by {by}")
    proposals.update(tx, proposal_id, held=True)


def reword(app: App, tx: Tx, proposal_id: int, text: str) -> None:
    proposal = open_one(tx, proposal_id)
    kind = KINDS[proposal.kind]
    if not isinstance(kind, Rewordable):
        raise _no_such_choice(proposal, "wording")
    kind.reword(app, tx, proposal, typed_rule(text))


def find(tx: ReadTx, proposal_id: int) -> Proposal:
    """Return a proposal, and explain the mistake if the number is a pattern's instead."""
    try:
        return proposals.get(tx, proposal_id)
    except InputError:
        if not patterns.exists(tx, proposal_id):
            raise
        raise InputError(
            f"There is no proposal {proposal_id}, but there is a pattern {proposal_id}. "
            f"{_way_to_decide(tx, patterns.get(tx, proposal_id))}"
        ) from None


def open_one(tx: ReadTx, proposal_id: int) -> Proposal:
    """Return a proposal, or raise if it has been decided."""
    proposal = find(tx, proposal_id)
    if proposal.state is not ProposalState.OPEN:
        raise AlreadyDecidedError(proposal)
    return proposal


def _way_to_decide(tx: ReadTx, pattern: Pattern) -> str:
    for asked in proposals.about(tx, pattern.id, ProposalState.OPEN):
        return f"Its proposal is {asked.id}: `lessond approve {asked.id}`, or `reject {asked.id}`."
    approvals = proposals.about(tx, pattern.id, ProposalState.APPROVED)
    if approvals and pattern.stage is Stage.CONFIRMED:
        return (
            f"It is a rule already: `lessond undo {approvals[0].id}` takes it out, and "
            f"`lessond pattern reword {pattern.id} TEXT` changes it."
        )
    return (
        f"`lessond pattern reopen {pattern.id}` puts it in the inbox, and "
        f"`lessond pattern dismiss {pattern.id}` drops it."
    )


def _no_such_choice(proposal: Proposal, what: str) -> InputError:
    return InputError(
        f"Proposal {proposal.id} ({proposal.kind}) has no {what} to choose. Leave that out."
    )


def _decide(app: App, tx: Tx, proposal: Proposal, state: ProposalState, by: str) -> str:
    proposals.update(tx, proposal.id, state=state, decided_at=app.now(), decided_by=by)
    return f"proposal {proposal.id} {state} by {by}"
