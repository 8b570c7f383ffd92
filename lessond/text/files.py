"""Text files as people save them: with a byte order mark, or in UTF-16."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path

from lessond.errors import InputError

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class Encoding:
    """How a file was saved. `encode(decode(data))` is `data`, invalid UTF-8 included."""

    codec: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        for mark, codec in _MARKS.items():
            if data.startswith(mark):
                return cls(codec, mark)
        return cls()

    def decode(self, data: bytes) -> str:
        return data.removeprefix(self.mark).decode(self.codec, self._errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self._errors)

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.codec == "utf-8" else "surrogatepass"


def read_text(path: Path, max_bytes: int) -> str:
    """The text of a file that a person wrote, with `\\n` line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path and its permissions."
        ) from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes. Shorten or split it.")
    encoding = Encoding.of(data)
    try:
        text = data.removeprefix(encoding.mark).decode(encoding.codec)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}, is not valid text. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def signature(path: Path) -> str | None:
    """Something that differs after each save. None if there is no such file to be seen."""
    try:
        return signature_of(path.stat())
    except OSError:
        return None


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
