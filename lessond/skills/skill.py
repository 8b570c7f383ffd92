"""A skill in memory: reading it from disk, copying it, and quoting it for a model."""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from lessond.errors import InputError
from lessond.skills.frontmatter import Frontmatter, read_frontmatter
from lessond.text.files import decode, read_text
from lessond.text.redaction import find_secrets

SKILL_FILE = "SKILL.md"
MAX_BYTES = 1024 * 1024
Files = dict[str, str]  # text by path from the skill's folder

_MAX_FILES = 2000
_MAX_FOLDER_BYTES = 8 * MAX_BYTES
_GENERATED_FOLDERS = frozenset({"__pycache__", "node_modules", "venv"})
_MOST_CHARACTERS = 60_000
_MOST_FILES = 60


@dataclass(frozen=True)
class Skill:
    """A SKILL.md and the files beside it, all with `\\n` line ends.

    Creating one raises `InputError` if the frontmatter is too large to parse safely.
    """

    path: Path
    text: str = field(repr=False)
    # By path from the skill's folder. None: binary, too large or a link that leaves the folder.
    files: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    frontmatter: Frontmatter = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "frontmatter", read_frontmatter(self.text))
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def name(self) -> str:
        return self.frontmatter.string("name") or self.folder.name

    @property
    def description(self) -> str:
        return self.frontmatter.string("description")

    @property
    def body(self) -> str:
        return self.text[len(self.frontmatter.source) :]

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """Every readable file, SKILL.md first."""
        return {SKILL_FILE: self.text} | {name: text for name, text in self.files.items() if text}

    def with_text(self, text: str) -> "Skill":
        return replace(self, text=text)

    def with_files(self, changed: Mapping[str, str]) -> "Skill":
        """Return the skill as it would be with these files written. The disk is not touched."""
        files = {**self.files, **changed}
        files.pop(SKILL_FILE, None)
        return Skill(self.path, changed.get(SKILL_FILE, self.text), files)

    def changed_by(self, files: Mapping[str, str]) -> Files:
        """Return those of `files` that differ from the skill's own."""
        return {name: text for name, text in files.items() if text != self.texts.get(name)}


def load_skill(path: Path) -> Skill:
    """Read a SKILL.md, or the folder that holds one."""
    # Not resolved: a linked skill goes by the name that it is installed under.
    path = Path(os.path.normpath((path / SKILL_FILE if path.is_dir() else path).absolute()))
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Give a SKILL.md or its folder.")
    text = read_text(path, MAX_BYTES)
    # A draft under another name may lie among anything, so its folder is not its own.
    return Skill(path, text, _read_folder(path) if path.name.lower() == "skill.md" else {})


def write_copy(skill: Skill, folder: Path) -> None:
    """Write the skill as it stands in memory, leaving out links to what is not its own."""
    for name, text in {SKILL_FILE: skill.text, **skill.files}.items():
        source, target = skill.folder / name, folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_file() and _is_inside(source, skill.folder):
            shutil.copy(source, target)
        if text is not None and text != _text_of(target, MAX_BYTES):
            target.unlink(missing_ok=True)
            target.write_text(text, "utf-8", errors="replace")


def quote(skill: Skill) -> str:
    """Quote the skill for a prompt. Lines are numbered, so none can pass for an instruction."""
    text = _without_secrets(skill.text)
    lines = text[:_MOST_CHARACTERS].rstrip("\n").split("\n")
    numbered = "\n".join(f"{n}| {' '.join(line.splitlines())}" for n, line in enumerate(lines, 1))
    rest = "\n(The rest is too long to show.)" if len(text) > _MOST_CHARACTERS else ""
    files = list(skill.files)[:_MOST_FILES]
    return f"Folder: {skill.folder.name!r}\nOther files: {files!r}\n\nSKILL.md:\n{numbered}{rest}"


def _read_folder(skill_file: Path) -> dict[str, str | None]:
    files: dict[str, str | None] = {}
    bytes_left = _MAX_FOLDER_BYTES
    for name, entry in islice(_walk(skill_file.parent), _MAX_FILES):
        if name == skill_file.name:
            continue
        path = Path(entry.path)
        escapes = entry.is_symlink() and not _is_inside(path, skill_file.parent)
        files[name] = text = None if escapes else _text_of(path, min(bytes_left, MAX_BYTES))
        bytes_left = max(0, bytes_left - len(text or ""))
    return files


def _walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    if prefix and any(entry.name == SKILL_FILE for entry in entries):
        return  # another skill, scored on its own
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
        elif not entry.name.startswith(".") and entry.name not in _GENERATED_FOLDERS:
            yield from _walk(Path(entry.path), f"{prefix}{entry.name}/")


def _is_inside(link: Path, folder: Path) -> bool:
    return Path(os.path.realpath(link)).is_relative_to(os.path.realpath(folder))


def _text_of(path: Path, max_bytes: int) -> str | None:
    try:
        if not path.is_file() or path.stat().st_size > max_bytes:
            return None
        # One stray byte must not hide a file from the security checks.
        text = decode(path.read_bytes())
    except (OSError, UnicodeDecodeError):
        return None
    if "\0" in text:
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _without_secrets(text: str) -> str:
    # Done before numbering, which would break up a private key that spans lines.
    for secret in reversed(find_secrets(text)):
        line_ends = "\n" * text.count("\n", secret.start, secret.end)
        text = f"{text[: secret.start]}[redacted {secret.kind}]{line_ends}{text[secret.end :]}"
    return text
