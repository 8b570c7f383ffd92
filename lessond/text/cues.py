"""What each family of cues is worth, as log-odds. The cues are in `phrases/*/cues.txt`.

These weights are set by hand. They rank the clauses of a message, and their sums are among the
features of the fitted models, so run `benchmarks/fit_detector.py` after changing them or the cues.
"""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from math import fsum
from typing import NamedTuple

from lessond.text.phrasebook import phrasebook, tokens


class MessageKind(StrEnum):
    REMEMBER = "remember"
    CORRECTION = "correction"
    PREFERENCE = "preference"
    FAILURE = "failure"
    PRAISE = "praise"
    NONE = "none"

    @property
    def is_signal(self) -> bool:
        return self in (MessageKind.REMEMBER, MessageKind.CORRECTION, MessageKind.PREFERENCE)


@dataclass(frozen=True, slots=True)
class Exchange:
    text: str
    previous: str = ""  # the end of what the agent said just before


class Weight(NamedTuple):
    signal: float  # that the sentence corrects, states a preference or asks to be remembered
    lasting: float  # that, if so, it holds beyond this task


_PRIOR = Weight(-2.35, -0.95)
WEIGHTS = {
    "memo": Weight(4.0, 4.0),
    "standing": Weight(4.0, 4.0),
    "recall": Weight(2.1, 0.8),
    "habit": Weight(2.2, 2.4),
    "reminder": Weight(3.5, 1.5),
    "relapse": Weight(1.8, 1.0),
    "rebuke": Weight(3.2, 0.0),
    "blame": Weight(2.6, 0.7),
    "challenge": Weight(2.6, 0.7),
    "doubt": Weight(1.8, 0.0),
    "capability": Weight(1.6, 1.2),
    "denial": Weight(1.6, 0.2),
    "refusal": Weight(1.8, 0.0),
    "undo": Weight(1.8, -0.5),
    "excess": Weight(1.7, 0.4),
    "annoyance": Weight(0.5, 0.0),
    "prohibition": Weight(2.2, 1.5),
    "needless": Weight(1.7, 0.6),
    "advice": Weight(1.1, 1.0),
    "contrast": Weight(1.3, 0.7),
    "choice": Weight(1.2, 0.3),
    "taste": Weight(2.3, 1.8),
    "convention": Weight(2.1, 2.0),
    "personal": Weight(2.2, 2.5),
    "obligation": Weight(0.6, 0.4),
    "norm": Weight(0.9, 0.6),
    "manner": Weight(2.1, 2.2),
    "practice": Weight(0.4, 1.3),
    "method": Weight(0.8, 0.0),
    "sweeping": Weight(0.2, 0.5),
    "product": Weight(-0.1, -2.0),
    "specification": Weight(-1.5, 0.0),
    "task": Weight(-1.0, -2.0),
    "pointing": Weight(0.0, -0.2),
    "rider": Weight(-1.2, 0.0),
    "attached": Weight(-1.5, -1.0),
    "hypothetical": Weight(-1.7, 0.0),
    "hearsay": Weight(-1.5, 0.0),
    "outage": Weight(-1.0, 0.0),
    "failure": Weight(-0.4, 0.0),
}

INSISTS = frozenset({"memo", "standing", "recall"})
REACTS = frozenset(
    {"reminder", "relapse", "rebuke", "blame", "challenge", "doubt"}
    | {"refusal", "undo", "excess", "capability"}
)
DIRECTS = frozenset(
    {"habit", "convention", "personal", "manner", "taste", "advice", "capability"}
    | {"norm", "obligation", "prohibition", "needless", "contrast", "choice"}
)
# With any of these, a directive stands on its own even beside the order for a task.
OUTLASTS_A_TASK = (
    INSISTS
    | REACTS
    | {"habit", "convention", "personal", "taste", "choice", "project", "everywhere"}
)

_RECOMMENDS = frozenset({"norm", "advice", "contrast"})
_NARROWS = frozenset({"pointing", "product", "task"})
_ORDERS = frozenset({"order", "task"})
_MORE_THAN_AN_ORDER = OUTLASTS_A_TASK | {"manner", "advice"}
_SHORTEST_BRIEF = 3  # sentences
_ELSEWHERE = 0.5  # a cue in another sentence of the message counts for this much
_SHORT = 250  # bytes; longer messages are mostly briefs, whose "don't" is part of the task
_PER_DOUBLING = 0.5
_MOST_DOUBLINGS = 2


def cues_in(text: str) -> set[str]:
    return cues_among(tokens(text))


def cues_among(words: list[str]) -> set[str]:
    cues = phrasebook("cues").families_in(words)
    # "Should" is weak and so is "commits", but "commits should…" is more than their sum.
    if "practice" in cues and cues & _RECOMMENDS and not cues & _NARROWS:
        cues.add("method")
    return cues


def mark_riders(sentences: list[set[str]]) -> None:
    """Add the cue "attached" to each "don't" that only qualifies the order for one task."""
    if all(map(DIRECTS.isdisjoint, sentences)):
        return
    orders = [bool(cues & _ORDERS) and not cues & _MORE_THAN_AN_ORDER for cues in sentences]
    # In "Don't guess. Read the docs." the order is the lesson's other half; in a brief it is not.
    ordered = any(orders) and len(sentences) >= _SHORTEST_BRIEF
    for cues, is_an_order in zip(sentences, orders, strict=True):
        if ordered and cues & DIRECTS and not cues & OUTLASTS_A_TASK:
            cues.add("attached")
        if cues & (INSISTS | REACTS):
            return  # what follows a complaint is more likely its lesson
        ordered = ordered or is_an_order


def signal_odds(sentences: list[set[str]], size: int) -> float:
    """The log-odds that a message teaches something. Its strongest sentence counts most."""
    if len(sentences) == 1:
        return _PRIOR.signal + _signal(sentences[0]) - _for_size(size)
    strongest = max(sentences, key=_signal, default=set[str]())
    elsewhere = set().union(*sentences) - strongest
    return _PRIOR.signal + _signal(strongest) + _ELSEWHERE * _signal(elsewhere) - _for_size(size)


def lasting_odds(cues: Set[str], size: int = 0) -> float:
    """The log-odds that what a sentence asks for holds beyond the task in hand."""
    return _PRIOR.lasting + _sum(frozenset(cues)).lasting - _for_size(size)


def _signal(cues: Set[str]) -> float:
    return _sum(frozenset(cues)).signal


@lru_cache(maxsize=4096)
def _sum(cues: frozenset[str]) -> Weight:
    # The order of a set varies between runs; unlike sum, fsum does not depend on it.
    weights = [WEIGHTS[cue] for cue in cues if cue in WEIGHTS]
    return Weight(fsum(w.signal for w in weights), fsum(w.lasting for w in weights))


def _for_size(size: int) -> float:
    return _PER_DOUBLING * min((size // _SHORT).bit_length(), _MOST_DOUBLINGS)
