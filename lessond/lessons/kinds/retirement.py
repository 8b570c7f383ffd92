"""The `retire` and `revise` proposals: take a rule out, or give it new words."""

from lessond.app import App
from lessond.app.inbox import Answer, Choice, View
from lessond.delivery import deliveries, showing
from lessond.errors import LessondError
from lessond.lessons import destinations, rules
from lessond.lessons.kinds.adoption import pattern_of
from lessond.lessons.rules import RetirementDetails
from lessond.lessons.stages import Stage
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import Proposal, ProposalState


class Retirement:
    accepts: frozenset[str] = frozenset()

    def view(self, app: App, tx: ReadTx, proposal: Proposal) -> View:
        pattern, details = pattern_of(tx, proposal), proposal.details_as(RetirementDetails)
        wording = details.get("wording")
        written = deliveries.of_pattern(tx, pattern.id)
        places = [delivery.destination for delivery in written]
        notes = [details["reason"]]
        if wording:
            notes.append(f"New wording: {wording}")
        is_open = proposal.state is ProposalState.OPEN
        files = showing.to_change(places) if is_open else showing.outcomes(written)
        return View(
            heading="Reword or retire a rule" if proposal.kind == "revise" else "Retire a rule",
            text=details["former"]["rule"] if "former" in details else pattern.rule,
            notes=tuple(notes),
            quotes=destinations.quotes(tx, pattern.id),
            answers=(Answer("Reword" if wording else "Retire", files=files),),
            refusal="Keep",
            diff=showing.preview(places if wording else [], wording or "", written) * is_open,
        )

    def approve(self, app: App, tx: Tx, proposal: Proposal, choice: Choice, cause: str) -> None:
        pattern, details = pattern_of(tx, proposal), proposal.details_as(RetirementDetails)
        if wording := details.get("wording"):
            kept = deliveries.of_pattern(tx, pattern.id)
            former = rules.take_out(tx, pattern)
            rules.reword(tx, pattern.id, wording)
            for delivery in kept:
                if delivery.destination.is_skill and delivery.is_live:
                    deliveries.add(tx, pattern.id, delivery.destination, wording)
        else:
            former = rules.retire(app, tx, pattern, cause)
        proposals.update(tx, proposal.id, details=details | {"former": former})

    def reject(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        """The rule stays, and the proposal's key keeps the question from coming back."""

    def undo(self, app: App, tx: Tx, proposal: Proposal, cause: str) -> None:
        pattern, details = pattern_of(tx, proposal), proposal.details_as(RetirementDetails)
        retired = proposal.state is ProposalState.APPROVED and not details.get("wording")
        if (pattern.stage is Stage.CONFIRMED) == retired:
            raise LessondError(
                f"A later decision has made this pattern {pattern.stage}, so nothing was changed."
            )
        if proposal.state is ProposalState.APPROVED:
            rules.reinstate(app, tx, details["former"], cause)

    def reword(self, app: App, tx: Tx, proposal: Proposal, text: str) -> None:
        details = proposal.details_as(RetirementDetails)
        proposals.update(tx, proposal.id, details=details | {"wording": text})
