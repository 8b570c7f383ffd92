"""Divides the real cases between the search and the gate, so that each lesson is on both sides."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeVar

from lessond.evolution.cases import Case, Correction
from lessond.text.words import words

FEWEST_SEARCH_CASES = 4

_TWIN_OVERLAP = 0.7

Taught = TypeVar("Taught", Case, Correction)


@dataclass(frozen=True)
class Split:
    search: tuple[Case, ...] = ()
    held_out: tuple[Case, ...] = ()
    spare: tuple[Case, ...] = ()  # real cases for which the search has no room

    @property
    def cases(self) -> tuple[Case, ...]:
        return self.search + self.held_out + self.spare


def split(cases: Sequence[Case], seen: Collection[str], room: int) -> Split:
    """Alternate each lesson's cases between the sides. No origin in `seen` is held out.

    The search goes first, since it cannot fix what it never sees. It takes `room` cases at most.
    """
    searched: list[Case] = []
    gated: list[Case] = []
    grouped = families(list({case.id: case for case in cases}.values()))
    used = [family for family in grouped if any(case.origin in seen for case in family)]
    for family in used + [family for family in grouped if family not in used]:
        lead = Counter(case.lesson for case in searched) - Counter(case.lesson for case in gated)
        is_spared = family not in used and all(lead[case.lesson] for case in family)
        (gated if is_spared else searched).extend(family)
    ranked = lessons_in_turn(searched)
    return Split(tuple(ranked[:room]), tuple(gated), tuple(ranked[room:]))


def lessons_in_turn(items: Sequence[Taught]) -> list[Taught]:
    """Put the first of every lesson before any second, so that a limit cuts no rare lesson."""
    turns = [sum(e.lesson == item.lesson for e in items[:n]) for n, item in enumerate(items)]
    return [items[n] for n in sorted(range(len(items)), key=turns.__getitem__)]


def overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def without_twins(new: Sequence[Case], known: Sequence[Case]) -> list[Case]:
    """Drop each new case that has nearly the scenario of a known or an earlier one."""
    worded = [words(case.scenario) for case in known]
    origins = {case.origin for case in known}
    kept = []
    for case in new:
        own = words(case.scenario)
        if case.origin not in origins and all(overlap(own, w) < _TWIN_OVERLAP for w in worded):
            kept.append(case)
            worded.append(own)
            origins.add(case.origin)
    return kept


def families(cases: Sequence[Case]) -> list[list[Case]]:
    """Group cases by origin, and join the groups that hold nearly the same scenario."""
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
