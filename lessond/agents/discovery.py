"""Finding logs, and telling from their metadata alone whether they have changed."""

# A scan handles many thousands of paths, and strings are far cheaper than Path objects.
# ruff: noqa: PTH100, PTH116, PTH118, PTH119, PTH206

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.agent import SKIPPED_FOLDERS, Agent, Env, LogRoot, is_json
from lessond.agents.records import FoundLog
from lessond.agents.registry import AGENTS
from lessond.text.files import signature_of

_DATABASES = {agent.tables.file_name for agent in AGENTS.values() if agent.tables}
_DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3", ".vscdb")
_EXPORTS = [(agent, agent.export.folder) for agent in AGENTS.values() if agent.export]


@dataclass(frozen=True)
class _Place:
    """A file or folder to search, and the agent that writes there if we know it."""

    path: str
    recursive: bool = True
    agent: Agent | None = None
    home: str = ""

    def accepts(self, folder: str, name: str) -> bool:
        if _has_plain_twin(folder, name):
            return False
        if self.agent:
            return self.agent.is_log(folder.rpartition(os.sep)[2], name)
        return name in _DATABASES or is_json(name) or any(a.is_log("", name) for a, _ in _EXPORTS)

    def holds(self, path: str) -> bool:
        folder, name = os.path.split(path)
        for root in (self.path, os.path.realpath(self.path)):
            if path == root:
                return self.agent is None
            if path.startswith(os.path.join(root, "")):
                between = folder[len(root) :].split(os.sep)
                reached = SKIPPED_FOLDERS.isdisjoint(between) if self.recursive else folder == root
                return reached and self.accepts(folder, name)
        return False


class LogFinder:
    """The logs of every agent, those in or under `extra`, and the exports in `projects`.

    A folder that cannot be listed is given as a log, so that reading it names the fault.
    """

    def __init__(
        self, env: Env, extra: Sequence[Path] = (), projects: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self._env, self._projects = env, projects
        self._exports: list[_Place] = []
        self._extra = [_Place(os.path.abspath(path)) for path in extra]
        self._places = self._survey()

    def roots(self) -> list[LogRoot]:
        """The folders to watch, existing or not. A new profile or agent adds to them."""
        self._places = self._survey()
        roots = (
            LogRoot(Path(os.path.realpath(place.path)).parent, recursive=False)
            if place.agent is None and _names_a_file(place.path)
            else LogRoot(Path(place.path), place.recursive)
            for place in self._places
        )
        return list(dict.fromkeys(roots))

    def has_more_exports(self) -> bool:
        """Look for exports in the projects that are known by now."""
        before = set(self._exports)
        self._exports = [
            _Place(path, recursive=False, agent=agent, home=project)
            for project in self._projects()
            for agent, folder in _EXPORTS
            if os.path.isdir(path := os.path.join(project, folder))
        ]
        return not before.issuperset(self._exports)

    def all(self, is_wanted: Callable[[FoundLog], bool] = lambda log: True) -> list[FoundLog]:
        self.has_more_exports()
        self._places = self._survey()
        return _Search().through(self._places, is_wanted)

    def at(self, path: str) -> FoundLog | None:
        """The log that a file event is about, if it is about one."""
        path = os.path.abspath(path).removesuffix("-wal")
        place = next((place for place in self._places if place.holds(path)), None)
        if place is None:
            return None
        try:
            status = os.stat(path)
        except OSError:
            return None
        is_file = stat.S_ISREG(status.st_mode)
        return _found(os.path.realpath(path), place, status) if is_file else None

    def _survey(self) -> list[_Place]:
        return [
            _Place(str(root.path), root.recursive, agent, str(agent.home(self._env)))
            for agent in AGENTS.values()
            if agent.home
            for root in agent.log_roots(self._env)
        ] + [*self._exports, *self._extra]


def logs_under(paths: Iterable[Path]) -> list[FoundLog]:
    """The logs in these files and folders. Reading one that does not exist names the fault."""
    places = [_Place(os.path.abspath(path)) for path in paths]
    missing = [FoundLog(place.path, None, "") for place in places if not os.path.exists(place.path)]
    return missing + _Search().through(places)


class _Search:
    """One walk through the folders. It lists each file once, however many links lead to it."""

    def __init__(self) -> None:
        self._visited: set[tuple[str, _Place]] = set()

    def through(
        self, places: Iterable[_Place], is_wanted: Callable[[FoundLog], bool] = lambda log: True
    ) -> list[FoundLog]:
        """Only the wanted logs are held, as a process keeps the memory that one scan has needed."""
        logs, seen = [], set[int | str]()
        for place in places:
            for path, status in self._files(os.path.realpath(place.path), place):
                identity = status.st_dev << 64 | status.st_ino if status and status.st_ino else path
                if identity not in seen and is_wanted(log := _found(path, place, status)):
                    logs.append(log)
                seen.add(identity)
        # Exports, which are Markdown, come last, so that an agent's own log is met first.
        return sorted(logs, key=lambda log: (log.path.endswith(".md"), log.path))

    def _files(self, root: str, place: _Place) -> Iterator[tuple[str, os.stat_result | None]]:
        folders = [root]
        while folders:
            folder = folders.pop()
            if (folder, place) in self._visited:
                continue
            self._visited.add((folder, place))
            try:
                with os.scandir(folder) as listing:
                    # Not the entries themselves, each of which would keep its file's status.
                    entries = sorted(
                        (e.name, e.is_symlink(), e.is_dir(follow_symlinks=False)) for e in listing
                    )
            except FileNotFoundError:
                continue
            except NotADirectoryError:
                if place.agent is None and (status := _status(folder)):
                    yield folder, status
                continue
            except OSError:
                yield folder, _status(folder)
                continue
            for name, is_link, is_folder in entries:
                path = os.path.join(folder, name)
                path = os.path.realpath(path) if is_link else path
                try:
                    if is_folder or (is_link and stat.S_ISDIR(os.stat(path).st_mode)):
                        if place.recursive and name not in SKIPPED_FOLDERS:
                            folders.append(path)
                    elif place.accepts(folder, name) and stat.S_ISREG(
                        (found := os.stat(path)).st_mode
                    ):
                        yield path, found
                except PermissionError:
                    yield path, None
                except OSError:
                    continue  # gone since the listing, or a loop of links


def _found(path: str, place: _Place, status: os.stat_result | None) -> FoundLog:
    signature = signature_of(status) if status else ""
    # A reader can create an empty -wal and change its ctime, so neither of those counts.
    if path.endswith(_DATABASE_SUFFIXES) and (wal := _status(f"{path}-wal")) and wal.st_size:
        signature += f"+{wal.st_size}:{wal.st_mtime_ns}"
    return FoundLog(path, place.agent.name if place.agent else None, signature, place.home)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _has_plain_twin(folder: str, name: str) -> bool:
    """While a log is compressed or restored both forms exist, and the plain one is whole."""
    return name.endswith((".zst", ".gz")) and os.path.exists(Path(folder, name).with_suffix(""))


def _names_a_file(path: str) -> bool:
    name = os.path.basename(path)
    if os.path.exists(path):
        return not os.path.isdir(path)
    return is_json(name) or name.endswith(_DATABASE_SUFFIXES)
