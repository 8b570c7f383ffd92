"""Commands about what has been learned."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from lessond.cli.common import BY, emit, load_app
from lessond.cli.options import AsJson, PatternId, number

if TYPE_CHECKING:
    from lessond.app import App
    from lessond.store.database import Tx

commands = typer.Typer()
pattern = typer.Typer(help="Look at one pattern, or change it.", no_args_is_help=True)
commands.add_typer(pattern, name="pattern")

StageName = Literal["tentative", "emerging", "pending", "confirmed", "archived"]
Numbers = Annotated[list[int], typer.Argument(parser=number, metavar="N")]


@commands.command()
def patterns(
    stage: Annotated[StageName | None, typer.Option(help="Only those at this stage.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the lessons that have come up, and how each rule is doing."""
    from lessond.cli import screen
    from lessond.handlers import reports
    from lessond.lessons.stages import SHOWN, Stage

    def show(rows: list[dict[str, Any]]) -> None:
        screen.table(
            ("Pattern", "Stage", "Scope", "Seen", "Conf.", "Effect", "Rule"),
            (
                (
                    *(row["id"], row["stage"], _scope(row), row["sightings"]),
                    *(row["confidence"], row["effectiveness"]),
                    "\n".join(filter(None, (row["rule"], row["headline"]))),
                )
                for row in sorted(rows, key=lambda row: (row["tier"] == "cold", -row["sightings"]))
            ),
            empty="No patterns yet. They appear as you correct your agents.",
        )

    emit(reports.list_patterns(load_app(), [Stage(stage)] if stage else SHOWN), as_json, show)


@commands.command()
def feedback(
    pattern_id: PatternId,
    verdict: Annotated[Literal["helped", "did-not-help"], typer.Argument()],
    as_json: AsJson = False,
) -> None:
    """Say whether a rule or pattern helped."""
    from lessond.lessons import curation

    helped = verdict == "helped"
    _change(pattern_id, as_json, lambda app, tx: curation.vote(app, tx, pattern_id, helped=helped))


@commands.command("import")
def import_(files: list[Path], as_json: AsJson = False) -> None:
    """Import another tool's corrections.md or LEARNINGS.md."""
    from lessond.cli import screen
    from lessond.handlers import coordinator
    from lessond.lessons import imports

    def show(results: list[dict[str, Any]]) -> None:
        for result in results:
            counts = f"{result['entries']} entries, {result['new_sightings']} new sightings"
            screen.say(f"{result['file']}: {counts}")
            for skipped in result["skipped"]:
                screen.say(f"  skipped: {skipped}", "yellow")

    app = load_app()
    results = [asdict(imports.import_journal(app, file)) for file in files]
    coordinator.settle(app)
    emit(results, as_json, show)


@pattern.command()
def show(pattern_id: PatternId, as_json: AsJson = False) -> None:
    """Show a pattern's sightings, history and effect."""
    from lessond.cli import pages
    from lessond.handlers import reports

    emit(reports.describe_pattern(load_app(), pattern_id), as_json, pages.pattern)


@pattern.command()
def merge(pattern_id: PatternId, others: Numbers, as_json: AsJson = False) -> None:
    """Fold other patterns into the first."""
    from lessond.lessons import curation

    def merge_all(app: "App", tx: "Tx") -> None:
        for other in others:
            curation.merge(app, tx, pattern_id, other)

    _change(pattern_id, as_json, merge_all)


@pattern.command()
def split(pattern_id: PatternId, sightings: Numbers, as_json: AsJson = False) -> None:
    """Move some of a pattern's sightings to a new one."""
    from lessond.lessons import curation

    _change(pattern_id, as_json, lambda app, tx: curation.split(app, tx, pattern_id, sightings))


@pattern.command()
def reword(
    pattern_id: PatternId,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The new wording.")],
    as_json: AsJson = False,
) -> None:
    """Change a rule's wording in its files, or put a lesson in the inbox in your own words."""
    from lessond.cli import pages
    from lessond.handlers import adding, coordinator, reports

    app = load_app()
    with coordinator.decide(app) as tx:
        proposal_id = adding.reword_pattern(app, tx, pattern_id, text, BY)
    emit(reports.describe_proposal(app, proposal_id), as_json, pages.reworded)


@pattern.command()
def dismiss(pattern_id: PatternId, as_json: AsJson = False) -> None:
    """Archive a pattern for good: it is no lesson."""
    from lessond.lessons import curation

    _change(pattern_id, as_json, lambda app, tx: curation.dismiss(app, tx, pattern_id))


@pattern.command()
def reopen(pattern_id: PatternId, as_json: AsJson = False) -> None:
    """Put a pattern in the inbox now, even one that was rejected or archived."""
    from lessond.lessons import curation
    from lessond.lessons.stages import Stage

    _change(pattern_id, as_json, lambda a, tx: curation.promote(a, tx, pattern_id, Stage.PENDING))


def _scope(row: dict[str, Any]) -> str:
    return f"{row['scope']} {Path(row['place']).name}" if row["place"] else str(row["scope"])


def _change(pattern_id: int, as_json: bool, change: "Callable[[App, Tx], int | None]") -> None:
    """Make a change and show the pattern, or the new one whose id the change returns."""
    from lessond.cli import pages
    from lessond.handlers import coordinator, reports

    app = load_app()
    with coordinator.decide(app) as tx:
        pattern_id = change(app, tx) or pattern_id
    emit(reports.describe_pattern(app, pattern_id), as_json, pages.pattern)
