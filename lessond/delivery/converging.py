"""Comparing what each agent should have with what it has, and closing the difference."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from lessond.agents.agent import HookState
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.for_hook import note_unconnected, prepare
from lessond.delivery import deliveries, hook_starts, loading, writing
from lessond.delivery.deliveries import Delivery, DeliveryState, Destination
from lessond.delivery.planning import Planner, RuleInForce
from lessond.hook import prepared
from lessond.store import contents, journal
from lessond.store.database import ReadTx, Tx, rows

_HAS_NO_DELIVERY = "id NOT IN (SELECT pattern_id FROM deliveries WHERE state != 'removing')"


def deliver(app: App, *, recheck: bool = False, only_hooks: bool = False) -> None:
    """Write what has been decided.

    `recheck` also looks at everything that may have changed by itself: hand edits, lost files,
    new worktrees and new agents. It retries failures too. `only_hooks` writes no other file.
    """
    hook_starts.take_in(app)
    with journal.writing(app.store):
        journal.carry_out(app.store)
        if recheck:
            writing.read_back(app)
        loading.note_presence(app, looked=recheck)
        _plan(app, everything=recheck)
        if writing.write(app, everything=recheck, only_hooks=only_hooks) or recheck:
            loading.note_presence(app)
            _prepare_hooks(app)
        contents.sweep(app.store)


def _plan(app: App, *, everything: bool) -> None:
    with app.store.read() as tx:
        ids = _confirmed(tx, "true" if everything else _HAS_NO_DELIVERY)
        listed = {pattern_id: deliveries.of_pattern(tx, pattern_id) for pattern_id in ids}
        due = {i: (rule_in_force(tx, i, had), had) for i, had in listed.items()}
        if not due:
            return
        planner = Planner(app, tx)
    for pattern_id, (rule, had) in due.items():
        wanted = planner.destinations(rule)
        if _by_file(d.destination for d in had if d.is_live) == _by_file(wanted):
            continue
        with app.store.write() as tx:
            # A decision may have come in meanwhile, and its own delivery follows it.
            now = [rule_in_force(tx, i, had) for i in _confirmed(tx, "id = ?", pattern_id)]
            if now == [rule] and had == deliveries.of_pattern(tx, pattern_id):
                _reroute(tx, pattern_id, rule, had, wanted)


def _confirmed(tx: ReadTx, condition: str, *params: object) -> list[int]:
    """A rule for a skill has only the one place, so it needs no planning."""
    sql = "SELECT id FROM patterns WHERE stage = 'confirmed' AND scope != 'skill'"
    return [found for (found,) in tx.select(f"{sql} AND {condition} ORDER BY id", *params)]


def rule_in_force(tx: ReadTx, pattern_id: int, had: list[Delivery]) -> RuleInForce:
    (pattern,) = rows(tx, "SELECT * FROM patterns WHERE id = ?", pattern_id)
    heard = tx.select("SELECT DISTINCT agent FROM sightings WHERE pattern_id = ?", pattern_id)
    # After a hand edit the rule keeps its tag, by which the hook knows that a file has it.
    tags = (d.tag for d in had if d.state is not DeliveryState.REMOVING)
    own_line = json.loads(pattern["own_line"] or "null")
    return RuleInForce(
        pattern["rule"],
        next(tags, deliveries.tag_of(pattern["rule"])),
        pattern["place"],
        frozenset(agent for (agent,) in heard),
        bool(pattern["shared"]),
        own_line and _own_words(pattern["rule"], own_line[1], own_line[3]),
        frozenset(d.destination.path for d in had if d.state is DeliveryState.DELETED),
        frozenset(d.destination.path for d in had if d.destination.blocked == deliveries.PUT_BACK),
    )


def _own_words(rule: str, sentence: str, relation: str) -> str | None:
    """The user's sentence, if it says the rule word for word and not just to the same effect."""
    ours, theirs = (text.rstrip(".。").casefold() for text in (rule, sentence))
    is_word_for_word = relation == "same" and (ours in theirs or theirs in ours)
    return sentence.rstrip(".。") if is_word_for_word else None


def _reroute(
    tx: Tx, pattern_id: int, rule: RuleInForce, had: list[Delivery], wanted: list[Destination]
) -> None:
    missing = _by_file(wanted)
    for delivery in had:
        if delivery.is_live:
            if destination := missing.pop(_real(delivery.destination), None):
                kept = replace(destination, path=delivery.destination.path)
                deliveries.save(tx, replace(delivery, destination=kept))
            else:
                deliveries.save(tx, replace(delivery, state=DeliveryState.REMOVING, problem=None))
    for destination in wanted:
        if _real(destination) in missing and destination.path not in rule.deleted_from:
            deliveries.add(tx, pattern_id, destination, rule.text, rule.tag)


def _by_file(destinations: Iterable[Destination]) -> dict[Path, Destination]:
    """By real paths, since one file may be reached under several names."""
    return {_real(each): replace(each, path=_real(each)) for each in destinations}


def _real(destination: Destination) -> Path:
    return Path(os.path.realpath(destination.path))


def _prepare_hooks(app: App) -> None:
    with app.store.read() as tx:
        hooks = {d.destination for d in deliveries.every(tx) if d.destination.via_hook}
        planner = Planner(app, tx)
    loading.note_hooks(
        app, [name for name, state in planner.hooks.items() if state is HookState.ON]
    )
    scopes: dict[str, dict[str, Any]] = defaultdict(dict)
    for hook in hooks:
        agent, root = AGENTS[hook.agents[0]], Path(hook.within) if hook.within else None
        # Relative to the root, so that they serve in a worktree that lessond has not yet seen.
        loads = [
            str(path.relative_to(root) if root and path.is_relative_to(root) else path)
            for path in sorted(planner.loaded_by(agent.name, root))
        ]
        scopes[agent.name][hook.within or prepared.EVERYWHERE] = {
            "file": str(hook.path),
            "loads": loads,
            "loads_in_subfolders": root is None or agent.loads_in_subfolders(root),
        }
    prepare(app, prepared.RULES, scopes)
    note_unconnected(app)
