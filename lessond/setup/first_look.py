"""What `lessond init` reports: the agents on this machine, and what the user keeps repeating."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from lessond.agents.discovery import LogFinder
from lessond.agents.registry import AGENTS
from lessond.app import App
from lessond.config.llm import LlmSettings
from lessond.handlers import reports, status
from lessond.lessons import patterns, sightings
from lessond.lessons.offline.recurring import stands_alone
from lessond.lessons.reading import MESSAGES_TO_A_CALL
from lessond.lessons.reading_queue import CALLS_AT_ONCE, SHARE_KEPT_FROM_HISTORY
from lessond.lessons.sightings import Finder
from lessond.lessons.stages import Stage
from lessond.skills.installed import find_skills
from lessond.store import messages, proposals
from lessond.store.database import ReadTx
from lessond.store.proposals import ProposalState

_SHOWN = 10
_QUOTES = 3
_SIGHTINGS_WEIGHED = 30
_TOKENS_FOR_A_MESSAGE = 150  # all told; docs/figures.md has the measured figure
_FEWEST_TOKENS = 4000
_MINUTES_FOR_A_CALL = 1


@dataclass(frozen=True)
class ReadingCost:
    """An estimate of what it takes for a model to read the history."""

    messages: int
    tokens: int
    minutes: int  # for as much as today's budget allows
    days: int


def agents_here(env: Mapping[str, str]) -> list[dict[str, Any]]:
    logs = Counter(log.agent for log in LogFinder(env).all())
    return [
        {
            "agent": name,
            "logs": logs[name],
            "skills": len(find_skills(agent.skill_roots(env, None))),
        }
        for name, agent in AGENTS.items()
        if agent.installed(env)
    ]


def messages_by_agent(app: App) -> dict[str, int]:
    with app.store.read() as tx:
        return {row["agent"]: row["turns"] for row in messages.by_agent(tx)}


def waiting_messages(app: App) -> int:
    with app.store.read() as tx:
        return messages.count_unread_by_model(tx)


def cost_of_reading(app: App) -> ReadingCost:
    waiting = waiting_messages(app)
    a_day = (app.settings.llm or LlmSettings()).daily_tokens * (1 - SHARE_KEPT_FROM_HISTORY)
    tokens = max(_FEWEST_TOKENS, waiting * _TOKENS_FOR_A_MESSAGE)
    calls = min(tokens, a_day) / _TOKENS_FOR_A_MESSAGE / MESSAGES_TO_A_CALL
    # As many calls again compare and word the lessons, one at a time.
    minutes = ceil(calls / CALLS_AT_ONCE + calls / 3) * _MINUTES_FOR_A_CALL + 1
    return ReadingCost(waiting, tokens, minutes, ceil(tokens / max(1, a_day)))


def findings(app: App) -> dict[str, Any]:
    """Return the best undecided lessons: those in the inbox, then any that came up twice."""
    found, health = reports.list_patterns(app), status.status(app)
    found.sort(key=lambda p: (p["stage"] != Stage.PENDING, -p["conversations"], -p["sightings"]))
    with app.store.read() as tx:
        best = [
            lesson | _evidence(tx, lesson["id"])
            for lesson in found
            if lesson["stage"] == Stage.PENDING or lesson["conversations"] > 1
            if not (pattern := patterns.get(tx, lesson["id"])).is_decided
            if not pattern.is_own_rule and not pattern.retired_at
        ]
    held = [lesson for lesson in found if lesson["own_file"] and lesson["conversations"] > 1]
    return {
        "turns": health["turns"],
        "inbox": health["inbox"],
        "repeated": best[:_SHOWN],
        "already_held": held[:_SHOWN],
        "missed": health["missed"],
        "warnings": health["warnings"],
    }


def _evidence(tx: ReadTx, pattern_id: int) -> dict[str, Any]:
    seen = sightings.of_pattern(tx, pattern_id, _SIGHTINGS_WEIGHED).values()
    latest = {sighting.source.conversation: sighting.source.text for sighting in seen}
    asked = proposals.about(tx, pattern_id, ProposalState.OPEN)
    is_the_models = any(sighting.found_by is Finder.MODEL for sighting in seen)
    return {
        "stands_alone": bool(asked)
        or is_the_models
        or stands_alone(patterns.get(tx, pattern_id).rule),
        "quotes": list(dict.fromkeys(reversed(latest.values())))[:_QUOTES],
        "proposal": asked[0].id if asked else None,
    }
