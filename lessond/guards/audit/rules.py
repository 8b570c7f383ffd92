"""The rules that agents load, the user's and ours: where each stands, for whom, and since when."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.app.projects import Projects
from lessond.delivery import deliveries, git
from lessond.delivery.deliveries import DeliveryState
from lessond.delivery.loading import History, LoadRecords
from lessond.delivery.planning import Planner
from lessond.delivery.writing import text_of
from lessond.errors import LessondError
from lessond.guards.audit.records import Key, Record
from lessond.lessons import patterns
from lessond.lessons.own_rules import own_rules
from lessond.lessons.patterns import Pattern
from lessond.lessons.stage_changes import stands_by_its_line
from lessond.lessons.stages import Stage
from lessond.scopes import Scope
from lessond.store import loads
from lessond.store.database import ReadTx

_DECORATION = re.compile(r"^[^\w`]+|\*\*(?![/.])")
# Such frontmatter has an agent load the file only for some paths, or when it sees fit.
_ON_DEMAND = re.compile(
    r"---\s(?!(?:(?!\n---).)*alwaysApply: *true)(?:(?!\n---).)*?"
    r"^(?:paths|globs|alwaysApply|applyTo(?!: *.\*\*.\s*$)):",
    re.DOTALL | re.MULTILINE,
)
_KEPT_AT_THE_END = 0.2  # an agent that cuts a file by characters may keep this share of its tail


@dataclass(eq=False)
class Rule:
    file: str  # empty for a rule of ours that is in no file
    line: int | None
    text: str
    places: list[str | None]  # the projects in which it holds, or None for all
    written: str = ""  # as its file has it, where `text` takes in the words around it
    under: str = ""
    pattern: Pattern | None = None  # only for a rule of ours
    is_on_demand: bool = False
    readers: set[str] = field(default_factory=set)
    kept_from: dict[str, str] = field(default_factory=dict)  # why other agents do not load it

    @property
    def key(self) -> Key:
        return self.file, self.text

    @property
    def plain(self) -> str:
        return _DECORATION.sub("", self.text)

    @property
    def project(self) -> str | None:
        return self.places[0] if len(self.places) == 1 else None

    @property
    def is_unloaded(self) -> bool:
        return bool(self.kept_from) and not (self.readers or self.is_on_demand)

    def holds_in(self, project: str | None) -> bool:
        return None in self.places or project in self.places

    def meets(self, other: "Rule") -> bool:
        """Whether some agent loads both at once, as far as is known."""
        is_apart = (self.kept_from or other.kept_from) and self.readers.isdisjoint(other.readers)
        is_near = any(map(self.holds_in, other.places)) or None in other.places
        return is_near and not (is_apart or self.is_on_demand or other.is_on_demand)


def all_rules(app: App, tx: ReadTx, also: Sequence[str] = ()) -> list[Rule]:
    """Those that hold everywhere, and then each project's, the last worked in first."""
    projects, planner = Projects(app, tx), Planner(app, tx)
    worked_in = tx.select("SELECT project FROM turns GROUP BY project ORDER BY max(at) DESC")
    ours = [
        pattern
        for pattern in patterns.at_stages(tx, [Stage.CONFIRMED])
        if pattern.reach.scope is not Scope.SKILL and not stands_by_its_line(tx, pattern)
    ]
    places = [None, *also, *(place for (place,) in worked_in), *(p.reach.place for p in ours)]
    heard = {agent for (agent,) in tx.select("SELECT DISTINCT agent FROM turns")}
    in_use = [name for name, agent in AGENTS.items() if name in heard or agent.installed(app.env)]
    text_in, found = cache(_text), dict[Key, Rule]()
    for place in (place for place in dict.fromkeys(places) if not projects.is_ignored(place)):
        limits = _limits(app, planner, in_use, place)
        for own in own_rules(app.env, place):
            if own.project != place or not own.span:
                continue
            rule = Rule(own.path, own.line, own.text, [place], own.span.text, own.span.under)
            text = text_in(own.path)
            rule.is_on_demand = bool(_ON_DEMAND.match(text))
            for name, files in () if rule.is_on_demand else limits.items():
                why = _why_not(files.get(own.path), text, own.span.start)
                rule.kept_from.update({name: f"{AGENTS[name].title} {why}"} if why else {})
            rule.readers = limits.keys() - rule.kept_from.keys()
            if place not in (known := found.setdefault(rule.key, rule)).places:
                known.places.append(place)
        for rule in (_ours(tx, pattern) for pattern in ours if pattern.reach.place == place):
            found.setdefault(rule.key, rule)
    return list(found.values())


