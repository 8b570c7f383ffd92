"""Commands by which a person decides."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lessond.cli.common import BY, emit, load_app
from lessond.cli.options import AsJson, ProposalId, number
from lessond.cli.quick import note_seen, print_inbox
from lessond.errors import InputError
from lessond.scopes import Scope

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.store.database import Tx

commands = typer.Typer()

Share = Annotated[
    bool, typer.Option("--share", help="Put a project's rule in the files that its team has too.")
]
ProposalIds = Annotated[
    list[int], typer.Argument(metavar="ID...", parser=number, help="The proposals' numbers.")
]


@commands.command()
def inbox(
    review: Annotated[bool, typer.Option("--review", help="Decide them one by one.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the proposals that wait for you."""
    if not review:
        print_inbox(as_json)
    elif as_json:
        raise InputError("--review asks questions, so it cannot be used with --json.")
    else:
        from lessond.cli.review import walk_through
        from lessond.handlers import reports

        app = load_app()
        numbers = [listed["id"] for listed in reports.inbox(app)]
        walk_through(app, numbers)
        note_seen(app.folders.data, max(numbers, default=0))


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
    share: Share = False,
    as_json: AsJson = False,
) -> None:
    """Write a rule at once, for every project or for one."""
    from lessond.cli import pages
    from lessond.handlers import adding, coordinator, reports

    app = load_app()
    root = adding.project_at(app, project) if project else None
    with coordinator.decide(app) as tx:
        proposal_id = adding.add_rule(app, tx, rule, root, BY, share=share)
    found = reports.describe_proposal(app, proposal_id)
    emit(found | {"pattern": found["pattern"]["id"]}, as_json, pages.added)


@commands.command()
def approve(
    proposal_ids: ProposalIds,
    scope: Annotated[Scope | None, typer.Option(help="Where the rule applies.")] = None,
    text: Annotated[str | None, typer.Option(help="Your own wording of the rule.")] = None,
    edits: Annotated[str | None, typer.Option(help="Only these edits, such as 1,3.")] = None,
    share: Share = False,
    as_json: AsJson = False,
) -> None:
    """Approve proposals and make their changes."""
    from lessond.app.inbox import Choice
    from lessond.handlers import decisions

    if edits is not None and not re.fullmatch(r"\d{1,4}(, ?\d{1,4})*", edits):
        raise InputError("--edits takes the edits' numbers with commas between, such as 1,3.")
    if len(set(proposal_ids)) > 1 and (text is not None or edits is not None):
        raise InputError("--text and --edits are for one proposal. Give its number alone.")
    choice = Choice(scope, text, tuple(map(int, edits.split(","))) if edits else None, share)
    _decide_each(proposal_ids, partial(decisions.approve, choice=choice, by=BY), as_json)


@commands.command()
def reject(proposal_ids: ProposalIds, as_json: AsJson = False) -> None:
    """Reject proposals. They are not made again."""
    from lessond.handlers import decisions

    _decide_each(proposal_ids, partial(decisions.reject, by=BY), as_json)


@commands.command()
def undo(proposal_id: ProposalId, as_json: AsJson = False) -> None:
    """Take back an approval or a rejection, and return the proposal to the inbox."""
    from lessond.cli import pages
    from lessond.handlers import coordinator, decisions, reports

    app = load_app()
    with coordinator.decide(app) as tx:
        decisions.undo(app, tx, proposal_id, BY)
    emit(reports.describe_decision(app, proposal_id), as_json, pages.decision)


def _decide_each(
    proposal_ids: list[int], decision: "Callable[[App, Tx, int], None]", as_json: bool
) -> None:
    """Decide one at a time, since two may change one file. A wrong number stops them all."""
    from lessond.cli import pages
    from lessond.handlers import coordinator, decisions, reports

    app, distinct = load_app(), list(dict.fromkeys(proposal_ids))
    with app.store.read() as tx:
        for proposal_id in distinct:
            decisions.open_one(tx, proposal_id)
    done = []
    try:
        for proposal_id in distinct:
            with coordinator.decide(app) as tx:
                decision(app, tx, proposal_id)
            done.append(reports.describe_decision(app, proposal_id))
    finally:
        if done:
            document = done if len(proposal_ids) > 1 else done[0]
            emit(document, as_json, lambda _: list(map(pages.decision, done)))
