"""Commands that wire lessond into the agents."""

from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def hook(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The agent that is calling.")],
    data: Annotated[str | None, typer.Option(metavar="FOLDER", help="The data folder.")] = None,
) -> None:
    """Answer an agent's hook. `connect` has the agent run this."""
    from lessond.hook import run

    run(agent, data)
