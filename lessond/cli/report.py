"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson

commands = typer.Typer()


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
    emit({"path": str(path), "headline": str(contents.headline)}, as_json, _show)


def _show(written: dict[str, str]) -> None:
    from lessond.cli import screen

    screen.say(written["headline"], "bold")
    screen.say(f"Open {Path(written['path']).as_uri()}")
