"""Commands about guards and reminders."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson, Offline, PatternId

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.store.database import Tx

commands = typer.Typer()
guards = typer.Typer()
commands.add_typer(guards, name="guards")


@commands.command()
def guard(pattern_id: PatternId, offline: Offline = False, as_json: AsJson = False) -> None:
    """Propose a guard for a rule, tried on your history, or else a reminder."""
    from lessond.cli import pages, screen
    from lessond.guards.proposing import propose_for
    from lessond.handlers import reports

    app = load_app()
    with screen.busy("Drafting, and trying the draft on your history"):
        proposal_id = propose_for(app, pattern_id, offline=offline)
    emit(reports.describe_proposal(app, proposal_id), as_json, pages.proposal)


@guards.callback(invoke_without_command=True)
def _list(context: typer.Context, as_json: AsJson = False) -> None:
    """List your guards and reminders, let one action through, or pause them."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}
        return
    from lessond.cli import screen
    from lessond.delivery.hook_starts import take_in_stops
    from lessond.guards.kinds import listed

    def show(rows: list[dict[str, Any]]) -> None:
        screen.table(
            ("ID", "Kind", "Where", "State", "Times", "Overridden", "Rule"),
            (
                (
                    *(row["id"], row["kind"], Path(row["project"] or "everywhere").name),
                    *(row["state"], row["stopped"] + row["reminded"], row["overridden"]),
                    f"{row['rule']}\n{row['does']}",
                )
                for row in rows
            ),
            empty="No guard yet. `lessond guard PATTERN` drafts one for a rule.",
        )

    app = load_app()
    take_in_stops(app)
    with app.store.read() as tx:
        emit(listed(app, tx), as_json, show)


@guards.command()
def allow(as_json: AsJson = False) -> None:
    """Let the next action that a guard would stop go through, once."""
    from lessond.guards import in_force

    _override(in_force.allow_once, as_json)


@guards.command()
def pause(
    minutes: Annotated[
        int | None, typer.Argument(metavar="[MINUTES]", help="By default 30.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Turn every guard off for a while."""
    from lessond.guards import in_force

    length = in_force.PAUSE_MINUTES if minutes is None else minutes
    _override(lambda app, tx: in_force.pause(app, tx, length), as_json)


@guards.command()
def resume(as_json: AsJson = False) -> None:
    """End a pause now."""
    from lessond.guards import in_force

    _override(in_force.resume, as_json)


def _override(change: "Callable[[App, Tx], str]", as_json: bool) -> None:
    from lessond.cli import screen
    from lessond.guards import in_force

    app = load_app()
    with app.store.write() as tx:
        message = change(app, tx)
    in_force.follow_rules(app)
    emit({"message": message}, as_json, lambda _: screen.say(message))
