"""Gather each pattern's counts, votes and effectiveness, and the totals over all patterns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import Any

from lessond.app import App
from lessond.delivery.loading import History, LoadRecords
from lessond.lessons import feedback, never_loaded, patterns, sightings
from lessond.lessons.effectiveness import (
    REPEATS_THAT_FLAG,
    Comparison,
    Conversation,
    Verdict,
    compare_sides,
    effectiveness,
    learning_speed,
    trend,
)
from lessond.lessons.feedback import Votes
from lessond.lessons.patterns import Pattern
from lessond.lessons.sightings import Tally
from lessond.lessons.stages import INEFFECTIVE, LADDER, Stage, confidence
from lessond.scopes import Scope
from lessond.store import conversations, guarding, proposals
from lessond.store.conversations import Day, Summary
from lessond.store.database import ReadTx
from lessond.store.guarding import Outcome
from lessond.text.display import counted
from lessond.text.words import words

_FUNNEL = (*LADDER, Stage.CONFIRMED)


@dataclass(frozen=True)
class Assessment:
    pattern: Pattern
    tally: Tally
    votes: Votes
    delivered_at: datetime | None
    comparison: Comparison | None  # only for a rule that is, or was, in a file
    last_relevant: datetime | None
    effectiveness: float | None
    confidence: float
    causes: list[str]  # why it is still not loaded where the user had to repeat it
    enforced: Counter[str]  # what its guards and reminders have done, by `guarding.Outcome`
    has_enforcer: bool  # one is approved, or waits in the inbox

    @property
    def tier(self) -> str:
        if self.pattern.stage is Stage.ARCHIVED:
            return "cold"
        return "hot" if self.delivered_at else "warm"

    @property
    def flagged(self) -> bool:
        repeats = self.comparison.ignored if self.comparison and self.delivered_at else 0
        ignored = repeats >= REPEATS_THAT_FLAG
        ineffective = self.effectiveness is not None and self.effectiveness <= INEFFECTIVE
        return self.pattern.stage is Stage.CONFIRMED and (ignored or ineffective)

    @property
    def verdict(self) -> Verdict | None:
        """None for a lesson that is not a rule in force."""
        if self.pattern.stage is not Stage.CONFIRMED:
            return None
        if not (self.comparison and self.delivered_at):
            return Verdict.NO_EVIDENCE if self.pattern.is_own_rule else Verdict.NEVER_LOADED
        found = self.comparison.verdict
        return Verdict.NEVER_LOADED if self.causes and found is not Verdict.IGNORED else found

    @property
    def remedy(self) -> str | None:
        if self.verdict is Verdict.IGNORED:
            reword = f"`lessond pattern reword {self.pattern.id} TEXT`"
            guard = f"enforce it with `lessond guard {self.pattern.id}`, or "
            can_guard = self.pattern.reach.scope is not Scope.SKILL and not self.has_enforcer
            advice = f"The agent had it, so {guard * can_guard}try other words: {reword}."
            return " ".join(
                [advice, *(["Elsewhere it was never loaded."] * bool(self.causes)), *self.causes]
            )
        if self.verdict is Verdict.NEVER_LOADED:
            return " ".join(self.causes) or "`lessond doctor` checks that it arrives now."
        return None

    def headline(self) -> str | None:
        """The rule's story: corrections before it, corrections since, and actions stopped."""
        done, parts = self.enforced, [self._corrections()]
        let_through = done[Outcome.ALLOWED] + done[Outcome.PAUSED]
        if done[Outcome.STOPPED] or let_through:
            others = f", and you let {let_through:,} through" if let_through else ""
            parts.append(f"Its guard stopped {counted(done[Outcome.STOPPED], 'action')}{others}.")
        if done[Outcome.REMINDED]:
            parts.append(f"Agents were reminded of it {counted(done[Outcome.REMINDED], 'time')}.")
        return " ".join(filter(None, parts)) or None

    def _corrections(self) -> str | None:
        if self.comparison and (self.delivered_at or self.comparison.unreached.repeats):
            return self.comparison.headline()
        if self.pattern.own_line and self.pattern.is_own_rule:
            return f"It is in a file of your own: {self.pattern.own_line.path}"
        return "Undelivered: no agent loads it." if self.pattern.stage is Stage.CONFIRMED else None


