"""Working out where a rule must stand so that each agent loads it exactly once.

A connected agent's hook gives it whatever its files lack. A file that is lessond's alone comes
next. A file that the user or their team also writes is the last resort, and a new one is never
made where it would hide another. Nothing here writes.
"""

# Unlike Path's methods, the tests in os.path do not raise for a folder that is closed to us.

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from lessond.agents.agent import Agent, HookState, Slot, UncheckedError, expand
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.delivery import block, git
from lessond.delivery.deliveries import PUT_BACK, Destination
from lessond.hook import prepared
from lessond.places import worktrees
from lessond.store import journal
from lessond.store.database import ReadTx
from lessond.text.files import decode

_INSTRUCTION_NAMES = (".md", ".MD", ".mdc", ".cursorrules")
_IMPORT = re.compile(r"(?<!\S)@(\S+)")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.S)


@dataclass(frozen=True)
class RuleInForce:
    text: str
    tag: str
    project: str | None
    heard_by: frozenset[str] = frozenset()  # these count as installed: their logs may be synced
    shared: bool = False  # the user wants it in the files that their team has too
    own_words: str | None = None  # a sentence of the user's files that says it already
    deleted_from: frozenset[Path] = frozenset()
    put_back: frozenset[Path] = frozenset()  # the files from which git has taken its line


@dataclass(frozen=True, eq=False)
class _Reader:
    """An agent, or one of its profiles, as it starts in one folder."""

    agent: Agent
    slot: Slot


