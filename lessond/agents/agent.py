"""What lessond has to know about an agent. Each agent's module fills in one `Agent`."""

# Unlike Path's methods, the tests in os.path do not raise for a folder that is closed to us.
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from pathlib import Path
from typing import Any

from lessond.agents.fields import Record
from lessond.agents.reader import Reader
from lessond.agents.wiring import Launcher, Wiring
from lessond.text.files import decode

# A leading dot or tilde marks the temporary files of rsync, Syncthing and editors.
_JSON_LINES = re.compile(
    r"[^.~].*\.(?:jsonl|ndjson)"
    r"(?:[.-]\d[\d_T-]*|\.old|\.(?:reset|deleted)\.[\w.:-]+?)?"
    r"(?:\.zst|\.gz)?(?<!\.tmp)(?<!\.lock)"
)
_SIDE_FILE = re.compile(
    r"\.(?:trajectory|checkpoint\.[\w-]+)\.jsonl|\.(?:meta|trajectory-path)\.json$"
    r"|^sessions(?:-index)?\.json$|^request_dump_"
)
_MANAGED = {("plugins", "cache"), ("skills", ".system"), (".gemini", "extensions")}
SKIPPED_FOLDERS = frozenset(
    {"subagents", "tool-results", "node_modules", ".git", ".stversions", ".rsync-partial", ".~tmp~"}
)


Env = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class LogRoot:
    path: Path
    recursive: bool


@dataclass(frozen=True)
class Slot:
    """The instruction files that an agent, or one of its profiles, loads in one place."""

    candidates: tuple[Path, ...]  # alternatives, of which it loads only the first that it finds
    new: tuple[Path, ...]  # those that may be created, best first
    max_chars: int | None = None
    max_bytes: int | None = None
    skips_empty: bool = False
    workspace: bool = False  # global to the agent only because it always works in this folder
    beside: tuple[Path, ...] = ()  # loaded as well, whichever candidate is
    own: Path | None = None  # loaded as well, and lessond's alone: it is named lessond.*
    own_opening: str = ""  # the frontmatter without which that file is not loaded
    follows_imports: bool = False  # `@path` in a loaded file loads that file too
    imports_within: Path = Path("/")

    @classmethod
    def single(cls, path: Path, max_chars: int | None = None, *, workspace: bool = False) -> "Slot":
        return cls((path,), (path,), max_chars, workspace=workspace)

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.beside, *self.candidates, *filter(None, [self.own]))


class HookState(IntEnum):
    OFF = 0
    WAITING = 1  # connected, but the agent will not run it until the user takes a step there
    ON = 2


class UncheckedError(Exception):
    """An agent may refuse a file for one of its lines, and could not be asked about this one."""


@dataclass(frozen=True)
class Row:
    position: int
    content: str | bytes  # as stored: if it changes, the session was rewritten
    record: Callable[[], object]


@dataclass(frozen=True)
class Session:
    """One conversation in a database."""

    id: str
    header: Record  # fed to the reader before the first row
    rows_from: Callable[[int], Iterator[Row]]
    generation: object = None  # a change voids the rows' positions
    version: list[Any] | None = None  # if given, its rows are not looked at until this changes


@dataclass(frozen=True)
class Tables:
    """How an agent keeps its transcripts in SQLite."""

    file_name: str
    required: frozenset[str]
    sessions: Callable[[sqlite3.Connection], Iterator[Session]]
    or_else: frozenset[str] | None = None  # those of another version

    def are_among(self, names: set[str]) -> bool:
        return self.required <= names or (self.or_else is not None and self.or_else <= names)


@dataclass(frozen=True)
class Export:
    """How a program writes out other agents' conversations, as text that is not JSON."""

    opening: str
    folder: str  # in each project
    records: Callable[[str], Iterator[object]]


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    reader: type[Reader]
    recognises: Callable[[Path, Sequence[Record]], bool]  # given a file's first records
    home: Callable[[Env], Path] | None = None
    log_roots: Callable[[Env], list[LogRoot]] = lambda env: []
    is_log: Callable[[str, str], bool] = lambda folder, name: False  # under its log roots
    skill_roots: Callable[[Env, Path | None], list[Path]] = lambda env, project: []
    instructions: Callable[[Env, Path | None], list[Slot]] = lambda env, project: []
    # Given a project's root, whether its files are also loaded when the agent starts further down.
    loads_in_subfolders: Callable[[Path], bool] = lambda root: True
    wiring: Callable[[Env, Launcher], Wiring] | None = None  # None if it cannot be connected
    hook_state: Callable[[Env], HookState] = lambda env: HookState.OFF
    # Whether a file that lessond made has to stay, empty, once its last rule is gone.
    would_miss: Callable[[Env, Path], bool] = lambda env, file: False
    tables: Tables | None = None
    export: Export | None = None
    # Given a rule, why the agent would refuse a whole file for it. May raise UncheckedError.
    objects_to: Callable[[Env, str], str | None] = lambda env, rule: None

    def instruction_files(self, env: Env, project: Path | None) -> list[Path]:
        """Where the user may have written rules for it. Not all of these exist."""
        return [path for slot in self.instructions(env, project) for path in slot.files]

    def installed(self, env: Env) -> bool:
        return self.home is not None and os.path.isdir(self.home(env))


def is_json_lines(name: str) -> bool:
    return bool(_JSON_LINES.fullmatch(name)) and not _SIDE_FILE.search(name)


def is_json(name: str) -> bool:
    """Whether the name is that of a log in JSON Lines, or in one JSON document."""
    if name.endswith(".json"):
        return not name.startswith((".", "~")) and not _SIDE_FILE.search(name)
    return is_json_lines(name)


def is_managed(path: Path | str) -> bool:
    """Whether a skill belongs to a plugin or to the agent, whose next update overwrites it."""
    spellings = (Path(path), Path(os.path.realpath(path)))
    return any(not _MANAGED.isdisjoint(pairwise(spelling.parts)) for spelling in spellings)


def user_home(env: Env) -> Path:
    return Path(env.get("HOME") or "/nonexistent")


def expand(path: str, env: Env) -> Path:
    return user_home(env) / path[2:] if path == "~" or path.startswith("~/") else Path(path)


def folder_from(env: Env, variable: str, default: str) -> Path:
    return expand(env.get(variable) or default, env).absolute()


def settings_text(path: Path) -> str:
    """One of an agent's own small files. Empty if it is unreadable."""
    try:
        return decode(path.read_bytes(), "replace") if os.path.isfile(path) else ""
    except OSError:
        return ""


def subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if os.path.isdir(path))
    except OSError:
        return []


def files_like(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(filter(os.path.isfile, folder.glob(pattern)))
    except (OSError, ValueError):
        return []


def file_of(database: sqlite3.Connection) -> Path:
    return Path(database.execute("PRAGMA database_list").fetchone()["file"])


def rows_in(database: Path, query: str) -> list[Any]:
    """A glance at an agent's database, which takes no lock and leaves no file beside it."""
    address = f"{database.absolute().as_uri()}?mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(query).fetchall()
    return []
