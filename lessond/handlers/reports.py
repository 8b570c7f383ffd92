"""Patterns and proposals as plain data: the JSON of the command line and of the Python API."""

from collections.abc import Iterable
from dataclasses import asdict

from lessond.app import App
from lessond.app.inbox import FileNote
from lessond.delivery import deliveries
from lessond.delivery.hook_starts import take_in_stops
from lessond.delivery.showing import outcomes
from lessond.errors import LessondError
from lessond.handlers import decisions
from lessond.lessons import feedback, patterns, sightings
from lessond.lessons.assessment import Assessment, Assessor
from lessond.lessons.effectiveness import Side, trend
from lessond.lessons.patterns import Pattern
from lessond.lessons.stages import LADDER, SHOWN, Stage
from lessond.store import proposals
from lessond.store.database import ReadTx, stamp
from lessond.store.guarding import Outcome
from lessond.store.proposals import ProposalState
from lessond.text.display import Json
from lessond.text.words import words


def list_patterns(app: App, stages: Iterable[Stage] = SHOWN) -> list[Json]:
    take_in_stops(app)
    with app.store.read() as tx:
        assessor = Assessor(app, tx)
        return [_summary(assessor.assess(pattern)) for pattern in patterns.at_stages(tx, stages)]


def describe_pattern(app: App, pattern_id: int) -> Json:
    take_in_stops(app)
    with app.store.read() as tx:
        return _pattern(app, tx, pattern_id)


def describe_patterns(app: App, stages: Iterable[Stage]) -> list[Json]:
    with app.store.read() as tx:
        assessor = Assessor(app, tx)
        return [_details(tx, assessor.assess(p)) for p in patterns.at_stages(tx, stages)]


def search_patterns(app: App, query: str, limit: int) -> list[Json]:
    wanted, phrase = words(query), query.strip().casefold()

    def score(pattern: Pattern) -> int:
        return len(wanted & words(pattern.rule)) + (phrase in pattern.rule.casefold())

    with app.store.read() as tx:
        live = patterns.at_stages(tx, [*LADDER, Stage.CONFIRMED]) if phrase else []
        best = sorted(filter(score, live), key=lambda p: (-score(p), p.stage != Stage.CONFIRMED))
        assessor = Assessor(app, tx)
        return [_summary(assessor.assess(pattern)) for pattern in best[: max(0, limit)]]


def inbox(app: App) -> list[Json]:
    with app.store.read() as tx:
        return [proposal.summary() for proposal in proposals.inbox(tx)]


def describe_proposal(app: App, proposal_id: int) -> Json:
    take_in_stops(app)
    with app.store.read() as tx:
        proposal = decisions.find(tx, proposal_id)
        view = decisions.view(app, tx, proposal)
        is_enforcing = proposal.kind in ("guard", "reminder")
        return {
            **proposal.summary(),
            "state": proposal.state,
            "decided_by": None if proposal.state is ProposalState.OPEN else proposal.decided_by,
            "withdrawn_because": proposal.withdrawn_because,
            "heading": view.heading,
            "text": view.text,
            "notes": list(view.notes),
            "evidence": [{**asdict(quote), "at": stamp(quote.at)} for quote in view.quotes],
            "answers": [{**asdict(a), "files": list(map(_file, a.files))} for a in view.answers],
            "diff": view.diff,
            **{key: proposal.details[key] for key in ("checks", "backtest") if is_enforcing},
            "pattern": proposal.pattern_id and _pattern(app, tx, proposal.pattern_id),
        }


def describe_decision(app: App, proposal_id: int) -> Json:
    """Describe a proposal that was just decided. Raises if a hand edit got in its way."""
    found = describe_proposal(app, proposal_id)
    if found["state"] is ProposalState.WITHDRAWN:
        raise LessondError(f"Proposal {proposal_id} was withdrawn: {found['withdrawn_because']}")
    return found


def _summary(assessment: Assessment) -> Json:
    pattern, last_seen = assessment.pattern, assessment.tally.last_seen
    return {
        "id": pattern.id,
        "rule": pattern.rule,
        "stage": pattern.stage.value,
        "scope": pattern.reach.scope.value,
        "place": pattern.reach.place,
        "type": pattern.type,
        "own_file": pattern.own_line.path if pattern.own_line and pattern.is_own_rule else None,
        "tier": assessment.tier,
        "sightings": assessment.tally.count,
        "conversations": assessment.tally.conversations,
        "last_seen": last_seen and stamp(last_seen),
        "confidence": assessment.confidence,
        "effectiveness": assessment.effectiveness,
        "flagged": assessment.flagged,
        "headline": assessment.headline(),
        "verdict": assessment.verdict and assessment.verdict.value,
        "remedy": assessment.remedy,
        "stopped": assessment.enforced[Outcome.STOPPED],
    }


def _pattern(app: App, tx: ReadTx, pattern_id: int) -> Json:
    return _details(tx, Assessor(app, tx).assess(patterns.get(tx, pattern_id)))


def _details(tx: ReadTx, assessment: Assessment) -> Json:
    pattern_id, line = assessment.pattern.id, assessment.pattern.own_line
    comparison, measured = assessment.comparison, feedback.history(tx, pattern_id)
    return {
        **_summary(assessment),
        "subject": list(assessment.pattern.subject),
        "before": comparison and _side(comparison.before),
        "after": comparison and _side(comparison.after),
        "unreached": comparison and _side(comparison.unreached),
        "votes": {"total": assessment.votes.total, "helped": assessment.votes.helped},
        "history": measured,
        "trend": trend(list(measured.values())),
        "files": list(map(_file, outcomes(deliveries.of_pattern(tx, pattern_id)))),
        "own_line": line and {"path": line.path, "text": line.text, "relation": line.relation},
        "transitions": patterns.history(tx, pattern_id),
        "evidence": [
            {
                "id": sighting_id,
                "at": stamp(sighting.source.at),
                "agent": sighting.source.agent,
                "conversation": sighting.source.conversation,
                "project": sighting.source.origin.project,
                "quote": sighting.source.text,
                "rule": sighting.lesson.rule,
                "suggested_scope": sighting.lesson.scope,
            }
            for sighting_id, sighting in sightings.of_pattern(tx, pattern_id).items()
        ],
    }


def _file(file: FileNote) -> Json:
    return {"path": str(file.path), "note": file.note}


def _side(side: Side) -> Json:
    return {
        "repeats": side.repeats,
        "total": side.total,
        "conversations": [
            {"agent": c.agent, "id": c.name, "at": stamp(c.started), "repeated": c.repeated}
            for c in side.conversations
        ],
    }
