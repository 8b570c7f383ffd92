"""Workflows: jobs of several steps, each with the messages in which the user asked for it.

The reading files them here, and `skills.drafting` makes skills of those that recur.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from lessond.app.projects import Projects
from lessond.lessons.filing import template_of
from lessond.store.database import ReadTx, Row, Tx, moment, rows, scalar, stamp, update_row
from lessond.store.messages import Message

_IN_ORDER = "SELECT *, '' AS previous FROM workflow_requests ORDER BY at, agent, message"


@dataclass(frozen=True)
class Workflow:
    id: int
    steps: str
    requests: tuple[Message, ...]  # oldest first; the text of each is only a quote
    compared: bool
    tried_at_count: int
    proposal_id: int | None
    declined: bool
    skill: str | None
    since: datetime | None

    @property
    def name(self) -> str:
        return f"W{self.id}"

    @property
    def conversations(self) -> int:
        return count_conversations(self.requests)

    @property
    def is_settled(self) -> bool:
        """Whether it has a draft, a refusal or a skill, and so is never drafted."""
        return bool(self.proposal_id or self.declined or self.skill)


def count_conversations(requests: Iterable[Message]) -> int:
    return len({(request.agent, request.conversation) for request in requests})


def every(tx: ReadTx, projects: Projects | None = None) -> list[Workflow]:
    """List the workflows. Given `projects`, leave out what was said in those that are ignored."""
    requests: dict[int, list[Message]] = defaultdict(list)
    templates = set()
    for row in rows(tx, _IN_ORDER):
        request, template = Message.of(row, row["quote"]), (row["workflow_id"], row["template"])
        # A saved prompt counts once, however often it is sent.
        if template not in templates and not (projects and projects.ignores(request)):
            requests[row["workflow_id"]].append(request)
            templates |= {template} if row["template"] else set()
    return [
        Workflow(
            row["id"],
            row["steps"],
            tuple(requests[row["id"]]),
            bool(row["compared"]),
            row["tried_at_count"],
            row["proposal_id"],
            bool(row["declined"]),
            row["skill"],
            moment(row["since"]),
        )
        for row in rows(tx, "SELECT * FROM workflows ORDER BY id")
        if projects is None or requests[row["id"]] or _has_expired(tx, row)
    ]


def get(tx: ReadTx, workflow_id: int) -> Workflow | None:
    return next((workflow for workflow in every(tx) if workflow.id == workflow_id), None)


def note(tx: Tx, steps: str, message: Message, quote: str, now: datetime) -> None:
    """File a request under the workflow with these steps, which is added if it is new."""
    workflow_id = (
        scalar(tx, "SELECT id FROM workflows WHERE steps = ?", steps)
        or tx.execute("INSERT INTO workflows (steps) VALUES (?)", [steps]).lastrowid
    )
    *where, _, _ = message.columns()
    template = template_of(message.text, whole=False)
    tx.execute(
        "INSERT OR IGNORE INTO workflow_requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [workflow_id, *where, message.folder, quote, template, stamp(now)],
    )


def update(tx: Tx, workflow_id: int, **columns: object) -> None:
    update_row(tx, "workflows", workflow_id, columns)


def merge(tx: Tx, workflow_id: int, into: int) -> None:
    sql = "UPDATE OR IGNORE workflow_requests SET workflow_id = ? WHERE workflow_id = ?"
    tx.execute(sql, [into, workflow_id])
    tx.execute("DELETE FROM workflows WHERE id = ?", [workflow_id])


def _has_expired(tx: ReadTx, row: Row) -> bool:
    """Whether only its proposal is left, by which it must still be recognised."""
    sql = "SELECT 1 FROM workflow_requests WHERE workflow_id = ?"
    return bool(row["proposal_id"]) and not scalar(tx, sql, row["id"])
