"""Whether a conversation had a rule, judged only by evidence.

It had the rule if our hook ran for it with the rule, or if its log lists a file with the rule.
Where the log lists no files, it is enough that such a file was in place when it began.
"""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from lessond.app import App
from lessond.delivery import deliveries
from lessond.delivery.deliveries import ANY_AGENT, Delivery, DeliveryState
from lessond.scopes import Reach, Scope, Spot
from lessond.store import conversations, keyvalue, loads, proposals
from lessond.store.conversations import Opening
from lessond.store.database import ReadTx, Tx, moment, scalar, stamp
from lessond.store.proposals import ADOPTING

_LAST_LOOK = "files_last_seen"
_HOOKED = "hooked_since"
# A log lists its files, and some hooks run, just after the message that they go with.
_SAME_REQUEST = timedelta(seconds=30)
_COLUMNS = "pattern_id, tag, agent, worktree, via_hook"


class RuleRoute(NamedTuple):
    """A rule as one agent finds it in one checkout, whichever file holds it."""

    pattern_id: int
    tag: str
    agent: str
    worktree: str | None
    via_hook: bool


class Stretch(NamedTuple):
    line: RuleRoute
    since: datetime
    until: datetime | None

    def covers(self, at: datetime) -> bool:
        return self.since <= at and (self.until is None or at < self.until)


def note_presence(app: App, *, looked: bool = False) -> None:
    """Begin a stretch for each line that is newly in place, and end those of the lines that went.

    `looked` says that every file has just been read.
    """
    with app.store.read() as tx:
        in_place, open_now = _in_place(tx), _open_stretches(tx)
        last_look = keyvalue.get(tx, _LAST_LOOK) or {}
        # Only conversations are compared with a look, so an idle daemon need not record one.
        latest_turn = scalar(tx, "SELECT max(id) FROM turns")
        is_news = looked and latest_turn != last_look.get("turn")
    if in_place.keys() == open_now.keys() and not is_news:
        return
    with app.store.write() as tx:
        _update(tx, stamp(app.now()), last_look.get("at", ""))
        if looked:
            keyvalue.put(tx, _LAST_LOOK, {"at": stamp(app.now()), "turn": latest_turn})


def _update(tx: Tx, now: str, last_look: str) -> None:
    in_place, open_now = _in_place(tx), _open_stretches(tx)
    wanted = (d for d in deliveries.every(tx) if d.state is not DeliveryState.REMOVING)
    lost = {line for delivery in wanted for line in _lines(delivery)}
    for line in open_now.keys() - in_place.keys():
        # A lost line may have gone at any time since it was last seen. Nobody works in a worktree
        # after it has been removed, so there it makes no difference.
        in_doubt = line in lost and os.path.isdir(line.worktree or "/")
        sql = "UPDATE presence SET until = max(since, ?) WHERE id = ?"
        tx.execute(sql, [last_look if in_doubt else now, open_now[line]])
    for line in (line for line in in_place if line not in open_now):
        sql = f"SELECT 1 FROM presence WHERE ({_COLUMNS}) IS (?, ?, ?, ?, ?)"
        since = now if scalar(tx, sql, *line) else stamp(in_place[line])
        sql = f"INSERT INTO presence ({_COLUMNS}, since) VALUES (?, ?, ?, ?, ?, ?)"
        tx.execute(sql, [*line, since])


def _lines(delivery: Delivery) -> Iterator[RuleRoute]:
    place = delivery.destination
    worktree = place.within if place.in_worktree else None
    for agent in place.agents or [ANY_AGENT]:
        yield RuleRoute(delivery.pattern_id, delivery.tag, agent, worktree, place.via_hook)


def _in_place(tx: ReadTx) -> dict[RuleRoute, datetime]:
    return {
        line: delivery.written_at
        for delivery in deliveries.every(tx)
        if delivery.state is DeliveryState.WRITTEN and delivery.written_at and not delivery.problem
        for line in _lines(delivery)
    }


def _open_stretches(tx: ReadTx) -> dict[RuleRoute, int]:
    found = tx.select(f"SELECT id, {_COLUMNS} FROM presence WHERE until IS NULL")
    return {RuleRoute(*line): row_id for row_id, *line in found}


