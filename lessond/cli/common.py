"""What the commands share: loading the app, and the choice between JSON and prose."""

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from lessond.app import App

T = TypeVar("T")

BY = "the command line"  # as a decision records it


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
