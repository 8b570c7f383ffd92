"""Commands that show how lessond reads things. They learn nothing."""

from pathlib import Path
from typing import Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson, Offline

commands = typer.Typer()


@commands.command()
def turns(paths: list[Path], as_json: AsJson = False) -> None:
    """Show exactly what is taken from these logs or folders."""
    from lessond.cli import screen
    from lessond.handlers.trial import preview
    from lessond.store.database import stamp

    def show(rows: list[dict[str, Any]]) -> None:
        for row in rows:
            about = (screen.when(row["at"]), row["agent"], row["project"], row["skill"])
            screen.say("  ".join(filter(None, about)), "dim")
            screen.say(f"{row['text']}\n")

    rows = [
        {
            "agent": message.agent,
            "conversation": message.conversation,
            "id": message.id,
            "at": stamp(message.at),
            "project": message.origin.project,
            "skill": message.origin.skill,
            "text": message.text,
            "previous": message.exchange.previous,
        }
        for message in preview(load_app(), paths)
    ]
    emit(rows, as_json, show)


@commands.command()
def detect(file: Path, offline: Offline = False, as_json: AsJson = False) -> None:
    """Classify messages, given as JSON Lines of {text, previous}."""
    from lessond.handlers import trial

    emit(trial.detect_file(load_app(), file, offline=offline), as_json, _as_table)


@commands.command()
def compare(file: Path, offline: Offline = False, as_json: AsJson = False) -> None:
    """Compare pairs of lessons, given as JSON Lines of {a, b}."""
    from lessond.handlers import trial

    emit(trial.compare_file(load_app(), file, offline=offline), as_json, _as_table)


def _as_table(rows: list[dict[str, Any]]) -> None:
    from lessond.cli import screen

    headings = ["#", *(key.capitalize() for row in rows[:1] for key in row)]
    screen.table(headings, ((number, *row.values()) for number, row in enumerate(rows, 1)))
