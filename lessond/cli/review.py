"""Walking through the inbox in the terminal."""

from collections.abc import Iterable
from typing import Any

from lessond.app import App
from lessond.app.inbox import Choice, Rewordable
from lessond.cli import pages, screen
from lessond.cli.common import BY
from lessond.errors import LessondError
from lessond.handlers import adding, decisions, reports
from lessond.handlers.coordinator import decide
from lessond.text.display import counted, visible


def walk_through(app: App, proposal_ids: Iterable[int | None]) -> None:
    try:
        for number in filter(None, proposal_ids):
            while not _ask_about(app, reports.describe_proposal(app, number)):
                pass
    except EOFError:
        screen.say()
    screen.say(f"{len(reports.inbox(app))} left in the inbox.")


def word_it(app: App, lesson: dict[str, Any]) -> int | None:
    """Have the user word a lesson that is not in the inbox. Returns its proposal, if they do."""
    screen.say(f"\nYou said in {counted(lesson['conversations'], 'conversation')}:", "bold")
    for quote in lesson["quotes"]:
        screen.say(f"  “{quote}”")
    offer = f"y for “{lesson['rule']}”, " if lesson["stands_alone"] else ""
    while wording := input(f"Type it as a rule ({visible(offer)}Enter to skip): ").strip():
        if wording.lower() in ("n", "no", "s", "skip"):
            break
        if wording.lower() in ("q", "quit"):
            raise EOFError
        is_a_yes = wording.lower() in ("y", "yes")
        if is_a_yes and not offer:
            continue
        try:
            with decide(app) as tx:
                text = lesson["rule"] if is_a_yes else wording
                return adding.reword_pattern(app, tx, lesson["id"], text, BY)
        except LessondError as error:
            screen.say(str(error), "yellow")
    return None


def _ask_about(app: App, found: dict[str, Any]) -> bool:
    """Ask about one proposal, and return True once it needs no more. EOFError means quit."""
    if found["state"] != "open":
        return True
    screen.say()
    pages.proposal(found)
    answers = {str(number): answer for number, answer in enumerate(found["answers"], 1)}
    offered = [f"[{number}] {answer['label']}" for number, answer in answers.items()]
    editable = isinstance(decisions.KINDS[found["kind"]], Rewordable)
    keys = [*offered, "[n]o", *["[e]dit"] * editable, "[s]kip", "[q]uit"]
    reply = input(f"\n{'  '.join(keys)}: ").strip().lower()
    if reply in ("q", "quit"):
        raise EOFError
    number = found["id"]
    try:
        if answer := answers.get("1" if reply in ("y", "yes") else reply):
            with decide(app) as tx:
                decisions.approve(app, tx, number, Choice(answer["scope"]), BY)
            pages.decision(reports.describe_decision(app, number))
        elif reply in ("n", "no"):
            with decide(app) as tx:
                decisions.reject(app, tx, number, BY)
            pages.decision(reports.describe_decision(app, number))
        elif reply in ("e", "edit") and editable:
            wording = input("New wording: ")
            with decide(app) as tx:
                decisions.reword(app, tx, number, wording)
    except LessondError as error:
        screen.say(str(error), "yellow")
        return False
    return reply in ("y", "yes", "n", "no", "s", "skip", "", *answers)
