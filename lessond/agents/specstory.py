"""SpecStory's histories: other agents' conversations, exported into a project as Markdown.

An export bears its conversation's own name, by which it gives way to the agent's own log.
"""

import html
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lessond.agents import claude_code, cursor
from lessond.agents.agent import Agent, Export
from lessond.agents.codex.typed_text import in_prompt
from lessond.agents.fields import Record, without_injected
from lessond.agents.reader import NumberingReader
from lessond.agents.records import PassedOver
from lessond.hook.calls import added_in_diff
from lessond.places import git_folder
from lessond.text.files import signature

_FOLDER = ".specstory/history"
_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d\d-\d\d.*\.md")
_SESSION = re.compile(r"^<!-- (.+?) Session (\S+)", re.MULTILINE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d)?(?:Z|[+-]\d{4})?")
_HEADING = re.compile(r"^_\*\*(User|Assistant|Agent)((?: [^\n]*)?)\*\*_ *$", re.MULTILINE)
_TOOL_TAG = re.compile(r"^<tool-use |</tool-use> *$", re.MULTILINE)
_TRIMMINGS = re.compile(r"\A\s*<!-- message-id: .*-->|(?:\n---\s*)+\Z")
_NOT_SAID = re.compile(r"<(tool-use|think|details)\b.*?</\1>|^Tool use: .*?$", re.S | re.M)
_CALL = re.compile(r"<tool-use\b.*?</tool-use>|<details>.*?</details>", re.DOTALL)
_COMMAND = re.compile(r"^```(?:bash|sh|zsh|powershell)\n(.*?)\n```$|^`(.+?)`$", re.S | re.M)
_EDITED = re.compile(r"Edit file: ([^<\n]+)</summary>|^The file (\S+) has been updated", re.M)
_DIFF = re.compile(r"^```diff\n(.*?)^```$", re.S | re.M)
_REFUSAL = "The user doesn't want to proceed with this tool use"
_SETTLES = 0.5  # seconds
_TYPED_IN = {"claude": claude_code.typed_in_block, "codex": in_prompt, "cursor": cursor.typed_in}


@dataclass
class SpecStoryReader(NumberingReader):
    keeps_own_time = False

    is_anothers: bool = False

    def feed(self, record: Record) -> None:
        text = record["text"]
        self.time = record["time"] or self.time
        if not self.conversation:
            project, is_inside, _ = str(self.source.path).rpartition(f"/{_FOLDER}/")
            self.begin(record["conversation"] or self.source.stem, project if is_inside else "")
            # Histories get committed, so a project may hold a colleague's or a stranger's.
            self.is_anothers = bool(self.source.home) and _came_by_git(self.source.path)
        if self.is_anothers:
            if record["role"] == "User":
                self.pass_over(PassedOver.NOT_OWNER)
        elif record["role"] != "User":
            if not record["is_subagent"]:
                self._reply(text)
        elif record["is_subagent"]:
            self.pass_over(PassedOver.UNATTENDED)
        else:
            typed_in = next(
                (f for n, f in _TYPED_IN.items() if n in record["from"]), without_injected
            )
            self.owner_typed("" if record["is_expansion"] else typed_in(text), record["began"])

    def _reply(self, text: str) -> None:
        self.agent_said(_TRIMMINGS.sub("", _NOT_SAID.sub("", text).rstrip()))
        for number, call in enumerate(_CALL.findall(text)):
            opening = call.partition("</summary>")[0]
            is_shell = 'data-tool-type="shell"' in opening or "Run command:" in opening
            if is_shell and (command := _COMMAND.search(call)):
                self.agent_called("shell", {"command": command[1] or command[2]}, str(number))
            elif edited := _EDITED.search(call):
                added = re.sub(r"(?m)^ ", "", added_in_diff("".join(_DIFF.findall(call))))
                given = {"path": html.unescape(edited[1] or edited[2]), "new_string": added}
                self.agent_called("edit", given, str(number))
            else:
                continue
            if _REFUSAL in call:
                self.call_refused(str(number))


def _came_by_git(file: Path) -> bool:
    root = next((up for up in file.parents if os.path.exists(up / ".git")), None)
    if root is None:
        return False
    repository = Path(git_folder(str(root)))
    # A pull writes the files a moment before it moves to their commit.
    with suppress(OSError):
        time.sleep(min(max(0, file.stat().st_mtime + _SETTLES - time.time()), _SETTLES))
    version = signature(repository / "index"), signature(repository / "logs/HEAD")
    others = _added_by_others(file.parent, version)
    return others is None or file.name in others


@lru_cache(maxsize=64)
def _added_by_others(folder: Path, _version: object) -> set[str] | None:
    """The committed files, less those that the user added. None if git does not answer."""

    def ask(*arguments: str) -> list[str]:
        # A repository's own config can name programs to run.
        git = ["git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *arguments]
        done = subprocess.run(git, cwd=folder, capture_output=True, timeout=30)
        return [name.strip() for name in os.fsdecode(done.stdout).split("\0")]

    try:
        author = f"--author=<{ask('config', '-z', 'user.email')[0]}>"
        added = ("--diff-filter=A", "--no-renames", "--name-only", "--relative", "--format=", "-z")
        own = set(ask("log", "-F", "-i", author, *added, "--", "."))
        return set(ask("ls-tree", "--name-only", "-z", "HEAD")) - own
    except FileNotFoundError:
        return set()
    except (OSError, subprocess.TimeoutExpired):
        return None


def _records(text: str) -> Iterator[object]:
    top, *turns = _turns(text.replace("\r\n", "\n"))
    session, began = _SESSION.search(top[2]), _time_in(top[2])
    origin = session[1].lower() if session else "cursor"  # which was the first to be exported
    command: object = False
    for role, details, body in turns:
        at = _time_in(details)
        yield {
            "from": origin,
            "conversation": session and session[2],
            "began": None if session else began,
            "role": role,
            "time": at or began,
            "text": _TRIMMINGS.sub("", body.rstrip()).strip(),
            "is_subagent": "sidechain" in details,
            # Claude Code logs a command's own text as a second message.
            "is_expansion": command == at,
        }
        command = "<command-name>" in body[:500] and at


def _turns(text: str) -> Iterator[tuple[str, str, str]]:
    """The top of the file, and then each heading's role and details with the text under it."""
    opened, quoted = [], []
    for tag in _TOOL_TAG.finditer(text):
        if tag[0].startswith("<tool-use"):
            opened.append(tag.start())
        elif opened:
            quoted.append(range(opened.pop(), tag.end()))
    # A tool may have shown another history, with headings of its own.
    hidden = {
        found.start() for span in quoted for found in _HEADING.finditer(text, span.start, span.stop)
    }
    role, details, start = "", "", 0
    for heading in _HEADING.finditer(text):
        if heading.start() not in hidden:
            yield role, details, text[start : heading.start()]
            role, details, start = heading[1], heading[2], heading.end()
    yield role, details, text[start:]


def _time_in(text: str) -> str | None:
    found = _TIME.search(text)
    return found[0] if found else None


AGENT = Agent(
    name="specstory",
    title="SpecStory",
    reader=SpecStoryReader,
    recognises=lambda path, records: False,
    is_log=lambda folder, name: bool(_FILE_NAME.fullmatch(name)),
    export=Export("<!-- Generated by SpecStory", _FOLDER, _records),
)