def note_hooks(app: App, agents: Collection[str]) -> None:
    """Record since when each of these agents has been due to run our hook."""
    with app.store.read() as tx:
        known = keyvalue.get(tx, _HOOKED) or {}
    if known.keys() != set(agents):
        with app.store.write() as tx:
            keyvalue.put(tx, _HOOKED, {name: known.get(name, stamp(app.now())) for name in agents})


def hooked_since(tx: ReadTx, agent: str) -> datetime | None:
    return moment((keyvalue.get(tx, _HOOKED) or {}).get(agent))


class LoadRecords:
    """What is known of each conversation. It is read once, however many rules are judged by it."""

    def __init__(self, tx: ReadTx) -> None:
        self.tx = tx
        self.opening = cache(partial(conversations.opening, tx))
        self.tags_by_file = cache(partial(loads.tags_by_file, tx))


@dataclass(frozen=True)
class History:
    """Where a rule has stood in its present wording, since it was last approved."""

    evidence: LoadRecords
    reach: Reach
    tag: str
    stretches: tuple[Stretch, ...]

    @classmethod
    def of(cls, evidence: LoadRecords, pattern_id: int, reach: Reach) -> "History | None":
        """None if the rule has never been in a file."""
        tx = evidence.tx
        approvals = proposals.about(tx, pattern_id, proposals.ProposalState.APPROVED)
        approved = [p.decided_at for p in approvals if p.kind in ADOPTING and p.decided_at]
        found = [
            Stretch(
                RuleRoute(*line), max([datetime.fromisoformat(since), *approved]), moment(until)
            )
            for since, until, *line in tx.select(
                f"SELECT since, until, {_COLUMNS} FROM presence WHERE pattern_id = ? ORDER BY id",
                pattern_id,
            )
        ]
        files = deliveries.of_pattern(tx, pattern_id)
        tags = [s.line.tag for s in found]
        tags += [d.tag for d in files if d.state is not DeliveryState.REMOVING]
        kept = tuple(s for s in found if s.line.tag == tags[-1] and s.since <= (s.until or s.since))
        return cls(evidence, reach, tags[-1], kept) if kept else None

    @cached_property
    def began(self) -> datetime:
        return min(stretch.since for stretch in self.stretches)

    @property
    def is_in_place(self) -> bool:
        return any(stretch.until is None for stretch in self.stretches)

    def had_it(self, agent: str, conversation: str, at: datetime) -> bool:
        """Whether a conversation had the rule when a message was typed at this time."""
        if self.reach.scope is Scope.SKILL:
            return any(stretch.covers(at) for stretch in self.stretches)  # read anew at each use
        given = self.evidence.tags_by_file(agent, conversation, at + _SAME_REQUEST)
        if any(self.tag in tags.split() for tags in given.values()):
            return True
        if given.keys() - {loads.HOOK}:
            return False
        opening = self.evidence.opening(agent, conversation)
        if opening is None or not self.applies_to(opening):
            return False
        return self.in_a_file(agent, opening.spot, opening.at)

    def applies_to(self, opening: Opening) -> bool:
        """An agent loads a project's rules only if it starts there, and not when it moves in."""
        return self.reach.scope is not Scope.PROJECT or opening.project == self.reach.place

    def in_a_file(self, agent: str, spot: Spot, at: datetime) -> bool:
        """Whether an agent that started there at that time would have found it in a file."""
        if self.reach.scope is not Scope.PROJECT:
            spot = Spot()
        lines = [s.line for s in self.stretches if s.line.agent == agent and s.covers(at)]
        for root in {line.worktree for line in lines if not line.via_hook}:
            # Of a worktree that was gone when its log was read, only a folder inside may be known.
            is_inside = bool(root and spot.worktree and spot.worktree.startswith(f"{root}/"))
            if root == spot.worktree or is_inside:
                is_below = spot.in_subfolder or is_inside
                return not is_below or _looks_upward(agent, self.reach.place or "")
        return False

    def with_the_hook(self, agent: str, at: datetime) -> bool:
        """Whether the hook would have given it then. That is no evidence that the hook ran."""
        hooks = (s for s in self.stretches if s.line.via_hook and s.line.agent == agent)
        return any(stretch.covers(at) for stretch in hooks)


def _looks_upward(agent: str, project: str) -> bool:
    from lessond.agents.registry import AGENTS  # here, so that `status` starts quickly

    return agent in AGENTS and AGENTS[agent].loads_in_subfolders(Path(project))
