"""The user's direct edits to patterns: vote, promote, dismiss, merge and split."""

from collections.abc import Sequence

from lessond.app import App
from lessond.delivery import deliveries
from lessond.errors import InputError
from lessond.lessons import feedback, patterns, sightings
from lessond.lessons.filing import terms_of
from lessond.lessons.patterns import Pattern
from lessond.lessons.stage_changes import keep_proposal_in_step, raise_to, restage
from lessond.lessons.stages import LADDER, Stage, highest
from lessond.store import proposals
from lessond.store.database import ReadTx, Tx
from lessond.store.proposals import ProposalState


def vote(app: App, tx: Tx, pattern_id: int, *, helped: bool) -> None:
    pattern = patterns.get(tx, pattern_id)
    seen = sightings.tally(tx, pattern_id, since=pattern.retired_at).count
    feedback.vote(tx, pattern_id, helped, seen, app.now())
    restage(app, tx, pattern_id, f"you said that it {'helped' if helped else 'did not help'}")


def promote(app: App, tx: Tx, pattern_id: int, stage: Stage) -> None:
    """Raise a pattern to a stage. This also reopens one that was rejected or archived."""
    if stage not in LADDER:
        raise InputError(f"A pattern can be raised to {', '.join(LADDER)}; only approval confirms.")
    current = _undecided(tx, pattern_id, "raised").stage
    stage = highest(stage, current if current in LADDER else None) or stage
    raise_to(app, tx, pattern_id, stage, "raised by you")


def dismiss(app: App, tx: Tx, pattern_id: int) -> None:
    _undecided(tx, pattern_id, "dismissed")
    patterns.update(tx, pattern_id, declined=True)
    patterns.keep_as_is(tx, pattern_id)
    patterns.move(tx, pattern_id, Stage.ARCHIVED, "dismissed by you", app.now())
    keep_proposal_in_step(app, tx, pattern_id)


def merge(app: App, tx: Tx, pattern_id: int, other_id: int) -> None:
    """Fold the other pattern into the first, which keeps its wording and decisions."""
    if patterns.get(tx, pattern_id).id == other_id:
        raise InputError("Give two different patterns.")
    _undecided(tx, other_id, "merged away")
    if deliveries.of_pattern(tx, other_id):
        raise InputError(f"Pattern {other_id} is still in a file. `lessond status` says why.")
    for state in (ProposalState.OPEN, ProposalState.APPROVED, ProposalState.REJECTED):
        for proposal in proposals.about(tx, other_id, state):
            proposals.update(tx, proposal.id, state=ProposalState.WITHDRAWN)
    patterns.absorb(tx, pattern_id, other_id)
    patterns.keep_as_is(tx, pattern_id)
    restage(app, tx, pattern_id, f"you merged pattern {other_id} into it")


def split(app: App, tx: Tx, pattern_id: int, sighting_ids: Sequence[int]) -> int:
    """Move some sightings to a pattern of their own, and return its id."""
    patterns.get(tx, pattern_id)
    own = sightings.of_pattern(tx, pattern_id)
    moving = set(sighting_ids)
    if not moving or not moving < own.keys():
        raise InputError(
            f"Give some, but not all, of pattern {pattern_id}'s sightings: "
            f"{', '.join(map(str, own))}."
        )
    new_id = patterns.add(tx, own[min(moving)].lesson.rule)
    for sighting_id in moving:
        sightings.reassign(tx, sighting_id, new_id)
        patterns.index(tx, new_id, terms_of(own[sighting_id].lesson))
    patterns.update(tx, new_id, raised_to=Stage.TENTATIVE)
    for changed in (pattern_id, new_id):
        restage(app, tx, changed, f"you split pattern {new_id} from {pattern_id}")
        # Otherwise the model could merge the two again.
        patterns.keep_as_is(tx, changed)
    return new_id


def _undecided(tx: ReadTx, pattern_id: int, verb: str) -> Pattern:
    pattern = patterns.get(tx, pattern_id)
    if not pattern.rule:
        raise InputError(f"Pattern {pattern_id} was forgotten.")
    if pattern.stage is Stage.CONFIRMED:
        raise InputError(
            f"Pattern {pattern_id} is a confirmed rule, so it cannot be {verb}. Undo its approval "
            f"first; `lessond pattern show {pattern_id}` names the proposal."
        )
    return pattern
