"""What the commands share: their options, the app, and the choice between JSON and prose."""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from lessond.app import App

T = TypeVar("T")

BY = "the command line"  # as a decision records it


def number(text: str) -> int:
    """An id, as typed or as a card shows it."""
    digits = text.removeprefix("#")
    if not digits.isdecimal() or len(digits) > 15:
        raise typer.BadParameter("give its number, such as 3")
    return int(digits)


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Offline = Annotated[bool, typer.Option("--offline", help="Do not use the model.")]
ProposalId = Annotated[
    int, typer.Argument(metavar="ID", parser=number, help="The proposal's number.")
]
PatternId = Annotated[
    int, typer.Argument(metavar="PATTERN", parser=number, help="The pattern's number.")
]


def load_app(*, chatty: bool = False) -> "App":
    import logging

    from lessond.app import App
    from lessond.daemon.logging import configure_logging

    app = App.load()
    configure_logging(app.env, logging.INFO if chatty else logging.WARNING)
    return app


def emit(document: T, as_json: bool, show: Callable[[T], object]) -> None:
    if as_json:
        print(json.dumps(document, indent=2 if sys.stdout.isatty() else None, default=str))
    else:
        show(document)
