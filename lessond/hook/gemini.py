"""Gemini CLI's own events, in terms of the answers that every other agent gets.

What SessionStart gives it is lost when the history is compressed or cleared, so the context is
added to the first message of each request instead. That is not stored, so it never piles up.
"""

import json
import os
import re
from contextlib import suppress

from lessond import places
from lessond.hook import prepared, start

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from typing import Any

# An older Gemini takes the one message that we send back for the whole conversation.
_MERGES_MESSAGES = (0, 44, 1)


def answer(agent: str, event: "dict[str, Any]", folder: str) -> "dict[str, Any]":
    command = _command_line()
    merges = _version(command) >= _MERGES_MESSAGES
    if event["hook_event_name"] == "SessionStart":
        is_headless = any(word.partition("=")[0] in ("-p", "--prompt") for word in command)
        is_watched = not is_headless and event.get("source") != "resume"
        reply = start.answer(agent, event | {"watched": is_watched}, folder)
        if merges:
            reply.pop("hookSpecificOutput", None)
        return reply
    first = event["llm_request"]["messages"][:1]
    if not (merges and first and first[0]["role"] == "user"):
        return {}
    reply = start.answer(agent, event | {"again": True, "watched": False}, folder)
    if not reply:
        return {}
    # Gemini joins its own opening and the first prompt into one message. Ours goes between them.
    opening, end, prompt = first[0]["content"].partition("</session_context>")
    if not opening.startswith("<session_context>"):
        opening, end, prompt = "", "", first[0]["content"]
    content = f"{opening}{end}\n{reply['hookSpecificOutput']['additionalContext']}\n{prompt}"
    messages = [{"role": "user", "content": content}]
    return {"hookSpecificOutput": {"llm_request": {"messages": messages}}}


def _command_line() -> list[str]:
    """That of the Gemini which is asking. The one on PATH may be another, or have changed."""
    process = os.environ.get(prepared.GEMINI_PROCESS, "")
    if not process.isdecimal():
        return []
    with suppress(OSError), open(f"/proc/{process}/cmdline", "rb") as file:
        return os.fsdecode(file.read()).split("\0")
    with os.popen(f"ps -ww -o args= -p {process}") as listing:  # macOS has no /proc
        return listing.read().split()


def _version(command: list[str]) -> tuple[int, ...]:
    """From the package of the script that Node.js runs. An unknown one counts as the oldest."""
    script = next((word for word in command[1:] if not word.startswith("-")), "")
    for folder in places.with_parents(os.path.realpath(script))[1:4]:
        with suppress(OSError, ValueError), open(f"{folder}/package.json", "rb") as file:
            package = json.load(file)
            if package.get("name") == "@google/gemini-cli":
                return tuple(map(int, re.findall(r"\d+", package["version"])[:3]))
    return ()
