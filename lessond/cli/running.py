"""Commands that run lessond and report on it."""

from pathlib import Path
from typing import Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson
from lessond.cli.quick import print_status, run_daemon

commands = typer.Typer()


@commands.command()
def run(
    once: Annotated[
        bool, typer.Option("--once", help="Catch up, do what is due, and exit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Watch the agents' logs and skills, and learn from them."""
    run_daemon(once, as_json)


@commands.command("status")
def show_status(as_json: AsJson = False) -> None:
    """Show what has been read, what waits and what is wrong."""
    print_status(as_json)


@commands.command()
def demo(as_json: AsJson = False) -> None:
    """See a correction become a rule, in a temporary folder."""
    from lessond.cli.demo import play

    emit(play(quiet=as_json), as_json, lambda _: None)


@commands.command()
def report(
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write here, not to report.html in the data folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page on your rules, skills, inbox and spend."""
    from lessond.report import page
    from lessond.report.contents import gather

    app = load_app()
    contents = gather(app)
    path = page.write(app, contents, output)
    emit({"path": str(path), "headline": str(contents.headline)}, as_json, _show_report)


def _show_report(written: dict[str, str]) -> None:
    from lessond.cli import screen

    screen.say(written["headline"], "bold")
    screen.say(f"Open {Path(written['path']).as_uri()}")
