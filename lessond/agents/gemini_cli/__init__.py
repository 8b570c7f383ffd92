"""Gemini CLI: a JSON document rewritten whole, or JSON Lines of messages and amendments."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from lessond.agents.agent import (
    Agent,
    Env,
    LogRoot,
    Slot,
    folder_from,
    is_json,
    settings_text,
    user_home,
)
from lessond.agents.fields import (
    Record,
    digest,
    mapping,
    parse,
    string,
    strings,
    text_of,
    without_injected,
)
from lessond.agents.gemini_cli import wiring
from lessond.agents.reader import UNIQUE_CALL_CHARS, Reader
from lessond.agents.records import PassedOver
from lessond.agents.wiring import settings_in
from lessond.text.dates import moment

_GENERATED = re.compile(
    r"Please continue\.$|System: |\[System|This is the Gemini CLI\. We are setting up"
    r"|I ran the following shell command:"
    r"|Here is (?:the user's editor context|a summary of changes)"
    r"|\[Function Response:|<scratchpad>|You are an AI agent that brings the power of Gemini"
)
_ADDED_CONTEXT = re.compile(
    r"--- Content from referenced (?:files|resources) ---.*|<(hook_context|system_note)>.*?</\1>",
    re.DOTALL,
)
_WORKSPACE = re.compile(
    r"<session_context>(?s:.*?)(?:Workspace Directories:\**\s+-|working in the directory:) (.+)"
)
_REFUSAL = re.compile(
    r"Tool execution (?:blocked|denied|for .* denied)|Command rejected|.*by policy"
)
_SUMMARY_RECEIVED = "Got it. Thanks for the additional context!"
_TOO_SOON_SECONDS = 1  # for a person to have typed anything
_UNIQUE_ID_CHARS = 32
_REMEMBERED_MESSAGES = 500


@dataclass
class GeminiReader(Reader):
    heard: list[str] = field(default_factory=list)  # digests of the conversation's latest messages
    launched: str | None = None  # when Gemini described its session, until the first prompt
    headless: bool = False
    compressed: str | None = None  # when the history was last compressed

    def feed(self, record: Record) -> None:
        if "sessionId" in record:
            if record["sessionId"] != self.conversation:
                self.begin(string(record["sessionId"]), _project_root(self.source.path))
                self.heard, self.headless = [], False
            self.unattended = record.get("kind") == "subagent"
            self.time = record.get("startTime") or self.time
            self.feed_all(record.get("messages") or ())
        elif "$set" in record:
            self._restated(record["$set"].get("messages") or [])
        elif record.get("type") == "user":
            self._user(record)
        elif record.get("type") == "gemini":
            self._reply(record)

    def _restated(self, history: list[Record]) -> None:
        """A rewind or a compression lists the history again, and compression gives it new ids."""
        for message in history:
            if message.get("type") == "gemini":
                self.agent_said(text_of(message.get("content")))
            elif message.get("type") == "user" and digest(_typed(message)) not in self.heard:
                self._user(message)

    def _user(self, message: Record) -> None:
        self.time = message.get("timestamp") or self.time
        content = text_of(message.get("content"))
        if not self.cwd and (workspace := _WORKSPACE.match(content)):
            self.cwd = workspace[1].strip()
        if content.startswith("<session_context>") and not self.heard:
            self.launched = message.get("timestamp")
        elif "</state_snapshot>" in content:
            self.compressed = self.time
        if not (text := _typed(message)):
            if content:
                self.pass_over(PassedOver.GENERATED)
            return
        # Compression appends the messages that it keeps, all at once and under new ids.
        if digest(text) in self.heard and self._seconds_since(self.compressed) < _TOO_SOON_SECONDS:
            self.pass_over(PassedOver.COPY)
            return
        self._tell_if_headless(text)
        # A restated history may lack the typed form of a message and hold only its expansion.
        forms = {digest(text), digest(_typed({"content": message.get("content")}))}
        self.heard = [*self.heard[-_REMEMBERED_MESSAGES:], *sorted(forms)]
        message_id = string(message.get("id"))
        if len(message_id) < _UNIQUE_ID_CHARS:
            message_id = digest(self.conversation, message_id or (self.time, text))
        self.owner_said(message_id, text)

    def _tell_if_headless(self, text: str) -> None:
        """A headless run is prompted as it starts, and adds nothing to the terminal's history."""
        if self.headless or 0 < self._seconds_since(self.launched) < _TOO_SOON_SECONDS:
            history = parse(settings_text(self.source.path.parent.parent / "logs.json"))
            typed = (string(mapping(entry).get("message")).strip() for entry in history or ())
            self.unattended = self.headless = text not in typed
        self.launched = None

    def _seconds_since(self, time: object) -> float:
        then = moment(time)
        return abs((now - then).total_seconds()) if then and (now := moment(self.time)) else inf

    def _reply(self, message: Record) -> None:
        before, self.time = self.time, message.get("timestamp") or self.time
        text = text_of(message.get("content"))
        if text == _SUMMARY_RECEIVED:
            # A model may leave the tags off its summary, which then looked like a message.
            if self.recent and self.compressed != before and self._seconds_since(before) < 0.1:
                self.withdraw(self.recent.pop()[0], PassedOver.GENERATED)
            self.compressed = self.time
            return
        self.agent_said(text)
        for number, call in enumerate(message.get("toolCalls") or ()):
            if call["name"] == "activate_skill":
                self.use_skill(string(mapping(call.get("args")).get("name")))
            # A reply is logged again each time that one of its calls moves on.
            call_id = string(call.get("id"))
            if len(call_id) < UNIQUE_CALL_CHARS:
                call_id = digest(self.conversation, message.get("id"), number)
            self.agent_called(call["name"], call.get("args"), call_id)
            if self.wants_actions and _was_refused(call):
                self.call_refused(call_id)


