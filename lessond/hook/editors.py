"""Cursor's and Copilot's events and answers, in terms of those that every other agent has.

Neither shows a hook's notice, so none is used up on them.
"""

from lessond.hook import prepared

TYPE_CHECKING = False  # `typing` would add a third to the hook's time
if TYPE_CHECKING:
    from typing import Any


def answer(agent: str, event: "dict[str, Any]", folder: str) -> "dict[str, Any]":
    name = event["hook_event_name"].lower()
    if agent not in ("cursor", "copilot"):
        # Cursor runs Claude Code's hooks as well as its own.
        return prepared.CURSOR_GOES_ON if name == "pretooluse" else {}
    names = (event.get(key) for key in ("conversation_id", "session_id", "sessionId"))
    event = event | {
        "session_id": next(filter(None, names), None),
        "cwd": event.get("cwd") or next(iter(event.get("workspace_roots") or ()), None),
    }
    return (_start if name == "sessionstart" else _before_tool)(agent, event, folder)


def _start(agent: str, event: "dict[str, Any]", folder: str) -> "dict[str, Any]":
    from lessond.hook import start

    # A conversation that is resumed has lost what it was given.
    if not (reply := start.answer(agent, event | {"watched": False, "source": None}, folder)):
        return {}
    context = reply["hookSpecificOutput"]["additionalContext"]
    if agent == "cursor":
        return {"additional_context": context}
    return reply | {"additionalContext": context}  # VS Code looks inside, and the CLI outside


def _before_tool(agent: str, event: "dict[str, Any]", folder: str) -> "dict[str, Any]":
    from lessond.hook import enforcing

    reply = enforcing.answer(agent, event | {"hook_event_name": "PreToolUse"}, folder)
    if agent == "copilot":
        return reply
    if reason := reply.get("hookSpecificOutput", {}).get("permissionDecisionReason"):
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    return prepared.CURSOR_GOES_ON