class Assessor:
    """Assesses patterns within one transaction, reading the conversations once for all of them."""

    def __init__(self, app: App, tx: ReadTx) -> None:
        self._app = app
        self._tx = tx
        self._now = app.now()
        self._evidence = LoadRecords(tx)

    def assess(self, pattern: Pattern) -> Assessment:
        # A retired rule keeps its record, up to the day on which it was retired.
        ended = pattern.retired_at if pattern.stage is Stage.ARCHIVED else None
        in_force = pattern.stage is Stage.CONFIRMED
        history = (
            History.of(self._evidence, pattern.id, pattern.reach) if in_force or ended else None
        )
        delivered_at = history.began if history and (ended or history.is_in_place) else None
        found = self._relevant(pattern, history) if history else ()
        relevant = [c for c in found if ended is None or c.started < ended]
        # Where one of the user's own lines stands in for ours, no tag shows whether it was loaded.
        known = [c for c in relevant if c.had_rule is not False or not pattern.is_own_rule]
        comparison = compare_sides(known) if history else None
        tally = sightings.tally(self._tx, pattern.id)
        # A vote judges the pattern as it then stood, so each decision about it starts afresh.
        votes = feedback.votes(self._tx, pattern.id, delivered_at or pattern.judged_since)
        effect = comparison.effect if comparison and delivered_at else None
        worth = effectiveness(effect, votes.helped, votes.total)
        return Assessment(
            pattern=pattern,
            tally=tally,
            votes=votes,
            delivered_at=delivered_at,
            comparison=comparison,
            last_relevant=max((conversation.started for conversation in relevant), default=None),
            effectiveness=worth,
            confidence=confidence(tally.count, worth, tally.last_seen or self._now, self._now),
            causes=never_loaded.causes(self._app, self._tx, pattern) if in_force else [],
            enforced=guarding.outcomes_of_rule(self._tx, pattern.id),
            has_enforcer=any(
                each.state is not proposals.ProposalState.REJECTED
                for each in proposals.enforcing(self._tx, pattern.id)
            ),
        )

    def _relevant(self, pattern: Pattern, history: History) -> Iterator[Conversation]:
        """Yield each day of a conversation on which the rule's subject came up within its scope."""
        repeated = sightings.days(self._tx, pattern.id)
        terms = [found for term in pattern.subject if (found := words(term))]
        mentioned = (set.intersection(*(self._mentions[word] for word in term)) for term in terms)
        on_subject = set(repeated).union(*mentioned) if terms else set(self._days)
        # A day on which the user said the opposite is no evidence that the rule holds.
        for opposite in patterns.opposites(self._tx, pattern.id):
            on_subject -= sightings.days(self._tx, opposite.id).keys() - repeated.keys()
        for day, summary in self._days.items():
            if day in on_subject and any(map(pattern.reach.covers, summary.origins)):
                detector = next(iter(summary.detectors)) if len(summary.detectors) == 1 else None
                had = _had_rule(history, day, summary.started, repeated.get(day))
                yield Conversation(*day[:2], summary.started, detector, day in repeated, had)
        # A repeat that was imported or logged by a program counts, but is no part of any rate.
        for day in sorted(repeated.keys() - self._days.keys()):
            had = _had_rule(history, day, repeated[day], None)
            yield Conversation(*day[:2], repeated[day], None, True, had)

    @cached_property
    def _mentions(self) -> dict[str, set[Day]]:
        decided = patterns.at_stages(self._tx, [Stage.CONFIRMED, Stage.ARCHIVED])
        rules = [p for p in decided if p.stage is Stage.CONFIRMED or p.retired_at]
        wanted = words("\n".join(term for rule in rules for term in rule.subject))
        return conversations.mentions(self._tx, wanted)

    @cached_property
    def _days(self) -> dict[Day, Summary]:
        return conversations.summaries(self._tx)


def _had_rule(
    history: History, day: Day, started: datetime, repeated: datetime | None
) -> bool | None:
    """Agents load rules when a conversation starts, so one that was under way counts as before."""
    if started < history.began:
        return None
    if history.had_it(day.agent, day.conversation, repeated or started):
        return True
    opening = history.evidence.opening(day.agent, day.conversation)
    return None if opening and opening.at < history.began else False


def learning_stats(app: App) -> dict[str, Any]:
    with app.store.read() as tx:
        counts, reached = patterns.stage_counts(tx), patterns.stages_reached(tx)
        votes = feedback.all_votes(tx)
        rules = patterns.at_stages(tx, [Stage.CONFIRMED])
        histories = [list(feedback.history(tx, rule.id).values()) for rule in rules]
    # A pattern that skipped a stage has still got past it.
    got_to = {
        stage: sum(not stages.isdisjoint(_FUNNEL[position:]) for stages in reached)
        for position, stage in enumerate(_FUNNEL)
    }
    help_ratio = votes.helped / votes.total if votes.total else None
    overall_trend = fmean([trend(history) for history in histories if len(history) > 1] or [0])
    return {
        "stage_counts": counts,
        "promotion_rates": {
            f"{low}_to_{high}": got_to[high] / got_to[low] if got_to[low] else None
            for low, high in pairwise(_FUNNEL)
        },
        "feedback": {
            "total": votes.total,
            "helped": votes.helped,
            "did_not_help": votes.total - votes.helped,
            "help_ratio": help_ratio,
        },
        "effectiveness_trend": overall_trend,
        "learning_speed": learning_speed(0.5 if help_ratio is None else help_ratio, overall_trend),
    }
