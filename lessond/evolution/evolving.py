"""Evolves one skill: carries out the run, records it, and proposes its edits if they won."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from lessond.app import App
from lessond.config.llm import Budget
from lessond.delivery import file_edits
from lessond.errors import ConfigError, LessondError
from lessond.evolution import kinds, records
from lessond.evolution.artifacts import Results, RunVerdict
from lessond.evolution.calls import Progress
from lessond.evolution.kinds import Offer
from lessond.evolution.records import PastRun
from lessond.evolution.run import Run
from lessond.evolution.subjects import Subject
from lessond.llm.model import Model
from lessond.store import contents, proposals
from lessond.store.database import Tx, stamp
from lessond.store.own_files import held
from lessond.store.proposals import ProposalState
from lessond.text.display import Json, counted


class AlreadyEvolvingError(LessondError):
    def __init__(self) -> None:
        super().__init__("Another lessond is evolving skills. Try again when it has finished.")


@contextmanager
def sole_evolver(app: App) -> Iterator[None]:
    """Hold the lock on evolving, since two runs at once would count on the same budget."""
    with ExitStack() as stack:
        try:
            stack.enter_context(held(app.store.path.with_name("evolution.lock"), wait=False))
        except BlockingIOError:
            raise AlreadyEvolvingError from None
        yield


def required_model(app: App) -> Model:
    if app.model is None:
        raise ConfigError(
            f"Evolving a skill needs a model. Add an [llm] section to {app.folders.config_file}. "
            "`lessond score` and `lessond improve` work without one."
        )
    return app.model


def estimate(app: App, subject: Subject) -> Json:
    """Report what a run may cost, without sending anything."""
    model = required_model(app)
    run = Run(subject.job, model, subject.artifacts)
    most, obstacle = run.estimate.total(subject.job.limits.rounds), run.obstacle()
    verdict = RunVerdict.SKIPPED if obstacle else None
    results = Results(subject.skill.name, verdict=verdict, reason=obstacle or "")
    return {
        **outcome_of(subject.skill.path, results, subject.artifacts.folder),
        "estimated_calls": most.calls,
        "estimated_tokens": most.tokens,
        "tokens_left": model.remaining(Budget.EVOLUTION),
    }


def evolve(app: App, subject: Subject, progress: Progress | None = None) -> Json:
    """Evolve the skill, without writing its files. The caller must hold `sole_evolver`."""
    skill, artifacts = subject.skill, subject.artifacts
    run = Run(subject.job, required_model(app), artifacts, progress)
    if obstacle := run.obstacle():
        return outcome_of(
            skill.path, Results(skill.name, verdict=RunVerdict.SKIPPED, reason=obstacle)
        )
    artifacts.keep_change(skill.path.name, subject.saved, subject.saved)
    results = run.carry_out()
    with app.store.write() as tx:
        offer = _offer(app, subject, results) if results.verdict is RunVerdict.IMPROVED else None
        best = offer and contents.fetch(app.store, offer["file"]["after"] or "")
        proposal = _record(app, tx, subject, results, offer)
    if best:
        artifacts.keep_change(skill.path.name, subject.saved, best)
    # Last, so that a kill before this replays the run instead of losing its proposal.
    artifacts.keep_results(results)
    if results.verdict and results.verdict.is_final:
        artifacts.drop_answers()
    return outcome_of(skill.path, results, artifacts.folder, proposal)


def outcome_of(
    path: Path, results: Results, folder: Path | None = None, proposal: int | None = None
) -> Json:
    """Return the JSON that `lessond evolve` prints for one skill."""
    shown = ("skill", "verdict", "reason", "baseline", "best", "interval", "p_value", "llm_calls")
    return {
        **{name: value for name, value in asdict(results).items() if name in (*shown, "tokens")},
        "path": str(path),
        "artifacts": folder and str(folder),
        "proposal": proposal,
    }


def _offer(app: App, subject: Subject, results: Results) -> Offer:
    assert results.finalist and results.interval
    low, high = results.interval
    return Offer(
        skill=results.skill,
        file=kinds.draft(app, subject.skill.path, subject.saved, results.finalist),
        edits=kinds.keep_edits(app, results.finalist),
        measured=(
            f"{results.baseline:.0f} → {results.best:.0f} on {len(results.held_out)} unseen cases "
            f"(gain {low:+.1f} to {high:+.1f}, 95% interval)"
        ),
        cost=f"{counted(results.llm_calls, 'model call')}, {counted(results.tokens, 'token')}",
        flags=results.flags,
    )


def _record(
    app: App, tx: Tx, subject: Subject, results: Results, offer: Offer | None
) -> int | None:
    path = subject.skill.path
    proposal = next((run.proposal for run in subject.runs if run.id == results.run), None)
    if offer and not proposal:
        for older in kinds.proposals_for(tx, path, ProposalState.OPEN):
            proposals.withdraw(tx, older.id, "a later run has replaced it.")
        proposal = kinds.propose(app, tx, offer)
    run = PastRun(
        id=results.run,
        at=stamp(app.now()),
        skill=results.skill,
        path=str(path),
        folder=subject.artifacts.folder.name,
        version=subject.version,
        evidence=subject.evidence,
        verdict=str(results.verdict),
        reason=results.reason,
        baseline=results.baseline,
        best=results.best,
        p_value=results.p_value,
        llm_calls=results.llm_calls,
        tokens=results.tokens,
        diff=file_edits.diff(app, [offer["file"]]) if offer else "",
        proposal=proposal,
    )
    records.record(tx, run)
    return proposal
