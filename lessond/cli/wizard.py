"""The conversation of `lessond init`. It asks only about what flags and the config leave open."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from lessond.app import App
from lessond.cli import screen
from lessond.cli.common import load_app
from lessond.cli.connecting import offer_to_connect
from lessond.cli.model_choice import WHAT_IS_SENT, ask_for_model, what_it_costs
from lessond.cli.review import walk_through, word_it
from lessond.config.folders import home_of
from lessond.config.loading import load_settings
from lessond.config.settings import TelegramSettings
from lessond.config.variables import with_stored
from lessond.daemon.process import catch_up_unless_running, take_in_unless_running
from lessond.errors import InputError
from lessond.handlers import reports
from lessond.setup import first_look
from lessond.setup.config_file import ConfigFile
from lessond.text.display import Json, counted, excerpt

_LOOK_SECONDS = 0.5
_QUOTES = 2
_QUOTE_CHARS = 160


class Wizard:
    def __init__(self, *, ask: bool, quiet: bool) -> None:
        self._ask = ask and sys.stdin.isatty()
        self._quiet = quiet
        self._config = ConfigFile(with_stored(os.environ))

    def run(self, llm: dict[str, Any], token: str | None, chat_id: int | None) -> dict[str, Any]:
        agents = first_look.agents_here({**os.environ, "HOME": str(home_of(os.environ))})
        if not self._quiet:
            rows = (agent.values() for agent in agents)
            screen.table(("Agent", "Logs", "Skills"), map(list, rows), "No agent is installed yet.")
        was_asked = self._choose_model(llm)
        self._connect_telegram(token, chat_id)
        self._config.save()
        self._say(f"\nThe settings are in {self._config.path}.")
        app = load_app()
        if model := app.settings.llm:
            self._say(f"Your messages will be sent to {model.base_url or model.provider}.")
        _read_history(app, quiet=self._quiet, cost_is_known=was_asked)
        return {
            "config": str(self._config.path),
            "agents": agents,
            "model": app.settings.llm and app.settings.llm.provider,
            "telegram": app.settings.telegram.enabled,
            **first_look.findings(app),
        }

    def show_result(self, found: dict[str, Any]) -> None:
        _show_lessons(found)
        app = load_app()
        question = "\nGo through them now? Nothing is written without your yes"
        if self._ask and (lessons := found["repeated"]) and typer.confirm(question, True):
            walk_through(app, (each["proposal"] or word_it(app, each) for each in lessons))
        if self._ask:
            offer_to_connect(app)
        screen.say("\nNext:", "bold")
        if not self._ask:
            screen.say("  lessond connect           give your agents your rules and memories")
        if waiting := len(reports.inbox(app)):
            screen.say(f"  lessond inbox --review    decide on {counted(waiting, 'proposal')}")
        screen.say("  lessond run               watch your agents, in this terminal")
        screen.say("  lessond service install   or in the background, from login")

    def _choose_model(self, flags: dict[str, Any]) -> bool:
        """Set the model from the flags or by asking, and return True if the user was asked."""
        if any(flags.values()):
            if not (flags["provider"] or flags["base_url"] or self._config.has_model):
                raise InputError(
                    "Say where the model is, with --provider or --base-url. Nothing was changed."
                )
            self._say(f"\n{WHAT_IS_SENT}")
            self._config.set("llm", **flags)
        elif self._ask and not self._config.has_model:
            self._config.set("llm", **ask_for_model(load_app()))
            return True
        return False

    def _connect_telegram(self, token: str | None, chat_id: int | None) -> None:
        config, known = self._config, self._config.get("telegram", "token")
        if not token and not known and self._ask:
            self._say("\nTo approve from your phone, make a new bot with @BotFather in Telegram.")
            question = "Its token (or Enter to decide in the terminal)"
            config.save()  # so that a pairing that fails does not cost the choice of a model
            while token := typer.prompt(question, "", hide_input=True, show_default=False).strip():
                if re.fullmatch(r"\d+:[\w-]+", token):
                    break
                self._say("A token looks like 123456789:AAE…. Paste all of it, or press Enter.")
            token = token or None
        paired = config.get("telegram", "chat_id") and token in (None, known)
        config.set("telegram", token=token, chat_id=chat_id)
        if chat_id or paired or not (token or known):
            return
        from lessond.telegram.pairing import pair

        url = config.get("telegram", "base_url") or TelegramSettings().base_url
        given = {"token": token or known, "base_url": url, "chat_id": 1}
        checked = load_settings(config.path, {}, {"telegram": given}).telegram
        found = pair(checked, with_stored(os.environ), _show_code)
        config.set("telegram", chat_id=found.chat_id)
        if found.chat_id != found.user_id and not config.get("telegram", "allowed_users"):
            config.set("telegram", allowed_users=[found.user_id])
        self._say("Paired.")

    def _say(self, text: str) -> None:
        if not self._quiet:
            screen.say(text)


def _show_code(bot: str, code: str) -> None:
    # On stderr, since it is needed with --json as well.
    print(f"\nOpen https://t.me/{bot}?start={code} or send @{bot}: /start {code}", file=sys.stderr)


def _read_history(app: App, *, quiet: bool, cost_is_known: bool) -> None:
    with screen.busy("Looking through your agents' logs"):
        take_in_unless_running(app)
    if app.model is None or quiet:
        catch_up_unless_running(app)
        return
    if first_look.waiting_messages(app) and not cost_is_known:
        screen.say(what_it_costs(app))
    try:
        with _progress(app):
            catch_up_unless_running(app)
    except KeyboardInterrupt:
        screen.say("Stopped. What was read is kept, and `lessond run` reads the rest.")
    finally:
        app.model.close()


def _show_lessons(found: Json) -> None:
    read = f"\nIn {counted(found['turns'], 'message')} of yours,"
    if found["repeated"]:
        screen.say(f"{read} this is what you have kept telling your agents:", "bold")
    elif found["turns"]:
        screen.say(f"{read} no new lesson has come up twice yet.")
    for rank, lesson in enumerate(found["repeated"], 1):
        rule = lesson["rule"] if lesson["stands_alone"] else "(for you to put into words)"
        screen.say(f"\n{rank:2}. {rule}", "bold cyan")
        screen.say(f"    {counted(lesson['conversations'], 'conversation')}; {_next_step(lesson)}")
        for quote in lesson["quotes"][:_QUOTES]:
            screen.say(f"    “{excerpt(quote, _QUOTE_CHARS)}”", "dim")
    if found["already_held"]:
        screen.say("\nYou have had to repeat these although a file of yours says them:", "bold")
    for lesson in found["already_held"]:
        often = counted(lesson["conversations"], "conversation")
        screen.say(f"  {lesson['rule']}  ({often}; {lesson['own_file']})")
    if found["missed"]:
        screen.say(f"\n{found['missed']}")
    for warning in found["warnings"]:
        screen.say(f"\nWarning: {warning}", "yellow")


def _next_step(lesson: Json) -> str:
    if lesson["proposal"]:
        return f"lessond approve {lesson['proposal']}"
    if lesson["stands_alone"]:
        return f"not proposed yet; lessond pattern reopen {lesson['id']}"
    return f'lessond pattern reword {lesson["id"]} "…"'


@contextmanager
def _progress(app: App) -> Iterator[None]:
    """Show progress on stderr: a bar in a terminal, and otherwise a line for each step."""
    total, done, console = first_look.waiting_messages(app), threading.Event(), Console(stderr=True)
    columns = ("{task.description}", BarColumn(), "{task.completed} messages", TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    # One step more than the messages, since wording the lessons follows the last of them.
    task = bar.add_task("Reading, newest first", total=total + 1)

    def follow() -> None:
        shown = 0
        while not done.wait(_LOOK_SECONDS):
            read = max(0, total - first_look.waiting_messages(app))
            doing = "Reading, newest first" if read < total else "Comparing and wording"
            bar.update(task, completed=read, description=doing)
            if read > shown and not console.is_terminal:
                console.print(f"Read {read:,} of {counted(total, 'message')}.", highlight=False)
            shown = read
        app.store.close()

    follower = threading.Thread(target=follow, daemon=True)
    with bar:
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()
