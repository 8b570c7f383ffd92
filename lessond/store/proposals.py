"""Everything that a person decides, in one table."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeVar, cast

from lessond.errors import InputError
from lessond.store import outbox
from lessond.store.database import ReadTx, Tx, moment, rows, scalar, stamp, update_row

Details = TypeVar("Details", bound=Mapping[str, object])

ADOPTING = ("rule", "reversal", "replace")  # the kinds of proposal that put a rule into force
# These go with a rule, but decide nothing about the rule itself.
_BESIDE_A_RULE = "('guard', 'reminder', 'retire-guard')"


class ProposalState(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"  # its reason went away before anyone decided


@dataclass(frozen=True)
class Proposal:
    id: int
    kind: str
    title: str
    pattern_id: int | None
    details: Mapping[str, object]  # each kind gives them a type: see `details_as`
    state: ProposalState
    created_at: datetime
    decided_at: datetime | None
    decided_by: str | None  # stays after an undo, which shows that a person has had their say

    def details_as(self, shape: type[Details]) -> Details:
        """Return the details as the TypedDict that this kind of proposal stores."""
        return cast(Details, self.details)

    def summary(self) -> dict[str, Any]:
        """The proposal as the inbox lists it in JSON."""
        created_at = stamp(self.created_at)
        return {"id": self.id, "kind": self.kind, "title": self.title, "created_at": created_at}

    @property
    def withdrawn_because(self) -> str | None:
        reason = self.details.get("withdrawn_because", "it no longer applies.")
        return str(reason) if self.state is ProposalState.WITHDRAWN else None


def add(
    tx: Tx,
    kind: str,
    title: str,
    now: datetime,
    *,
    details: Mapping[str, object] | None = None,
    pattern_id: int | None = None,
    key: str | None = None,
    urgency: float = 0,
) -> int | None:
    """Open a proposal and return its id, or None if one with this key has been made before."""
    # Not INSERT OR IGNORE, which would use up an id each time.
    if key and was_asked(tx, key):
        return None
    return tx.execute(
        "INSERT INTO proposals (kind, key, pattern_id, title, details, urgency, created_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (kind, key, pattern_id, title, json.dumps(details or {}), urgency, stamp(now)),
    ).lastrowid


def was_asked(tx: ReadTx, key: str) -> bool:
    return bool(_select(tx, "key = ?", key))


def was_ever_decided(tx: ReadTx, pattern_id: int) -> bool:
    return bool(_select(tx, "pattern_id = ? AND decided_by IS NOT NULL", pattern_id))


def mentioning(tx: ReadTx, digest: str) -> list[Proposal]:
    return _select(tx, "instr(details, ?)", digest)


def first_made(tx: ReadTx, pattern_id: int) -> datetime | None:
    sql = "SELECT min(created_at) FROM proposals WHERE pattern_id = ?"
    return moment(scalar(tx, sql, pattern_id))


def get(tx: ReadTx, proposal_id: int) -> Proposal:
    for proposal in _select(tx, "id = ?", proposal_id):
        return proposal
    raise InputError(f"There is no proposal {proposal_id}. The inbox lists the open ones.")


def update(tx: Tx, proposal_id: int, **columns: object) -> None:
    """Change a proposal, and queue an update of its Telegram card."""
    update_row(tx, "proposals", proposal_id, columns)
    outbox.refresh_card(tx, proposal_id)


def withdraw(tx: Tx, proposal_id: int, because: str) -> None:
    details = {**get(tx, proposal_id).details, "withdrawn_because": because}
    update(tx, proposal_id, state=ProposalState.WITHDRAWN, details=details)


def inbox(tx: ReadTx) -> list[Proposal]:
    return _select(tx, "state = ? ORDER BY id", ProposalState.OPEN)


def about(tx: ReadTx, pattern_id: int, state: ProposalState) -> list[Proposal]:
    condition = f"pattern_id = ? AND +state = ? AND kind NOT IN {_BESIDE_A_RULE}"
    return _select(tx, f"{condition} ORDER BY id", pattern_id, state)


def enforcing(tx: ReadTx, pattern_id: int) -> list[Proposal]:
    """A rule's guards and reminders that have not been withdrawn, oldest first."""
    condition = "pattern_id = ? AND +state != 'withdrawn' AND kind IN ('guard', 'reminder')"
    return _select(tx, f"{condition} ORDER BY id", pattern_id)


def of_kind(tx: ReadTx, kind: str, state: ProposalState) -> list[Proposal]:
    return _select(tx, "kind = ? AND state = ? ORDER BY id", kind, state)


def without_card(tx: ReadTx) -> list[Proposal]:
    """Return the open proposals that are due a Telegram card, the most urgent first."""
    return _select(
        tx,
        "state = ? AND NOT held AND id NOT IN (SELECT proposal_id FROM cards)"
        " ORDER BY urgency DESC, id DESC",
        ProposalState.OPEN,
    )


def _select(tx: ReadTx, clause: str, *params: object) -> list[Proposal]:
    return [
        Proposal(
            row["id"],
            row["kind"],
            row["title"],
            row["pattern_id"],
            json.loads(row["details"]),
            ProposalState(row["state"]),
            datetime.fromisoformat(row["created_at"]),
            moment(row["decided_at"]),
            row["decided_by"],
        )
        for row in rows(tx, f"SELECT * FROM proposals WHERE {clause}", *params)
    ]
