"""Which rule belongs in which file, and whether it is there."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from lessond.store.database import ReadTx, Row, Tx, moment, rows, stamp, update_row

ANY_AGENT = "*"  # a rule in a skill reaches whichever agent uses that skill


# git undid our change, as a checkout or a stash does. That is no decision against the rule, but
# writing it again would get in the way of the pull or the switch that was to follow.
PUT_BACK = "git has put the file back; `lessond add` the rule again, or `lessond connect`"


class DeliveryState(StrEnum):
    ADDING = "adding"
    WRITTEN = "written"
    DELETED = "deleted"  # by the user, from the file
    REMOVING = "removing"


@dataclass(frozen=True)
class Destination:
    path: Path
    agents: tuple[str, ...] = ()  # none for a skill, which reaches whichever agent uses it
    within: str | None = None  # a folder that must be there already: it is never created
    max_chars: int | None = None
    max_bytes: int | None = None
    via_hook: bool = False  # the file is in the data folder, where the agent's hook reads it
    in_worktree: bool = False
    blocked: str | None = None  # why the rule has to stay out of this file
    opening: str = ""  # the frontmatter that the file gets if we make it

    @property
    def is_own(self) -> bool:
        """Whether the file is lessond's alone, so that nobody else will want its name."""
        return self.via_hook or self.path.name.partition(".")[0] == "lessond"

    @property
    def is_skill(self) -> bool:
        return not self.agents


@dataclass(frozen=True)
class Delivery:
    id: int
    pattern_id: int
    destination: Destination
    tag: str
    rule: str
    state: DeliveryState
    problem: str | None
    written_at: datetime | None

    @property
    def is_live(self) -> bool:
        return self.state in (DeliveryState.ADDING, DeliveryState.WRITTEN)


def tag_of(rule: str) -> str:
    """Marks a rule's line. Not the pattern's id, which another machine's database would reuse."""
    return hashlib.sha256(rule.encode()).hexdigest()[:6]


def add(tx: Tx, pattern_id: int, destination: Destination, rule: str, tag: str = "") -> None:
    _insert(tx, pattern_id, destination, tag or tag_of(rule), rule, DeliveryState.ADDING, None)


def add_written(
    tx: Tx, pattern_id: int, destination: Destination, tag: str, rule: str, now: datetime
) -> None:
    """For a line that is in its file already."""
    _insert(tx, pattern_id, destination, tag, rule, DeliveryState.WRITTEN, stamp(now))


def _insert(tx: Tx, pattern_id: int, destination: Destination, *line: str | None) -> None:
    tx.execute(
        "REPLACE INTO deliveries (pattern_id, path, target, tag, rule, state, written_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        [pattern_id, str(destination.path), _target(destination), *line],
    )


def _target(destination: Destination) -> str:
    return json.dumps({key: value for key, value in asdict(destination).items() if key != "path"})


def withdraw(tx: Tx, pattern_id: int) -> list[Row]:
    """Have a rule taken out of its files. `restore` takes what this returns."""
    former = rows(
        tx,
        "SELECT path, target, tag, rule, written_at FROM deliveries"
        " WHERE pattern_id = ? AND state IN (?, ?)",
        *(pattern_id, DeliveryState.ADDING, DeliveryState.WRITTEN),
    )
    sql = "UPDATE deliveries SET state = ?, problem = NULL WHERE pattern_id = ?"
    tx.execute(sql, [DeliveryState.REMOVING, pattern_id])
    return former


def restore(tx: Tx, pattern_id: int, former: list[Row]) -> None:
    tx.conn.executemany(
        "REPLACE INTO deliveries (pattern_id, path, target, tag, rule, written_at, state)"
        " VALUES (:pattern_id, :path, :target, :tag, :rule, :written_at, :state)",
        ({**row, "pattern_id": pattern_id, "state": DeliveryState.ADDING} for row in former),
    )


def save(tx: Tx, delivery: Delivery) -> None:
    columns = {name: getattr(delivery, name) for name in ("state", "rule", "problem", "written_at")}
    update_row(tx, "deliveries", delivery.id, columns | {"target": _target(delivery.destination)})


def remove(tx: Tx, delivery: Delivery) -> None:
    tx.execute("DELETE FROM deliveries WHERE id = ?", [delivery.id])


def follow_move(tx: Tx, old: Path, new: Path) -> None:
    tx.execute(
        "UPDATE OR REPLACE deliveries SET path = ?, target = json_set(target, '$.within', ?)"
        " WHERE path = ?",
        [str(new), str(new.parent), str(old)],
    )


def of_pattern(tx: ReadTx, pattern_id: int) -> list[Delivery]:
    return _select(tx, "pattern_id = ?", pattern_id)


def to_file(tx: ReadTx, path: Path) -> list[Delivery]:
    return _select(tx, "path = ?", str(path))


def unfinished(tx: ReadTx) -> list[Delivery]:
    return _select(tx, "state IN (?, ?)", DeliveryState.ADDING, DeliveryState.REMOVING)


def every(tx: ReadTx) -> list[Delivery]:
    return _select(tx, "true")


def _select(tx: ReadTx, condition: str, *params: object) -> list[Delivery]:
    found = []
    for row in rows(tx, f"SELECT * FROM deliveries WHERE {condition} ORDER BY id", *params):
        target = json.loads(row["target"])
        destination = Destination(Path(row["path"]), tuple(target.pop("agents")), **target)
        found.append(
            Delivery(
                *(row["id"], row["pattern_id"], destination, row["tag"], row["rule"]),
                *(DeliveryState(row["state"]), row["problem"], moment(row["written_at"])),
            )
        )
    return found


def adopt_wording(tx: Tx, edited: Delivery) -> None:
    """A line that the user has edited by hand becomes the wording of the rule itself."""
    update_row(tx, "patterns", edited.pattern_id, {"rule": edited.rule})


def clear_deletions(tx: Tx, pattern_id: int) -> None:
    """Have a rule written again where the user, or git, had taken its line out."""
    for was in of_pattern(tx, pattern_id):
        if was.state is DeliveryState.DELETED or was.destination.blocked == PUT_BACK:
            place = replace(was.destination, blocked=None)
            save(tx, replace(was, destination=place, state=DeliveryState.ADDING, problem=None))
