"""One user's memory files: users/<name>/improve/<sub>/<layer>/<key>.md."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from lessond.config.folders import is_name
from lessond.errors import InputError
from lessond.memory.notes import MAX_BYTES, Layer, Note, Sub, checked
from lessond.text.files import read_text

File = tuple[Layer, Sub, str]
SubAndKey = tuple[Sub, str]  # a file within one layer

_READABLE_BYTES = 4 * MAX_BYTES  # merging and editing by hand may take a file past the limit


@dataclass(frozen=True)
class MemoryFolder:
    data: Path
    user: str

    def __post_init__(self) -> None:
        checked(self.user, "user name")

    @classmethod
    def every(cls, data: Path) -> list["MemoryFolder"]:
        names = (folder.parent.name for folder in sorted(data.glob("users/*/improve")))
        return [cls(data, name) for name in names if is_name(name)]

    @property
    def root(self) -> Path:
        return self.data / "users" / self.user / "improve"

    def directory(self, layer: Layer, sub: Sub) -> Path:
        return self.root / sub / layer

    def path(self, layer: Layer, sub: Sub, key: str) -> Path:
        path = self.directory(layer, sub) / f"{checked(key, 'key')}.md"
        if path.is_symlink():
            raise InputError(f"{path} is a link out of its folder. Replace it with a plain file.")
        return path

    def make_directory(self, directory: Path) -> None:
        for part in reversed([directory, *directory.parents]):
            if part.is_relative_to(self.data):
                part.mkdir(mode=0o700, exist_ok=True)

    def get(self, layer: Layer, sub: Sub, key: str) -> Note | None:
        path = self.path(layer, sub, key)
        return Note.parse(sub, key, read_text(path, _READABLE_BYTES)) if path.is_file() else None

    def files(self, layer: Layer) -> dict[SubAndKey, os.stat_result]:
        found = {}
        for sub in Sub:
            for entry in _entries(self.directory(layer, sub)):
                key = entry.name.removesuffix(".md")
                if key != entry.name and is_name(key) and entry.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        found[sub, key] = entry.stat()
        return found

    def last_written(self) -> dict[SubAndKey, datetime]:
        """When each temporary file was last written."""
        files = self.files(Layer.TEMPORARY).items()
        return {file: datetime.fromtimestamp(status.st_mtime, UTC) for file, status in files}

    def notes(self, layer: Layer) -> Iterator[Note]:
        """The newest first. A file that is not text is passed over; `get` says what is wrong."""
        files = self.files(layer)
        for sub, key in sorted(files, key=lambda file: (-files[file].st_mtime, file)):
            if note := self.readable(layer, sub, key):
                yield note

    def notes_among(self, layer: Layer, files: Iterable[File]) -> list[Note]:
        found = (self.readable(*file) for file in sorted(files) if file[0] is layer)
        return [note for note in found if note]

    def has(self, layer: Layer, note: Note) -> bool:
        """Whether the note's name is taken, even by a file that cannot be read."""
        return os.path.lexists(self.directory(layer, note.sub) / f"{note.key}.md")

    def readable(self, layer: Layer, sub: Sub, key: str) -> Note | None:
        try:
            return self.get(layer, sub, key)
        except InputError:
            return None


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
