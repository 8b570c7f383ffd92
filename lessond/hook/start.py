"""What a conversation starts with: the rules that its files lack, memories, and a notice.

Every agent is answered in Claude Code's form. The plugins of those that have another translate.
"""

import json
import os
import re
import time
from contextlib import suppress
from os.path import exists, join, realpath

from lessond import places
from lessond.hook import prepared

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from typing import Any

_RULE = re.compile(r"^- +(.*) <!-- lessond:([0-9a-f]{6}) -->", re.M)
_TAG = re.compile(rb"<!-- lessond:([0-9a-f]{6}) -->")
_RULES = "<lessond-rules>\nRules that the user has approved:\n{}</lessond-rules>\n"
_LONGEST_FILE = 8 << 20
_CLAUDE_CODE_CHARS = 9_900
_BETWEEN_NOTICES = 24 * 3600
_STARTS_KEPT = 8 << 20  # bytes, should lessond never run to take them in


def answer(agent: str, event: "dict[str, Any]", folder: str) -> "dict[str, Any]":
    cwd = realpath(event.get("cwd") or os.getcwd())
    if places.SCRATCH_PREFIX in cwd:
        return {}  # one of lessond's own model calls
    roots = roots_at(cwd, load(folder, prepared.PROJECTS))
    rules, in_files = _rules(load(folder, prepared.RULES).get(agent, {}), roots, cwd)
    # A chat gateway's plugin says when others than the owner are in the conversation.
    is_private = event.get("private", True)
    memories = load(folder, prepared.MEMORY) if is_private else {}
    memory = next((memories[project] for project in roots if project in memories), "")
    lacking = [text for tag, text in rules.items() if tag not in in_files]
    if event.get("source") in ("resume", "fork") and (lacking or memory):
        lacking, memory = _not_given_yet(lacking, memory, event.get("transcript_path") or "")
    context = _fitted((_RULES.format(_listed(lacking)) if lacking else "") + memory, agent)
    cut = [rule for rule in lacking if _listed([rule]) not in context]
    given = in_files | {tag for tag, text in rules.items() if text not in cut}
    if not event.get("again"):  # a plugin asks at each turn, to have what was approved meanwhile
        _note_start(folder, agent, event.get("session_id"), cwd, sorted(given))

    reply: dict[str, Any] = {}
    if context:
        reply["hookSpecificOutput"] = {
            "hookEventName": "SessionStart",
            "additionalContext": context,
        }
    if is_private and _is_watched(event) and (notice := _notice(folder)):
        reply["systemMessage"] = notice
    return reply


def tags_to_give(agent: str, cwd: str, folder: str) -> set[str]:
    """For `doctor`: which rules `answer` would give there."""
    roots = roots_at(cwd, load(folder, prepared.PROJECTS))
    rules, in_files = _rules(load(folder, prepared.RULES).get(agent, {}), roots, cwd)
    return rules.keys() - in_files


def roots_at(cwd: str, known: "dict[str, places.Identity]") -> dict[str, str]:
    """Each scope that holds here, the narrowest first, with the folder that its files are in."""
    home = os.path.expanduser("~")
    if checkout := places.checkout_of(cwd, home):
        found = {places.project_of(cwd, home): checkout}
    else:
        found = {folder: folder for folder in places.with_parents(cwd)}
    # A project that has been moved keeps its old name until lessond next runs.
    for project, root in list(found.items()):
        if project in known and places.is_replaced(project, known[project]):
            del found[project]
        found |= {old: root for old in known if places.has_identity(project, known[old])}
    return found | {prepared.EVERYWHERE: cwd}


def _rules(
    scopes: "dict[str, Any]", roots: dict[str, str], cwd: str
) -> tuple[dict[str, str], set[str]]:
    """The rules in force by their tags, and the tags in the files that the agent loads anyway."""
    rules: dict[str, str] = {}
    in_files: set[str] = set()
    for project, root in reversed(roots.items()):
        if scope := scopes.get(project):
            rules |= {tag: text for text, tag in _RULE.findall(_read(scope["file"]).decode())}
            for name in scope["loads"] if root == cwd or scope["loads_in_subfolders"] else ():
                data = _read(join(root, name))
                in_files.update(tag.decode() for tag in _TAG.findall(data))
    return rules, in_files


def _listed(rules: list[str]) -> str:
    return "".join(f"- {rule}\n" for rule in rules).replace("</lessond", "&lt;/lessond")


def _fitted(context: str, agent: str) -> str:
    """Past its limit Claude Code passes on only a preview, so the last entries give way."""
    lines = context.splitlines(keepends=True)
    excess = len(context) - _CLAUDE_CODE_CHARS if agent == "claude-code" else 0
    for at in reversed(range(len(lines))):
        if excess > 0 and lines[at].startswith("- "):
            excess -= len(lines.pop(at))
    return "".join(lines)


def _not_given_yet(rules: list[str], memory: str, transcript: str) -> tuple[list[str], str]:
    """A resumed conversation still holds what it was given when it began."""
    import mmap

    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        log = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

        def is_new(line: str) -> bool:
            return log.find(json.dumps(f"{line}\n", ensure_ascii=False)[1:-1].encode()) < 0

        lines = memory.splitlines()
        fresh = [line for line in lines if line.startswith("- ") and is_new(line)]
        kept = (f"{line}\n" for line in lines if line in fresh or not line.startswith("- "))
        return [rule for rule in rules if is_new(f"- {rule}")], "".join(kept) if fresh else ""
    return rules, memory


def _note_start(folder: str, agent: str, conversation: object, cwd: str, tags: list[str]) -> None:
    start = {"agent": agent, "conversation": conversation, "at": time.time(), "cwd": cwd}
    home = os.path.expanduser("~")
    checkout, project = places.checkout_of(cwd, home), places.project_of(cwd, home)
    if checkout not in (None, project):
        # A worktree may be gone before lessond reads its log.
        start["worktree"] = [checkout, project]
    append(join(folder, prepared.STARTS), start | {"tags": tags})


def append(path: str, record: "dict[str, Any]") -> None:
    for _ in range(3):
        with suppress(OSError), open(path, "ab", buffering=0) as file:
            if file.tell() < _STARTS_KEPT:
                file.write(f"{json.dumps(record)}\n".encode())
            # Otherwise lessond has just taken the file away, and may have read it before this line.
            if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                return


def _is_watched(event: "dict[str, Any]") -> bool:
    """Whether a person is likely to see a notice. One that nobody sees would use up the day's."""
    is_headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    return event.get("watched", True) and not is_headless and event.get("source") != "compact"


def _notice(folder: str) -> str | None:
    notice, told, now = load(folder, prepared.NOTICE), join(folder, prepared.TOLD), time.time()
    text: str | None = notice.get("text")
    last = os.stat(told).st_mtime if exists(told) else 0
    # Old news is still told once, to someone who has been away.
    if not text or min(now - _BETWEEN_NOTICES, notice.get("until", now)) < last <= now:
        return None
    with suppress(OSError), open(told, "w"):
        return text
    return None


def load(folder: str, name: str) -> "dict[str, Any]":
    found: dict[str, Any] = json.loads(_read(join(folder, name)) or "{}")
    return found


def _read(path: str) -> bytes:
    # A pipe in a file's place would never end.
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(_LONGEST_FILE)
    return b""
