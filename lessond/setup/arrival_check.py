"""Checking that each rule would reach each agent exactly once, in every folder where it holds.

This reads the files and asks the hook's own code. It does not trust what delivery has recorded.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from lessond.agents.agent import Agent, HookState
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery import deliveries
from lessond.delivery.block import rules_in
from lessond.delivery.converging import rule_in_force
from lessond.delivery.deliveries import Delivery, DeliveryState
from lessond.delivery.planning import Planner, RuleInForce
from lessond.delivery.writing import text_of
from lessond.errors import LessondError
from lessond.hook import prepared, start
from lessond.lessons import patterns
from lessond.lessons.never_loaded import add_again
from lessond.lessons.patterns import Pattern
from lessond.lessons.stages import Stage
from lessond.places import worktrees
from lessond.scopes import Scope
from lessond.setup.diagnosis import Diagnosis
from lessond.text.display import counted

_NAMED = 3


class _Fault(NamedTuple):
    status: Literal["warn", "fail"]
    what: str  # follows "Rule 1 "
    fix: str


def arrivals(app: App) -> Iterator[Diagnosis]:
    """One line for each kind of fault, or a single line if there is none."""
    with app.store.read() as tx:
        check = _Check(app, Planner(app, tx))
        confirmed = patterns.at_stages(tx, [Stage.CONFIRMED])
        rules = [rule for rule in confirmed if rule.reach.scope is not Scope.SKILL]
        files = {rule.id: deliveries.of_pattern(tx, rule.id) for rule in rules}
        tags = {rule.id: rule_in_force(tx, rule.id, files[rule.id]).tag for rule in rules}
    if not check.agents:
        fix = "Start an agent once, or give it `lessond context`."
        yield Diagnosis("delivery", "warn", "No agent is installed to deliver rules to.", fix)
        return
    faults: dict[_Fault, list[tuple[int, Path | None]]] = defaultdict(list)
    for rule in rules:
        for folder in _folders(rule):
            for fault in check.faults(rule, tags[rule.id], files[rule.id], folder):
                faults[fault].append((rule.id, folder))
    found = [*check.global_files(), *(_worded(app, *item) for item in faults.items())]
    yield from found
    if not found:
        checkouts = {folder for rule in rules for folder in _folders(rule) if folder}
        where = f", in {counted(len(checkouts), 'checkout')}" if checkouts else ""
        detail = f"Every agent gets each rule once: {counted(len(rules), 'rule')}{where}."
        yield Diagnosis("delivery", "ok", detail if rules else "There is no rule to deliver yet.")


def _folders(rule: Pattern) -> list[Path | None]:
    """None stands for everywhere. A project that is away has its warning in `status`."""
    if not (project := rule.reach.place):
        return [None]
    return [Path(root) for root in (project, *worktrees(project)) if os.path.isdir(root)]


def _worded(app: App, fault: _Fault, cases: list[tuple[int, Path | None]]) -> Diagnosis:
    numbers = list(dict.fromkeys(str(number) for number, _ in cases))
    places = list(dict.fromkeys(app.short(at) if at else "every project" for _, at in cases))
    more = f" and {len(places) - _NAMED} more" if len(places) > _NAMED else ""
    rules = f"rule{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
    detail = f"In {', '.join(places[:_NAMED])}{more}, {rules} {fault.what}."
    return Diagnosis("delivery", fault.status, detail, fault.fix)


class _Check:
    def __init__(self, app: App, planner: Planner) -> None:
        self._app = app
        self._planner = planner
        self.agents = [agent for name, agent in AGENTS.items() if name in planner.hooks]
        self._loaded = cache(planner.loaded_by_profile)
        self._from_hook = cache(self._tags_from_hook)

    def global_files(self) -> Iterator[Diagnosis]:
        """These are checked before there is any rule, so that the first one does not fail."""
        for target in self._planner.destinations(RuleInForce("", "", None)):
            file = Path(os.path.realpath(target.path))
            folder = next(path for path in file.parents if os.path.exists(path))
            try:
                rules_in(text_of(file))
            except (OSError, UnicodeError, LessondError) as error:
                yield Diagnosis("delivery", "fail", f"{file}: {error}.", "Repair the file.")
                continue
            is_locked = os.path.exists(file) and not file.stat().st_mode & 0o222
            if is_locked or not os.access(folder, os.W_OK):
                fix = "Make the file and its folder writable."
                yield Diagnosis("delivery", "fail", f"{file} cannot be written.", fix)

    def faults(
        self, rule: Pattern, tag: str, files: list[Delivery], folder: Path | None
    ) -> Iterator[_Fault]:
        for agent in self.agents:
            is_hooked = self._planner.hooks[agent.name] is HookState.ON
            hook = ["its hook"] if is_hooked and tag in self._from_hook(agent.name, folder) else []
            # An agent that reads no files here still has its hook, if it can have one.
            for loaded in self._loaded(agent.name, folder) or [[]] * bool(agent.wiring):
                sources = [self._app.short(f) for f in loaded for _ in range(_count(tag, f))] + hook
                if not sources and not rule.is_own_rule:
                    yield self._missing(rule, agent, files, folder)
                elif len(sources) > 1:
                    names = " and ".join(Path(source).name for source in sources)
                    fix = "Delete the line from all but one, or `lessond connect` every agent."
                    yield _Fault("warn", f"would reach {agent.title} twice, by {names}", fix)
                elif sources and folder and not (is_hooked or agent.loads_in_subfolders(folder)):
                    what = f"would not reach {agent.title} when it starts in a subfolder"
                    yield _Fault("warn", what, _connect(agent))

    def _missing(
        self, rule: Pattern, agent: Agent, files: list[Delivery], folder: Path | None
    ) -> _Fault:
        what = f"would not reach {agent.title}"
        its = [file for file in files if agent.name in file.destination.agents]
        for file in its:
            name = self._app.short(file.destination.path)
            if file.state is DeliveryState.DELETED:
                fix = f"If you did not mean to, `{add_again(rule)}` puts it back."
                return _Fault("warn", f"{what}: you deleted its line from {name}", fix)
            if file.problem and file.is_live:
                fix = _connect(agent) if file.destination.blocked else "Correct that in the file."
                return _Fault("fail", f"{what} through {name}: {file.problem}", fix)
        if self._loaded(agent.name, folder) or self._planner.hooks[agent.name] is HookState.ON:
            fix = f"`lessond run --once` writes what is missing. If this stays: {_connect(agent)}"
            return _Fault("fail", what, fix)
        return _Fault("warn", f"{what}, which reads no file of a project's", _connect(agent))

    def _tags_from_hook(self, agent: str, folder: Path | None) -> set[str]:
        files = str(self._app.folders.data / prepared.FOLDER)
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a damaged file
            return start.tags_to_give(agent, str(folder or self._app.home), files)
        return set()


def _connect(agent: Agent) -> str:
    if agent.wiring:
        return f"Run `lessond connect {agent.name}`, and take any step that it names."
    return f"Give {agent.title} the output of `lessond context`."


def _count(tag: str, file: Path) -> int:
    with suppress(OSError, UnicodeError):
        return text_of(file).count(f"<!-- lessond:{tag} -->")
    return 0
