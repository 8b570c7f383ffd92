"""The end of `lessond init`: reading the history, and the best lessons in it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from lessond.app import App
from lessond.cli import screen
from lessond.cli.model_choice import what_it_costs
from lessond.cli.review import walk_through, word_it
from lessond.daemon.process import catch_up_unless_running, take_in_unless_running
from lessond.setup import first_look
from lessond.text.display import Json, counted, excerpt

_LOOK_SECONDS = 0.5
_QUOTES = 2
_QUOTE_CHARS = 160


def read_history(app: App, *, quiet: bool, cost_is_known: bool) -> None:
    with screen.busy("Looking through your agents' logs"):
        take_in_unless_running(app)
    if app.model is None or quiet:
        catch_up_unless_running(app)
        return
    if first_look.waiting_turns(app) and not cost_is_known:
        screen.say(what_it_costs(app))
    try:
        with _progress(app):
            catch_up_unless_running(app)
    except KeyboardInterrupt:
        screen.say("Stopped. What was read is kept, and `lessond run` reads the rest.")
    finally:
        app.model.close()


def show(found: Json) -> None:
    read = f"\nIn {counted(found['turns'], 'message')} of yours,"
    if found["repeated"]:
        screen.say(f"{read} this is what you have kept telling your agents:", "bold")
    elif found["turns"]:
        screen.say(f"{read} no new lesson has come up twice yet.")
    for rank, lesson in enumerate(found["repeated"], 1):
        rule = lesson["rule"] if lesson["stands_alone"] else "(for you to put into words)"
        screen.say(f"\n{rank:2}. {rule}", "bold cyan")
        screen.say(f"    {counted(lesson['conversations'], 'conversation')}; {_next_step(lesson)}")
        for quote in lesson["quotes"][:_QUOTES]:
            screen.say(f"    “{excerpt(quote, _QUOTE_CHARS)}”", "dim")
    if found["already_held"]:
        screen.say("\nYou have had to repeat these although a file of yours says them:", "bold")
    for lesson in found["already_held"]:
        often = counted(lesson["conversations"], "conversation")
        screen.say(f"  {lesson['rule']}  ({often}; {lesson['own_file']})")
    if found["missed"]:
        screen.say(f"\n{found['missed']}")
    for warning in found["warnings"]:
        screen.say(f"\nWarning: {warning}", "yellow")


def offer_to_walk_through(app: App, lessons: list[Json]) -> None:
    if lessons and typer.confirm(
        "\nGo through them now? Nothing is written without your yes", True
    ):
        walk_through(app, (each["proposal"] or word_it(app, each) for each in lessons))


def _next_step(lesson: Json) -> str:
    if lesson["proposal"]:
        return f"lessond approve {lesson['proposal']}"
    if lesson["stands_alone"]:
        return f"not proposed yet; lessond pattern reopen {lesson['id']}"
    return f'lessond pattern reword {lesson["id"]} "…"'


@contextmanager
def _progress(app: App) -> Iterator[None]:
    """A bar in a terminal, and otherwise a line for each step. Both go to stderr."""
    total, done, console = first_look.waiting_turns(app), threading.Event(), Console(stderr=True)
    columns = ("{task.description}", BarColumn(), "{task.completed} messages", TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    # One step more than the messages, since wording the lessons follows the last of them.
    task = bar.add_task("Reading, newest first", total=total + 1)

    def follow() -> None:
        shown = 0
        while not done.wait(_LOOK_SECONDS):
            read = max(0, total - first_look.waiting_turns(app))
            doing = "Reading, newest first" if read < total else "Comparing and wording"
            bar.update(task, completed=read, description=doing)
            if read > shown and not console.is_terminal:
                console.print(f"Read {read:,} of {counted(total, 'message')}.", highlight=False)
            shown = read
        app.store.close()

    follower = threading.Thread(target=follow, daemon=True)
    with bar:
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()
