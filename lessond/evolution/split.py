"""Divides cases between the search and the gate, so that the gate's are new to the search."""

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
    """Fill each side up to its size, earlier cases first. No origin in `seen` is held out."""
    searched: list[Case] = []
    gated: list[Case] = []
    fresh = []
    for group in _groups(list({case.id: case for case in cases}.values())):
        if any(case.origin in seen for case in group):
            searched += group
        elif not _real(group):
            fresh.append(group)
        # Real cases alternate between the sides, starting with the search, which learns from them.
        elif len(gated) < min(held_out, len(_real(searched))):
            gated += group
        else:
            searched += group
    # Origins are digests, so this shuffles the writers' batches together.
    for group in sorted(fresh, key=lambda group: group[0].origin):
        to_gate = len(searched) >= FEWEST_SEARCH_CASES and len(gated) < held_out
        (gated if to_gate else searched).extend(group)
    # Some room is left for generated cases, which show what an edit does to ordinary work.
    real, room = _real(searched), search * 2 // 3
    ranked = [*real[:room], *(case for case in searched if case not in real), *real[room:]]
    spare = _real(ranked[search:] + gated[held_out:])
    return Split(tuple(ranked[:search]), tuple(gated[:held_out]), tuple(spare))


def overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def _real(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.source is not CaseSource.GENERATED]


def _groups(cases: Sequence[Case]) -> list[list[Case]]:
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
