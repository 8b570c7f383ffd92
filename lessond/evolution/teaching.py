"""Ties a run's edits to the lessons behind them: to cite, to flag, and to close on approval."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from lessond.app import App
from lessond.lessons import patterns, sightings
from lessond.lessons.stage_changes import keep_proposal_in_step, restage
from lessond.lessons.stages import Stage
from lessond.store.database import Tx, stamp
from lessond.text.display import excerpt

if TYPE_CHECKING:
    from lessond.evolution.artifacts import Results
    from lessond.evolution.cases import Correction

Closed = dict[str, dict[str, str | None]]  # by pattern, the columns that an undo puts back

_HEEDED = 80  # points
_RISE = 10


def taught(results: "Results", corrections: Sequence["Correction"]) -> list["Correction"]:
    """Return the corrections whose lesson the edits were seen to teach, on held-out cases."""
    learned = set()
    for lesson in {pair.lesson for pair in results.held_out}:
        if marks := [p.heeded for p in results.held_out if p.lesson == lesson and p.heeded]:
            before, after = map(fmean, zip(*marks, strict=True))
            if after >= max(_HEEDED, before + _RISE):
                learned.add(lesson)
    return [correction for correction in corrections if correction.lesson in learned]


def local_lessons(
    app: App, results: "Results", corrections: Sequence["Correction"]
) -> Iterator[str]:
    """Warn of each lesson behind the edits that was only ever given in one project."""
    for lesson in results.lessons:
        given = [correction for correction in corrections if correction.lesson == lesson]
        match list({correction.project for correction in given}):
            case [str(project)]:
                yield (
                    f"Said only in {app.short(project)}, but this skill applies in every project: "
                    f"{excerpt(given[0].rule or given[0].text, 120)}"
                )


def close(app: App, tx: Tx, ids: Sequence[int], skill: set[str], proposal: int) -> Closed:
    """Archive the patterns that the skill now covers. Only a later sighting brings one back."""
    closed: Closed = {}
    for pattern in (patterns.get(tx, n) for n in ids if patterns.exists(tx, n)):
        said_under = {s.source.origin.skill for s in sightings.of_pattern(tx, pattern.id).values()}
        # What was also said outside the skill still needs a rule.
        if pattern.is_decided or not said_under <= skill:
            continue
        retired = stamp(pattern.retired_at) if pattern.retired_at else None
        closed[str(pattern.id)] = {"retired_at": retired, "raised_to": pattern.raised_to}
        patterns.update(tx, pattern.id, retired_at=app.now(), raised_to=None)
        cause = f"proposal {proposal} put it in the skill"
        patterns.move(tx, pattern.id, Stage.ARCHIVED, cause, app.now())
        keep_proposal_in_step(app, tx, pattern.id)
    return closed


def reopen(app: App, tx: Tx, closed: Closed, proposal: int) -> None:
    for number, columns in closed.items():
        if patterns.exists(tx, int(number)) and not patterns.get(tx, int(number)).is_decided:
            patterns.update(tx, int(number), **columns)
            restage(app, tx, int(number), f"proposal {proposal} was undone")
