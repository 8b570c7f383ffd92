"""Commands that show how lessond reads things. They learn nothing."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson, Offline

commands = typer.Typer()


@commands.command()
def turns(
    paths: list[Path],
    actions: Annotated[
        bool, typer.Option("--actions", help="Also show the agent's commands and edits.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show exactly what is taken from these logs or folders."""
    from lessond.app.history import Action
    from lessond.handlers.trial import preview
    from lessond.store.database import stamp

    rows = []
    for step in preview(load_app(), paths, with_actions=actions):
        row: dict[str, Any] = {"agent": step.agent, "conversation": step.conversation}
        if isinstance(step, Action):
            row |= {"at": stamp(step.at), "project": step.project, **asdict(step.effect)}
            row |= {"refused": step.refused, "kind": type(step.effect).__name__.lower()}
        else:
            row |= {"id": step.id, "at": stamp(step.at), "project": step.origin.project}
            row |= {"skill": step.origin.skill, "text": step.text}
            row |= {"previous": step.exchange.previous} | ({"kind": "message"} if actions else {})
        rows.append(row)
    emit(rows, as_json, _as_conversations)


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


def _as_conversations(rows: list[dict[str, Any]]) -> None:
    from lessond.cli import screen
    from lessond.text.display import counted

    for row in rows:
        if "refused" not in row:
            about = (screen.when(row["at"]), row["agent"], row["project"], row["skill"])
            screen.say("  ".join(filter(None, about)), "dim")
            screen.say(f"{row['text']}\n")
            continue
        if row["kind"] == "edit":
            did = f"edit {row['path']} (adds {counted(len(row['added'].splitlines()), 'line')})"
        else:
            did = f"$ {row['text']}"
        screen.say(f"  {'refused: ' if row['refused'] else ''}{did}\n", "cyan")


def _as_table(rows: list[dict[str, Any]]) -> None:
    from lessond.cli import screen

    headings = ["#", *(key.capitalize() for row in rows[:1] for key in row)]
    screen.table(headings, ((number, *row.values()) for number, row in enumerate(rows, 1)))
