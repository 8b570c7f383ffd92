"""The command that evolves skills."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson
from lessond.errors import InputError
from lessond.text.display import Json, counted

if TYPE_CHECKING:
    from lessond.evolution.calls import Progress
    from lessond.evolution.subjects import Subject

commands = typer.Typer()


_STYLES = {"improved": "bold green", "failed": "bold red", "skipped": "yellow"}
_COSTS = ("estimated_calls", "estimated_tokens", "most_calls", "most_tokens")


@commands.command()
def evolve(
    path: Annotated[
        Path | None, typer.Argument(metavar="[SKILL]", help="Its name, its folder or its SKILL.md.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every installed skill of yours.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search for edits to a skill, and propose them if they win on unseen cases."""
    if every == (path is not None):
        raise InputError("Give the name or path of one skill, or --all, but not both.")
    from lessond.evolution import evolving
    from lessond.evolution.subjects import keep_corrections, load_subject
    from lessond.evolution.sweep import sweep
    from lessond.skills.installed import find

    app = load_app()

    def act(subject: "Subject") -> Json:
        if dry_run:
            return evolving.estimate(app, subject)
        with evolving.sole_evolver(app), _progress(subject.skill.name) as progress:
            return evolving.evolve(app, subject, progress)

    evolving.required_model(app)
    keep_corrections(app)
    if path:
        outcome = act(load_subject(app, find(app, path)))
        emit(outcome, as_json, _show)
        failed = not dry_run and outcome["verdict"] in ("failed", "skipped")
    else:
        outcomes = list(sweep(app, act, only_promising=False))
        emit(outcomes, as_json, _show_all)
        failed = any(outcome["verdict"] == "failed" for outcome in outcomes)
    raise typer.Exit(int(failed))


@contextmanager
def _progress(skill: str) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from lessond.text.display import visible

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(visible(skill), total=None)
        yield lambda doing, done, total: bar.update(
            task, description=f"{visible(skill)} · {doing}", completed=done, total=total
        )


def _show_all(outcomes: list[Json]) -> None:
    from lessond.cli.screen import say

    if not outcomes:
        say("No skill of yours was found. Name their folders in skills.paths.")
    for outcome in outcomes:
        _show(outcome)
    if runnable := [outcome for outcome in outcomes if not outcome["verdict"]]:
        total = {key: sum(outcome[key] for outcome in runnable) for key in _COSTS}
        say(f"In all, {counted(len(runnable), 'skill')}: {_cost(runnable[0] | total)}", "bold")


def _cost(found: Json) -> str:
    calls, tokens, most_calls, most_tokens = (f"{found[key]:,}" for key in _COSTS)
    return (
        f"about {calls} model calls and {tokens} tokens ({most_calls} and {most_tokens} if it "
        f"stays unclear to the end), of {found['tokens_left']:,} left this week."
    )


def _show(found: Json) -> None:
    from lessond.cli.screen import diff, say

    if verdict := found["verdict"]:
        say(f"{found['skill']}: {verdict}. {found['reason']}", _STYLES.get(verdict, "bold"))
    else:
        say(f"{found['skill']}: {_cost(found)}")
    if found["interval"]:
        low, high = found["interval"]
        say(
            f"  {found['baseline']} → {found['best']}; the gain is {low:+} to {high:+} "
            f"(95% interval), p = {found['p_value']:.4f}"
        )
    if found["llm_calls"]:
        say(f"  {found['llm_calls']:,} model calls, {found['tokens']:,} tokens", "dim")
    if found["artifacts"]:
        say(f"  {found['artifacts']}", "dim")
    if found["proposal"]:
        say(f"  Nothing is changed until you approve it: lessond show {found['proposal']}")
    elif found["diff"]:
        diff(found["diff"])
        say(f"  To test these edits further: lessond evolve {shlex.quote(found['path'])}")
