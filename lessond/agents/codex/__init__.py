"""Codex: flat, wrapped and paginated rollouts."""

import os
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lessond.agents.agent import Agent, Env, LogRoot, Slot, is_json_lines, user_home
from lessond.agents.codex import scripts, typed_text, wiring
from lessond.agents.codex.wiring import home
from lessond.agents.fields import (
    Record,
    digest,
    inside,
    mapping,
    only,
    parse,
    skimmer,
    string,
    text_of,
    texts,
)
from lessond.agents.reader import Reader
from lessond.agents.records import PassedOver
from lessond.errors import InputError
from lessond.places import remote_digest
from lessond.text.files import read_text

_IMPORTED_TURN = "external-import-turn-"
_ACTION_EVENTS = ("CommandExecution", "FileChange", "exec_command_end", "patch_apply_end")
_REMEMBERED_OPTIONS = 50
_UNATTENDED_THREADS = ("subagent", "automation", "memory_consolidation")
_ITEM_KEYS = "type id role content name call_id arguments input action cwd git"
_skim = skimmer(
    only(
        f"timestamp {_ITEM_KEYS}",  # the oldest rollouts have no payload
        payload=only(
            f"{_ITEM_KEYS} message turn_id forked_from_id source thread_source",
            item=only("type message content"),
        ),
    )
)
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
    remote: Sequence[str] = ()  # the folder in which the thread began, and its remote's digest
    imported: bool = False  # this turn was copied from another agent's log
    last_aside: str = ""
    question: str = ""  # the call that waits for the user's answers
    offered: list[str] = field(default_factory=list)  # see `typed_text.options_in`

    def __post_init__(self) -> None:
        super().__post_init__()
        self._script: scripts.Script | None = None

    def feed_all(self, records: Iterable[object]) -> None:
        self._tell_remote()
        super().feed_all(records)

    def _tell_remote(self) -> None:
        if self.remote:
            self.source.batch.remotes[self.remote[0]] = self.remote[1]

    def skim(self, line: bytes) -> Any:
        return parse(line) if self.question else _skim(line)  # an answer is a tool's output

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
            self.turn, self.prompts, self.reviewing, self.imported = "", 0, False, False
            self.unattended = _is_unattended(meta)
            remote = remote_digest(string(mapping(meta.get("git")).get("repository_url")))
            self.remote = (self.cwd, remote) if remote else ()
            self._tell_remote()
        self.parent, self.origin = parent, parent or thread

    def _item(self, item: Record) -> None:
        kind = item.get("type")
        if kind in ("function_call", "custom_tool_call"):
            self._call(item["name"], item.get("arguments") or item.get("input"), item)
        elif kind == "local_shell_call":
            self._call("shell", item.get("action"), item)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(string(item.get("call_id")), item.get("output"))
        elif kind == "message" and item.get("role") == "assistant":
            self.agent_said(text_of(item.get("content")))
        elif kind == "message" and item.get("role") == "user":
            for text in texts(item.get("content")):
                if text.startswith("<skill>"):
                    self.use_skill(inside("name", text))
                elif text.startswith("<environment_context>"):
                    self.cwd = inside("cwd", text) or self.cwd

    def _call(self, tool: str, arguments: object, item: Record) -> None:
        if self.imported:
            return
        call_id = string(item.get("call_id"))
        if tool.startswith("request_user_input"):
            self.question = call_id
            self.offered = self.offered[-_REMEMBERED_OPTIONS:] + typed_text.options_in(arguments)
        if tool == "exec" and self.wants_actions and isinstance(arguments, str):
            written = self.agent_did(call_id, scripts.written_in(arguments, self.cwd))
            self._script = scripts.Script(call_id, [*written])
        self.agent_called(tool, arguments, call_id)

    def _output(self, call_id: str, output: object) -> None:
        if call_id and call_id == self.question:
            self.question = ""
            self._aside(typed_text.in_answers(text_of(output), self.offered))
        elif self._script and self._script.running and self._script.call_id == call_id:
            self._end_script(self._script, refused=bool(scripts.REFUSAL.search(text_of(output))))
        elif self.actions_of(call_id) and scripts.REFUSAL.match(text_of(output)):
            self.call_refused(call_id)

    def _end_script(self, script: scripts.Script, *, refused: bool) -> None:
        script.running = False
        left = script.unreported
        self.forget_actions(left)
        if script.reported:
            # Events have told of a command that the script computes, unless it was the refused one.
            left = [action for action in left if not scripts.is_computed(action.effect)] or (
                left[-1:] if refused else []
            )
        # A refusal ends the script.
        script.unreported = left[:1] if refused else left
        for action in script.unreported:
            action.refused = refused
        self.keep_actions(script.unreported)

    def _action_event(self, event: Record) -> None:
        call_id, script = string(event.get("call_id") or event.get("id")), self._script
        is_known = self.actions_of(call_id) and not (script and script.call_id == call_id)
        if not is_known and event.get("source") not in ("user_shell", "unified_exec_interaction"):
            effects = []
            for effect in scripts.reported_by(event, self.cwd):
                written = script and script.account_for(effect)
                if script and written and not script.running:
                    continue  # it outlasted its script, which has put it in its place
                self.forget_actions([written] if written else [])
                effects.append(effect)
            self.agent_did("" if script and script.call_id == call_id else call_id, effects)
        if event.get("status") == "declined":
            self.call_refused(call_id)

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
        elif kind in _ACTION_EVENTS and self.wants_actions and not self.imported:
            self._action_event(body)
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            self.reviewing = True
        elif kind in ("exited_review_mode", "ExitedReviewMode", "task_complete", "turn_aborted"):
            self.reviewing = self.imported = False

    def _enter_turn(self, payload: Record) -> None:
        # Short ids are counters, which start again in every thread.
        turn = string(payload.get("turn_id"))
        if turn:
            self.imported = turn.startswith(_IMPORTED_TURN)
        if len(turn) >= _UUID_CHARS and turn != self.turn:
            self.turn, self.prompts = turn, 0

    def _prompt(self, event: str, content: object) -> None:
        blocks = texts(content)
        asides = [w for block in blocks for w in typed_text.beside_prompt(block, self.offered)]
        if any(asides) and digest(self.turn, blocks) != self.last_aside:
            self.last_aside = digest(self.turn, blocks)
            self._aside(asides)
        text = "\n".join(filter(None, map(typed_text.in_prompt, blocks)))
        if not text or self.reviewing:
            if not any(asides):
                self.pass_over(PassedOver.GENERATED)
            return
        if digest(self.turn, text) == self.last_prompt and event != self.last_prompt_event:
            return  # one prompt, announced in both the old way and the new
        self.last_prompt, self.last_prompt_event = digest(self.turn, text), event
        self.prompts += 1
        if self.imported:
            self.pass_over(PassedOver.COPY)
            return
        # A fork gives what it copies fresh timestamps, so they are no part of the id.
        self.owner_said(digest(self.turn or self.origin, self.prompts, text), text)

    def _aside(self, written: Iterable[str]) -> None:
        """Take comments or answers. They are not numbered, so that the prompts keep their ids."""
        if (text := "\n".join(filter(None, written))) and not self.imported:
            self.owner_said(digest(self.turn or self.origin, "aside", self.prompts, text), text)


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
