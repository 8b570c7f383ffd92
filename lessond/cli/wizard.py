"""The conversation of `lessond init`. It asks only about what flags and the config leave open."""

import os
import shutil
import sys
from typing import Any

import typer

from lessond.cli import screen
from lessond.cli.common import load_app
from lessond.config.folders import home_of
from lessond.config.loading import load_settings
from lessond.config.settings import TelegramSettings
from lessond.config.variables import with_stored
from lessond.errors import InputError
from lessond.learning.display import counted
from lessond.llm.settings import LlmSettings
from lessond.setup import first_look
from lessond.setup.config_file import ConfigFile

_WHAT_IS_SENT = (
    "A model is sent each message that you type to an agent, with the end of the reply before it,\n"
    "and the skills that it scores or evolves. Secrets are redacted first, and it has a budget of\n"
    "300,000 tokens a day, and 2 million a week for evolving skills."
)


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
        self._choose_model(llm)
        self._connect_telegram(token, chat_id)
        self._config.save()
        self._say(f"\nThe settings are in {self._config.path}.")
        app = load_app()
        if model := app.settings.llm:
            self._say(f"Your messages will be sent to {model.base_url or model.provider}.")
        return {
            "config": str(self._config.path),
            "agents": agents,
            "model": app.settings.llm and app.settings.llm.provider,
            "telegram": app.settings.telegram.enabled,
            **first_look.repeated(app),
        }

    def show_result(self, found: dict[str, Any]) -> None:
        read = f"\nIn {counted(found['turns'], 'message')} of yours,"
        if found["repeated"]:
            screen.say(f"{read} this is what you have kept telling your agents:\n", "bold")
        screen.table(
            ("Times", "Last", "Lesson"),
            ((p["sightings"], screen.when(p["last_seen"]), p["rule"]) for p in found["repeated"]),
            empty=f"{read} no correction comes up twice yet." if found["turns"] else "",
        )
        screen.say("\nNext:", "bold")
        if found["inbox"]:
            screen.say(
                f"  lessond inbox --review    decide on {counted(found['inbox'], 'proposal')}"
            )
        screen.say("  lessond run               watch your agents, in this terminal")
        screen.say("  lessond service install   or in the background, from login")

    def _choose_model(self, flags: dict[str, Any]) -> None:
        if any(flags.values()):
            if not (flags["provider"] or flags["base_url"] or self._config.has_model):
                raise InputError(
                    "Say where the model is, with --provider or --base-url. Nothing was changed."
                )
            self._say(f"\n{_WHAT_IS_SENT}")
            self._config.set("llm", **flags)
        elif self._ask and not self._config.has_model:
            self._say(f"\nA model finds about twice as many lessons.\n{_WHAT_IS_SENT}\n")
            self._config.set("llm", **_ask_for_model())

    def _connect_telegram(self, token: str | None, chat_id: int | None) -> None:
        config, known = self._config, self._config.get("telegram", "token")
        if not token and not known and self._ask:
            self._say("\nTo approve from your phone, make a new bot with @BotFather in Telegram.")
            question = "Its token (or Enter to decide in the terminal)"
            token = typer.prompt(question, "", hide_input=True, show_default=False).strip() or None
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


def _ask_for_model() -> dict[str, str]:
    offers = {"None: nothing leaves this machine": ""}
    for command in ("claude", "codex"):
        if shutil.which(command):
            offers[f"The {command} command, on your subscription"] = f"{command}-cli"
    offers |= {
        "A local server, such as Ollama or llama.cpp": "local",
        "An Anthropic API key": "anthropic",
        "An OpenAI-compatible API key": "openai",
    }
    numbered = dict(enumerate(offers, 1))
    for number, offer in numbered.items():
        screen.say(f"  {number}. {offer}")
    while (number := typer.prompt("Which", 1)) not in numbered:
        screen.say(f"Give a number from 1 to {len(numbered)}.")
    provider = offers[numbered[number]]
    if provider == "local":
        url = typer.prompt("Its address", "http://127.0.0.1:11434/v1")
        return {"provider": "openai", "base_url": url, "model": typer.prompt("The model's name")}
    if provider not in ("anthropic", "openai"):
        return {"provider": provider} if provider else {}
    return {
        "provider": provider,
        "base_url": typer.prompt(
            "Its address", LlmSettings.model_validate({"provider": provider}).base_url
        ),
        "model": typer.prompt("The model's name"),
        "api_key_env": typer.prompt(
            "The variable that holds the key", f"{provider.upper()}_API_KEY"
        ),
    }


def _show_code(bot: str, code: str) -> None:
    # On stderr, since it is needed with --json as well.
    print(f"\nOpen https://t.me/{bot}?start={code} or send @{bot}: /start {code}", file=sys.stderr)
