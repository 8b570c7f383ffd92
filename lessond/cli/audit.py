"""The `audit` command."""

import shlex
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson, Offline

if TYPE_CHECKING:
    from lessond.app import App

commands = typer.Typer()

_EVIDENCE_SHOWN = 3
_UNLOADED_SHOWN = 3  # a file with more is told as a whole
_STYLES = {"ignored": "bold red", "holding": "bold green"}


@commands.command()
def audit(
    project: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Only the rules that hold in this project.")
    ] = None,
    offline: Offline = False,
    as_json: AsJson = False,
) -> None:
    """Find which of your rules are ignored, never loaded, in conflict or said twice."""
    from lessond.app.projects import Projects
    from lessond.cli import screen
    from lessond.daemon.process import learn_unless_running
    from lessond.guards.audit import study
    from lessond.handlers.adding import project_at

    app = load_app()
    root = project_at(app, project) if project else None
    if Projects(app).is_ignored(root):
        raise typer.BadParameter("logs.ignore covers that project", param_hint="--project")
    if not (offline and app.model):
        with screen.busy("Reading your new messages"):
            learn_unless_running(app)
    with screen.busy("Holding your rules against your history"):
        here = Projects(app).root_of(str(Path.cwd()))
        findings, left = study.audit(app, None if offline else app.model, root, here)
    emit([found.as_json() for found in findings], as_json, lambda rows: _show(app, rows))
    for note in left:
        print(note, file=sys.stderr) if as_json else screen.say(note, "dim")


def _show(app: "App", rows: list[dict[str, Any]]) -> None:
    from lessond.cli.screen import say
    from lessond.guards.audit.verdicts import summary
    from lessond.text.display import counted

    if not rows:
        say("No rules were found. Run this in a project with a file such as AGENTS.md.")
        return
    say(summary(rows), "bold")
    unloaded = defaultdict(list)
    for row in rows:
        if row["verdict"] == "never-loaded" and not (row["evidence"] or row["pattern"]):
            unloaded[row["file"], row["why"]].append(row)
    told = []
    for row in (row for row in rows if row["verdict"] != "no-evidence"):
        alike = unloaded[row["file"], row["why"]]
        if len(alike) > _UNLOADED_SHOWN and row in alike:
            if row is alike[0]:
                _show_file(app, alike)
        elif row["verdict"] != "conflict" or (row["other"]["rule"], row["rule"]) not in told:
            told.append((row["rule"], row["other"] and row["other"]["rule"]))
            _show_rule(app, row)
    if quiet := [row for row in rows if row["verdict"] == "no-evidence"]:
        tokens = counted(sum(row["tokens"] for row in quiet), "token")
        say(f"\nNo evidence either way: {counted(len(quiet), 'rule')}, {tokens}. See --json.")


def _show_file(app: "App", rows: list[dict[str, Any]]) -> None:
    from lessond.cli.screen import say

    first, tokens = rows[0], sum(row["tokens"] for row in rows)
    say(
        f"\nNEVER LOADED  {_place(app, first)}-{rows[-1]['line']}, {tokens:,} tokens", "bold yellow"
    )
    say(f"  {len(rows):,} rules. {first['why']}")
    say("  Move those that you want to a file that is loaded, or: lessond add RULE", "cyan")


def _show_rule(app: "App", row: dict[str, Any]) -> None:
    from lessond.cli.screen import say, when
    from lessond.text.display import counted, excerpt

    title = f"{row['verdict'].replace('-', ' ').upper()}  {_place(app, row)}"
    say(f"\n{title}, {counted(row['tokens'], 'token')}", _STYLES.get(row["verdict"], "bold yellow"))
    say(f"  {row['rule']}", "bold")
    say(f"  {row['why']}")
    if other := row["other"]:
        say(f"    {_place(app, other)}  {other['rule']}")
    for each in row["evidence"][:_EVIDENCE_SHOWN]:
        text = excerpt(each["text"], 160)
        shown = f"`{text}`" if each["sort"] == "action" else f"“{text}”"
        say(f"    {when(each['at'])}  {shown} ({each['agent']})")
    if row["evidence"] and (log := row["evidence"][0]["log"]):
        say(f"  See the latest in full: lessond turns --actions {shlex.quote(log)}", "dim")
    if row["verdict"] == "ignored" and row["since"]:
        say(
            f"  Counted from {when(row['since'])}, when it is first known to have been there.",
            "dim",
        )
    elif row["verdict"] == "ignored":
        say("  Nothing tells when it was written, so some of this may be from before.", "dim")
    if row["next"]:
        say(f"  Next: {row['next']}", "cyan")


def _place(app: "App", row: dict[str, Any]) -> str:
    return f"{app.short(row['file'])}:{row['line'] or 1}" if row["file"] else "in no file"
