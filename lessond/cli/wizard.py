"""The conversation of `lessond init`. It asks only about what flags and the config leave open."""

import os
import re
import sys
from typing import Any

import typer

from lessond.cli import first_lessons, screen
from lessond.cli.common import load_app
from lessond.cli.model_choice import WHAT_IS_SENT, ask_for_model
from lessond.config.folders import home_of
from lessond.config.loading import load_settings
from lessond.config.settings import TelegramSettings
from lessond.config.variables import with_stored
from lessond.errors import InputError
from lessond.handlers import reports
from lessond.setup import first_look
from lessond.setup.config_file import ConfigFile
from lessond.text.display import counted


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
        first_lessons.read_history(app, quiet=self._quiet, cost_is_known=was_asked)
        return {
            "config": str(self._config.path),
            "agents": agents,
            "model": app.settings.llm and app.settings.llm.provider,
            "telegram": app.settings.telegram.enabled,
            **first_look.findings(app),
        }

    def show_result(self, found: dict[str, Any]) -> None:
        first_lessons.show(found)
        app = load_app()
        if self._ask:
            first_lessons.offer_to_walk_through(app, found["repeated"])
        screen.say("\nNext:", "bold")
        if waiting := len(reports.inbox(app)):
            screen.say(f"  lessond inbox --review    decide on {counted(waiting, 'proposal')}")
        screen.say("  lessond run               watch your agents, in this terminal")
        screen.say("  lessond service install   or in the background, from login")

    def _choose_model(self, flags: dict[str, Any]) -> bool:
        """True if that took a question."""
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
