"""The options and arguments that several commands take."""

from typing import Annotated

import typer


def number(text: str) -> int:
    """Parse an id, with or without the # that a card shows before it."""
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
