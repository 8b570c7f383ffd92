"""Codex: flat, wrapped and paginated rollouts."""

import os
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lessond.agents.agent import Agent, Env, LogRoot, Slot, is_json_lines, user_home
from lessond.agents.codex import wiring
from lessond.agents.codex.wiring import home
from lessond.agents.fields import (
    Record,
    after_injected_spans,
    digest,
    inside,
    mapping,
    string,
    text_of,
    texts,
)
from lessond.agents.reader import Reader
from lessond.errors import InputError
from lessond.text.files import read_text

_GENERATED = re.compile(
    r"# AGENTS\.md instructions|<(?:skill>|codex_internal_context|heartbeat>|image\b|/image>)"
    r"|Implement the plan\.$|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below"
    r"|Generate a file named AGENTS\.md that serves as a contributor guide"
    r"|Automation: .*\nAutomation ID:|Another language model started to solve this problem"
    r"|You are performing a CONTEXT CHECKPOINT COMPACTION"
)
_AFTER_EDITOR_CONTEXT = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_UNATTENDED_THREADS = ("subagent", "automation", "memory_consolidation")
_UUID_CHARS = 36
_INSTRUCTION_BYTES = 32 * 1024
_CONFIG_BYTES = 1 << 20


@dataclass
class CodexReader(Reader):
    loads_skills_by_reading = True

    parent: str = ""
    origin: str = ""  # the oldest thread whose history this file repeats
    turn: str = ""
    prompts: int = 0  # so far in the turn, or in the thread if its turns have no ids
    last_prompt: str = ""
    last_prompt_event: str = ""
    reviewing: bool = False

    def feed(self, record: Record) -> None:
        self.time = record.get("timestamp") or self.time
        kind, payload = record.get("type"), record.get("payload")
        if payload is None:
            self._flat(record)
        elif kind == "response_item":
            self._item(payload)
        elif kind == "event_msg":
            self._event(payload)
        elif kind == "turn_context":
            self.cwd = string(payload.get("cwd")) or self.cwd
            self._enter_turn(payload)
        elif kind == "session_meta":
            self._meta(payload)

    def _flat(self, record: Record) -> None:
        """The oldest rollouts have no events, so their prompts are taken from the items."""
        if "type" not in record and "id" in record:
            self._meta(record)
            return
        self._item(record)
        if record.get("role") == "user":
            self._prompt("", record.get("content"))

    def _meta(self, meta: Record) -> None:
        thread, parent = string(meta.get("id")), string(meta.get("forked_from_id"))
        if thread == self.conversation:
            return
        # A fork repeats its parent's header and history after its own header.
        if thread != self.parent:
            self.begin(thread, string(meta.get("cwd")))
            self.turn, self.prompts, self.reviewing = "", 0, False
            self.unattended = _is_unattended(meta)
        self.parent, self.origin = parent, parent or thread

    def _item(self, item: Record) -> None:
        kind = item.get("type")
        if kind in ("function_call", "custom_tool_call"):
            self.agent_called(item["name"], item.get("arguments") or item.get("input"))
        elif kind == "local_shell_call":
            self.agent_called("shell", item.get("action"))
        elif kind == "message" and item.get("role") == "assistant":
            self.agent_said(text_of(item.get("content")))
        elif kind == "message" and item.get("role") == "user":
            for text in texts(item.get("content")):
                if text.startswith("<skill>"):
                    self.use_skill(inside("name", text))
                elif text.startswith("<environment_context>"):
                    self.cwd = inside("cwd", text) or self.cwd

    def _event(self, event: Record) -> None:
        kind, body = event.get("type"), event
        if kind == "item_completed":
            self._enter_turn(event)
            kind, body = event["item"].get("type"), event["item"]
        elif kind == "task_started":
            self._enter_turn(event)
        if kind in ("user_message", "UserMessage"):
            self._prompt(kind, body.get("message") or body.get("content"))
        elif kind in ("agent_message", "AgentMessage"):
            self.agent_said(text_of(body.get("message") or body.get("content")))
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self.reviewing = True
        elif kind in ("exited_review_mode", "ExitedReviewMode", "task_complete", "turn_aborted"):
            self.reviewing = False

    def _enter_turn(self, payload: Record) -> None:
        # Short ids are counters, which start again in every thread.
        turn = string(payload.get("turn_id"))
        if len(turn) >= _UUID_CHARS and turn != self.turn:
            self.turn, self.prompts = turn, 0

    def _prompt(self, event: str, content: object) -> None:
        text = "\n".join(filter(None, map(_typed, texts(content))))
        if not text or self.reviewing:
            return
        if digest(self.turn, text) == self.last_prompt and event != self.last_prompt_event:
            return  # one prompt, announced in both the old way and the new
        self.last_prompt, self.last_prompt_event = digest(self.turn, text), event
        self.prompts += 1
        # A fork gives what it copies fresh timestamps, so they are no part of the id.
        self.owner_said(digest(self.turn or self.origin, self.prompts, text), text)


def _typed(text: str) -> str:
    text = after_injected_spans(_AFTER_EDITOR_CONTEXT.split(text, maxsplit=1)[-1])
    return "" if _GENERATED.match(text) else text


def _is_unattended(meta: Record) -> bool:
    source = meta.get("source")
    return (
        source in ("exec", "mcp")
        or not mapping(source).keys().isdisjoint(("subagent", "internal"))
        or meta.get("thread_source") in _UNATTENDED_THREADS
    )


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        (
            record.get("type") in ("session_meta", "response_item", "event_msg")
            and "payload" in record
        )
        or record.get("record_type") == "state"
        or record.keys() >= {"id", "timestamp", "instructions"}
        for record in records
    )


def _log_roots(env: Env) -> list[LogRoot]:
    return [LogRoot(home(env) / name, recursive=True) for name in ("sessions", "archived_sessions")]


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return [project / ".agents/skills", project / ".codex/skills"]
    return [user_home(env) / ".agents/skills", home(env) / "skills"]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    usual, override = ((project or home(env)) / n for n in ("AGENTS.md", "AGENTS.override.md"))
    fallbacks = [project / name for name in _fallback_names(env, project)] if project else []
    candidates = (override, usual, *fallbacks)
    return [Slot(candidates, (usual,), max_bytes=_INSTRUCTION_BYTES, skips_empty=True)]


def _fallback_names(env: Env, project: Path) -> list[str]:
    """The files that Codex is set to load in a project that has no AGENTS.md."""
    for folder in (project / ".codex", home(env)):
        with suppress(InputError, tomllib.TOMLDecodeError):
            config = tomllib.loads(read_text(folder / "config.toml", _CONFIG_BYTES))
            if isinstance(names := config.get("project_doc_fallback_filenames"), list):
                # A repository's settings must not steer a write out of its folder.
                return [name for name in map(string, names) if name and "/" not in name]
    return []


AGENT = Agent(
    name="codex",
    title="Codex",
    reader=CodexReader,
    recognises=_recognises,
    home=home,
    log_roots=_log_roots,
    is_log=lambda folder, name: is_json_lines(name),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.wiring,
    hook_state=wiring.hook_state,
    loads_in_subfolders=lambda root: os.path.exists(root / ".git"),
)
