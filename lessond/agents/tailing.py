"""Reading a JSON or JSON Lines log from where the last read stopped."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any, cast

import zstandard

from lessond.agents.agent import Agent
from lessond.agents.fields import Record, parse
from lessond.agents.reader import LogSource
from lessond.agents.records import MAX_LINE_BYTES, UnreadableLogError
from lessond.agents.registry import AGENTS

DECODING_ERRORS = (EOFError, zlib.error, zstandard.ZstdError)

_PIECE_BYTES = 4 << 20
_BUFFER_BYTES = 256 << 10
_SAMPLES, _SAMPLE_BYTES = 16, 1024
_ZSTD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Lines:
    """Offsets count the bytes of the decoded text. `offset` never rests inside a line."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._magic = os.pread(file.fileno(), 4, 0)
        self.encoded = self._magic.startswith((_ZSTD, _GZIP, *_UTF_16))
        self.offset = 0
        self.more = False

    def values(self, start: int, max_bytes: int) -> Iterator[object]:
        """Each line's JSON value, or None for a damaged line, until `max_bytes` are passed."""
        stream = self.stream_from(start)
        self.offset, self.more = start, False
        while line := stream.readline(_PIECE_BYTES):
            if self.offset - start >= max_bytes:
                self.more = True
                return
            length, ended = len(line), line.endswith(b"\n")
            if length == _PIECE_BYTES and not ended:
                length, ended = _measure(stream, length)
                line = b""
                if length <= MAX_LINE_BYTES:
                    stream = self.stream_from(self.offset)
                    line = stream.read(length)
            value = parse(line)
            # No part of a JSON object is one itself, so a last line that parses is whole.
            if not ended and not isinstance(value, dict):
                return
            self.offset += length
            if value is not None or not line or line.removeprefix(codecs.BOM_UTF8).strip():
                yield value

    def stream_from(self, offset: int) -> IO[bytes]:
        if not self.encoded:
            self._file.seek(offset)
            return self._file
        self._file.seek(0)
        stream = io.BufferedReader(self._decoder(), _BUFFER_BYTES)
        while offset and (skipped := stream.read(min(offset, _PIECE_BYTES))):
            offset -= len(skipped)
        return stream

    def fingerprint(self, offset: int) -> int:
        """Knows the text before `offset` by its two ends and by samples in between."""
        descriptor = self._file.fileno()
        end = os.fstat(descriptor).st_size if self.encoded else offset
        if end <= _SAMPLES * _SAMPLE_BYTES:
            return zlib.crc32(os.pread(descriptor, end, 0))
        starts = (n * (end - _SAMPLE_BYTES) // (_SAMPLES - 1) for n in range(_SAMPLES))
        return zlib.crc32(b"".join(os.pread(descriptor, _SAMPLE_BYTES, at) for at in starts))

    def _decoder(self) -> io.RawIOBase:
        if self._magic == _ZSTD:
            decoder: object = zstandard.ZstdDecompressor().stream_reader(
                self._file, read_across_frames=True, closefd=False
            )
        elif self._magic.startswith(_GZIP):
            decoder = gzip.GzipFile(fileobj=self._file)
        else:
            decoder = _Utf16AsUtf8(self._file)
        return cast(io.RawIOBase, decoder)


class _Utf16AsUtf8(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder("utf-16")("replace")
        self._ready = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._ready and (data := self._file.read(_BUFFER_BYTES)):
            self._ready = self._decoder.decode(data).encode()
        count = min(len(buffer), len(self._ready))
        buffer[:count], self._ready = self._ready[:count], self._ready[count:]
        return count


def _measure(stream: IO[bytes], length: int) -> tuple[int, bool]:
    """Pass over the rest of a long line, keeping only its length and whether it has ended."""
    while piece := stream.readline(_PIECE_BYTES):
        length += len(piece)
        if piece.endswith(b"\n"):
            return length, True
    return length, False


_SNIFFED_RECORDS = 200


def read_file(file: IO[bytes], source: LogSource, saved: Record, max_bytes: int) -> Record:
    """Fill the source's batch, and return the position to resume from."""
    lines = Lines(file)
    if (document := _document(lines, source)) is not None:
        return _read_document(*document, source, saved)

    batch, status = source.batch, os.fstat(file.fileno())
    if saved and not _still_fits(saved, lines, status):
        saved, batch.restarted = {}, True
    start = saved.get("offset", 0)
    if start:
        agent = AGENTS[saved["agent"]]
    elif batch.agent:
        agent = AGENTS[batch.agent]
    elif opening := list(islice(lines.values(0, MAX_LINE_BYTES), _SNIFFED_RECORDS)):
        agent = _sniff(source, opening)
    elif _is_unfinished(lines):
        return {}
    else:
        raise _unknown_format(source)

    # Resuming means decoding all that came before, so reads double to keep the total linear.
    budget = max(max_bytes, start) if lines.encoded else max_bytes
    reader = agent.reader(source, **saved.get("reader", {}))
    reader.feed_all(lines.values(start, budget))
    batch.agent, batch.bytes_read, batch.more = agent.name, lines.offset - start, lines.more
    return {
        "offset": lines.offset,
        "fingerprint": lines.fingerprint(lines.offset),
        "size": status.st_size,
        "modified": status.st_mtime_ns,
        "reader": reader.state(),
    }


def _still_fits(saved: Record, lines: Lines, status: os.stat_result) -> bool:
    if "offset" not in saved or status.st_size < saved["size"]:
        return False
    # A write that added nothing changed something, perhaps between the fingerprint's samples.
    if status.st_size == saved["size"] and status.st_mtime_ns != saved["modified"]:
        return False
    return bool(saved["fingerprint"] == lines.fingerprint(saved["offset"]))


def _document(lines: Lines, source: LogSource) -> tuple[bytes, list[object]] | None:
    """The bytes and records of a file that is one JSON value. Its name cannot be trusted."""
    opening = _opening(lines)
    indented = opening.partition(b"\n")[0].strip() in (b"{", b"[") and b"\n" in opening
    if not indented and not opening.startswith(b"[") and source.path.suffix != ".json":
        return None
    data = lines.stream_from(0).read(MAX_LINE_BYTES + 1)
    value = parse(data) if len(data) <= MAX_LINE_BYTES else None
    if isinstance(value, list | dict):
        return data, value if isinstance(value, list) else [value]
    # One torn line at the top of JSON Lines can look like the start of a document.
    if indented and b"}\n{" not in data.replace(b"\r", b""):
        raise UnreadableLogError(
            str(source.path),
            "it is unfinished, damaged or over 64 MiB. It is read again when it changes.",
        )
    return None


def _read_document(data: bytes, records: list[object], source: LogSource, saved: Record) -> Record:
    batch, position = source.batch, {"checksum": zlib.crc32(data)}
    agent = AGENTS[batch.agent] if batch.agent else _sniff(source, records[:_SNIFFED_RECORDS])
    batch.agent = agent.name
    if saved.get("checksum") != position["checksum"]:
        batch.restarted, batch.bytes_read = batch.restarted or bool(saved), len(data)
        agent.reader(source).feed_all(records)
    return position


def _sniff(source: LogSource, opening: list[object]) -> Agent:
    records = [value for value in opening if isinstance(value, dict)]
    for agent in AGENTS.values():
        if agent.recognises(source.path, records):
            return agent
    raise _unknown_format(source)


def _is_unfinished(lines: Lines) -> bool:
    """Whether a file with no whole line may yet become a log."""
    opening = _opening(lines)
    return opening.startswith(b"{") or codecs.BOM_UTF8.startswith(opening)


def _opening(lines: Lines) -> bytes:
    return lines.stream_from(0).read(256).removeprefix(codecs.BOM_UTF8).lstrip()


def _unknown_format(source: LogSource) -> UnreadableLogError:
    return UnreadableLogError(
        str(source.path),
        "it is in no format that lessond knows. The plain format is one "
        '{"role": "user", "content": "..."} object a line, in UTF-8.',
    )
