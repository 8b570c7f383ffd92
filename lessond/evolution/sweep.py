"""Evolves many skills, for `evolve --all` and for the scheduled job."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

from lessond.agents.agent import is_managed
from lessond.app import App, inbox
from lessond.errors import ConfigError, InputError
from lessond.evolution import kinds, records, schedule
from lessond.evolution.artifacts import Results, RunVerdict
from lessond.evolution.evolving import evolve, outcome_of, sole_evolver
from lessond.evolution.subjects import Subject, keep_corrections, load_subject
from lessond.log import log
from lessond.skills.installed import find_skills, skill_roots
from lessond.skills.scoring import rescore
from lessond.store.proposals import ProposalState
from lessond.text.display import Json, counted

_HALF_LIFE = timedelta(days=7)
_PLATEAU_RUNS = 3
_FAILURES_IN_A_ROW = 2  # then the fault is the model's, and each further try only costs
_NAMES_A_LINE = 5


def sweep(
    app: App,
    act: Callable[[Subject], Json],
    *,
    only_promising: bool,
    done: Collection[str] = (),
) -> Iterator[Json]:
    """Yield the outcome of `act` for each skill, the most corrected first.

    A skill that cannot be used does not stop the others.
    """
    ranked = []
    for path in find_skills(skill_roots(app)):
        if is_managed(path) or str(path) in done:
            continue
        try:
            subject = load_subject(app, path)
        except InputError as error:
            yield _not_run(path, str(error))
        else:
            if not only_promising or _is_promising(app, subject):
                ranked.append((-_recent_corrections(subject.corrected_at, app.now()), path))
    failures = 0
    for _, path in sorted(ranked):
        if failures == _FAILURES_IN_A_ROW:
            yield _not_run(path, "The two runs before it failed.")
            continue
        try:
            # Read again: the skills before it may have taken hours.
            outcome = act(load_subject(app, path))
        except InputError as error:
            outcome = _not_run(path, str(error), failed=isinstance(error, ConfigError))
        failures = failures + 1 if outcome["verdict"] is RunVerdict.FAILED else 0
        yield outcome


def run_slot(app: App) -> None:
    """Do the scheduled job: score every skill, evolve the promising ones, and report once.

    If this raises, the slot stays due, and the next call does only what is left of it.
    """
    with sole_evolver(app):
        began = schedule.begin_slot(app)
        keep_corrections(app)
        rescore(app)
        outcomes = _evolve_skills(app, began) if app.model else []
        with app.store.write() as tx:
            schedule.end_slot(app, tx)
            # A week in which there was nothing to do is not news.
            if outcomes:
                inbox.notify(app, tx, _summary(outcomes))


def _is_promising(app: App, subject: Subject) -> bool:
    """Whether the skill has new evidence, awaits a retest, or was edited short of a plateau."""
    with app.store.read() as tx:
        if kinds.proposals_for(tx, subject.skill.path, ProposalState.OPEN):
            return False
    runs = [run for run in subject.runs if RunVerdict(run.verdict).is_final]
    last = subject.artifacts.results()
    if not runs or runs[0].evidence != subject.evidence or (last and last.awaits_retest):
        return True
    fruitless = [run for run in runs[:_PLATEAU_RUNS] if run.verdict != RunVerdict.IMPROVED]
    return runs[0].version != subject.version and len(fruitless) < _PLATEAU_RUNS


def _recent_corrections(corrections: list[datetime], now: datetime) -> float:
    """Count the corrections, with each one's weight halving every week."""
    return sum(0.5 ** max(0, (now - at) / _HALF_LIFE) for at in corrections)


def _not_run(path: Path, reason: str, *, failed: bool = False) -> Json:
    verdict = RunVerdict.FAILED if failed else RunVerdict.SKIPPED
    return outcome_of(path, Results(path.parent.name, verdict=verdict, reason=reason))


def _summary(outcomes: Sequence[Json]) -> str:
    alike = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda o: list(RunVerdict).index(o["verdict"])):
        verdict, reason = outcome["verdict"], outcome["reason"]
        # Each skill that the budget left out has its own figure, and one will do for all.
        general_reason = re.sub(r"[\d,]+", "", reason) if verdict == RunVerdict.SKIPPED else reason
        alike[verdict, general_reason, outcome["proposal"]].append(outcome)
    tokens = counted(sum(outcome["tokens"] for outcome in outcomes), "token")
    lines = [f"Skill evolution: {counted(len(outcomes), 'skill')}, {tokens}."]
    for (verdict, _, proposal), group in alike.items():
        names = ", ".join(outcome["skill"] for outcome in group[:_NAMES_A_LINE])
        more = f" and {len(group) - _NAMES_A_LINE} more" if group[_NAMES_A_LINE:] else ""
        waiting = f" Proposal {proposal} waits for you." if proposal else ""
        lines.append(f"• {names}{more}: {verdict}. {group[0]['reason']}{waiting}")
    return "\n".join(lines)


def _evolve_skills(app: App, began: datetime) -> list[Json]:
    with app.store.read() as tx:
        outcomes = [asdict(run) for run in records.since(tx, began)]
    done = {outcome["path"] for outcome in outcomes}
    for outcome in sweep(app, lambda s: evolve(app, s), only_promising=True, done=done):
        log.info("evolution", **{key: str(outcome[key]) for key in ("skill", "verdict", "reason")})
        outcomes.append(outcome)
    return outcomes
