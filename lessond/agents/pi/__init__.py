"""pi, whose session format OpenClaw also writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lessond.agents.agent import (
    Agent,
    Env,
    LogRoot,
    Slot,
    expand,
    folder_from,
    is_json_lines,
    settings_text,
    user_home,
)
from lessond.agents.fields import (
    Record,
    digest,
    mapping,
    only,
    parse,
    skimmer,
    string,
    text_of,
    text_or_list_of,
    without_injected,
)
from lessond.agents.pi import wiring
from lessond.agents.reader import ARGUMENTS, Reader
from lessond.agents.records import PassedOver
from lessond.agents.templates import Template, templates_in, without_template
from lessond.text.dates import moment

_SKILL = re.compile(r'<skill name="([^"]+)"[^>]*>.*</skill>', re.DOTALL)
_CONTEXT_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
_ATTACHED_FILE = re.compile(r'<file name="[^"]*">.*?</file>', re.DOTALL)
# pi logs a blocked call as any other error, so a refusal is an error that no tool gives itself.
_FAILURE = re.compile(
    r"Command (?:exited|timed out|aborted)|Could not (?:find|edit)|File not found|No changes made"
    r"|Found \d+ occurrences|Validation failed|Operation aborted|\bE[A-Z]{4,}\b"
)
_TOO_SOON_SECONDS = 2  # after a start, for a person to have typed anything
_BLOCK = only("type text name", arguments=ARGUMENTS)
_skim_reply = skimmer(
    only("type timestamp", message=only("role timestamp model", content=text_or_list_of(_BLOCK)))
)
_skim_result = skimmer(only("type timestamp", message=only("role timestamp")))
_ROLE = re.compile(rb'\{[^{]{0,200}"message":\{"role":"(?:(assistant)|toolResult)"')


@dataclass
class PiReader(Reader):
    loads_skills_by_reading = True

    launched: str | None = None  # when pi was ready, until its first message
    prompted_at_launch: bool = False

    def skim(self, line: bytes) -> Any:
        if role := _ROLE.match(line):
            return _skim_reply(line) if role[1] else _skim_result(line)
        return parse(line)

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if kind == "session":
            self.begin(string(record.get("id")), string(record.get("cwd")))
            self.time = record.get("timestamp")
        elif kind == "model_change" and record.get("parentId") is None:
            self.launched = record.get("timestamp")
        elif kind == "message":
            message = record["message"]
            self.time = record.get("timestamp") or message.get("timestamp") or self.time
            role = message["role"]
            if role == "assistant":
                self.assistant(message)
            elif role == "user":
                self._user(record, message)
            elif role == "system":
                self.system()
            elif message.get("isError") and not _FAILURE.search(text_of(message.get("content"))):
                self.call_refused(message.get("toolCallId"))

    def _user(self, record: Record, message: Record) -> None:
        at_launch, self.prompted_at_launch, self.launched = self.prompted_at_launch, False, None
        if at_launch:
            self.pass_over(PassedOver.UNATTENDED)
            return
        # Entry ids are short, and an upgrade or a rewrite assigns new ones.
        sent = message.get("timestamp") or (record.get("id"), self.time)
        for number, text in enumerate(self.typed(message)):
            self.owner_said(digest(sent, number, text), text)

    def system(self) -> None:
        """pi logs its system prompt as the first request goes out, and marks no headless run."""
        if (launched := moment(self.launched)) and (now := moment(self.time)):
            self.prompted_at_launch = 0 < (now - launched).total_seconds() < _TOO_SOON_SECONDS

    def assistant(self, message: Record) -> None:
        content = message.get("content")
        self.agent_said(text_of(content))
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "toolCall":
                self.agent_called(block["name"], block.get("arguments"), block.get("id"))

    def typed(self, message: Record) -> list[str]:
        """The owner's messages in one user entry."""
        text = text_of(message.get("content"))
        if skill := _SKILL.match(text):
            self.use_skill(skill[1])
            text = text[skill.end() :]
        text = _ATTACHED_FILE.sub("", text).strip()
        return [without_injected(without_template(text, self._templates))]

    @cached_property
    def _templates(self) -> list[Template]:
        # A log that is given by its path lies in `sessions/<project>` of pi's home, if anywhere.
        home = Path(self.source.home or self.source.path.parent.parent.parent)
        project = [Path(self.cwd, ".pi/prompts")] if self.cwd else []
        return templates_in([home / "prompts", *project])


def recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        (record.get("type") == "session" and "id" in record and "role" not in record)
        or (record.get("type") == "message" and isinstance(record.get("message"), dict))
        for record in records
    )


def _home(env: Env) -> Path:
    return folder_from(env, "PI_CODING_AGENT_DIR", "~/.pi/agent")


def _log_roots(env: Env) -> list[LogRoot]:
    settings = mapping(parse(settings_text(_home(env) / "settings.json")))
    named = (env.get("PI_CODING_AGENT_SESSION_DIR", ""), string(settings.get("sessionDir")))
    folders = [_home(env) / "sessions", *(expand(folder, env) for folder in named)]
    return [LogRoot(each, recursive=True) for each in dict.fromkeys(folders) if each.is_absolute()]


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
    log_roots=_log_roots,
    is_log=lambda folder, name: is_json_lines(name),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=lambda env, launcher: wiring.build(_home(env), launcher),
    hook_state=lambda env: wiring.state(_home(env), env),
)
