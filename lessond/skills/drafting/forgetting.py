"""The part of `lessond forget` that deletes workflows, and what a model wrote from them."""

from lessond.skills.drafting.kinds import KINDS, Written
from lessond.store import erasure, proposals
from lessond.store.database import ReadTx, Tx, scalar, take_rows
from lessond.store.erasure import Traces


def forget(tx: Tx, traces: Traces) -> None:
    """Call this once the forgotten lessons are emptied. A skill that is installed stays."""
    gone, touched = set(traces.messages), set()
    for source in gone.intersection(tx.select("SELECT agent, message FROM workflow_requests")):
        taken = take_rows(tx, "workflow_requests WHERE (agent, message) = (?, ?)", *source)
        touched |= {row["workflow_id"] for row in taken}
    emptied = {number for (number,) in tx.select("SELECT id FROM patterns WHERE rule = ''")}
    made = [p for k in KINDS for s in proposals.ProposalState for p in proposals.of_kind(tx, k, s)]
    for proposal in made:
        written = proposal.details_as(Written)
        if (
            any((agent, message) in gone for agent, message in written["read"])
            or emptied.intersection(written["lessons"])
            or (written["workflow"] in touched and not _quote(tx, written["workflow"]))
        ):
            erasure.erase_proposals_by_id(tx, [proposal.id])
    erasure.drop_bare_workflows(tx)
    # The model's sentence may have come from what is forgotten, so a quote takes its place.
    sql = "UPDATE workflows SET steps = ? WHERE id = ?"
    tx.conn.executemany(sql, [(_quote(tx, number), number) for number in touched])


def _quote(tx: ReadTx, workflow_id: int) -> str | None:
    sql = "SELECT quote FROM workflow_requests WHERE workflow_id = ? ORDER BY length(quote) DESC"
    quote: str | None = scalar(tx, sql, workflow_id)
    return quote
