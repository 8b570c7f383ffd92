"""Commands that back up, restore and delete the data that lessond keeps."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson, number
from lessond.errors import InputError

if TYPE_CHECKING:
    from lessond.handlers.forgetting import Forgotten

commands = typer.Typer()


@commands.command()
def backup(
    file: Annotated[Path | None, typer.Argument(help="By default, a dated name here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Save the database, memories and config in one file. The daemon can keep running."""
    from lessond.cli.screen import say
    from lessond.handlers.backup import back_up

    app = load_app()
    target = file or Path()
    if target.is_dir():
        target /= f"lessond-{app.now().astimezone():%Y%m%d-%H%M%S}.zip"
    back_up(app, target)
    emit({"file": str(target.absolute())}, as_json, lambda _: say(f"Saved {target}."))


@commands.command("restore")
def restore_backup(file: Path, as_json: AsJson = False) -> None:
    """Bring back a backup. The data that it replaces is moved aside, not deleted."""
    from lessond.app import wall_clock
    from lessond.cli.screen import say
    from lessond.handlers.backup import restore
    from lessond.text.display import counted

    done = restore(os.environ, file, wall_clock)
    aside, missing = done.previous and str(done.previous), done.rules_to_write
    told = f"Restored. What was there is now in {aside}." if aside else "Restored."
    if missing:
        told += f"\nYour files lack {counted(missing, 'approved rule')}, which the next run writes."
    if later := done.later_rules:
        told += f"\nYour files have {counted(later, 'rule')} from after the backup. They stay."
    if guards := done.later_guards:
        told += "\nThese are from after the backup, and now off. `lessond guard` drafts one again."
        told += "".join(f"\n  {title}" for title in guards)
    found = {"previous": aside, "rules_to_write": missing, "later_rules": later}
    emit(found | {"later_guards": guards}, as_json, lambda _: say(told))


@commands.command()
def move_project(
    old: Annotated[Path, typer.Argument(help="Where it was.")],
    new: Annotated[Path, typer.Argument(help="Where it is now.")],
    as_json: AsJson = False,
) -> None:
    """Say where a project has gone, if lessond cannot find it."""
    from lessond.cli.screen import say
    from lessond.config.folders import expand
    from lessond.handlers import adding, coordinator, tracking

    app = load_app()
    root = adding.project_at(app, new)
    was = tracking.move_by_hand(app, expand(str(old), app.env), root)
    coordinator.recheck(app)
    news = f"What belonged to {app.short(was)} now belongs to {app.short(root)}."
    emit({"old": was, "new": root}, as_json, lambda _: say(news))


@commands.command()
def forget(
    project: Annotated[str | None, typer.Option(help="Its folder.")] = None,
    conversation: Annotated[str | None, typer.Option(help="Its id.")] = None,
    pattern: Annotated[
        int | None, typer.Option(parser=number, metavar="N", help="Its number.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete all that came from a project, a conversation or a pattern, rules included."""
    from lessond.cli.screen import say
    from lessond.handlers import forgetting

    if [project, conversation, pattern].count(None) != 2 or "" in (project, conversation):
        raise InputError("Give one of --project, --conversation and --pattern.")
    app = load_app()
    if pattern is not None:
        erase, what = partial(forgetting.forget_pattern, app, pattern), f"pattern {pattern}"
    elif project:
        erase = partial(forgetting.forget_place, app, "project", project)
        what = f"project {forgetting.project_names(app, project)[0]}"
    else:
        erase = partial(forgetting.forget_place, app, "conversation", conversation or "")
        what = f"conversation {conversation}"
    if not yes:
        _confirm(what, erase(dry_run=True))
    gone = erase()
    told = f"Forgotten. Messages: {gone.messages:,}. Patterns: {gone.patterns:,}."
    copies = list(map(str, gone.older_copies))
    told += "".join(f"\nDeleted {path}, where a restore had left a copy." for path in copies)
    found = {"turns": gone.messages, "patterns": gone.patterns, "older_copies": copies}
    emit(found, as_json, lambda _: say(told))


def _confirm(what: str, going: "Forgotten") -> None:
    from lessond.text.display import visible

    lines = [
        f"This deletes {going.messages:,} of your messages from {what}, and the lessons, memories, "
        "test cases and proposals that came from them.",
        *(f"  It takes out: {rule}" for rule in going.rules),
        *(f"  It deletes all of {path}, which holds a copy." for path in going.older_copies),
        "It cannot be undone.",
    ]
    warning = visible("\n".join(lines))
    if not sys.stdin.isatty():
        raise InputError(f"{warning} Nothing was deleted; add --yes to go on.")
    typer.confirm(f"{warning} Go on?", abort=True, err=True)
