"""Reading a JSON or JSON Lines log from where the last read stopped."""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, cast

import zstandard

from lessond.agents.agent import Agent
from lessond.agents.fields import Record, parse, records_within
from lessond.agents.reader import LogSource
from lessond.agents.records import MAX_LINE_BYTES, UnreadableLogError
from lessond.agents.registry import AGENTS
from lessond.text.files import as_utf8, decode

DECOMPRESSION_ERRORS = (EOFError, zlib.error, zstandard.ZstdError)

_PIECE_BYTES = 4 << 20
_BUFFER_BYTES = 256 << 10
_SAMPLES, _SAMPLE_BYTES = 16, 1024
_ZSTD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_SNIFFED_RECORDS = 200
_NEWLINE = ord("\n")


def read_file(file: IO[bytes], source: LogSource, saved: Record, max_bytes: int) -> Record:
    """Fill the source's batch, and return the position to resume from."""
    lines = _Lines(file)
    if (document := _export(lines, source) or _document(lines, source)) is not None:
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
    budget = max(max_bytes, start) if lines.converted else max_bytes
    reader = agent.reader(source, **saved.get("reader", {}))
    reader.feed_all(lines.values(start, budget, reader.skim if batch.actions is None else parse))
    batch.agent, batch.bytes_read, batch.more = agent.name, lines.offset - start, lines.more
    return {
        "offset": lines.offset,
        "fingerprint": lines.fingerprint(lines.offset),
        "size": status.st_size,
        "modified": status.st_mtime_ns,
        "reader": reader.state(),
    }


class _Lines:
    """A log's lines. Offsets count its bytes as uncompressed UTF-8, and lie between lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._magic = os.pread(file.fileno(), 4, 0)
        self.opens_with_a_key = self._magic.startswith(b'{"')  # as nearly every log does
        self._utf8 = file if self.opens_with_a_key else as_utf8(file)
        # Whether offsets differ from positions in the file on disk.
        self.converted = self._magic.startswith((_ZSTD, _GZIP)) or self._utf8 is not file
        self.offset = 0
        self.more = False

    def values(
        self, start: int, max_bytes: int, parse: Callable[[bytes], object] = parse
    ) -> Iterator[object]:
        """Each line's JSON value, or None for a damaged line, until `max_bytes` are passed."""
        stream = self.stream_from(start)
        self.offset, self.more = start, False
        while line := stream.readline(_PIECE_BYTES):
            if self.offset - start >= max_bytes:
                self.more = True
                return
            length, ended = len(line), line[-1] == _NEWLINE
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
            if value is not None or not line or decode(line, "replace").strip():
                yield value
                if value is None:
                    yield from records_within(line)

    def stream_from(self, offset: int) -> IO[bytes]:
        if self._magic == _ZSTD:
            unpacked: object = zstandard.ZstdDecompressor().stream_reader(
                self._file, read_across_frames=True, closefd=False
            )
        elif self._magic.startswith(_GZIP):
            unpacked = gzip.GzipFile(fileobj=self._file)
        else:
            self._utf8.seek(offset)
            return self._utf8
        self._file.seek(0)
        stream = io.BufferedReader(cast(io.RawIOBase, unpacked), _BUFFER_BYTES)
        while offset and (skipped := stream.read(min(offset, _PIECE_BYTES))):
            offset -= len(skipped)
        return stream

    def fingerprint(self, offset: int) -> int:
        """A checksum of the text before `offset`, from its two ends and samples in between."""
        descriptor = self._file.fileno()
        end = os.fstat(descriptor).st_size if self.converted else offset
        if end <= _SAMPLES * _SAMPLE_BYTES:
            return zlib.crc32(os.pread(descriptor, end, 0))
        starts = (n * (end - _SAMPLE_BYTES) // (_SAMPLES - 1) for n in range(_SAMPLES))
        return zlib.crc32(b"".join(os.pread(descriptor, _SAMPLE_BYTES, at) for at in starts))


def _measure(stream: IO[bytes], length: int) -> tuple[int, bool]:
    """Pass over the rest of a long line, keeping only its length and whether it has ended."""
    while piece := stream.readline(_PIECE_BYTES):
        length += len(piece)
        if piece.endswith(b"\n"):
            return length, True
    return length, False


def _still_fits(saved: Record, lines: _Lines, status: os.stat_result) -> bool:
    if "offset" not in saved or status.st_size < saved["size"]:
        return False
    # A write that added nothing changed something, perhaps between the fingerprint's samples.
    if status.st_size == saved["size"] and status.st_mtime_ns != saved["modified"]:
        return False
    return bool(saved["fingerprint"] == lines.fingerprint(saved["offset"]))


def _export(lines: _Lines, source: LogSource) -> tuple[bytes, list[object]] | None:
    if lines.opens_with_a_key:
        return None
    opening = _opening(lines)
    for agent in AGENTS.values():
        if agent.export and opening.startswith(agent.export.opening):
            data, source.batch.agent = lines.stream_from(0).read(MAX_LINE_BYTES), agent.name
            return data, list(agent.export.records(decode(data, "replace")))
    return None


def _document(lines: _Lines, source: LogSource) -> tuple[bytes, list[object]] | None:
    """The bytes and records of a file that is one JSON value. Its name cannot be trusted."""
    if lines.opens_with_a_key and source.path.suffix != ".json":
        return None
    opening = _opening(lines)
    indented = opening.partition("\n")[0].strip() in ("{", "[") and "\n" in opening
    if not indented and not opening.startswith("[") and source.path.suffix != ".json":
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


def _is_unfinished(lines: _Lines) -> bool:
    """Whether a file with no whole line may yet become a log. One with bare CRs never will."""
    start = lines.stream_from(0).read(_BUFFER_BYTES)
    return _opening(lines)[:1] in ("", "{") and b"}\r{" not in start


def _opening(lines: _Lines) -> str:
    return decode(lines.stream_from(0).read(256), "ignore").lstrip()


def _unknown_format(source: LogSource) -> UnreadableLogError:
    return UnreadableLogError(
        str(source.path),
        "it is in no format that lessond knows. The plain format is one "
        '{"role": "user", "content": "..."} object a line, in UTF-8.',
    )
