"""What the user said and the agent did, read from the logs on demand. Nothing of it is stored."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from lessond.agents.actions import Command, Edit
from lessond.agents.discovery import LogFinder
from lessond.agents.reading import read_whole
from lessond.agents.records import (
    Batch,
    FoundLog,
    LoggedAction,
    LoggedMessage,
    PassedOver,
    UnreadableLogError,
)
from lessond.agents.registry import EXPORTERS
from lessond.app import App
from lessond.app.copies import copies_in, name_of, original_of
from lessond.app.projects import Projects
from lessond.scopes import Origin
from lessond.store import erasure, messages
from lessond.store.database import local_day
from lessond.store.messages import Message
from lessond.text.cues import Exchange
from lessond.text.redaction import redact


@dataclass(frozen=True, slots=True)
class Action:
    """A command or an edit of an agent's, redacted."""

    agent: str
    conversation: str
    at: datetime
    project: str | None
    effect: Command | Edit
    refused: bool  # by the user, a hook or a policy. One that ran and failed was not refused


def log_finder(app: App) -> LogFinder:
    def projects() -> list[str]:
        if not app.folders.database.exists():
            return []
        with app.store.read() as tx:
            return messages.projects(tx)

    return LogFinder(app.env, app.settings.logs.paths, projects)


def history(
    app: App,
    logs: Iterable[FoundLog] | None = None,
    *,
    with_actions: bool = True,
    on_read: Callable[[FoundLog, Batch | UnreadableLogError], None] = lambda log, outcome: None,
) -> Iterator[Message | Action]:
    """Yield the typed messages and the actions of these logs, or of all of the user's.

    Each log comes whole and in its own order, in which conversations may alternate. What is copied
    comes once, and what is ignored or was forgotten does not come. An unreadable log is left out.
    """
    reading = _Reading(app)
    for log in log_finder(app).all() if logs is None else logs:
        try:
            batch = read_whole(log, reading.projects.is_ignored, with_actions=with_actions)
        except UnreadableLogError as error:
            on_read(log, error)
        else:
            yield from reading.steps_in(batch)
            on_read(log, batch)


def redacted(agent: str, logged: LoggedMessage, projects: Projects) -> Message:
    origin = Origin(projects.root_of(logged.cwd, logged.at), logged.skill)
    exchange = Exchange(redact(logged.text), logged.previous)
    where = (logged.cwd, projects.spot_of(logged.cwd))
    return Message(agent, logged.id, logged.conversation, logged.at, origin, exchange, *where)


class _Reading:
    def __init__(self, app: App) -> None:
        self.projects = Projects(app)
        self._tombstones: dict[str, datetime] = {}
        if app.folders.database.exists():
            with app.store.read() as tx:
                self.projects = Projects(app, tx)
                self._tombstones = erasure.tombstones(tx)
        self._until = cache(
            lambda talk, place: erasure.forgotten_until(self._tombstones, talk, place)
        )
        self._remotes: dict[str, str] = {}  # of the worktrees that are gone
        self._known: dict[str, str] = {}
        self._messages: set[str] = set()
        self._in_own_logs: set[str] = set()  # conversations
        self._actions: set[int] = set()  # hashes, since the edits themselves would fill the memory

    def steps_in(self, batch: Batch) -> Iterator[Message | Action]:
        agent = batch.agent or ""
        self._remotes = {cwd: r for cwd, r in batch.remotes.items() if not os.path.isdir(cwd)}
        conversations = {message.conversation for message in batch.messages}
        if agent not in EXPORTERS:
            self._in_own_logs |= conversations | batch.unattended
        elif conversations & self._in_own_logs:
            batch.passed_over[PassedOver.COPY] += len(batch.messages)
            return
        taken = self._new_messages(agent, batch)
        before: dict[int, list[LoggedAction]] = defaultdict(list)
        for action in batch.actions or ():
            before[action.position].append(action)
        prompts: dict[str, str] = {}  # each conversation's last message
        times = Counter[int]()
        for position in range(len(batch.messages) + 1):
            for action in before[position]:
                # A copy keeps a call's id, or at least its place after the same message.
                place = hash((prompts.get(action.conversation, action.conversation), action.effect))
                times[place] += 1
                marks = {hash((place, times[place]))}
                if action.call:
                    marks.add(hash((action.call, action.effect)))
                is_new = self._actions.isdisjoint(marks)
                self._actions |= marks
                if is_new and self._may_show(agent, action, _place_of(action.effect)):
                    yield self._redacted(agent, action)
            for message in batch.messages[position : position + 1]:
                prompts[message.conversation] = original_of(name_of(agent, message.id), self._known)
                if position in taken and self._may_show(agent, message, None):
                    yield redacted(agent, message, self.projects)

    def _new_messages(self, agent: str, batch: Batch) -> set[int]:
        positions: dict[str, int] = {}
        for position, message in enumerate(batch.messages):
            names = {name_of(agent, each) for each in (message.id, message.copy_of) if each}
            if seen := names & self._messages:
                batch.passed_over[PassedOver.COPY] += 1
                original = original_of(min(seen), self._known)
                self._known.update(dict.fromkeys(names - seen, original))
            else:
                positions[message.id] = position
                for copy in copies_in(agent, message.runs, self._known):
                    batch.passed_over[PassedOver.COPY] += positions.pop(copy, None) is not None
            self._messages |= names
        for _, message_id in batch.withdrawn:
            positions.pop(message_id, None)
        return set(positions.values())

    def _may_show(self, agent: str, step: LoggedMessage | LoggedAction, place: str | None) -> bool:
        """`place` is where an action took effect, perhaps outside its conversation's folder."""
        remote = self._remotes.get(step.cwd or "")
        if self.projects.is_ignored(place) or (remote and self.projects.ignores_remote(remote)):
            return False
        if not self._tombstones:
            return True
        places = (step.cwd, self.projects.root_of(step.cwd), place, remote)
        day = erasure.tombstone("day", f"{agent} {step.conversation} {local_day(step.at)}")
        times = [self._tombstones.get(day), *(self._until(step.conversation, p) for p in places)]
        return not any(until and step.at <= until for until in times)

    def _redacted(self, agent: str, action: LoggedAction) -> Action:
        effect = action.effect
        if isinstance(effect, Command):
            effect = replace(effect, text=redact(effect.text))
        else:
            effect = replace(effect, added=redact(effect.added))
        project = self.projects.root_of(action.cwd, action.at)
        return Action(agent, action.conversation, action.at, project, effect, action.refused)


def _place_of(effect: Command | Edit) -> str | None:
    place = effect.folder if isinstance(effect, Command) else effect.path
    return place and place.replace("\0", "")
