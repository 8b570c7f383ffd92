"""Commands that run lessond and report on it."""

import gc
import sys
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
    from lessond.handlers import status as health
    from lessond.log import log

    app = load_app(chatty=True)
    if not as_json and sys.stdin and sys.stdin.isatty():
        from lessond.cli.model_choice import offer_on_first_run

        app = load_app(chatty=True) if offer_on_first_run(app) else app
    # Parsing JSON makes millions of containers that die at once, and by default every 700 of
    # them would set off the cycle collector.
    gc.set_threshold(50_000)
    (process.run_once if once else process.serve)(app)
    if once or as_json:
        emit(
            health.status(app),
            as_json,
            lambda s: log.info("done", turns=s["turns"], inbox=s["inbox"]),
        )


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show what has been read, what waits and what is wrong."""
    print_status(as_json)


@commands.command()
def demo(as_json: AsJson = False) -> None:
    """See a correction become a rule, in a temporary folder."""
    from lessond.cli.demo import play

    emit(play(quiet=as_json), as_json, lambda _: None)