class Planner:
    """Remembers what it has read, so make a new one after any file has changed."""

    def __init__(self, app: App, tx: ReadTx) -> None:
        self._app = app
        self._made = journal.made_by_us(tx)
        self._installed = {name for name, agent in AGENTS.items() if agent.installed(app.env)}
        self.hooks = {name: AGENTS[name].hook_state(app.env) for name in self._installed}
        self._text = cache(_text_if_readable)
        self._real = cache(lambda path: Path(os.path.realpath(path)))
        self._slots = cache(lambda name, folder: AGENTS[name].instructions(app.env, folder))
        self._is_theirs = cache(self._belongs_to_the_user)

    def destinations(self, rule: RuleInForce) -> list[Destination]:
        main = Path(rule.project) if rule.project else None
        found = self._files(rule, main)
        for worktree in map(Path, worktrees(rule.project)) if rule.project else ():
            # The team's copy reaches a worktree through git. A deleted line stays out of them all.
            here = (p for p in rule.deleted_from if main and p.is_relative_to(main))
            deleted = rule.deleted_from | {worktree / p.relative_to(main or "") for p in here}
            there = self._files(replace(rule, shared=False, deleted_from=deleted), worktree)
            found += [replace(file, in_worktree=True) for file in there if not file.blocked]
        return [*found, *self._hooks(rule, main)]

    def loaded_by(self, agent: str, folder: Path | None) -> set[Path]:
        """The files that an agent loads there, or would load if they were put back."""
        return {path for files in self.loaded_by_profile(agent, folder) for path in files}

    def loaded_by_profile(self, agent: str, folder: Path | None) -> list[list[Path]]:
        slots = self._slots(agent, folder)
        return [sorted(self._loaded(slot, _existing(slot.files))) for slot in slots]

    def _files(self, rule: RuleInForce, folder: Path | None) -> list[Destination]:
        names = [name for name in AGENTS if name in self._installed | rule.heard_by]
        readers = [_Reader(AGENTS[n], slot) for n in names for slot in self._slots(n, folder)]
        left_alone = self._left_alone(rule, readers)
        committed = [path for path in self._in_use(readers) if self._is_committed(rule, path)]
        chosen: list[Path] = []

        def has_it(reader: _Reader, files: Iterable[Path]) -> bool:
            return self._loads_any(reader, [*files, *committed, *left_alone], set(files))

        # Those with no file of their own choose first, and the others may then load the same one.
        needing = sorted(filter(lambda r: self._needs_a_file(rule, r), readers), key=_has_own_file)
        refused: dict[_Reader, tuple[Path, str]] = {}
        for reader in (reader for reader in needing if not has_it(reader, chosen)):
            for path in self._options(rule, reader):
                if not (why := self._objection(rule, path, reader, readers, folder)):
                    chosen.append(path)
                    break
                refused.setdefault(reader, (path, why))
        for path in list(chosen):
            others = [other for other in chosen if other != path]
            if all(has_it(reader, others) for reader in needing if has_it(reader, chosen)):
                chosen = others

        found = {
            path: self._destination(path, readers, set(chosen), folder)
            for path in [*committed, *chosen]
        }
        for reader, (path, why) in refused.items():
            if not has_it(reader, chosen) and path not in found:
                within = str(folder) if folder else None
                found[path] = Destination(path, (reader.agent.name,), within, blocked=why)
        return sorted(found.values(), key=lambda file: names.index(file.agents[0]))

    def _hooks(self, rule: RuleInForce, folder: Path | None) -> Iterator[Destination]:
        for name in (name for name in AGENTS if self.hooks.get(name, HookState.OFF)):
            readers = [_Reader(AGENTS[name], slot) for slot in self._slots(name, folder)]
            left_alone = self._left_alone(rule, readers)
            if not any(self._loads_any(reader, left_alone, set()) for reader in readers):
                path = hook_file(self._app, name, rule.project)
                yield Destination(path, (name,), rule.project, via_hook=True)

    def _needs_a_file(self, rule: RuleInForce, reader: _Reader) -> bool:
        # A file reaches subagents too, which a start-up hook does not, so an own one is kept.
        is_hooked = self.hooks.get(reader.agent.name) is HookState.ON
        return rule.shared or _has_own_file(reader) or not is_hooked

    def _left_alone(self, rule: RuleInForce, readers: list[_Reader]) -> list[Path]:
        """Files whose readers get nothing from us: they say it already, or had it deleted."""
        words = rule.own_words
        saying = [p for p in self._in_use(readers) if words in self._own_text(p)] if words else []
        return [*rule.deleted_from, *saying]

    def _options(self, rule: RuleInForce, reader: _Reader) -> list[Path]:
        slot = reader.slot
        if slot.own and not rule.shared:
            return [slot.own]
        if first := self._first(slot, set()):
            return [first]
        return [*slot.new, *_existing(slot.candidates)]

    def _objection(
        self,
        rule: RuleInForce,
        path: Path,
        wanted_by: _Reader,
        readers: list[_Reader],
        folder: Path | None,
    ) -> str | None:
        remedy = f"`lessond connect {wanted_by.agent.name}` needs no file"
        if folder and self._real(path) in self._global_files(folder):
            return f"it is loaded in other projects too; {remedy}"
        real, is_new = self._real(path), f"lessond:{rule.tag}" not in self._text(path)
        if path in rule.put_back and is_new:
            return PUT_BACK
        if is_new and os.path.isfile(real) and not real.stat().st_mode & 0o222:
            return "the file is read-only"
        # Later runs write unasked, so a link or a setting from a pulled branch must not steer them.
        is_astray = folder and not real.is_relative_to(self._real(folder))
        if folder and (is_astray or not real.name.endswith(_INSTRUCTION_NAMES)) and is_new:
            return f"{real} is no instruction file of this project; {remedy}"
        for reader in readers:
            agent, before = reader.agent, self._first(reader.slot, set())
            if before and self._real(before) not in self._loaded(reader.slot, {path}):
                return f"it would hide {before.name} from {agent.title}; {remedy}"
            if self._loads_any(reader, [path], {path}):
                try:
                    if why := agent.objects_to(self._app.env, rule.text):
                        return f"{why}; `lessond connect` needs no file"
                except UncheckedError as error:
                    if reader is wanted_by and is_new:
                        return f"{error}; {remedy}"
        return None

    def _destination(
        self, path: Path, readers: list[_Reader], new: Set[Path], folder: Path | None
    ) -> Destination:
        users = [reader for reader in readers if self._loads_any(reader, [path], new)]
        return Destination(
            path,
            tuple(dict.fromkeys(reader.agent.name for reader in users or readers[:1])),
            str(folder) if folder else None,
            min((r.slot.max_chars for r in users if r.slot.max_chars), default=None),
            min((r.slot.max_bytes for r in users if r.slot.max_bytes), default=None),
            opening=next((r.slot.own_opening for r in users if r.slot.own == path), ""),
        )

    def _in_use(self, readers: list[_Reader]) -> list[Path]:
        loaded = (p for reader in readers for p in sorted(self._loaded(reader.slot, set())))
        return list(dict.fromkeys(loaded))

    def _loads_any(self, reader: _Reader, files: Iterable[Path], new: Set[Path]) -> bool:
        # A file that we made, and that the user has deleted a line from, is still loaded.
        also = {*new, *(file for file in files if os.path.isfile(file))}
        return not self._loaded(reader.slot, also).isdisjoint(map(self._real, files))

    def _loaded(self, slot: Slot, new: Set[Path]) -> set[Path]:
        """The real paths of what is loaded, if the files that we made are just `new`."""
        direct = [p for p in (self._first(slot, new), slot.own) if p]
        direct += [p for p in slot.beside if p in new or self._is_theirs(p)]
        found = set(map(self._real, direct))
        while slot.follows_imports and direct:
            importer = direct.pop()
            for name in _IMPORT.findall(_CODE.sub("", self._text(importer))):
                path = self._real(importer.parent / expand(name, self._app.env))
                is_allowed = path.is_relative_to(self._real(slot.imports_within))
                if is_allowed and path not in found and (path in new or os.path.isfile(path)):
                    found.add(path)
                    direct.append(path)
        return found

    def _first(self, slot: Slot, new: Set[Path]) -> Path | None:
        made = set(map(self._real, new))
        for path in slot.candidates:
            counts = self._is_theirs(path) and not (slot.skips_empty and not self._text(path))
            if counts or self._real(path) in made:
                return path
        return None

    def _belongs_to_the_user(self, path: Path) -> bool:
        """Not a file that holds only our rules, which is planned afresh as if it were not there."""
        is_ours = path in self._made and block.is_only_rules(self._text(path))
        return os.path.isfile(path) and not (is_ours and not git.is_tracked(path))

    def _is_committed(self, rule: RuleInForce, path: Path) -> bool:
        """Such a line is the team's, so it stays even where a hook has made it needless."""
        mark = f"lessond:{rule.tag}"
        return mark in self._text(path) and mark in git.committed_text(path)

    def _own_text(self, path: Path) -> str:
        return " ".join(block.without_block(self._text(path)).split())

    def _global_files(self, project: Path) -> set[Path]:
        """Where a project's rule would reach other projects, be it through a symlink."""
        return {
            self._real(path)
            for name in AGENTS
            for slot in self._slots(name, None)
            for path in slot.files
            if not (slot.workspace and self._real(path.parent) == self._real(project))
        }


def hook_file(app: App, agent: str, project: str | None) -> Path:
    """Where the rules stand that an agent's hook gives in a project, or everywhere."""
    name = "everywhere"
    if project:
        name = f"project-{hashlib.sha256(project.encode(errors='replace')).hexdigest()[:12]}"
    return app.folders.data / prepared.FOLDER / agent / f"{name}.md"


def _has_own_file(reader: _Reader) -> bool:
    return reader.slot.own is not None


def _existing(paths: Iterable[Path]) -> set[Path]:
    return set(filter(os.path.isfile, paths))


def _text_if_readable(path: Path) -> str:
    with suppress(OSError, UnicodeError):
        return decode(journal.contents(path) or b"")
    return ""
