"""Gathering everything that the page and the digest show."""

import os
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lessond.app import App
from lessond.app.inbox import View
from lessond.delivery import deliveries
from lessond.delivery.hook_starts import take_in_stops
from lessond.delivery.showing import outcomes
from lessond.evolution.schedule import past_runs
from lessond.guards.audit import verdicts
from lessond.handlers import decisions
from lessond.handlers.status import status
from lessond.lessons import patterns
from lessond.lessons.assessment import Assessment, Assessor, learning_stats
from lessond.lessons.stages import LADDER, Stage
from lessond.report.rules import Headline, RuleStanding, headline
from lessond.skills import score_history
from lessond.skills.score_history import Scored
from lessond.skills.scores import Trend, trend
from lessond.store import proposals
from lessond.store.database import ReadTx
from lessond.store.proposals import Proposal

# A view reads the files that it would change and asks git about each, so the rest get a title.
_PROPOSALS_IN_FULL = 20
_RUNS = 50


@dataclass(frozen=True)
class ScoredSkill:
    latest: Scored
    past: dict[datetime, float]  # composites up to the latest, oldest first

    @property
    def trend(self) -> Trend:
        return trend(list(self.past.values()))

    def moved_since(self, since: datetime) -> bool:
        earlier = [composite for at, composite in self.past.items() if at <= since]
        return bool(earlier) and round(earlier[-1], 2) != round(self.latest.composite, 2)


@dataclass(frozen=True)
class Waiting:
    proposal: Proposal
    view: View | None


@dataclass(frozen=True)
class Contents:
    at: datetime
    status: dict[str, Any]
    promotion_rates: dict[str, float | None]
    rules: list[RuleStanding]
    audit: list[dict[str, Any]]
    forming: list[Assessment]
    inbox: list[Waiting]
    skills: list[ScoredSkill]
    runs: list[dict[str, Any]]

    @property
    def headline(self) -> Headline:
        return headline(self.rules, messages=self.status["turns"], waiting=len(self.inbox))


def gather(app: App) -> Contents:
    take_in_stops(app)
    now, overall, rates = app.now(), status(app), learning_stats(app)["promotion_rates"]
    with app.store.read() as tx:
        assessor = Assessor(app, tx)
        return Contents(
            at=now,
            status=overall,
            promotion_rates=rates,
            rules=_rules(tx, assessor),
            audit=[found.as_json() for found in verdicts.standing(app, tx)],
            forming=_forming(tx, assessor),
            inbox=_inbox(app, tx),
            skills=_scored_skills(tx),
            runs=_runs(tx),
        )


def _scored_skills(tx: ReadTx) -> list[ScoredSkill]:
    """Those still on disk: first any with a security finding, then from the lowest score up."""
    present = [latest for path, latest in score_history.latest(tx).items() if os.path.isfile(path)]
    present.sort(key=lambda latest: (not latest.findings, latest.composite, latest.name))
    return [ScoredSkill(latest, _comparable(tx, latest)) for latest in present]


def _comparable(tx: ReadTx, latest: Scored) -> dict[datetime, float]:
    # A model is a stricter judge than the rules are, which would look like a fall.
    return {
        s.at: s.composite for s in score_history.history(tx, latest.path) if s.mode == latest.mode
    }


def _rules(tx: ReadTx, assessor: Assessor) -> list[RuleStanding]:
    rules = [
        RuleStanding(assessor.assess(pattern), outcomes(deliveries.of_pattern(tx, pattern.id)))
        for pattern in patterns.at_stages(tx, [Stage.CONFIRMED])
    ]
    return sorted(rules, key=lambda rule: rule.rank)


def _forming(tx: ReadTx, assessor: Assessor) -> list[Assessment]:
    found = map(assessor.assess, patterns.at_stages(tx, LADDER))
    return sorted(found, key=lambda a: (LADDER.index(a.pattern.stage), a.confidence), reverse=True)


def _runs(tx: ReadTx) -> list[dict[str, Any]]:
    return [
        {**run, "state": run["proposal"] and proposals.get(tx, run["proposal"]).state}
        for run in past_runs(tx, _RUNS)
    ]


def _inbox(app: App, tx: ReadTx) -> list[Waiting]:
    return [
        Waiting(proposal, decisions.view(app, tx, proposal) if n < _PROPOSALS_IN_FULL else None)
        for n, proposal in enumerate(reversed(proposals.inbox(tx)))
    ]
