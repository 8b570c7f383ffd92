"""Commands that score skills and repair them."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from lessond.cli.common import emit, load_app
from lessond.cli.options import AsJson

commands = typer.Typer()

ByRules = Annotated[
    bool, typer.Option("--offline", "--mock", help="Judge by rules, not by a model.")
]

_FORM_ONLY = "Offline, this rates form, not correctness. A skill can score well and be wrong."
_MODES = {"mock": "offline", "llm": "model"}
_HEADINGS = ("Acc", "Cov", "Comp", "Rel", "Eff", "Sec", "Trig", "Leak", "Dens")


@commands.command()
def score(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Names or paths. Default: all that are installed."),
    ] = None,
    offline: ByRules = False,
    run_tests: Annotated[bool, typer.Option("--run-tests", help="Run the skills' tests.")] = False,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Exit 1 below this.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Score skills on nine dimensions, and say what to fix."""
    from lessond.log import log
    from lessond.skills.scoring import score_paths

    found = score_paths(load_app(), paths or [], offline=offline, run_tests=run_tests)
    if not found.scores:
        raise found.refused[0]
    # Not asdict, whose deep copies take seconds over a thousand skills.
    rows = [
        vars(result) | {"path": str(path), "checks": list(map(vars, result.checks))}
        for path, result in found.scores.items()
    ]
    emit(rows, as_json, _show_scores)
    for error in found.refused:
        log.error(str(error))
    if found.refused:
        raise typer.Exit(2)
    if any(result.composite < min_score for result in found.scores.values()):
        raise typer.Exit(1)


@commands.command()
def improve(
    path: Annotated[Path, typer.Argument(help="The skill's name or path.")],
    max_iterations: Annotated[int, typer.Option(min=1, max=100, help="Changes to try.")] = 10,
    offline: ByRules = False,
    as_json: AsJson = False,
) -> None:
    """Try repairs on a copy of a skill, and propose those that help."""
    from lessond.skills.improve.proposal import improve_skill

    emit(improve_skill(load_app(), path, max_iterations, offline=offline), as_json, _show_run)


@commands.command()
def history(
    skill: str,
    output: Annotated[Path | None, typer.Option(help="Also write the JSON here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a skill's scores over time, by its name or path."""
    from lessond.skills import scoring

    found = scoring.history(load_app(), skill)
    if output:
        output.write_text(json.dumps(found, indent=2) + "\n")
    emit(found, as_json, _show_history)


def _show_scores(rows: list[dict[str, Any]]) -> None:
    from lessond.cli import screen

    screen.table(
        ("Skill", "Score", *_HEADINGS),
        ((row["skill"], row["composite"], *row["scores"].values()) for row in rows),
    )
    for row in rows:
        faults = [check for check in row["checks"] if check["result"] in ("fail", "warn")]
        if faults:
            screen.say(f"\n{row['path']}", "bold")
        for check in faults:
            where = f"{check['file']}:{check['line']}" if check["line"] else check["file"]
            style = "red" if check["dimension"] == "security" else ""
            screen.say(
                f"  {where}  {check['dimension']}.{check['name']}: {check['evidence']}", style
            )
            screen.say(f"    {check['fix']}", "dim")
    if rows[0]["mode"] == "mock":
        screen.say(f"\n{_FORM_ONLY}", "dim")


def _show_run(run: dict[str, Any]) -> None:
    from lessond.cli import screen

    for number, iteration in enumerate(run["iterations"], 1):
        screen.say(f"{number}. {iteration['decision']}: {iteration['reason']}", "bold")
        if iteration["decision"] == "kept":
            screen.diff(iteration["diff"])
    if run["proposal"]:
        screen.say(f"\n{run['gain'].capitalize()}, if you approve.")
        screen.say(f"To apply it: lessond approve {run['proposal']}")
    else:
        screen.say("Nothing is proposed. `lessond score` says what, if anything, is left to do.")


def _show_history(found: dict[str, Any]) -> None:
    from lessond.cli import screen

    screen.table(
        ("When", "Mode", "Score", *_HEADINGS),
        (
            (screen.when(s["at"]), _MODES[s["mode"]], s["composite"], *s["scores"].values())
            for s in found["scores"]
        ),
    )
    plateau = ", and it has plateaued" if found["plateaued"] else ""
    screen.say(
        f"\n{found['path']}: the trend is {found['trend']} ({found['change']:+.2f}){plateau}."
    )
