"""Commands that run lessond and report on it."""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson
from lessond.cli.quick import print_status

commands = typer.Typer()


@commands.command()
def run(
    once: Annotated[
        bool, typer.Option("--once", help="Catch up, do what is due, and exit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Watch the agents' logs and skills, and learn from them."""
    from lessond.daemon import process
    from lessond.daemon.lean import import_without
    from lessond.handlers.status import status
    from lessond.log import log

    import_without("structlog", "rich")  # for coloured tracebacks
    app = load_app(chatty=True)
    if app.settings.telegram.enabled:
        # For Telegram Passport, and for httpx's own command.
        import_without("telegram", "cryptography", "httpx._main")
    if not as_json and sys.stdin and sys.stdin.isatty():
        from lessond.cli.model_choice import offer_on_first_run

        app = load_app(chatty=True) if offer_on_first_run(app) else app
    # Parsing JSON makes millions of containers that die at once, and by default every 700 of
    # them would set off the cycle collector.
    gc.set_threshold(50_000)
    (process.run_once if once else process.serve)(app)
    if once or as_json:
        emit(
            status(app),
            as_json,
            lambda s: log.info("done", turns=s["turns"], inbox=s["inbox"]),
        )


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
