"""Offers to undo approved edits if the skill has drawn more corrections since."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from math import comb
from pathlib import Path

from lessond.app import App
from lessond.delivery import file_edits
from lessond.evolution import kinds, records
from lessond.lessons.effectiveness import ENOUGH_CONVERSATIONS
from lessond.store import proposals
from lessond.store.database import ReadTx, stamp
from lessond.store.proposals import ProposalState
from lessond.text.display import counted

_ALPHA = 0.025  # a rise must be at most this likely to be chance
_WINDOW = timedelta(days=60)  # on each side of the approval


def offer_rollbacks(app: App) -> None:
    with app.store.write() as tx:
        for proposal in proposals.of_kind(tx, kinds.EVOLUTION, ProposalState.APPROVED):
            offer, approved = kinds.offer_in(proposal), proposal.decided_at
            if approved is None or app.now() - approved > _WINDOW:
                continue
            rise = _rise(tx, offer["skill"], Path(offer["file"]["path"]), approved)
            # Edits that have been built on since can no longer be told apart, or taken back.
            if rise and not file_edits.is_stale(app, *file_edits.reverse([offer["written"]])):
                proposals.add(
                    tx,
                    kinds.ROLLBACK,
                    f"Undo the edits to {offer['skill']}",
                    app.now(),
                    details=kinds.RollbackDetails(of=proposal.id, reason=rise),
                    key=f"rollback:{proposal.id}",
                    urgency=1,
                )


def chance_of_rise(before: Sequence[bool], after: Sequence[bool]) -> float:
    """Fisher's exact test, one-sided: how often chance alone puts so many of the hits `after`."""
    total, hits = len(before) + len(after), sum(before) + sum(after)
    as_many = range(sum(after), min(hits, len(after)) + 1)
    ways = sum(comb(hits, n) * comb(total - hits, len(after) - n) for n in as_many)
    return ways / comb(total, len(after))


def _rise(tx: ReadTx, name: str, path: Path, approved: datetime) -> str | None:
    """Describe the rise in corrections since the approval. None means that there is no real one."""
    found = records.conversations(tx, {name, path.parent.name}, approved - _WINDOW)
    found = records.meant_for(tx, path, found)
    later = [row for row in found if row["started"] >= stamp(approved)]
    if not later:
        return None
    # A model finds more corrections than the offline cues do, so their rates do not compare.
    ((detector, _),) = Counter(row["detector"] for row in later).most_common(1)
    comparable = [row for row in found if row["detector"] == detector]
    before = [bool(row["corrected"]) for row in comparable if row["started"] < stamp(approved)]
    after = [bool(row["corrected"]) for row in comparable if row["started"] >= stamp(approved)]
    if len(after) < ENOUGH_CONVERSATIONS or chance_of_rise(before, after) > _ALPHA:
        return None
    return (
        f"You corrected {name} in {sum(after)} of {counted(len(after), 'conversation')} since "
        f"the edits, and in {sum(before)} of {len(before)} before."
    )
