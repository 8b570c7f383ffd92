"""Cursor: the transcripts that its editor and its CLI write, and the editor's database."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lessond.agents.agent import (
    Agent,
    Env,
    LogRoot,
    Slot,
    files_like,
    is_json_lines,
    settings_text,
    subfolders,
    user_home,
)
from lessond.agents.cursor import tables, wiring
from lessond.agents.editors import user_folders
from lessond.agents.fields import Record, inside, mapping, parsed, string, text_of, without_injected
from lessond.agents.reader import NumberingReader
from lessond.agents.records import PassedOver

_GENERATED = re.compile(
    r"Briefly inform the user about the task result|<system_notification>"
    r"|Perform any necessary follow-up actions in response to the subagent completion"
    r"|The beginning of the above subagent result is already visible"
    r"|\[Previous conversation summary"
)
_HIDDEN_THOUGHT = "[REDACTED]"
_ALWAYS_APPLIED = re.compile(r"^alwaysApply: *true", re.MULTILINE)
_NOT_IN_A_SLUG = re.compile(r"[^A-Za-z0-9]+")
# The database's names for tools and their arguments, where they differ from the transcripts'.
_TOOLS = {
    **dict.fromkeys(("run_terminal_cmd", "run_terminal_command_v2"), "Shell"),
    **dict.fromkeys(("edit_file", "edit_file_v2", "search_replace"), "Edit"),
    **dict.fromkeys(("read_file", "read_file_v2"), "Read"),
}
_ARGUMENTS = {
    **dict.fromkeys(("target_file", "targetFile", "relativeWorkspacePath"), "path"),
    **dict.fromkeys(("code_edit", "streamingContent"), "contents"),
}


@dataclass
class CursorReader(NumberingReader):
    """A chat that is in both places has the same name in each, so its messages get the same ids."""

    loads_skills_by_reading = True

    def feed(self, record: Record) -> None:
        if "chat" in record:
            self.begin(record["chat"])
        elif "bubble" in record:
            self.cwd, self.unattended = record["folder"] or self.cwd, record["is_subagent"]
            self._bubble(record["bubble"], record["began"])
        elif role := record.get("role"):
            if not self.conversation:
                self.begin(self.source.stem, _folder_of(self.source.path))
            self._message(role, record["message"]["content"])

    def _message(self, role: str, content: str | list[Record]) -> None:
        text = text_of(content)
        if role == "user":
            self.time = inside("timestamp", text).replace("(", "").rstrip(")") or self.time
            self.owner_typed(typed_in(text))
        elif role == "assistant":
            self.agent_said(text.replace(_HIDDEN_THOUGHT, ""))
            for block in content if isinstance(content, list) else ():
                if block.get("type") == "tool_use":
                    self.agent_called(block["name"], block.get("input"))

    def _bubble(self, bubble: Record, began: object) -> None:
        sent = mapping(bubble.get("timingInfo")).get("clientRpcSendTime")
        self.time = bubble.get("createdAt") or bubble.get("timestamp") or sent or self.time or began
        text = string(bubble.get("text") or bubble.get("rawText"))
        if bubble["type"] == 1:
            name = self.owner_typed(typed_in(text), began)
            if name and bubble.get("isSimulatedMsg"):
                # Its transcript has no such mark, and may be read before this or after it.
                self.withdraw(name, PassedOver.GENERATED)
            return
        self.agent_said(text)
        if tool := string((call := mapping(bubble.get("toolFormerData"))).get("name")):
            given = _object(call.get("params")) | _object(call.get("rawArgs"))
            given = {_ARGUMENTS.get(key, key): value for key, value in given.items()}
            self.agent_called(_TOOLS.get(tool, tool), given, call.get("toolCallId"))
            if call.get("userDecision") == "rejected" or _object(call.get("result")).get(
                "rejected"
            ):
                self.call_refused(call.get("toolCallId"))


def typed_in(text: str) -> str:
    if "<user_query>" in text:
        text = text.partition("<user_query>")[2].rsplit("</user_query>", 1)[0].strip()
    else:
        text = without_injected(
            text.removeprefix(f"<timestamp>{inside('timestamp', text)}</timestamp>")
        )
    return "" if _GENERATED.match(text) else text


def _object(value: object) -> Record:
    return mapping(parsed(value))


def _folder_of(transcript: Path) -> str:
    project = next((up.parent for up in transcript.parents if up.name == "agent-transcripts"), None)
    if project is None:
        return ""
    for chats in subfolders(project.parent.parent / "chats"):  # the CLI's
        if cwd := _object(settings_text(chats / transcript.stem / "meta.json")).get("cwd"):
            return string(cwd)
    return _unslugged(project.name)


@lru_cache(maxsize=256)
def _unslugged(slug: str) -> str:
    """A slug has `-` for all but letters and digits, so only the disk can tell what it was.

    What is left of the name of a folder that is gone is taken for one name.
    """
    open_ends, nearest = [("/", f"{slug.strip('-')}-")], ("", slug)
    while open_ends:
        folder, rest = open_ends.pop()
        if not rest:
            return folder
        nearest = min(nearest, (folder, rest), key=lambda found: len(found[1]))
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in sorted(listing, key=lambda entry: entry.name):
                start = _NOT_IN_A_SLUG.sub("-", entry.name).strip("-") + "-"
                if rest.startswith(start) and entry.is_dir():
                    open_ends.append((entry.path, rest.removeprefix(start)))
    return nearest[0] and f"{nearest[0]}/{nearest[1].rstrip('-')}"


def _recognises(path: Path, records: Sequence[Record]) -> bool:
    return any(
        record.keys() == {"role", "message"} and "content" in mapping(record["message"])
        for record in records
    )


def _log_roots(env: Env) -> list[LogRoot]:
    editors = (LogRoot(user / "globalStorage", False) for user in user_folders(env, "Cursor"))
    return [LogRoot(wiring.home(env) / "projects", recursive=True), *editors]


def _is_log(folder: str, name: str) -> bool:
    is_transcript = is_json_lines(name) and folder in ("agent-transcripts", name.partition(".")[0])
    return is_transcript or name == tables.TABLES.file_name


def _skill_roots(env: Env, project: Path | None) -> list[Path]:
    own, base = project / ".cursor" if project else wiring.home(env), project or user_home(env)
    return [
        own / "skills",
        *(base / other / "skills" for other in (".agents", ".claude", ".codex")),
    ]


def _instructions(env: Env, project: Path | None) -> list[Slot]:
    if project is None:
        return []  # global rules are kept in its settings window
    rules, shared = project / ".cursor/rules", (project / "AGENTS.md",)
    always = (f for f in files_like(rules, "**/*.mdc") if _ALWAYS_APPLIED.search(settings_text(f)))
    slot = Slot(
        candidates=shared,
        new=shared,
        beside=(project / "CLAUDE.md", project / ".cursorrules", *always),
        own=rules / "lessond.mdc",
        own_opening="---\nalwaysApply: true\n---\n",
    )
    return [slot]


AGENT = Agent(
    name="cursor",
    title="Cursor",
    reader=CursorReader,
    recognises=_recognises,
    home=wiring.home,
    log_roots=_log_roots,
    is_log=_is_log,
    skill_roots=_skill_roots,
    instructions=_instructions,
    wiring=wiring.wiring,
    hook_state=wiring.hook_state,
    tables=tables.TABLES,
)
