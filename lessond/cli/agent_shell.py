"""Keeping an agent from making the user's decisions through its shell."""

import os
from collections.abc import Mapping, Sequence

from lessond.errors import LessondError

# Each of these decides for the user, changes what agents load, or deletes.
DECIDING = (
    *("add", "approve", "reject", "undo", "feedback", "import", "forget", "restore"),
    *("pattern merge", "pattern split", "pattern dismiss", "pattern reopen", "pattern reword"),
    *("guards allow", "guards pause", "guards resume"),
    *("memory save", "memory delete", "memory cleanup", "memory cleanup-reviewed"),
    "move-project",
    *("init", "connect", "disconnect", "uninstall", "service install", "service uninstall"),
)
# Variables that an agent sets only for the commands that it runs.
_MARKS = (
    "AI_AGENT",  # a convention that several agents follow
    "CLAUDE_CODE_CHILD_SESSION",
    *("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    *("COPILOT_CLI", "COPILOT_AGENT", "COPILOT_AGENT_SESSION_ID"),
    "CURSOR_AGENT",
    "GEMINI_CLI",
    *("HERMES_AGENT", "HERMES_SESSION_ID"),
    "OPENCLAW_SHELL",
    "PI_CODING_AGENT",
)
# These also reach the user's own terminal, in Claude Code's editor extensions and in OpenCode's
# app. The shell that either agent uses has no terminal.
_MARKS_WITHOUT_A_TERMINAL = ("CLAUDECODE", "OPENCODE")


def refuse_an_agents_decision(arguments: Sequence[str], env: Mapping[str, str]) -> None:
    command = _deciding_command(arguments)
    if command and is_an_agents_shell(env):
        # The variable goes unnamed, because an eager agent would unset it and try again.
        raise LessondError(
            f"`lessond {command}` is the user's to run, and this is an agent's shell. Nothing was "
            "changed. Ask the user to run it in a terminal of their own. They can also decide "
            "proposals there with `lessond inbox --review`, or on Telegram."
        )


def is_an_agents_shell(env: Mapping[str, str]) -> bool:
    has_terminal = any(map(os.isatty, range(3)))
    return any(map(env.get, _MARKS if has_terminal else _MARKS + _MARKS_WITHOUT_A_TERMINAL))


def _deciding_command(arguments: Sequence[str]) -> str | None:
    # No option that comes before a command's name takes a value.
    words = [word for word in arguments if not word.startswith("-")]
    for command in (" ".join(words[:1]), " ".join(words[:2])):
        if list(arguments) in ([*command.split(), "--help"], [*command.split(), "-h"]):
            return None
        if command in DECIDING:
            return command
        if command == "inbox" and "--review" in arguments:
            return "inbox --review"
        # With a terminal it offers to apply its preview, and some agents type into one.
        if command == "memory review" and ("--yes" in arguments or os.isatty(0)):
            return command
    return None
