"""What lessond has to know about an agent. Each agent's module fills in one `Agent`."""

# Unlike Path's methods, the tests in os.path do not raise for a folder that is closed to us.
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.fields import Record
from lessond.agents.reader import Reader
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
_COMMENT_LINE = re.compile(r"^\s*//.*", re.MULTILINE)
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
    """Alternative instruction files, of which an agent loads only the first that it finds."""

    candidates: tuple[Path, ...]
    new: tuple[Path, ...]  # those that may be created, best first
    max_chars: int | None = None
    max_bytes: int | None = None
    skips_empty: bool = False
    workspace: bool = False  # global to the agent only because it always works in this folder

    @classmethod
    def single(cls, path: Path, max_chars: int | None = None, *, workspace: bool = False) -> "Slot":
        return cls((path,), (path,), max_chars, workspace=workspace)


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


@dataclass(frozen=True)
class Tables:
    """How an agent keeps its transcripts in SQLite."""

    file_name: str
    required: frozenset[str]
    sessions: Callable[[sqlite3.Connection], Iterator[Session]]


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
    # Files that it loads beside those of `instructions`, and to which lessond adds no rules.
    also_loads: Callable[[Env, Path | None], list[Path]] = lambda env, project: []
    tables: Tables | None = None
    # Given a rule, any words in it for which the agent would refuse to load its whole file.
    objects_to: Callable[[str], str | None] = lambda rule: None

    def instruction_files(self, env: Env, project: Path | None) -> list[Path]:
        """Where the user may have written rules for it. Not all of these exist."""
        slots = self.instructions(env, project)
        return [*self.also_loads(env, project), *(p for slot in slots for p in slot.candidates)]

    def installed(self, env: Env) -> bool:
        return self.home is not None and os.path.isdir(self.home(env))


def is_json_lines(name: str) -> bool:
    return bool(_JSON_LINES.fullmatch(name)) and not _SIDE_FILE.search(name)


def is_json(name: str) -> bool:
    """Whether the name is that of a log in JSON Lines, or in one JSON document."""
    if name.endswith(".json"):
        return not name.startswith((".", "~")) and not _SIDE_FILE.search(name)
    return is_json_lines(name)


def user_home(env: Env) -> Path:
    return Path(env.get("HOME") or "/nonexistent")


def expand(path: str, env: Env) -> Path:
    return user_home(env) / path[2:] if path == "~" or path.startswith("~/") else Path(path)


def folder_from(env: Env, variable: str, default: str) -> Path:
    return expand(env.get(variable) or default, env).absolute()


def settings_text(path: Path) -> str:
    """One of an agent's own small files, without `//` comment lines. Empty if it is unreadable."""
    try:
        return _COMMENT_LINE.sub("", decode(path.read_bytes(), "replace"))
    except OSError:
        return ""


def subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if os.path.isdir(path))
    except OSError:
        return []
