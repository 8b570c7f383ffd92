"""GitHub Copilot: its CLI here, and its chat in VS Code in `vscode.py`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessond.agents.agent import (
    Agent,
    Env,
    LogRoot,
    Slot,
    files_like,
    is_json,
    settings_text,
    user_home,
)
from lessond.agents.copilot import vscode, wiring
from lessond.agents.editors import user_folders
from lessond.agents.fields import Record, digest, mapping, string, without_injected
from lessond.agents.records import PassedOver

_HEADLESS = "You are running in non-interactive mode"
_SLASH_COMMAND = re.compile(r"\A/[\w:.-]+(?:\s+|$)")
_FOR_SOME_FILES = re.compile(r"""^(?:applyTo|paths):(?! *["']?\*\*(?:/\*)?["']?\s*$)""", re.M)
_EDITORS = ("Code", "Code - Insiders", "VSCodium")
_CHAT_FOLDERS = ("chatSessions", "emptyWindowChatSessions")


@dataclass
class CopilotReader(vscode.ChatReader):
    is_headless: bool = False
    unanswered: list[str] = field(default_factory=list)
    offered: list[str] = field(default_factory=list)  # digests of the answers that it put forward

    def feed(self, record: Record) -> None:
        if "type" not in record:
            self.feed_chat(record)
        elif not (record.get("agentId") or record["data"].get("parentToolCallId")):  # a subagent
            self.time = record.get("timestamp")
            self._event(record["type"], string(record.get("id")), record["data"])

    def _event(self, kind: str, name: str, data: Record) -> None:
        call = data.get("toolCallId")
        if kind == "session.start":
            self.begin(string(data.get("sessionId")))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            self.cwd = string(mapping(data.get("context", data)).get("cwd")) or self.cwd
        elif kind == "user.message":
            self._user(name, data)
        elif kind == "system.message":
            self.is_headless = _HEADLESS in data["content"][:500]
        elif kind in ("assistant.turn_start", "assistant.message"):
            self._settle()
            self.agent_said(string(data.get("content")))
        elif kind == "skill.invoked":
            self.use_skill(string(data.get("name")))
        elif kind == "tool.execution_start":
            self.agent_called(data["toolName"], data.get("arguments"), call)
            if data["toolName"] == "ask_user":
                self.offered = [digest(call), *map(digest, _texts_in(data.get("arguments")))]
        elif kind == "permission.completed" and (feedback := data["result"].get("feedback")):
            self.owner_said(name, string(feedback))
        elif kind == "tool.execution_complete":
            if mapping(data.get("error")).get("code") in ("denied", "rejected"):
                self.call_refused(call)
            elif self.offered and self.offered[0] == digest(call):
                self._answer(name, mapping(data.get("result")))

    def _user(self, name: str, data: Record) -> None:
        self.unattended, text = False, string(data["content"]).strip()
        if data.get("source") not in (None, "user") or data.get("isAutopilotContinuation"):
            text = ""
        name = name or digest(self.conversation, self.time, text)
        text = without_injected(_SLASH_COMMAND.sub("", text))
        self.owner_said(name, text)
        self.unanswered += [name] if text else []

    def _settle(self) -> None:
        """Only the system prompt shows a headless run, and it is logged after the message."""
        for name in self.unanswered if self.is_headless else ():
            self.withdraw(name, PassedOver.UNATTENDED)
        self.unattended, self.unanswered = self.is_headless, []

    def _answer(self, name: str, result: Record) -> None:
        text = string(result.get("detailedContent") or result.get("content"))
        _, was_answered, text = text.partition("User responded:")
        # A form's answers come a line each, after the name of their field.
        answers = re.split(r"\n[\w-]+: ", text) if text.startswith("\n") else [text]
        for number, answer in enumerate(map(str.strip, answers if was_answered else ())):
            picked = (digest(each) in self.offered for each in answer.split(", "))
            if answer not in ("", "true", "false") and not (
                digest(answer) in self.offered or all(picked)
            ):
                self.owner_said(f"{name}:{number}", answer)


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for each in inner for text in _texts_in(each)]
    return [str(value)]


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        (record.get("type") in ("session.start", "user.message") and "data" in record)
        or vscode.is_chat(record)
        for record in records
    )


def _log_roots(env: Env) -> list[LogRoot]:
    users = [*user_folders(env, *_EDITORS), user_home(env) / ".vscode-server/data/User"]
    names = ("workspaceStorage", "globalStorage/emptyWindowChatSessions")
    folders = [wiring.home(env) / "session-state", *(user / n for user in users for n in names)]
    return [LogRoot(folder, recursive=True) for folder in folders]


def _is_log(folder: str, name: str) -> bool:
    return name == "events.jsonl" or (folder in (*_CHAT_FOLDERS, "session-state") and is_json(name))


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return [project / folder / "skills" for folder in (".github", ".agents", ".claude")]
    return [wiring.home(env) / "skills", user_home(env) / ".agents/skills"]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    folder = project / ".github" if project else wiring.home(env)
    rules = files_like(folder / "instructions", "**/*.instructions.md")
    shared, others = (folder / "copilot-instructions.md",), list[Path]()
    if project:
        rules += files_like(project / ".claude/rules", "**/*.md")
        names = ("CLAUDE.md", "GEMINI.md", ".claude/rules/lessond.md")
        shared, others = (project / "AGENTS.md",), [*shared, *(project / name for name in names)]
    slot = Slot(
        candidates=shared,
        new=shared,
        beside=(*others, *(f for f in rules if not _FOR_SOME_FILES.search(settings_text(f)))),
        own=folder / "instructions/lessond.instructions.md",
        own_opening='---\napplyTo: "**"\n---\n',  # without it, VS Code does not load the file
        follows_imports=True,
    )
    return [slot]


AGENT = Agent(
    name="copilot",
    title="Copilot",
    reader=CopilotReader,
    recognises=_recognises,
    home=wiring.home,
    log_roots=_log_roots,
    is_log=_is_log,
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.wiring,
    hook_state=wiring.hook_state,
)
