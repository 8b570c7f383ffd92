"""A short story, played through the real daemon in a home folder of its own."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

from lessond.app import App
from lessond.app.inbox import Choice
from lessond.cli import screen
from lessond.cli.common import BY
from lessond.daemon.engine import Engine
from lessond.errors import LessondError
from lessond.guards.proposing import propose_for
from lessond.handlers import coordinator, decisions, reports
from lessond.hook import enforcing
from lessond.hook.prepared import FOLDER

# Days ago, what the agent ran, and what the user made of it.
_STORY = (
    (2, "npm install zod", "No, use pnpm, not npm."),
    (1, "npm test", "I told you to use pnpm instead of npm."),
    (0, "npm run build", "Please don't use npm here, always use pnpm."),
)
_PATIENCE_SECONDS = 30


def play(*, quiet: bool) -> dict[str, Any]:
    say = (lambda text="", style="": None) if quiet else screen.say
    with tempfile.TemporaryDirectory(prefix="lessond-demo-") as folder:
        home = Path(folder).resolve()
        (home / "shop").mkdir()
        (home / ".claude/projects/shop").mkdir(parents=True)
        app = App.load({"HOME": str(home), "LESSOND_HOME": str(home / "lessond")})
        with closing(app.store), Engine(app):
            say(f"lessond is watching a pretend Claude Code in {home}.", "dim")
            stages = [_converse(app, number, say) for number in range(1, len(_STORY) + 1)]
            proposal = reports.describe_proposal(app, reports.inbox(app)[0]["id"])
            say(f"\nThree times is a habit, so lessond asks: {proposal['text']}", "bold cyan")
            if not quiet and sys.stdin.isatty() and sys.stdout.isatty():
                input("Press Enter to approve it for this project. ")
            with coordinator.decide(app) as tx:
                decisions.approve(app, tx, proposal["id"], Choice(), BY)
            done = reports.describe_decision(app, proposal["id"])
            stages.append(done["pattern"]["stage"])
            diff = done["diff"].replace(str(home), "~")
            say(f"Approved, so it is {stages[-1]}. Claude Code reads this in each conversation:\n")
            if not quiet:
                screen.diff(diff)
            guard = _enforce(app, done["pattern"]["id"], say)
    say("\nNone of your own files were touched. To start for real: lessond run", "dim")
    return {"rule": done["text"], "stages": stages, "diff": diff, "guard": guard}


def _enforce(app: App, pattern_id: int, say: Callable[..., None]) -> dict[str, Any]:
    """Approve a guard, and put two commands to the real hook. Neither is run."""
    guard = reports.describe_proposal(app, propose_for(app, pattern_id))
    say(
        "\nAgents can ignore a rule, so lessond drafts a guard and tries it on the past:",
        "bold cyan",
    )
    for note in guard["notes"]:
        if note.startswith(("It stops", "It would")):
            say(f"  {note}")
    with coordinator.decide(app) as tx:
        decisions.approve(app, tx, guard["id"], Choice(), BY)
    say("\nApproved. The next day", "bold")
    stopped = []
    for command in ("pnpm add date-fns", "cd web && npm install"):
        event = {"hook_event_name": "PreToolUse", "session_id": "demo-4", "tool_name": "Bash"}
        call = {"cwd": str(app.home / "shop"), "tool_input": {"command": command}}
        answer = enforcing.answer("claude-code", event | call, str(app.folders.data / FOLDER))
        say(f"  agent    $ {command}")
        if answer:
            stopped.append(command)
            reason = answer["hookSpecificOutput"]["permissionDecisionReason"]
            say(
                f"  {reason.partition(' Do not work')[0].replace('lessond ', 'lessond  ', 1)}",
                "red",
            )
    return {"backtest": guard["backtest"], "stopped": stopped}


def _converse(app: App, number: int, say: Callable[..., None]) -> str:
    days_ago, command, user_said = _STORY[number - 1]
    at = app.now() - timedelta(days=days_ago)
    setting = {"sessionId": f"demo-{number}", "cwd": str(app.home / "shop"), "timestamp": str(at)}
    call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}
    lines = [
        {"type": role, "uuid": f"{role}-{number}", **setting, "message": {"content": text}}
        for role, text in (("assistant", [call]), ("user", user_said))
    ]
    log = app.home / f".claude/projects/shop/demo-{number}.jsonl"
    log.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    say(f"\n{at.astimezone():%A}", "bold")
    say(f"  agent    $ {command}")
    say(f"  you      {user_said}")

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        for pattern in reports.list_patterns(app):
            if pattern["sightings"] == number:
                say(f"  lessond  sighting {number}: {pattern['stage']}", "green")
                return str(pattern["stage"])
        time.sleep(0.02)
    raise LessondError("The demo's correction was not noticed in time. Try it again.")
