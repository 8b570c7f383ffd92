"""Any amount of real-shaped logs: the public samples, copied with fresh ids and recent dates."""

import csv
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import cycle
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "logs"

_LAYOUTS = {
    "claude-code": ".claude/projects/-work-project-{project}/{name}.jsonl",
    "codex": ".codex/sessions/{day:%Y/%m/%d}/rollout-{name}.jsonl",
    "gemini-cli": ".gemini/tmp/project-{project}/chats/session-{name}.jsonl",
    "openclaw": ".openclaw/agents/main/sessions/{name}.jsonl",
    "pi": ".pi/agent/sessions/--work-project-{project}--/{name}.jsonl",
}
_PROJECTS = 20
_SPREAD = timedelta(days=28)
_VARYING = re.compile(
    rb'(?<=")(?P<uuid>[0-9a-f]{8})(?=-[0-9a-f]{4}-)'
    rb'|(?<=")(?P<time>20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z)'
    rb'|(?<="timestamp":)(?P<milliseconds>\d{13})'
)
_REPLY_LINE = re.compile(rb'"role": ?"assistant"|"type": ?"(?:gemini|agent_message)"')
_VARYING_IN_REPLY = re.compile(
    _VARYING.pattern + rb'|(?P<reply>"(?:text|message|content)": ?"(?:[^"\\]|\\.)++)'
)


@dataclass(frozen=True)
class _Sample:
    agent: str
    data: bytes
    varying: list[re.Match[bytes]]

    def copy(self, salt: int, end: datetime) -> bytes:
        """The sample with other UUIDs, moved in time so that it finishes at `end`.

        Its replies differ too, or lessond would know it for a copy and store nothing.
        """
        shift = end - max(_time(field["time"]) for field in self.varying if field["time"])
        pieces, position = [], 0
        for field in self.varying:
            pieces += self.data[position : field.start()], _varied(field, salt, shift)
            position = field.end()
        return b"".join([*pieces, self.data[position:]])


def write_corpus(home: Path, megabytes: int, seed: int) -> list[Path]:
    """Write at least so many megabytes where the agents would, and list the files."""
    chance, now = random.Random(seed), datetime.now(UTC).replace(microsecond=0)
    samples = list(_samples())
    chance.shuffle(samples)
    written, size = [], 0
    for sample in cycle(samples):
        if size >= megabytes * 1_000_000:
            break
        end = now - _SPREAD * chance.random()
        path = home / _LAYOUTS[sample.agent].format(
            project=chance.randrange(_PROJECTS),
            name=f"{chance.getrandbits(64):016x}",
            day=end,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(sample.copy(chance.getrandbits(32), end))
        written.append(path)
    return written


def _samples() -> Iterator[_Sample]:
    """Real JSON Lines only. Subagents' files are left out: skipping them would flatter us."""
    with (SAMPLES / "SOURCES.tsv").open(newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for row in rows:
        path = SAMPLES / row["file"]
        is_conversation = path.suffix == ".jsonl" and not path.name.startswith("agent-")
        agent = row["file"].partition("/")[0]
        if is_conversation and agent in _LAYOUTS and row["origin"].startswith("real"):
            data = path.read_bytes()
            varying = list(_varying_in(data))
            if any(field["time"] for field in varying):
                yield _Sample(agent, data, varying)


def _varying_in(data: bytes) -> Iterator[re.Match[bytes]]:
    for line in re.finditer(rb"[^\n]+", data):
        pattern = _VARYING_IN_REPLY if _REPLY_LINE.search(line[0]) else _VARYING
        yield from pattern.finditer(data, *line.span())


def _varied(field: re.Match[bytes], salt: int, shift: timedelta) -> bytes:
    if field.lastgroup == "reply":
        return field[0] + b" (%d)" % (salt % 1_000_000)
    if field["uuid"]:
        return b"%08x" % (int(field["uuid"], 16) ^ salt)
    if field["time"]:
        return f"{_time(field['time']) + shift:%Y-%m-%dT%H:%M:%S.%f}"[:-3].encode() + b"Z"
    return b"%d" % (int(field["milliseconds"]) + shift // timedelta(milliseconds=1))


def _time(text: bytes) -> datetime:
    return datetime.fromisoformat(text.decode())
