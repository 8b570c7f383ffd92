"""Where each confirmed rule stands, and a headline that claims no more than the evidence shows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from lessond.app.inbox import FileNote
from lessond.lessons.assessment import Assessment
from lessond.lessons.effectiveness import ENOUGH_CONVERSATIONS, Verdict
from lessond.text.display import counted


class Standing(StrEnum):
    """In the order of the page, so that bad news is never what gets folded away."""

    IGNORED = "ignored"
    FLAGGED = "needs a look"
    UNDELIVERED = "not delivered"
    UNREACHED = "never loaded"
    REPEATED = "repeated once"
    QUIET = "no repeat detected"
    UNPROVEN = "not enough evidence"


_CLAUSES = {
    Standing.IGNORED: "loaded and ignored",
    Standing.FLAGGED: "flagged for a closer look",
    Standing.UNDELIVERED: "not delivered",
    Standing.UNREACHED: "repeated where it was never loaded",
    Standing.REPEATED: "repeated once",
    Standing.UNPROVEN: "without enough evidence yet",
}


@dataclass(frozen=True)
class RuleStanding:
    assessment: Assessment
    files: tuple[FileNote, ...]

    @property
    def standing(self) -> Standing:
        found, verdict = self.assessment, self.assessment.verdict
        if found.flagged:
            return Standing.IGNORED if verdict is Verdict.IGNORED else Standing.FLAGGED
        if found.delivered_at is None:
            return Standing.UNDELIVERED
        if found.causes or verdict is Verdict.NEVER_LOADED:
            return Standing.UNREACHED
        if verdict is Verdict.IGNORED:
            return Standing.REPEATED
        return Standing.QUIET if verdict is Verdict.HOLDING else Standing.UNPROVEN

    @property
    def rank(self) -> tuple[int, int]:
        comparison = self.assessment.comparison
        return list(Standing).index(self.standing), -comparison.after.total if comparison else 0


@dataclass(frozen=True)
class Headline:
    title: str
    detail: str

    def __str__(self) -> str:
        return f"{self.title} {self.detail}"


def headline(rules: Sequence[RuleStanding], *, messages: int, waiting: int) -> Headline:
    """Counts rules, and pools no rates: rules share conversations, and began on different days."""
    if not rules:
        return _before_any_rule(messages, waiting)
    counts = Counter(rule.standing for rule in rules)
    others = ", ".join(f"{counts[s]:,} {clause}" for s, clause in _CLAUSES.items() if counts[s])
    yours = "your rule" if len(rules) == 1 else f"your {len(rules):,} rules"
    if quiet := counts[Standing.QUIET]:
        share = f"{quiet:,} of " if others else ""
        title = f"No repeat detected for {share}{yours}."
        caveat = "A detector can miss a repeat, so this is evidence and not proof."
        return Headline(title, f"The rest: {others}." if others else caveat)
    if counts[Standing.UNPROVEN] == len(rules):
        needed = f"a correction before it, and {ENOUGH_CONVERSATIONS} relevant conversations since"
        return Headline(f"It is too early to judge {yours}.", f"A rule needs {needed}.")
    detail = f"You have {counted(len(rules), 'rule')}: {others}."
    return Headline("No rule has been shown to hold yet.", detail)


def _before_any_rule(messages: int, waiting: int) -> Headline:
    if not messages and not waiting:
        return Headline("Nothing has been read yet.", "Start with `lessond run`.")
    read = f"lessond has read {counted(messages, 'message')} of yours."
    if waiting:
        title = f"No rules yet, and {counted(waiting, 'proposal')} to decide."
        return Headline(title, f"{read} Decide with `lessond inbox --review`.")
    return Headline("No rules yet.", f"{read} It asks once you keep correcting the same thing.")
