"""Commands by which a person decides."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lessond.cli.common import AsJson, ProposalId, emit, load_app, number
from lessond.errors import InputError, LessondError
from lessond.learning.signals import Scope

if TYPE_CHECKING:
    from lessond.handlers.app import App
    from lessond.store.database import Tx

commands = typer.Typer()

BY = "the command line"
ProposalIds = Annotated[
    list[int], typer.Argument(metavar="ID...", parser=number, help="The proposals' numbers.")
]


@commands.command()
def inbox(
    review: Annotated[bool, typer.Option("--review", help="Decide them one by one.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the proposals that wait for you."""
    from lessond.cli import screen
    from lessond.handlers import reports

    app = load_app()
    if review:
        from lessond.cli.review import walk_through

        if as_json:
            raise InputError("--review asks questions, so it cannot be used with --json.")
        walk_through(app, [listed["id"] for listed in reports.inbox(app)])
        return
    emit(
        reports.inbox(app),
        as_json,
        lambda rows: screen.table(
            ("ID", "Kind", "Proposal"),
            ((row["id"], row["kind"], row["title"]) for row in rows),
            empty="Nothing waits for you.",
        ),
    )


@commands.command()
def show(proposal_id: ProposalId, as_json: AsJson = False) -> None:
    """Show a proposal's evidence and diff, and how its rule has done."""
    from lessond.cli import pages
    from lessond.handlers import reports

    emit(reports.describe_proposal(load_app(), proposal_id), as_json, pages.proposal)


@commands.command()
def add(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="The rule, as one sentence.")],
    project: Annotated[Path | None, typer.Option(help="Only in this project.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a rule at once, for every project or for one."""
    from lessond.handlers import adding, coordinator, delivery, reports

    app = load_app()
    root = adding.project_at(app, project) if project else None
    delivery.deliver(app, recheck=True)
    with app.store.write() as tx:
        proposal_id = adding.add_rule(app, tx, rule, root, BY)
    coordinator.settle(app)
    found = reports.describe_proposal(app, proposal_id)
    emit(found | {"pattern": found["pattern"]["id"]}, as_json, _show_added)


@commands.command()
def approve(
    proposal_ids: ProposalIds,
    scope: Annotated[Scope | None, typer.Option(help="Where the rule applies.")] = None,
    text: Annotated[str | None, typer.Option(help="Your own wording of the rule.")] = None,
    edits: Annotated[str | None, typer.Option(help="Only these edits, such as 1,3.")] = None,
    as_json: AsJson = False,
) -> None:
    """Approve proposals and make their changes."""
    from lessond.handlers import decisions
    from lessond.handlers.kinds.view import Choice

    if edits is not None and not re.fullmatch(r"\d{1,4}(, ?\d{1,4})*", edits):
        raise InputError("--edits takes the edits' numbers with commas between, such as 1,3.")
    if len(set(proposal_ids)) > 1 and (text is not None or edits is not None):
        raise InputError("--text and --edits are for one proposal. Give its number alone.")
    choice = Choice(scope, text, tuple(map(int, edits.split(","))) if edits else None)
    _decide_each(proposal_ids, partial(decisions.approve, choice=choice, by=BY), as_json)


@commands.command()
def reject(proposal_ids: ProposalIds, as_json: AsJson = False) -> None:
    """Reject proposals. They are not made again."""
    from lessond.handlers import decisions

    _decide_each(proposal_ids, partial(decisions.reject, by=BY), as_json)


@commands.command()
def undo(proposal_id: ProposalId, as_json: AsJson = False) -> None:
    """Take back an approval or a rejection, and return the proposal to the inbox."""
    from lessond.handlers import decisions

    app = load_app()
    found = decide(app, proposal_id, lambda tx: decisions.undo(app, tx, proposal_id, BY))
    emit(found, as_json, show_outcome)


def _decide_each(
    proposal_ids: list[int], decision: "Callable[[App, Tx, int], None]", as_json: bool
) -> None:
    """One after another, since two may change one file. A wrong number stops them all."""
    from lessond.handlers import decisions

    app, numbers = load_app(), list(dict.fromkeys(proposal_ids))
    with app.store.read() as tx:
        for each in numbers:
            decisions.open_one(tx, each)
    done = []

    def on(each: int, tx: "Tx") -> None:
        decision(app, tx, each)

    try:
        for each in numbers:
            done.append(decide(app, each, partial(on, each)))
    finally:
        if done:
            document = done if len(proposal_ids) > 1 else done[0]
            emit(document, as_json, lambda _: list(map(show_outcome, done)))


def _show_added(found: dict[str, Any]) -> None:
    from lessond.cli import pages, screen

    screen.say(f"Rule {found['pattern']}: {found['text']}")
    pages.files(found["answers"][0]["files"])
    for note in found["notes"]:
        screen.say(f"  {note}")
    screen.say(f"To take it back: lessond undo {found['id']}", "dim")


def decide(app: "App", proposal_id: int, decision: "Callable[[Tx], None]") -> dict[str, Any]:
    from lessond.handlers import coordinator, delivery, reports

    delivery.deliver(app, recheck=True)  # so that the decision starts from any hand edits
    with app.store.write() as tx:
        decision(tx)
    coordinator.settle(app)
    found = reports.describe_proposal(app, proposal_id)
    if found["state"] == "withdrawn":
        raise LessondError(f"Proposal {proposal_id} was withdrawn: {found['withdrawn_because']}")
    return found


def show_outcome(found: dict[str, Any]) -> None:
    from lessond.cli import pages, screen

    if found["state"] == "open":
        screen.say(f"Undone. #{found['id']} is back in the inbox: {found['title']}")
        return
    screen.say(f"{found['state'].capitalize()} #{found['id']}: {found['title']}")
    if found["state"] == "approved":
        pages.files(found["answers"][0]["files"])
        for note in found["notes"] if found["pattern"] else ():
            screen.say(f"  {note}")
    screen.say(f"To take it back: lessond undo {found['id']}", "dim")
