"""Text files as people save them: UTF-8, or whatever a byte order mark says."""

import io
import os
from functools import partial
from pathlib import Path
from typing import IO

import webencodings

from lessond.errors import InputError

_KEEP_STRAY_BYTES = "surrogateescape"


def decode(data: bytes, errors: str = _KEEP_STRAY_BYTES) -> str:
    """A file's bytes as text. By default invalid ones are kept, for `encode_like` to put back."""
    return webencodings.decode(data, webencodings.UTF8, errors)[0]


def as_utf8(file: IO[bytes]) -> IO[bytes]:
    """The file itself if it is UTF-8, or else a UTF-8 copy in memory. Seek before reading it."""
    pieces = iter(partial(file.read, io.DEFAULT_BUFFER_SIZE), b"")
    text, encoding = webencodings.iter_decode(pieces, webencodings.UTF8)
    if encoding is webencodings.UTF8:
        return file
    copy = io.BytesIO()
    copy.writelines(map(str.encode, text))
    return copy


def encode_like(original: bytes, text: str) -> bytes:
    """Text in the encoding of the file that it came from, with that file's byte order mark."""
    old, encoding = webencodings.decode(original, webencodings.UTF8, _KEEP_STRAY_BYTES)
    mark = original.removesuffix(webencodings.encode(old, encoding, _KEEP_STRAY_BYTES))
    return mark + webencodings.encode(text, encoding, _KEEP_STRAY_BYTES)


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
    try:
        text = decode(data, "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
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
