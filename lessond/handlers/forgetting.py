"""Removing every copy of a project, a conversation or a pattern from what lessond keeps.

One transaction deletes the rows and notes the files, which `cleanup` deletes after the commit.
"""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from lessond.agents.reading import without_readers, without_replies
from lessond.app import App, leftovers
from lessond.app.projects import Projects
from lessond.config.folders import expand
from lessond.delivery import deliveries
from lessond.delivery.writing import obstacle
from lessond.errors import InputError
from lessond.evolution.forgetting import forget as forget_evolution
from lessond.evolution.forgetting import forget_repairs
from lessond.handlers import cleanup, tracking
from lessond.lessons import patterns, sightings
from lessond.lessons.destinations import project_in_question
from lessond.lessons.filing import terms_of
from lessond.lessons.lesson import Lesson
from lessond.lessons.rules import update_opposites
from lessond.lessons.stage_changes import restage
from lessond.lessons.stages import Stage
from lessond.memory.forgetting import forget as forget_memories
from lessond.memory.writing import at_rest
from lessond.scopes import EVERYWHERE
from lessond.skills.drafting.forgetting import forget as forget_workflows
from lessond.store import erasure, logs, model_calls, outbox
from lessond.store.database import Tx
from lessond.store.erasure import Place, Traces, forgotten_until
from lessond.store.projects import aliases, known
from lessond.store.restoring import set_aside


@dataclass(frozen=True)
class Forgotten:
    messages: int
    patterns: int
    rules: list[str]  # the approved ones that are taken out
    older_copies: list[Path]  # the data, set aside by restores, that held it too


def forget_place(app: App, place: Place, name: str, *, dry_run: bool = False) -> Forgotten:
    """Forget a conversation, or a project with everything in its folder and below.

    A lesson that has evidence from elsewhere too is kept, without the evidence from here.
    """
    tracking.follow(app)
    names = project_names(app, name) if place == "project" else [name]
    return _forget(app, lambda tx: _forget_place(app, tx, place, names), dry_run)


def project_names(app: App, typed: str) -> list[str]:
    """Return the project's root, and then each other path under which it may be stored.

    Links are resolved when a log is read, but only if the folder is still there.
    """
    folder = expand(typed, app.env)
    real = os.path.realpath(folder)
    named = real if os.path.exists(folder) else typed
    with app.store.read() as tx:
        root = Projects(app, tx).root_of(named) or named
    return list(dict.fromkeys([root, real, os.path.normpath(folder.absolute())]))


def forget_pattern(app: App, pattern_id: int, *, dry_run: bool = False) -> Forgotten:
    tracking.follow(app)
    return _forget(app, lambda tx: _forget_pattern(app, tx, pattern_id), dry_run)


def _forget(app: App, erase: Callable[[Tx], Forgotten], dry_run: bool) -> Forgotten:
    cleanup.clear(app)
    with at_rest(app.store), app.store.write() as tx:
        gone = erase(tx)
        if dry_run:
            tx.conn.rollback()
    cleanup.clear(app)
    return gone


def _forget_place(app: App, tx: Tx, place: Place, names: list[str]) -> Forgotten:
    name = names[0]
    again, changes = erasure.tombstone(place, name) in erasure.tombstones(tx), tx.conn.total_changes
    other_names = _forget_folders(tx, names) if place == "project" else []
    erased = [erasure.erase_place(tx, place, each) for each in names]
    messages = [row for rows, _ in erased for row in rows]
    seen = [row for _, rows in erased for row in rows]
    traces = Traces(
        messages={(row["agent"], row["message"]) for row in messages + seen},
        conversations={(row["agent"], row["conversation"]) for row in messages + seen},
        conversation=name if place == "conversation" else None,
        folders=(*names, *map(app.short, names)) if place == "project" else (),
    )
    forget_repairs(tx, traces)
    erasure.erase_mentions(tx, traces)
    placed = {
        pattern.id
        for pattern in patterns.at_stages(tx, Stage)
        if any(map(traces.is_inside, (pattern.reach.place, pattern.reach.within, pattern.here)))
    }
    touched = sorted(placed | {row["pattern_id"] for row in seen})
    emptied = [i for i in touched if not sightings.tally(tx, i).count]
    confirmed = patterns.at_stages(tx, [Stage.CONFIRMED])
    rules = [p.rule for p in confirmed if p.id in emptied and not p.is_own_rule]
    marks = {mark for row in seen if row["pattern_id"] in emptied for mark in _marks(row["rule"])}
    for pattern_id in touched:
        if pattern_id in emptied:
            marks |= _erase(app, tx, pattern_id)
        else:
            rules += _detach(app, tx, pattern_id, traces)
            _rebuild_from_evidence(app, tx, pattern_id, traces)
    notes = forget_memories(app, tx, traces)
    copies = _older_copies(app, names)
    if not (again or messages or touched or notes or copies) and tx.conn.total_changes == changes:
        raise InputError(f"Nothing is stored from {place} {name}. `lessond turns` shows the names.")
    for each in (*names, *other_names):
        erasure.bury(tx, place, each, app.now())
        logs.forget_problems(tx, each)
    _forget_readers(app, tx)
    _erase_copies(app, tx, replace(traces, marks=marks), copies)
    return Forgotten(len(messages), len(emptied), rules, copies)


