"""Bringing a restored database into line with the instruction files, which may be newer than it.

A rule that was approved after the backup still has its line. It becomes an approved rule again, so
that it is measured, is not asked about a second time, and can be undone.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery import block, deliveries
from lessond.delivery.deliveries import DeliveryState, Destination
from lessond.delivery.planning import hook_file
from lessond.delivery.writing import text_of
from lessond.hook import enforcing, prepared
from lessond.lessons import patterns, rules
from lessond.lessons.patterns import Pattern
from lessond.lessons.stages import Stage
from lessond.scopes import EVERYWHERE, Reach, Scope
from lessond.store import journal, keyvalue, messages, proposals, skills
from lessond.store.database import ReadTx, Tx
from lessond.store.projects import WORKTREE, aliases, renamed
from lessond.store.proposals import ADOPTING
from lessond.text.display import as_rule
from lessond.text.similarity import Relation, compare, key_terms

_LOOK_AGAIN = "restored"
_CANDIDATES = 8
_CAUSE = "found in your files after a restore"

_Moves = Sequence[tuple[str, str]]  # the old and new folder of each project that has moved since


def reconcile(app: App, tx: Tx) -> tuple[int, int]:
    """Return how many of the backup's rules the files lack, and how many newer ones they have.

    `tx` is the backup's, while the app's own folders still hold the data that it replaces.
    """
    known = {(alias, until) for alias, until, _ in aliases(tx)}
    left = _from_replaced(app, "SELECT alias, until, project FROM aliases ORDER BY until")
    moves = [(old, new) for old, at, new in left if at != WORKTREE and (old, at) not in known]
    for delivery in deliveries.every(tx):
        # A line that is not in its file was lost, rather than deleted.
        present = _lines_in(Path(_moved(str(delivery.destination.path), moves)))
        if (
            delivery.state is DeliveryState.WRITTEN
            and present is not None
            and delivery.tag not in present
        ):
            deliveries.save(tx, replace(delivery, state=DeliveryState.ADDING, problem=None))
    sql = "SELECT DISTINCT place FROM patterns WHERE scope = 'project' AND stage = 'confirmed'"
    later = _adopt_all(app, tx, [place for (place,) in _from_replaced(app, sql)], moves)
    keyvalue.put(tx, _LOOK_AGAIN, True)
    adding = (d for d in deliveries.unfinished(tx) if d.state is DeliveryState.ADDING)
    return len({d.pattern_id for d in adding if not d.destination.via_hook}), later


def later_guards(app: App, tx: ReadTx) -> list[str]:
    """The titles of the guards and reminders in force that the backup, in `tx`, does not have."""
    given = enforcing.read(str(app.folders.data / prepared.FOLDER)) or {}
    in_force = {each["id"] for name in ("guards", "reminders") for each in given.get(name, ())}
    sql = "SELECT id, title FROM proposals WHERE state = 'approved' ORDER BY id"
    kept = {title for _, title in tx.select(sql)}
    return [title for n, title in _from_replaced(app, sql) if n in in_force and title not in kept]


def look_again(app: App) -> None:
    """Search once more after a restore, when the logs have named newer projects and skills."""
    with app.store.write() as tx:
        if keyvalue.get(tx, _LOOK_AGAIN):
            _adopt_all(app, tx, (), ())
            keyvalue.put(tx, _LOOK_AGAIN, None)


def _from_replaced(app: App, sql: str) -> list[Any]:
    """Ask the database that is being replaced, if it can still be read."""
    address = f"{app.folders.database.absolute().as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(sql).fetchall()
    return []


def _moved(path: str, moves: _Moves) -> str:
    return next((there for old, new in moves if (there := renamed(path, old, new)) != path), path)


def _reach_now(pattern: Pattern, moves: _Moves) -> Reach:
    reach = pattern.reach
    place, within = (name and _moved(name, moves) for name in (reach.place, reach.within))
    return replace(reach, place=place, within=within)


def _adopt_all(app: App, tx: Tx, projects: Collection[str], moves: _Moves) -> int:
    known = {(d.destination.path.resolve(), d.tag) for d in deliveries.every(tx)}
    unknown: dict[tuple[Reach, str], dict[Destination, str]] = defaultdict(dict)
    for reach, file in _files(app, tx, projects):
        for tag, line in (_lines_in(file.path) or {}).items():
            if (file.path.resolve(), tag) not in known and (rule := as_rule(line)):
                known.add((file.path.resolve(), tag))
                unknown[reach, tag][file] = rule
    owned = [(patterns.get(tx, d.pattern_id), d.tag) for d in deliveries.every(tx)]
    as_saved = {(pattern.reach, tag) for pattern, tag in owned}
    as_now = {(_reach_now(pattern, moves), tag) for pattern, tag in owned}
    for (reach, tag), lines in unknown.items():
        # A moved project's own rules are left for `tracking` to carry over.
        if (reach, tag) not in as_now - as_saved:
            _adopt(app, tx, reach, tag, lines, moves)
    return len(unknown.keys() - as_now)


def _files(app: App, tx: ReadTx, projects: Collection[str]) -> Iterator[tuple[Reach, Destination]]:
    heard = {row["agent"] for row in messages.by_agent(tx)}
    agents = [name for name, agent in AGENTS.items() if name in heard or agent.installed(app.env)]
    folders = filter(lambda p: Path(p).is_absolute(), sorted({*projects, *messages.projects(tx)}))
    for project in (None, *folders):
        reach = Reach(Scope.PROJECT, project) if project else EVERYWHERE
        for name in agents:
            yield reach, Destination(hook_file(app, name, project), (name,), project, via_hook=True)
            for path in AGENTS[name].instruction_files(app.env, Path(project) if project else None):
                # The folders above a project are not its own.
                if not project or path.is_relative_to(project):
                    yield reach, Destination(path, (name,), project)
    for skill in skills.every(tx):
        file = Destination(skill.path, within=str(skill.path.parent))
        yield Reach(Scope.SKILL, skill.name, skill.project), file


def _lines_in(path: Path) -> dict[str, str] | None:
    with suppress(OSError, UnicodeError, block.BrokenBlockError):
        return block.rules_in(text_of(path))
    return None


def _adopt(
    app: App, tx: Tx, reach: Reach, tag: str, lines: dict[Destination, str], moves: _Moves
) -> None:
    rule = next(iter(lines.values()))
    near = [patterns.get(tx, i) for i in patterns.candidates(tx, key_terms(rule), _CANDIDATES)]
    # A rule of the backup's whose lines are all gone may have given way to this one.
    free = [p for p in near if not _is_in_a_file(tx, p)]
    same = [p for p in near if (p.rule, p.reach) == (rule, reach)]
    same += [p for p in free if compare(rule, p.rule) is Relation.SAME]
    pattern_id = same[0].id if same else patterns.add(tx, rule)
    for delivery in deliveries.of_pattern(tx, pattern_id):
        if delivery.tag != tag or same[0].reach != reach:
            deliveries.remove(tx, delivery)
    rules.reword(tx, pattern_id, rule)
    if reach.scope is Scope.PROJECT:
        patterns.update(tx, pattern_id, here=reach.place)
    replaced = []
    for old in near:
        if old.id != pattern_id and compare(rule, old.rule) is Relation.OPPOSITE:
            patterns.oppose(tx, pattern_id, old.id)
            if (
                old in free
                and old.stage is Stage.CONFIRMED
                and reach.displaces(_reach_now(old, moves))
            ):
                replaced.append(rules.retire(app, tx, old, f"reversed: {_CAUSE}"))
    _record_approval(app, tx, pattern_id, rule, replaced)
    rules.confirm(app, tx, pattern_id, reach, _CAUSE)
    for file, wording in lines.items():
        deliveries.add_written(tx, pattern_id, file, tag, wording, app.now())
        if block.is_only_rules(text_of(file.path)):
            journal.own(tx, file.path)


def _is_in_a_file(tx: ReadTx, pattern: Pattern) -> bool:
    return any(d.state is DeliveryState.WRITTEN for d in deliveries.of_pattern(tx, pattern.id))


def _record_approval(
    app: App, tx: Tx, pattern_id: int, rule: str, replaced: list[rules.Snapshot]
) -> None:
    states = (proposals.ProposalState.OPEN, proposals.ProposalState.APPROVED)
    asked = [p for s in states for p in proposals.about(tx, pattern_id, s) if p.kind in ADOPTING]
    number = asked[0].id if asked else proposals.add(tx, "rule", rule, app.now())
    assert number
    earlier = asked[0].details_as(rules.AdoptionDetails).get("replaced", []) if asked else []
    proposals.update(
        tx,
        number,
        pattern_id=pattern_id,
        title=rule,
        details=rules.AdoptionDetails(replaced=earlier + replaced),
        state=proposals.ProposalState.APPROVED,
        decided_at=app.now(),
        decided_by="a restore",
    )
