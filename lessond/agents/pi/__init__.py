"""pi, whose session format OpenClaw also writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.agent import Agent, Env, LogRoot, Slot, folder_from, is_json_lines, user_home
from lessond.agents.fields import Record, after_injected_spans, digest, string, text_of
from lessond.agents.pi import wiring
from lessond.agents.reader import Reader

_SKILL = re.compile(r'<skill name="([^"]+)"[^>]*>.*</skill>', re.DOTALL)
_CONTEXT_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_ATTACHED_FILE = re.compile(r'<file name="[^"]*">.*?</file>', re.DOTALL)


@dataclass
class PiReader(Reader):
    loads_skills_by_reading = True

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "session":
            self.begin(string(record.get("id")), string(record.get("cwd")))
            self.time = record.get("timestamp")
        elif kind == "message":
            message = record["message"]
            self.time = record.get("timestamp") or message.get("timestamp") or self.time
            if message["role"] == "assistant":
                self.assistant(message)
            elif message["role"] == "user":
                # Entry ids are short, and an upgrade or a rewrite assigns new ones.
                sent = message.get("timestamp") or (record.get("id"), self.time)
                for number, text in enumerate(self.typed(message)):
                    self.owner_said(digest(sent, number, text), text)

    def assistant(self, message: Record) -> None:
        content = message.get("content")
        self.agent_said(text_of(content))
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "toolCall":
                self.agent_called(block["name"], block.get("arguments"))

    def typed(self, message: Record) -> list[str]:
        """The owner's messages in one user entry."""
        text = text_of(message.get("content"))
        if skill := _SKILL.match(text):
            self.use_skill(skill[1])
            text = text[skill.end() :]
        return [after_injected_spans(_ATTACHED_FILE.sub("", text))]


def recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        (record.get("type") == "session" and "id" in record and "role" not in record)
        or (record.get("type") == "message" and isinstance(record.get("message"), dict))
        for record in records
    )


def _home(env: Env) -> Path:
    return folder_from(env, "PI_CODING_AGENT_DIR", "~/.pi/agent")


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return [project / ".pi/skills", project / ".agents/skills"]
    return [_home(env) / "skills", user_home(env) / ".agents/skills"]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    folder = project or _home(env)
    return [Slot(tuple(folder / name for name in _CONTEXT_FILES), (folder / "AGENTS.md",))]


AGENT = Agent(
    name="pi",
    title="pi",
    reader=PiReader,
    recognises=recognises,
    home=_home,
    log_roots=lambda env: [LogRoot(_home(env) / "sessions", recursive=True)],
    is_log=lambda folder, name: is_json_lines(name),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=lambda env, launcher: wiring.build(_home(env), launcher),
    hook_state=lambda env: wiring.state(_home(env), env),
)
