"""Evolves one skill: carries out the run, records it, and proposes its edits if they won."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from lessond.app import App
from lessond.config.llm import Budget
from lessond.delivery import file_edits
from lessond.delivery.file_edits import FileEdit
from lessond.errors import ConfigError, LessondError
from lessond.evolution import kinds, records, teaching
from lessond.evolution.artifacts import Results, RunVerdict
from lessond.evolution.calls import Progress
from lessond.evolution.evidence import GateEvidence
from lessond.evolution.flags import flags
from lessond.evolution.kinds import Offer
from lessond.evolution.linked import linked_files
from lessond.evolution.records import PastRun
from lessond.evolution.run import Run
from lessond.evolution.split import lessons_in_turn
from lessond.evolution.subjects import Subject
from lessond.llm.model import Model
from lessond.store import contents, proposals
from lessond.store.database import Tx, stamp
from lessond.store.own_files import held
from lessond.store.proposals import ProposalState
from lessond.text.display import Json, counted, excerpt

_QUOTES = 3  # as many as a card shows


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
    """Report what a run will probably cost, and at most, without sending anything."""
    model = required_model(app)
    run = Run(subject.job, model, subject.artifacts)
    usual, most, obstacle = run.estimate.usual, run.estimate.most, run.obstacle()
    verdict = RunVerdict.SKIPPED if obstacle else None
    results = Results(subject.skill.name, verdict=verdict, reason=obstacle or "")
    return {
        **outcome_of(subject.skill.path, results, subject.artifacts.folder),
        "estimated_calls": usual.calls,
        "estimated_tokens": usual.tokens,
        "most_calls": most.calls,
        "most_tokens": most.tokens,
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
    is_improved = results.verdict is RunVerdict.IMPROVED
    edits = results.finalist if is_improved or results.awaits_retest else None
    with app.store.write() as tx:
        change = kinds.draft(app, skill.path, subject.saved, edits) if edits else None
        best = change and contents.fetch(app.store, change["after"] or "")
        diff = file_edits.diff(app, [change]) if change else ""
        offer = _offer(app, subject, results, change) if change and is_improved else None
        proposal = _record(app, tx, subject, results, offer, diff)
    if best:
        artifacts.keep_change(skill.path.name, subject.saved, best)
    # Last, so that a kill before this replays the run instead of losing its proposal.
    artifacts.keep_results(results)
    if results.verdict and results.verdict.is_final:
        artifacts.drop_answers()
    return outcome_of(skill.path, results, artifacts.folder, proposal) | {"diff": diff}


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
        "diff": "",
    }


def _offer(app: App, subject: Subject, results: Results, change: FileEdit) -> Offer:
    assert results.finalist and results.interval and results.example
    low, high = results.interval
    corrections, evidence = subject.job.corrections, GateEvidence.of(results.held_out)
    taught = teaching.taught(results, corrections)
    cited = lessons_in_turn(taught)[: max(_QUOTES, len({c.lesson for c in taught}))]
    warnings = flags(subject.skill, results.finalist)
    if subject.is_global:
        warnings += teaching.local_lessons(app, results, corrections)
    unseen = [name for name, text in linked_files(subject.skill).items() if text is None]
    if unseen and not subject.job.runner:
        warnings.append(f"Tested without {excerpt(', '.join(unseen), 120)}")
    return Offer(
        skill=results.skill,
        file=change,
        edits=kinds.keep_edits(app, results.finalist),
        measured=(
            f"{results.baseline:.0f} → {results.best:.0f} on {len(evidence.gains)} unseen cases: "
            f"{evidence.tally} (gain {low:+.1f} to {high:+.1f}, 95% interval)"
        ),
        cost=f"{counted(results.llm_calls, 'model call')}, {counted(results.tokens, 'token')}",
        flags=warnings,
        cited=[correction.id for correction in cited],
        patterns=sorted({correction.pattern for correction in taught if correction.pattern}),
        example=[results.example.request, results.example.before, results.example.after],
    )


def _record(
    app: App, tx: Tx, subject: Subject, results: Results, offer: Offer | None, diff: str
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
        diff=diff,
        proposal=proposal,
    )
    records.record(tx, run)
    return proposal
