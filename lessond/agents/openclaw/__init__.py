"""OpenClaw: pi's entries, in JSON Lines or SQLite, with a chat gateway in front."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lessond.agents import pi
from lessond.agents.agent import (
    Agent,
    Env,
    LogRoot,
    Slot,
    is_json_lines,
    subfolders,
    user_home,
)
from lessond.agents.fields import Record, mapping, parse, string, text_of
from lessond.agents.openclaw import config, typed_text, wiring
from lessond.agents.openclaw.tables import ARCHIVE, TABLES, WINDOW
from lessond.agents.records import PassedOver

_UNATTENDED_KEY = re.compile(
    r"(?:^|:)(?:(?:cron|hook|subagent|temp|internal-session-effects):|dreaming[-:]"
    r"|(?:heartbeat|active-memory|skill-workshop-review)(?::|$))"
)
_GROUP_KEY = re.compile(r":(?:group|channel):")
_OWN_FOLDER = re.compile(r"/(?:\.?openclaw(?:-\w+)?|\.clawdbot)/|/agents/[^/]+/sessions/")
_INSTRUCTION_CHARS = 20_000


@dataclass
class OpenClawReader(pi.PiReader):
    group: bool = False
    windowed: bool = False  # the database has described this session

    def feed(self, record: Record) -> None:
        kind = record.get("type")
        if kind == WINDOW:
            self.windowed = True
            self._classify(record["id"], record)
        elif kind == "session" and self.windowed:
            self.cwd = string(record.get("cwd"))
        elif kind == "session":
            super().feed(record)
            self._classify(self.conversation, _indexed(self.source.path, self.conversation))
        elif kind == ARCHIVE:
            self.feed_all(record["events"])
        elif kind == "reset":
            self.forget_context()
        else:
            super().feed(record)

    def _classify(self, session: str, window: Record) -> None:
        key = string(window.get("session_key"))
        self.conversation = session
        self.unattended = bool(window.get("spawned_by") or _UNATTENDED_KEY.search(key))
        self.group = window.get("chat_type") in ("group", "channel") or bool(_GROUP_KEY.search(key))

    def system(self) -> None:
        """The gateway starts a session for a message, so they come at the same time."""

    def assistant(self, message: Record) -> None:
        if message.get("model") not in ("delivery-mirror", "gateway-injected"):
            super().assistant(message)

    def typed(self, message: Record) -> list[str]:
        text = text_of(message.get("content"))
        if mapping(message.get("provenance")).get("kind") not in (None, "external_user"):
            self.pass_over(PassedOver.UNATTENDED)
            return []
        is_owner = mapping(message.get("__openclaw")).get("senderIsOwner")
        if is_owner is None:
            is_owner = not self.group and not typed_text.is_from_group(text)
        if not is_owner:
            self.pass_over(PassedOver.NOT_OWNER)
            return []
        messages = []
        for part in typed_text.messages_in(text) or [""]:
            skill, words = typed_text.split_skill(part)
            if skill:
                self.use_skill(skill)
            messages.append(words)
        return messages


def _indexed(log: Path, session: str) -> Record:
    """What the sessions.json beside a log says about it."""
    index = log.with_name("sessions.json")
    try:
        return _read_index(index, index.stat().st_mtime_ns).get(session, {})
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _read_index(index: Path, modified: int) -> dict[str, Record]:
    return {
        string(entry.get("sessionId")): {
            "session_key": key,
            "chat_type": entry.get("chatType"),
            "spawned_by": entry.get("spawnedBy"),
        }
        for key, entry in mapping(parse(index.read_bytes())).items()
        if isinstance(entry, dict)
    }


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return pi.recognises(path, records) and bool(
        _OWN_FOLDER.search(path.as_posix()) or any(map(_came_through_gateway, records))
    )


def _came_through_gateway(record: Record) -> bool:
    message = mapping(record.get("message"))
    return (
        "/.openclaw/" in string(record.get("cwd"))
        or string(record.get("customType")).startswith("openclaw")
        or message.get("provider") == "openclaw"
        or not message.keys().isdisjoint(("__openclaw", "provenance"))
        or (
            message.get("role") == "user"
            and typed_text.bears_gateway_marks(text_of(message.get("content")))
        )
    )


def _log_roots(env: Env) -> list[LogRoot]:
    agents = config.home(env) / "agents"
    each = dict.fromkeys([agents / "main", *subfolders(agents)])
    folders = [agent / name for agent in each for name in ("sessions", "agent")]
    return [LogRoot(folder, recursive=False) for folder in folders]


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    if project:
        return []  # a workspace's skills are all among the global ones
    return [
        *(
            space / name
            for space in config.workspaces(env)
            for name in ("skills", ".agents/skills")
        ),
        user_home(env) / ".agents/skills",
        config.home(env) / "skills",
        *(agent / "agent/workshop-skills" for agent in subfolders(config.home(env) / "agents")),
    ]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    return [
        Slot.single(workspace / "AGENTS.md", _INSTRUCTION_CHARS, workspace=True)
        for workspace in config.workspaces(env)
        if project is None or project.resolve() == workspace.resolve()
    ]


def _would_miss(env: Env, file: Path) -> bool:
    """Once it has run, OpenClaw refuses to work in a workspace that seems to have been wiped."""
    has_run = os.path.isdir(config.home(env) / "state")
    return has_run and any(file in slot.files for slot in _instructions(env, None))


AGENT = Agent(
    name="openclaw",
    title="OpenClaw",
    reader=OpenClawReader,
    recognises=_recognises,
    home=config.home,
    log_roots=_log_roots,
    is_log=lambda folder, name: (
        is_json_lines(name) if folder == "sessions" else name == TABLES.file_name
    ),
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.build,
    hook_state=wiring.state,
    tables=TABLES,
    would_miss=_would_miss,
)
