"""Dividing cases between the search and the gate, so that the gate's are new to the search."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from lessond.evolution.cases import Case, CaseSource
from lessond.text.words import words

FEWEST_SEARCH_CASES = 4

_TWIN_OVERLAP = 0.7


@dataclass(frozen=True)
class Split:
    search: tuple[Case, ...] = ()
    held_out: tuple[Case, ...] = ()
    spare: tuple[Case, ...] = ()  # real cases for which neither side has room

    @property
    def cases(self) -> tuple[Case, ...]:
        return self.search + self.held_out + self.spare


def split(cases: Sequence[Case], seen: Collection[str], search: int, held_out: int) -> Split:
    """At most so many on each side. No origin in `seen` is held out. Earlier cases go first."""
    open_cases: list[Case] = []
    hidden: list[Case] = []
    fresh = []
    for group in _groups(list({case.id: case for case in cases}.values())):
        if any(case.origin in seen for case in group):
            open_cases += group
        elif not _real(group):
            fresh.append(group)
        # Real cases take turns, and the search goes first: it has most to learn from them.
        elif len(hidden) < min(held_out, len(_real(open_cases))):
            hidden += group
        else:
            open_cases += group
    # Origins are digests, so this shuffles the writers' batches together.
    for group in sorted(fresh, key=lambda group: group[0].origin):
        to_gate = len(open_cases) >= FEWEST_SEARCH_CASES and len(hidden) < held_out
        (hidden if to_gate else open_cases).extend(group)
    # Some room is left for generated cases, which show what an edit does to ordinary work.
    real, room = _real(open_cases), search * 2 // 3
    ranked = [*real[:room], *(case for case in open_cases if case not in real), *real[room:]]
    spare = _real(ranked[search:] + hidden[held_out:])
    return Split(tuple(ranked[:search]), tuple(hidden[:held_out]), tuple(spare))


def overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def _real(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.source is not CaseSource.GENERATED]


def _groups(cases: Sequence[Case]) -> list[list[Case]]:
    """By origin, with origins joined wherever two of their scenarios are nearly the same."""
    leader = {case.origin: case.origin for case in cases}
    worded = [(case.origin, words(case.scenario)) for case in cases]
    for (one, its_words), (other, other_words) in combinations(worded, 2):
        if leader[one] != leader[other] and overlap(its_words, other_words) >= _TWIN_OVERLAP:
            kept, joined = leader[one], leader[other]
            leader = {origin: kept if led == joined else led for origin, led in leader.items()}
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(leader[case.origin], []).append(case)
    return list(groups.values())
