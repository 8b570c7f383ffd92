"""`context`, `inbox`, `status` and `run`, which do without typer to start quickly and stay small.

Each imports only what it uses. Their help, and any mistake in their options, is left to typer.
"""

import gc
import json
import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lessond.cli.common import emit, load_app

DEFAULT_BUDGET = 1000
_EVENT_SECONDS = 0.2


def ran_directly(arguments: list[str]) -> bool:
    """Run the command if it is one of these four and is well formed, and say whether it was."""
    match arguments:
        case ["inbox" | "status" as name, *options] if options in ([], ["--json"]):
            # Collecting garbage, now or at the exit, would only walk through what was imported.
            # Nothing is closed by the collector then, so each command closes its store.
            gc.disable()
            (print_inbox if name == "inbox" else print_status)(as_json=bool(options))
            gc.freeze()
        # At a terminal it may ask a question, and typer answers a Ctrl-C there.
        case ["run", *options] if set(options) <= {"--once", "--json"} and not os.isatty(0):
            run_daemon("--once" in options, "--json" in options)
        case ["context", *options] if parsed := _context_options(options):
            print_context(**parsed)
        case _:
            return False
    return True


def print_inbox(as_json: bool) -> None:
    """List the open proposals. That takes no setting, so the config is not loaded."""
    from lessond.cli import pages
    from lessond.config.folders import Folders
    from lessond.store import proposals
    from lessond.store.database import Store
    from lessond.store.restoring import finish_restore

    folders = Folders.of(os.environ)
    finish_restore(folders)
    with closing(Store(folders.database)) as store, store.read() as tx:
        listed = [proposal.summary() for proposal in proposals.inbox(tx)]
    emit(listed, as_json, pages.inbox)
    if listed and not as_json:
        note_seen(folders.data, listed[-1]["id"])


def note_seen(data: Path, newest: int) -> None:
    """Stop announcing the proposals that the user has just been shown."""
    from lessond.cli.agent_shell import is_an_agents_shell
    from lessond.hook import prepared

    if not is_an_agents_shell(os.environ):
        with suppress(OSError):
            (data / prepared.FOLDER / prepared.SEEN).write_bytes(b"%d" % newest)
            (data / prepared.FOLDER / prepared.NOTICE).unlink()


def print_status(as_json: bool) -> None:
    from lessond.app import App
    from lessond.cli import pages
    from lessond.handlers.status import status

    app = App.load()
    with closing(app.store):
        emit(status(app), as_json, pages.status)


def run_daemon(once: bool, as_json: bool) -> None:
    # Importing and parsing JSON make millions of containers, and by default every 700 of them
    # would set off the cycle collector.
    gc.set_threshold(50_000)
    from lessond.daemon import process
    from lessond.daemon.lean import import_without
    from lessond.handlers.status import status
    from lessond.log import log

    import_without("structlog", "rich")  # for coloured tracebacks
    app = load_app(chatty=True)
    if app.settings.telegram.enabled:
        # For Telegram Passport, and for httpx's own command.
        import_without("telegram", "cryptography", "httpx._main")
    if not as_json and sys.stdin and sys.stdin.isatty():
        from lessond.cli.model_choice import offer_on_first_run

        app = load_app(chatty=True) if offer_on_first_run(app) else app
    (process.run_once if once else process.serve)(app)
    if once or as_json:
        emit(
            status(app),
            as_json,
            lambda s: log.info("done", turns=s["turns"], inbox=s["inbox"]),
        )


def print_context(project: Path, budget: int, user: str | None, hook: bool, as_json: bool) -> None:
    from lessond.memory.briefing import context
    from lessond.text.display import estimate_tokens

    caller = _calling_agent() if hook else None
    if caller and user is None and _is_connected(caller):
        return
    text = context(os.environ, str(project.absolute()), user, budget, as_hook=hook, agent=caller)
    if hook:
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        print(json.dumps({"hookSpecificOutput": output}))
    elif as_json:
        print(json.dumps({"context": text, "tokens": estimate_tokens(text)}, indent=2))
    else:
        print(text, end="")


def _calling_agent() -> str | None:
    """The agent that runs this hand-written hook, if its event shows that."""
    import select

    try:
        # An agent sends its event at once. A person or a script may never close the input.
        is_sent = not os.isatty(0) and select.select([0], [], [], _EVENT_SECONDS)[0]
        log = json.loads(os.read(0, 1 << 16) if is_sent else b"")["transcript_path"]
    except (OSError, ValueError, LookupError, TypeError):
        return None
    if not log:
        return "codex"  # the only one that starts conversations without a log
    from lessond.agents.registry import AGENTS

    homes = {name: agent.home(os.environ) for name, agent in AGENTS.items() if agent.home}
    real = Path(log).resolve()
    return next((name for name in homes if real.is_relative_to(homes[name].resolve())), None)


def _is_connected(agent: str) -> bool:
    from lessond.agents.agent import HookState
    from lessond.agents.registry import AGENTS

    return AGENTS[agent].hook_state(os.environ) is HookState.ON


def _context_options(arguments: list[str]) -> dict[str, Any] | None:
    import argparse

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--project", type=Path, default=Path())
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    parser.add_argument("--user")
    parser.add_argument("--hook", action="store_true")
    parser.add_argument("--json", action="store_true", dest="as_json")
    try:
        options, unknown = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        return None
    return None if unknown or options.budget < 0 else vars(options)
