"""Written by `lessond connect`, and removed by `lessond disconnect`.

This runs inside Hermes, which catches whatever a callback raises, and goes on.
"""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

HOOK: list[str] = []
# The home channels when the owner connected. Anyone whom Hermes admits can move the present ones.
HOMES: dict[str, str] = {}
LOCAL = ("cli", "tui", "desktop", "acp")
NOT_PRIVATE = "lessond's memory is for private conversations with the owner."

private: dict[str, bool] = {}  # by session
notices: dict[str, str] = {}


def register(ctx: Any) -> None:
    # Bytecode would keep this folder here after `lessond disconnect`.
    shutil.rmtree(Path(__file__).with_name("__pycache__"), ignore_errors=True)
    ctx.register_hook("pre_tool_call", on_tool)
    ctx.register_hook("transform_llm_output", on_reply)
    ctx.register_middleware("llm_request", on_request)


def on_request(request: Any, session_id: str, platform: str, api_mode: str, **_: Any) -> Any:
    again = session_id in private
    private[session_id] = is_private(platform)
    # The command line streams its reply, and so would not show a changed one.
    prints = platform == "cli"
    answer = ask("SessionStart", session_id, again=again, watched=not prints or sys.stderr.isatty())
    if (notice := answer.get("systemMessage")) and prints:
        print(notice, file=sys.stderr)
    elif notice:
        notices[session_id] = notice
    text = answer.get("hookSpecificOutput", {}).get("additionalContext")
    return {"request": {**request, **with_context(request, api_mode, text)}} if text else None


def on_tool(tool_name: str, args: Any, session_id: str, **_: Any) -> Any:
    # Refused here, so that it holds even if the hook cannot be run.
    if "auto_improve_" in tool_name and not private.get(session_id):
        return {"action": "block", "message": NOT_PRIVATE}
    answer = ask("PreToolUse", session_id, tool_name=tool_name, tool_input=args)
    output = answer.get("hookSpecificOutput", {})
    if output.get("permissionDecision") == "deny":
        return {"action": "block", "message": output["permissionDecisionReason"]}
    return None


def on_reply(response_text: str, session_id: str, **_: Any) -> str | None:
    notice = notices.pop(session_id, None)
    return f"{response_text}\n\n{notice}" if notice else None


def ask(name: str, session: str, **fields: Any) -> Any:
    try:
        cwd = import_module("agent.runtime_cwd").resolve_agent_cwd()
    except Exception:
        cwd = os.environ.get("TERMINAL_CWD")
    event = {"hook_event_name": name, "session_id": session, "cwd": cwd, **fields}
    sent = json.dumps(event | {"private": private.get(session, False)}, default=str).encode()
    try:
        return json.loads(subprocess.run(HOOK, input=sent, capture_output=True, timeout=10).stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return {}


def is_private(platform: str) -> bool:
    """Hermes has no owner. The nearest thing is a direct chat that was the home channel."""
    if platform in LOCAL:
        return True
    try:
        get = import_module("gateway.session_context").get_session_env
        chat, key = get("HERMES_SESSION_CHAT_ID"), get("HERMES_SESSION_KEY")
    except Exception:
        return False
    is_home = bool(chat and chat == HOMES.get(platform.upper()))
    return is_home and key.split(":")[2:4] == [platform, "dm"]


def with_context(request: Any, api_mode: str, text: str) -> dict[str, Any]:
    """The part of a request that holds its system prompt, with the text at the end."""

    def extended(content: Any) -> Any:
        if isinstance(content, list):
            return [*content, {"type": "text", "text": text}]
        return f"{content}\n\n{text}" if content else text

    if api_mode == "codex_responses":
        return {"instructions": extended(request.get("instructions"))}
    if api_mode == "anthropic_messages":
        return {"system": extended(request.get("system"))}
    if api_mode == "bedrock_converse":
        return {"system": [*request.get("system", []), {"text": text}]}
    first, *rest = request["messages"]
    if first["role"] in ("system", "developer"):
        return {"messages": [{**first, "content": extended(first["content"])}, *rest]}
    return {"messages": [{"role": "system", "content": text}, first, *rest]}
