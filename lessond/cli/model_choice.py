"""Asking which model is to read the user's messages. Nothing is sent without the answer."""

import os
import shutil
import sys
from collections.abc import Mapping

import typer

from lessond.app import App
from lessond.cli import screen
from lessond.cli.agent_shell import is_an_agents_shell
from lessond.config.llm import DEFAULT_URLS
from lessond.config.variables import with_stored
from lessond.daemon.process import take_in_unless_running
from lessond.setup import first_look
from lessond.setup.config_file import ConfigFile
from lessond.text.display import counted
from lessond.text.redaction import redact

WHAT_IS_SENT = (
    "A model is sent each message that you type to an agent, with the end of the reply before it,\n"
    "the rules in your instruction files, and the skills that it scores or evolves. Secrets are\n"
    "redacted and pastes are cut first. It has a budget of 300,000 tokens a day, and 2 million a\n"
    "week for evolving skills."
)
_WHY = "A model finds most of the habits in a history. Without one, lessond finds only a few."
_AGENTS = {"claude": "claude-code", "codex": "codex"}  # by their commands
_CLAUDES_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")


def ask_for_model(app: App) -> dict[str, str]:
    """Ask the user for a model, and return its [llm] settings, which are empty for none."""
    with screen.busy("Looking through your agents' logs"):
        take_in_unless_running(app)
    commands = [command for command in _AGENTS if shutil.which(command)]
    screen.say(f"\n{_WHY}\n\n{WHAT_IS_SENT}\n\n{what_it_costs(app)}\n")
    if not commands:
        return _ask_for_server()
    used = first_look.messages_by_agent(app)
    command = max(commands, key=lambda name: used.get(_AGENTS[name], 0))
    settings, where = _as_it_runs_here(command, app.env)
    screen.say(
        f"Recommended: your own `{command}`. Messages to any of your agents then go to\n{where}."
    )
    if typer.confirm("Have it read them?", default=None):
        return settings
    screen.say("Nothing is sent. For another model, such as a local one: lessond init --help")
    return {}


def what_it_costs(app: App) -> str:
    cost = first_look.cost_of_reading(app)
    if not cost.messages:
        return "There is no history to read yet."
    time = f"about {counted(cost.minutes, 'minute')}"
    if cost.days > 1:
        time = f"{time} for the newest, and the budget spreads the rest over {cost.days} days"
    return (
        f"Reading your {counted(cost.messages, 'message')} takes about "
        f"{round(cost.tokens, -3):,} tokens and {time}."
    )


def offer_on_first_run(app: App) -> bool:
    """Offer a model if there is no config yet, and return True if one was written.

    The config is written whatever the answer, so that the question is asked only once.
    """
    env = with_stored(os.environ)
    is_first = not (app.folders.config_file.exists() or app.settings.llm)
    at_a_terminal = sys.stdout.isatty() and not is_an_agents_shell(env)
    if not (is_first and at_a_terminal and any(map(shutil.which, _AGENTS))):
        return False
    config = ConfigFile(env)
    config.set("llm", **ask_for_model(app))
    config.save()
    return True


def _as_it_runs_here(command: str, env: Mapping[str, str]) -> tuple[dict[str, str], str]:
    """Return the settings for this command, and in words where it sends messages."""
    if command == "codex":
        return {"provider": "codex-cli"}, "OpenAI, on its login"
    url, key = env.get("ANTHROPIC_BASE_URL", ""), next(filter(env.get, _CLAUDES_KEYS), "")
    settings = {"provider": "claude-cli", "base_url": url, "api_key_env": key}
    place = redact(url) or "Anthropic, or the server that its settings name"
    payer = f"on the key in {key}" if key else "on its login"
    return {name: value for name, value in settings.items() if value}, f"{place}, {payer}"


def _ask_for_server() -> dict[str, str]:
    offers = {
        "None: nothing leaves this machine": "",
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
    if not provider:
        return {}
    return {
        "provider": provider,
        "base_url": typer.prompt("Its address", DEFAULT_URLS[provider]),
        "model": typer.prompt("The model's name"),
        "api_key_env": typer.prompt(
            "The variable that holds the key", f"{provider.upper()}_API_KEY"
        ),
    }
