"""Commands that wire lessond into the agents."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson
from lessond.errors import InputError

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.delivery.connecting import Plan

commands = typer.Typer()

Agents = Annotated[
    list[str] | None, typer.Argument(metavar="[AGENT]...", help="By default, all that are here.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


@commands.command()
def connect(agents: Agents = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Have your agents get rules and memories from lessond when a conversation starts."""
    app = load_app()
    plans = _plans(app, agents, connect=True)
    if not as_json:
        _show_changes(app, plans)
    if not yes and any(plan.writes for plan in plans):
        if as_json or not sys.stdin.isatty():
            raise InputError("Nothing was changed. Add --yes to change your agents' files.")
        typer.confirm("\nMake these changes?", True, abort=True)
    _leave(_carry_out(app, plans, as_json))


@commands.command()
def disconnect(agents: Agents = None, yes: Yes = False, as_json: AsJson = False) -> None:
    """Take out what `connect` added. Rules go back into files that the agents load."""
    app = load_app()
    plans = _plans(app, agents, connect=False)
    if not as_json:
        _show_changes(app, plans)
    _leave(_carry_out(app, plans, as_json))


@commands.command()
def uninstall(
    remove_rules: Annotated[
        bool, typer.Option("--remove-rules", help="Also take the rules out of your files.")
    ] = False,
    delete_data: Annotated[
        bool, typer.Option("--delete-data", help="Also delete the data, memories and settings.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Disconnect every agent and remove the service. Rules and data stay unless you say so."""
    from lessond.setup import uninstalling
    from lessond.text.display import counted

    app = load_app()
    if not yes:
        if as_json or not sys.stdin.isatty():
            raise InputError(
                "Nothing was changed; add --yes to go on. Your rules and data then stay, unless "
                "you also add --remove-rules or --delete-data."
            )
        typer.confirm("Disconnect every agent and remove the service?", abort=True)
        if count := len(uninstalling.rules_in_files(app)):
            question = f"Also take {counted(count, 'approved rule')} out of your agents' files?"
            remove_rules = typer.confirm(question, remove_rules)
        question = f"Also delete your lessons, memories and settings, in {_folders(app)}, for good?"
        delete_data = typer.confirm(question, delete_data)
    done = uninstalling.uninstall(app, remove_rules=remove_rules, delete_data=delete_data)
    emit(done, as_json, lambda _: _show_uninstalled(app, done))
    _leave(done["agents"])
    if done["problems"]:
        raise typer.Exit(1)


@commands.command()
def hook(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The agent that is calling.")],
    data: Annotated[str | None, typer.Option(metavar="FOLDER", help="The data folder.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="It speaks JSON anyway.")] = False,
) -> None:
    """Answer an agent's hook. `connect` has the agent run this."""
    from lessond.hook import run

    run(agent, data)


def offer_to_connect(app: "App") -> None:
    """Ask during `init`, if any agent is yet to be connected."""
    from lessond.cli.screen import say

    plans = _plans(app, None, connect=True)
    if any(plan.writes for plan in plans):
        say("\nConnected agents get your memories, and your rules in every worktree.", "bold")
        _show_changes(app, plans)
        if typer.confirm("\nConnect them?", True):
            for agent in _carry_out(app, plans, as_json=False):
                if agent["error"]:
                    say(agent["error"], "red")


def _plans(app: "App", names: Sequence[str] | None, *, connect: bool) -> "list[Plan]":
    from lessond.delivery.connecting import agents_named, plan

    return [plan(app, agent, connect=connect) for agent in agents_named(app, names or ())]


def _carry_out(app: "App", plans: "list[Plan]", as_json: bool) -> list[dict[str, Any]]:
    from lessond.cli.screen import say
    from lessond.delivery import connecting
    from lessond.handlers import tracking

    done = [connecting.carry_out(app, plan) for plan in plans]
    tracking.follow(app)
    moved = connecting.converge(app)
    agents = [connecting.describe(app, plan) for plan in done]
    emit(agents, as_json, lambda _: _show_agents(agents, moved))
    is_connecting = any(plan.notes for plan in done)
    if is_connecting and not as_json and not connecting.launcher_of(app).serves_mcp:
        say("To let agents search and save notes too, install the `mcp` extra and connect again.")
    return agents


def _leave(agents: list[dict[str, Any]]) -> None:
    from lessond.text.display import visible
    from lessond.text.redaction import redact

    errors = [agent["error"] for agent in agents if agent["error"]]
    for error in errors:
        print(f"lessond: {visible(redact(error))}", file=sys.stderr)
    if errors:
        raise typer.Exit(InputError.exit_status)


def _show_changes(app: "App", plans: "list[Plan]") -> None:
    from lessond.cli import screen
    from lessond.delivery.connecting import describe

    for plan in (plan for plan in plans if plan.writes):
        screen.say(f"\n{plan.agent.title}", "bold")
        for change in describe(app, plan)["changes"]:
            screen.say(f"  {change['action']} {app.short(change['path'])}")
            screen.diff((change["diff"] or "").split("\n", 2)[-1])


def _show_agents(agents: list[dict[str, Any]], moved: list[str]) -> None:
    from lessond.agents.registry import AGENTS
    from lessond.cli.screen import say

    say("" if agents else "No agent that lessond can connect is installed.")
    for agent in agents:
        title = AGENTS[agent["agent"]].title
        if agent["error"]:
            say(f"{title} was left as it was.", "red")
        elif agent["next_step"]:
            say(f"{title} is connected, with a step left for you. {agent['next_step']}", "yellow")
        else:
            now = "now" if agent["changes"] else "already"
            say(f"{title} is {now} {'connected' if agent['connected'] else 'disconnected'}.")
    for line in moved:
        say(line)


def _show_uninstalled(app: "App", done: dict[str, Any]) -> None:
    from lessond.cli.screen import say

    _show_agents(done["agents"], done["moved"])
    if done["service"] == "removed":
        say("The service is removed.")
    if done["rules"] == "kept":
        say("Any approved rules stay in your agents' files.")
    for line in done["problems"] or ["The rules are taken out."] * (done["rules"] == "removed"):
        say(line)
    say(f"The data stays in {_folders(app)}." if done["data"] == "kept" else "The data is deleted.")
    say("Remove the program itself with the tool that installed it, such as pipx or uv.")


def _folders(app: "App") -> str:
    return " and ".join(dict.fromkeys(map(app.short, (app.folders.data, app.folders.config))))
