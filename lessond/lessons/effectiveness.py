"""Whether a rule works, judged from the conversations before and after it was delivered."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from lessond.text.display import counted

ENOUGH_CONVERSATIONS = 5
REPEATS_THAT_FLAG = 2


class Verdict(StrEnum):
    IGNORED = "ignored"  # the user had to repeat it to an agent that had it
    NEVER_LOADED = "never-loaded"
    HOLDING = "holding"
    NO_EVIDENCE = "no-evidence"


@dataclass(frozen=True, slots=True)
class Conversation:
    """One day of a conversation in which the rule's subject came up."""

    agent: str
    name: str
    started: datetime
    detector: str | None  # None until one detector has read all of it
    repeated: bool
    had_rule: bool | None  # None if it began before the rule was delivered


@dataclass(frozen=True)
class Side:
    """The relevant conversations on one side of a rule's delivery."""

    conversations: tuple[Conversation, ...] = ()

    @property
    def total(self) -> int:
        return len(self.conversations)

    @property
    def repeats(self) -> int:
        return sum(conversation.repeated for conversation in self.conversations)

    def has_repeat_after(self, time: datetime) -> bool:
        return any(c.repeated and c.started > time for c in self.conversations)

    def read_by(self, detector: str | None) -> "Side":
        return Side(tuple(c for c in self.conversations if c.detector == detector))


@dataclass(frozen=True)
class Comparison:
    before: Side
    after: Side
    unreached: Side  # since delivery, but with no evidence that the rule was loaded
    loaded: Side  # `after`, with the conversations that another detector read

    @property
    def ignored(self) -> int:
        return self.loaded.repeats

    @property
    def effect(self) -> float | None:
        """The share by which the rate of repeats fell, or None without enough evidence."""
        if self.after.total < ENOUGH_CONVERSATIONS or not self.before.repeats:
            return None
        if self.ignored > self.after.repeats:
            return None  # the conversations that can be compared would flatter it
        rate_before = self.before.repeats / self.before.total
        return max(0.0, 1 - self.after.repeats / self.after.total / rate_before)

    @property
    def verdict(self) -> Verdict:
        if self.ignored:
            return Verdict.IGNORED
        missed = [c.started for c in self.unreached.conversations if c.repeated]
        if missed and all(c.started < max(missed) for c in self.loaded.conversations):
            return Verdict.NEVER_LOADED
        return Verdict.NO_EVIDENCE if self.effect is None else Verdict.HOLDING

    def headline(self) -> str:
        before = (
            f"Corrected {counted(self.before.repeats, 'time')} in "
            f"{counted(self.before.total, 'relevant conversation')} before"
        )
        if not self.before.total:
            before = "No earlier conversation to compare with"
        # A detector misses repeats, so this never claims that the rule was obeyed.
        found = counted(self.ignored, "repeat") if self.ignored else "no repeat"
        since = self.after.total + self.ignored - self.after.repeats
        verdict = ": not enough evidence" if self.effect is None else ""
        after = f"{found} detected in {since} since" if since else "none since"
        line = f"{before}; {after}{verdict}."
        if elsewhere := self.unreached.repeats:
            line += f" Repeated {counted(elsewhere, 'time')} where it was never loaded."
        return line


def compare_sides(relevant: Sequence[Conversation]) -> Comparison:
    before, after, unreached = (
        [c for c in relevant if c.had_rule is side] for side in (None, True, False)
    )
    # A model finds more repeats than the offline cues do, so rates from the two do not compare.
    readers = Counter(c.detector for c in after or before if c.detector)
    detector = readers.most_common(1)[0][0] if readers else ""
    since = Side(tuple(after))
    return Comparison(
        Side(tuple(before)).read_by(detector),
        since.read_by(detector),
        Side(tuple(unreached)),
        since,
    )


def effectiveness(effect: float | None, helped: int, votes: int) -> float | None:
    """Combine the measured effect with the user's votes. The measurement weighs five votes."""
    weight = 0 if effect is None else ENOUGH_CONVERSATIONS
    if not weight + votes:
        return None
    return round(((effect or 0) * weight + helped) / (weight + votes), 6)


def trend(history: Sequence[float]) -> float:
    """Subtract the mean of the earlier half from that of the later, which gives -1 to 1."""
    half = len(history) // 2
    return (sum(history[-half:]) - sum(history[:half])) / half if half else 0.0


def learning_speed(help_ratio: float, effectiveness_trend: float) -> float:
    return round(0.6 * help_ratio + 0.4 * (effectiveness_trend + 1) / 2, 6)
