"""What is kept of each rule between one audit and the next."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel

from lessond.store.database import ReadTx, Tx, moment, scalar, stamp

Key = tuple[str, str]  # a file, and the text of a rule in it


class Sort(StrEnum):
    CORRECTED = "corrected"  # the user objected to a breach
    RESTATED = "restated"  # the user said it again, though nothing shows a breach
    SAID = "said"  # one of those two, but no model has read it beside the rule
    UNRELATED = "unrelated"  # a model read it beside the rule, and found that it is neither
    ACTION = "action"


class Event(BaseModel):
    """A message or an action that bears on a rule."""

    sort: Sort
    at: datetime
    agent: str
    conversation: str
    text: str
    message: str = ""  # the agent's id for it
    log: str | None = None
    durable: bool = False  # its first reading found it meant to last


class Record(BaseModel):
    added: datetime | None = None  # if the logs or an earlier audit show when it was written
    said: list[Event] = []
    wording: str = ""  # the model's, with the conditions from its heading, if it can be checked
    conflict: Key | None = None
    duplicate: Key | None = None
    check: str = ""  # what was looked for among the agents' actions
    violations: int = 0
    unread: int = 0  # older actions that match too, which the model has not read
    samples: list[Event] = []
    kept: int = 0  # commands of the kind that the rule is about, which did not break it
    by_model: bool = False


def load(tx: ReadTx) -> dict[Key, Record]:
    found = tx.select("SELECT file, rule, details FROM audits")
    return {(file, rule): Record.model_validate_json(details) for file, rule, details in found}


def save(tx: Tx, records: Mapping[Key, Record], now: datetime) -> None:
    tx.execute("DELETE FROM audits")
    tx.conn.executemany(
        "INSERT INTO audits VALUES (?, ?, ?, ?)",
        (
            (*key, stamp(now), r.model_dump_json(exclude_defaults=True))
            for key, r in records.items()
        ),
    )


def last_made(tx: ReadTx) -> datetime | None:
    return moment(scalar(tx, "SELECT max(at) FROM audits"))
