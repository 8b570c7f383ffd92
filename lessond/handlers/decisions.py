"""One approve, reject and undo for every proposal, from wherever the person is.

Each runs in the caller's transaction and only plans its writes: see `coordinator.decide`.
"""

from lessond.errors import InputError, LessondError
from lessond.handlers.app import App
from lessond.handlers.kinds import evolution, memory
from lessond.handlers.kinds.adoption import Adoption
from lessond.handlers.kinds.improvement import SkillImprovement
from lessond.handlers.kinds.replacement import Replacement
from lessond.handlers.kinds.retirement import Retirement
from lessond.handlers.kinds.view import Choice, ProposalKind, Rewordable, View
from lessond.learning.display import typed_rule
from lessond.learning.stages import Stage
from lessond.store import patterns, proposals
from lessond.store.database import Tx
from lessond.store.patterns import Pattern
from lessond.store.proposals import Proposal, State

KINDS: dict[str, ProposalKind] = {
    "rule": Adoption(),
    "reversal": Adoption(),
    "replace": Replacement(),
    "revise": Retirement(),
    "retire": Retirement(),
    "improve": SkillImprovement(),
    **memory.KINDS,
    **evolution.KINDS,
}


class AlreadyDecidedError(LessondError):
    def __init__(self, proposal: Proposal) -> None:
        remedy = "" if proposal.state is State.WITHDRAWN else " Undo it to decide again."
        super().__init__(
            f"Proposal {proposal.id} is already {proposal.state}, so nothing changed.{remedy}"
        )


def view(app: App, tx: Tx, proposal: Proposal) -> View:
    return KINDS[proposal.kind].view(app, tx, proposal)


def approve(app: App, tx: Tx, proposal_id: int, choice: Choice, by: str) -> None:
    proposal = open_one(tx, proposal_id)
    for option in ("scope", "edits"):
        if getattr(choice, option) and option not in KINDS[proposal.kind].accepts:
            raise _no_such_choice(proposal, option)
    if choice.text is not None:
        reword(app, tx, proposal_id, choice.text)
        proposal = proposals.get(tx, proposal_id)
    cause = _decide(app, tx, proposal, State.APPROVED, by)
    KINDS[proposal.kind].approve(app, tx, proposal, choice, cause)


def reject(app: App, tx: Tx, proposal_id: int, by: str) -> None:
    proposal = open_one(tx, proposal_id)
    cause = _decide(app, tx, proposal, State.REJECTED, by)
    KINDS[proposal.kind].reject(app, tx, proposal, cause)


def undo(app: App, tx: Tx, proposal_id: int, by: str) -> None:
    """Take back an approval or a rejection. The proposal returns to the inbox, with no new card."""
    proposal = find(tx, proposal_id)
    if proposal.state not in (State.APPROVED, State.REJECTED):
        raise LessondError(f"Proposal {proposal_id} is {proposal.state}: there is nothing to undo.")
    proposals.update(tx, proposal_id, state=State.OPEN)
    KINDS[proposal.kind].undo(app, tx, proposal, f"proposal {proposal_id} undone by {by}")
    proposals.update(tx, proposal_id, held=True)


def reword(app: App, tx: Tx, proposal_id: int, text: str) -> None:
    proposal = open_one(tx, proposal_id)
    kind = KINDS[proposal.kind]
    if not isinstance(kind, Rewordable):
        raise _no_such_choice(proposal, "wording")
    kind.reword(app, tx, proposal, typed_rule(text))


def find(tx: Tx, proposal_id: int) -> Proposal:
    """Patterns have numbers too, and one of those is the likeliest mistake."""
    try:
        return proposals.get(tx, proposal_id)
    except InputError:
        if not patterns.exists(tx, proposal_id):
            raise
        raise InputError(
            f"There is no proposal {proposal_id}, but there is a pattern {proposal_id}. "
            f"{_way_to_decide(tx, patterns.get(tx, proposal_id))}"
        ) from None


def _way_to_decide(tx: Tx, pattern: Pattern) -> str:
    for asked in proposals.about(tx, pattern.id, State.OPEN):
        return f"Its proposal is {asked.id}: `lessond approve {asked.id}`, or `reject {asked.id}`."
    approvals = proposals.about(tx, pattern.id, State.APPROVED)
    if approvals and pattern.stage is Stage.CONFIRMED:
        return (
            f"It is a rule already: `lessond undo {approvals[0].id}` takes it out, and "
            f"`lessond pattern reword {pattern.id} TEXT` changes it."
        )
    return (
        f"`lessond pattern reopen {pattern.id}` puts it in the inbox, and "
        f"`lessond pattern dismiss {pattern.id}` drops it."
    )


def open_one(tx: Tx, proposal_id: int) -> Proposal:
    proposal = find(tx, proposal_id)
    if proposal.state is not State.OPEN:
        raise AlreadyDecidedError(proposal)
    return proposal


def _no_such_choice(proposal: Proposal, what: str) -> InputError:
    return InputError(
        f"Proposal {proposal.id} ({proposal.kind}) has no {what} to choose. Leave that out."
    )


def _decide(app: App, tx: Tx, proposal: Proposal, state: State, by: str) -> str:
    proposals.update(tx, proposal.id, state=state, decided_at=app.now(), decided_by=by)
    return f"proposal {proposal.id} {state} by {by}"
