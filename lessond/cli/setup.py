"""Commands that set lessond up and check it."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson

commands = typer.Typer()
service = typer.Typer(help="Run lessond in the background from login.", no_args_is_help=True)
commands.add_typer(service, name="service")

Provider = Literal["openai", "anthropic", "claude-cli", "codex-cli"]


@commands.command()
def init(
    provider: Annotated[Provider | None, typer.Option(help="Use a model.")] = None,
    base_url: Annotated[str | None, typer.Option(help="The model server's address.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable with the key.")] = None,
    telegram_token: Annotated[str | None, typer.Option(help="The bot's token.")] = None,
    chat_id: Annotated[int | None, typer.Option(help="Skip pairing by giving the chat.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set up a model and Telegram, both optional, and see what you keep repeating."""
    from lessond.cli.wizard import Wizard

    wizard = Wizard(ask=not (yes or as_json), quiet=as_json)
    llm = {"provider": provider, "base_url": base_url, "model": model, "api_key_env": api_key_env}
    emit(wizard.run(llm, telegram_token, chat_id), as_json, wizard.show_result)


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the config, logs, files, database, model and bot, and say how to fix them."""
    import logging
    import os

    from lessond.daemon.logging import configure_logging
    from lessond.setup.doctor import examine

    configure_logging(os.environ, logging.WARNING)
    checks = [asdict(finding) for finding in examine()]
    failed = [check["check"] for check in checks if check["status"] == "fail"]
    emit({"ok": not failed, "checks": checks}, as_json, _show_checks)
    if failed:
        raise typer.Exit(2 if "config" in failed else 1)


@service.command()
def install(
    start: Annotated[bool, typer.Option(help="Also start it now.")] = True, as_json: AsJson = False
) -> None:
    """Install a systemd user unit, or a launchd agent on macOS."""
    from lessond.setup.service import service_for

    found = service_for(load_app())
    found.install(start=start)
    emit(found.status(), as_json, _show_service)


@service.command()
def uninstall(as_json: AsJson = False) -> None:
    """Stop the service and remove it. Your data and rules stay."""
    from lessond.setup.service import service_for

    found = service_for(load_app())
    found.uninstall()
    emit(found.status(), as_json, _show_service)


@service.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the service is installed and active."""
    from lessond.setup.service import service_for

    emit(service_for(load_app()).status(), as_json, _show_service)


def _show_checks(result: dict[str, Any]) -> None:
    from lessond.cli.screen import say

    for check in result["checks"]:
        style = {"ok": "", "warn": "yellow", "fail": "red"}[check["status"]]
        say(f"{check['status']:5} {check['check']:15} {check['detail']}", style)
        for name, value in (check["understood"] or {}).items():
            if value:
                say(f"{'':22}{name}: {_in_words(value)}", "dim")
        if check["fix"]:
            say(f"{'':22}Fix: {check['fix']}")


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_in_words, value))
    if isinstance(value, dict):
        name, *details = value.values()
        listed = ", ".join(_in_words(d) for d in details if d and not isinstance(d, bool))
        return f"“{name}” ({listed})" if listed else f"“{name}”"
    return str(value)


def _show_service(found: dict[str, object]) -> None:
    from lessond.cli.screen import say

    state = "active" if found["active"] else "not active"
    say(f"{found['file']} is installed and {state}." if found["installed"] else "Not installed.")