def _forget_folders(tx: Tx, names: list[str]) -> list[str]:
    """Drop the project's former folders and worktrees. Returns them, and its remote."""
    is_inside = Traces(folders=tuple(names)).is_inside
    folders = [a for a, _, project in aliases(tx) if is_inside(project) or is_inside(a)]
    tx.conn.executemany("DELETE FROM aliases WHERE alias = ?", zip(folders))
    remotes = (project.identity[3] for root, project in known(tx).items() if is_inside(root))
    return [*folders, *filter(None, remotes)]


def _forget_pattern(app: App, tx: Tx, pattern_id: int) -> Forgotten:
    rule = patterns.get(tx, pattern_id).rule
    seen = sightings.of_pattern(tx, pattern_id).values()
    sources = {(sighting.source.agent, sighting.source.id) for sighting in seen}
    erasure.erase_messages(tx, sources, sightings.days(tx, pattern_id), app.now())
    marks = _erase(app, tx, pattern_id).union(*(_marks(s.lesson.rule) for s in seen))
    traces = Traces(messages=sources, marks=marks)
    forget_memories(app, tx, traces)
    copies = _older_copies(app, [rule, *{sighting.source.conversation for sighting in seen}])
    _erase_copies(app, tx, traces, copies)
    return Forgotten(len(sources), 1, [rule], copies)


def _erase(app: App, tx: Tx, pattern_id: int) -> set[str]:
    """Erase a pattern, and return the tags by which copies of its line can be found."""
    rule = patterns.get(tx, pattern_id).rule
    tags = [delivery.tag for delivery in deliveries.of_pattern(tx, pattern_id)]
    _withdraw(tx, pattern_id)
    patterns.move(tx, pattern_id, Stage.UNSURE, "forgotten", app.now())
    update_opposites(app, tx, pattern_id)
    erasure.erase_pattern(tx, pattern_id, rule)
    return _marks(rule, *tags)


def _marks(rule: str, *tags: str) -> set[str]:
    return {f"lessond:{tag}" for tag in (deliveries.tag_of(rule), *tags)}


def _withdraw(tx: Tx, pattern_id: int) -> None:
    deliveries.withdraw(tx, pattern_id)
    for delivery in deliveries.of_pattern(tx, pattern_id):
        # Waiting for a deleted folder to come back would keep its path for good.
        if obstacle(delivery.destination):
            deliveries.remove(tx, delivery)


def _detach(app: App, tx: Tx, pattern_id: int, traces: Traces) -> list[str]:
    """Turn a rule for the forgotten project back into a lesson. Returns it if it was in force."""
    pattern = patterns.get(tx, pattern_id)
    if not any(map(traces.is_inside, (pattern.reach.place, pattern.reach.within))):
        return []
    patterns.update(tx, pattern_id, **asdict(EVERYWHERE), here=None)
    _withdraw(tx, pattern_id)
    if pattern.stage is not Stage.CONFIRMED:
        return []
    erasure.erase_proposals(tx, pattern_id)
    patterns.move(tx, pattern_id, Stage.TENTATIVE, "its project was forgotten", app.now())
    update_opposites(app, tx, pattern_id)
    return [pattern.rule]


def _rebuild_from_evidence(app: App, tx: Tx, pattern_id: int, traces: Traces) -> None:
    """Word, index and stage a pattern again from the evidence that is left."""
    pattern, best = patterns.get(tx, pattern_id), sightings.heaviest(tx, pattern_id)
    left = sightings.of_pattern(tx, pattern_id).values()
    # What the user has approved stays in their words.
    if (
        best
        and pattern.stage is not Stage.CONFIRMED
        and all(pattern.rule != s.lesson.rule for s in left)
    ):
        erasure.erase_proposals(tx, pattern_id)
        patterns.update(tx, pattern_id, rule=best.lesson.rule, subject=best.lesson.subject)
    if not pattern.here or traces.is_inside(pattern.here):
        patterns.update(tx, pattern_id, here=project_in_question(tx, pattern))
    erasure.erase_index(tx, pattern_id)
    own = terms_of(Lesson(patterns.get(tx, pattern_id).rule))
    patterns.index(tx, pattern_id, own.union(*(terms_of(sighting.lesson) for sighting in left)))
    restage(app, tx, pattern_id, "some of its evidence was forgotten")


def _older_copies(app: App, words: list[str]) -> list[Path]:
    return [
        folder
        for folder in set_aside(app.folders)
        if any(erasure.holds(file, words) for file in folder.rglob("*"))
    ]


def _forget_readers(app: App, tx: Tx) -> None:
    projects, tombstones = Projects(app), erasure.tombstones(tx)

    def is_forgotten(conversation: str, cwd: str, at: object) -> bool:
        return forgotten_until(tombstones, conversation, projects.root_of(cwd)) is not None

    logs.rewrite_cursors(tx, lambda cursor: without_readers(cursor, is_forgotten))


def _erase_copies(app: App, tx: Tx, traces: Traces, older: list[Path]) -> None:
    files, cases = forget_evolution(app, tx, traces)
    erasure.erase_tags(tx, traces)
    erasure.erase_audits(tx)
    forget_workflows(tx, traces)
    model_calls.forget_replies(tx)
    outbox.drop_messages(tx)
    logs.rewrite_cursors(tx, without_replies)
    leftovers.note(app, tx, [*files, *older, *app.folders.data.glob("*.html")], cases)