def _was_refused(call: Record) -> bool:
    responses = (mapping(part).get("functionResponse") for part in call.get("result") or ())
    errors = (string(mapping(mapping(each).get("response")).get("error")) for each in responses)
    return call.get("status") == "cancelled" or any(map(_REFUSAL.match, errors))


def _typed(message: Record) -> str:
    # Where a command or a file reference was expanded, the typed form is kept for display.
    text = text_of(message.get("displayContent") or message.get("content"))
    if "</state_snapshot>" in text:
        return ""
    text = without_injected(_ADDED_CONTEXT.sub("", text))
    return "" if _GENERATED.match(text) else text


def _project_root(log: Path) -> str:
    """A log names its project only by a hash, but a marker above it holds the path."""
    return settings_text(log.parent.parent / ".project_root").strip()


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        record.keys() >= {"sessionId", "projectHash"}
        or record.keys() >= {"sessionId", "startTime"}
        or "$set" in record
        for record in records
    )


def _home(env: Env) -> Path:
    return folder_from(env, "GEMINI_CLI_HOME", "~") / ".gemini"


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return [project / ".gemini/skills", project / ".agents/skills"]
    return [_home(env) / "skills", user_home(env) / ".agents/skills"]


def _context_names(folder: Path) -> list[str]:
    values = settings_in(folder / "settings.json")
    names = mapping(values.get("context")).get("fileName") or values.get("contextFileName")
    # A repository's settings must not steer a write out of its folder.
    return [name for name in strings(names) if name.endswith(".md") and "/" not in name]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    in_project = _context_names(project / ".gemini") if project else []
    folder = project or _home(env)
    names = dict.fromkeys(["GEMINI.md", *(in_project or _context_names(_home(env)))])
    files = tuple(folder / name for name in names)
    # Gemini loads every one of them, so none can hide another.
    return [Slot(files, files, beside=files, follows_imports=True, imports_within=folder)]


AGENT = Agent(
    name="gemini-cli",
    title="Gemini CLI",
    reader=GeminiReader,
    recognises=_recognises,
    home=_home,
    log_roots=lambda env: [LogRoot(_home(env) / "tmp", recursive=True)],
    is_log=lambda folder, name: folder == "chats" and is_json(name),
    skill_roots=_skill_roots,
    instructions=_instructions,
    loads_in_subfolders=lambda root: os.path.exists(root / ".git"),
    wiring=lambda env, launcher: wiring.build(_home(env), launcher),
    hook_state=lambda env: wiring.state(_home(env), env),
)