class Witness:
    """Tells whether an agent had a rule at some time, from git and the logs."""

    def __init__(self, tx: ReadTx) -> None:
        self._evidence = LoadRecords(tx)
        self._changes = cache(lambda file: git.changes(Path(file)))
        self._committed = cache(lambda file: " ".join(git.committed_text(Path(file)).split()))
        self._history = cache(lambda p: History.of(self._evidence, p.id, p.reach))
        self._in_git = cache(self._written_at)

    def since(self, rule: Rule, record: Record) -> datetime | None:
        """When it was written. None if nothing can tell."""
        if rule.pattern:
            history = self._history(rule.pattern)
            return history.began if history else None
        return min(filter(None, (self._in_git(rule), record.added)), default=None)

    def is_since(self, rule: Rule, record: Record, talk: tuple[str, str], at: datetime) -> bool:
        """Agents load rules when a conversation starts, so one under way counts as before."""
        since, opening = self.since(rule, record), self._evidence.opening(*talk)
        return since is None or since <= min(at, opening.at if opening else at)

    def had(self, rule: Rule, record: Record, talk: tuple[str, str], at: datetime) -> bool:
        if not self.is_since(rule, record, talk, at):
            return False
        if rule.pattern:
            history = self._history(rule.pattern)
            return bool(history and history.had_it(*talk, at))
        # Where a log lists the files that were loaded, it knows better than today's disk does.
        listed = self._evidence.tags_by_file(*talk, at).keys() - {loads.HOOK}
        if listed and all(map(os.path.isfile, listed)):
            return rule.file in map(os.path.realpath, listed)
        return not (rule.is_unloaded or rule.is_on_demand or talk[0] in rule.kept_from)

    def _written_at(self, rule: Rule) -> datetime | None:
        words = rule.written.partition("[redacted")[0]
        if (committed := self._committed(rule.file)) and words not in committed:
            return last_changed(rule.file)
        changes = self._changes(rule.file) if committed else ()
        return next((at for at, old, new in changes if words in new and words not in old), None)


def last_changed(file: str) -> datetime | None:
    with suppress(OSError):
        return datetime.fromtimestamp(Path(file).stat().st_mtime, UTC)
    return None


_Limit = tuple[int | None, int | None]  # in bytes and in characters


def _limits(
    app: App, planner: Planner, agents: list[str], place: str | None
) -> dict[str, dict[str, _Limit]]:
    """For each agent that has instruction files, those that it loads there and how much of each."""
    found: dict[str, dict[str, _Limit]] = {}
    for name in agents:
        for folder in {None, Path(place) if place else None}:
            slots = AGENTS[name].instructions(app.env, folder)
            for slot, files in zip(slots, planner.loaded_by_profile(name, folder), strict=True):
                limit = (slot.max_bytes, slot.max_chars)
                found.setdefault(name, {}).update(dict.fromkeys(map(str, files), limit))
    return found


def _why_not(limit: _Limit | None, text: str, start: int) -> str | None:
    if limit is None:
        return "does not load this file"
    most_bytes, most_chars = limit
    if most_bytes and len(text[:start].encode(errors="replace")) >= most_bytes:
        return f"loads only the first {most_bytes:,} bytes of this file"
    if most_chars and most_chars <= start < len(text) - _KEPT_AT_THE_END * most_chars:
        return f"cuts this file down to {most_chars:,} characters"
    return None


def _ours(tx: ReadTx, pattern: Pattern) -> Rule:
    rule = Rule("", None, pattern.rule, [pattern.reach.place], pattern=pattern)
    written = [d for d in deliveries.of_pattern(tx, pattern.id) if d.state is DeliveryState.WRITTEN]
    rule.readers = {agent for each in written for agent in each.destination.agents}
    written.sort(key=lambda each: (each.destination.via_hook, each.destination.in_worktree))
    for first in written[:1]:
        rule.file = str(first.destination.path)
        rule.line = next(_lines_with(f"lessond:{first.tag}", _text(rule.file)), None)
    return rule


def _lines_with(mark: str, text: str) -> Iterator[int]:
    return (number for number, line in enumerate(text.split("\n"), 1) if mark in line)


def _text(file: str) -> str:
    with suppress(OSError, UnicodeError, LessondError):
        return text_of(Path(file))
    return ""
