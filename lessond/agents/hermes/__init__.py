"""Hermes Agent: state.db, and the JSON or JSON Lines sessions of older installs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lessond.agents.agent import Agent, Env, LogRoot, Slot, is_json, settings_text
from lessond.agents.fields import Record, digest, mapping, parse, parsed, string
from lessond.agents.hermes import install, typed_text, wiring
from lessond.agents.hermes.tables import GROUP_CHATS, TABLES
from lessond.agents.reader import Reader
from lessond.agents.records import PassedOver
from lessond.text.dates import moment

_UNATTENDED_SOURCES = ("cron", "subagent", "tool", "kanban", "webhook", "batch", "curator")
_CONTEXT_FILES = ("AGENTS.md", "agents.md", "CLAUDE.md", "claude.md")
_IMPORTED_SOURCES = ("claude-code", "codex-cli")
_TERMINALS = ("", "cli", "tui", "acp", "desktop", *_IMPORTED_SOURCES)
_IMPORT_GAP_SECONDS = 0.5  # an import may give its rows the times at which it writes them
_INSTRUCTION_CHARS = 20_000


@dataclass
class HermesReader(Reader):
    from_chat: bool = False
    stranger: bool = False
    imported_until: float = 0  # rows up to this time were copied from another agent
    # How often each message has occurred in a session file. The database numbers its own rows.
    counts: dict[str, int] = field(default_factory=dict)

    def feed(self, record: Record) -> None:
        if "messages" in record:
            self._describe(mapping(record.get("session")) or record)
            self.feed_all(record["messages"])
            return
        self.time = record.get("timestamp") or self.time
        self.conversation = self.conversation or string(record.get("session_id"))
        role, text = record.get("role"), typed_text.decoded(record.get("content"))
        if role == "session_meta":
            self._describe(record)
        elif self._is_imported():
            if role == "user":
                self.pass_over(PassedOver.COPY)
        elif self.stranger or record.get("observed"):
            if role == "user":
                self.pass_over(PassedOver.NOT_OWNER)
        elif role == "assistant":
            self._assistant(record, text)
        elif role == "tool":
            self._emit(record, text, typed_text.in_tool_row(text))
            if self.actions_of(call_id := record.get("tool_call_id")) and typed_text.was_refused(
                text
            ):
                self.call_refused(call_id)
        elif role == "user":
            skill, words = typed_text.in_user_row(text, from_chat=self.from_chat)
            if skill:
                self.use_skill(skill)
            if not words:
                attached = typed_text.has_attachment(text)
                self.pass_over(PassedOver.ATTACHMENT if attached else PassedOver.GENERATED)
            self._emit(record, text, [words])

    def _is_imported(self) -> bool:
        if not self.imported_until or not (at := moment(self.time)):
            return False
        if at.timestamp() > self.imported_until + _IMPORT_GAP_SECONDS:
            return False
        self.imported_until = max(self.imported_until, at.timestamp())
        return True

    def _describe(self, session: Record) -> None:
        config = mapping(parsed(session.get("model_config")))
        self.conversation = self.conversation or string(
            session.get("session_id") or session.get("id")
        )
        self.cwd = string(session.get("cwd") or config.get("cwd")) or self.cwd
        self.time = session.get("session_start") or session.get("started_at") or self.time
        if source := string(session.get("source") or session.get("platform")):
            self.from_chat = source not in _TERMINALS
            # Hermes does not record which member of a group is its owner.
            in_group = session.get("chat_type") in GROUP_CHATS
            self.stranger = in_group or bool(self.from_chat and session.get("stranger"))
            self.unattended = self.stranger or source in _UNATTENDED_SOURCES
        origin = mapping(parse(string(session.get("origin_json")))).get("imported_from")
        if origin or source in _IMPORTED_SOURCES:
            at = moment(mapping(origin).get("imported_at")) or moment(self.time)
            self.from_chat, self.imported_until = False, at.timestamp() if at else 0

    def _assistant(self, message: Record, text: str) -> None:
        if not text.startswith(("Operation interrupted", *typed_text.SUMMARY_OPENINGS)):
            self.agent_said(text)
        for call in parsed(message.get("tool_calls")) or ():
            function = call.get("function") or call
            arguments = function.get("arguments")
            if function["name"] == "skill_view":
                arguments = parsed(arguments)
                self.use_skill(string(mapping(arguments).get("name")))
            self.agent_called(function["name"], arguments, call.get("id"))

    def _emit(self, row: Record, content: str, typed: list[str]) -> None:
        if not any(typed):
            return
        key, occurrence = digest(content), row.get("occurrence")
        if occurrence is None:
            occurrence = self.counts.get(key, 0)
            self.counts[key] = occurrence + 1
        conversation = self.conversation or self.source.stem
        for number, words in enumerate(typed):
            self.owner_said(digest(conversation, key, occurrence, number), words)


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        ("messages" in record and not record.keys().isdisjoint(("session_id", "session")))
        or record.keys() >= {"session_id", "role", "active"}
        or record.get("role") == "session_meta"
        for record in records
    )


def _log_roots(env: Env) -> list[LogRoot]:
    # A profile's folder also holds caches and Hermes's own source, so nothing is recursive.
    folders = [
        folder for profile in install.profiles(env) for folder in (profile, profile / "sessions")
    ]
    return [LogRoot(folder, recursive=False) for folder in folders]


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    return [] if project else [profile / "skills" for profile in install.profiles(env)]


def _own_file(project: Path) -> list[Path]:
    """The first of the two hides the second, even if it is empty."""
    return list(filter(os.path.isfile, (project / ".hermes.md", project / "HERMES.md")))[:1]


def _cursor_rules(project: Path) -> list[Path]:
    folder = project / ".cursor/rules"
    return sorted(folder.glob("*.mdc")) if os.path.isdir(folder) else []


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    if project is None:
        return [
            Slot.single(profile / "SOUL.md", _INSTRUCTION_CHARS)
            for profile in install.profiles(env)
        ]
    cursor_rules = (project / ".cursorrules", *_cursor_rules(project))
    candidates = (*_own_file(project), *(project / name for name in _CONTEXT_FILES), *cursor_rules)
    return [Slot(candidates, (project / "AGENTS.md",), _INSTRUCTION_CHARS, skips_empty=True)]


def _loads_in_subfolders(root: Path) -> bool:
    """Only its own kind of file is looked for above the working folder, and only within git."""
    return os.path.exists(root / ".git") and any(settings_text(f).strip() for f in _own_file(root))


AGENT = Agent(
    name="hermes",
    title="Hermes",
    reader=HermesReader,
    recognises=_recognises,
    home=install.home,
    log_roots=_log_roots,
    is_log=lambda folder, name: is_json(name) if folder == "sessions" else name == TABLES.file_name,
    skill_roots=_skill_roots,
    instructions=_instructions,
    loads_in_subfolders=_loads_in_subfolders,
    wiring=wiring.build,
    hook_state=wiring.state,
    tables=TABLES,
    objects_to=install.objects_to,
)
