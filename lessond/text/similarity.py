"""Whether two rules say the same thing, opposite things, or different things.

Two rules are related only if they are about the same terms; which side each takes then decides.
When in doubt they are different: a missed repeat costs a little time, a false one a wrong rule.
"""

import hashlib
from collections.abc import Set
from dataclasses import replace
from enum import StrEnum
from functools import lru_cache
from itertools import groupby, pairwise

from lessond.text.stance import Stance, is_quoted, parts_of, stance_of, term_for
from lessond.text.words import bigrams, is_unspaced


class Relation(StrEnum):
    SAME = "same"
    OPPOSITE = "opposite"
    DIFFERENT = "different"


# How much of a word a term counts for.
_VAGUE = 0.25  # "code", "file"
_CHARACTER = 0.5  # most Chinese words have two
# A thing can be in only one of these at a time, so to ask for one is to refuse the others.
_EXCLUSIVE = tuple(
    [frozenset(map(term_for, choice.split())) for choice in choices]
    for choices in (
        ("english", "chinese", "japanese", "英", "中", "日"),
        ("tabs", "spaces", "空 格"),
    )
)
_IMPLIED = frozenset({"indent", "缩", "进"})  # what tabs and spaces are for, unless more is said


def compare(a: str, b: str) -> Relation:
    if key_terms(a).isdisjoint(key_terms(b)):
        return Relation.DIFFERENT
    first, second = stance_of(a), stance_of(b)
    if is_quoted(a) or is_quoted(b):
        # Which side a complaint takes is unknown, so it matches only the same complaint.
        alike = is_quoted(a) and is_quoted(b) and first == second
        return Relation.SAME if alike else Relation.DIFFERENT
    if first == second:
        return Relation.SAME
    if _choose_rivals(first, second) or _choose_rivals(second, first) or _set_other_numbers(a, b):
        return Relation.OPPOSITE
    first, second = _without_unmet_side(first, second), _without_unmet_side(second, first)
    if not _about_the_same(first, second):
        return Relation.DIFFERENT
    if _contradicts(first, second) or _contradicts(second, first):
        return Relation.OPPOSITE
    return Relation.SAME if _agree(first, second) else Relation.DIFFERENT


@lru_cache(maxsize=4096)
def key_terms(rule: str) -> frozenset[str]:
    """Terms to index a rule under. Rules that are the same or opposite share at least one."""
    keys: set[str] = set()
    terms = (
        term_for(word) if family in ("term", "vague") else "" for family, word in parts_of(rule)
    )
    for unspaced, run in groupby(terms, is_unspaced):
        found = [term for term in run if term]
        keys.update(bigrams("".join(found)) if unspaced else found)
    return frozenset(keys | {"indent"} if keys & {"tab", "spac", "空格"} else keys)


@lru_cache(maxsize=4096)
def stance_term(rule: str) -> str:
    """An index term shared only by rules of the same stance, so that a repeat is always found."""
    stance = stance_of(rule)
    sides = [sorted(side) for side in (stance.wanted, stance.rejected, stance.setting)]
    return "=" + hashlib.sha256(ascii(sides).encode()).hexdigest()[:12]


def are_two_cases(a: str, b: str, of: str) -> bool:
    """Whether a and b are separate cases of the vaguer rule `of`.

    "Don't commit lock files" and "Don't commit .env files" are two of "Don't commit files".
    """
    first, second, vague = (stance_of(rule) for rule in (a, b, of))
    only_a, only_b = (s.terms - s.vague - vague.terms for s in (first, second))
    within = vague.terms - vague.vague <= first.terms & second.terms
    return within and bool(only_a and only_b) and only_a.isdisjoint(only_b)


def _set_other_numbers(a: str, b: str) -> bool:
    """Whether they differ only in a number, of which there can be just one."""
    first, second = stance_of(a), stance_of(b)
    only_a, only_b = (first.terms - second.terms - first.vague, second.terms - first.terms)
    differing = only_a | (only_b - second.vague)
    if len(only_a) != 1 or len(differing) != 2 or not all(t[0].isdigit() for t in differing):
        return False
    if first.rejected - differing != second.rejected - differing or differing & first.setting:
        return False
    # A bare number may only name a thing ("follow ADR 7"); a measure or a version is a choice.
    has_a_unit = any(
        word in differing and (then == "term" or is_unspaced(unit))
        for (_, word), (then, unit) in pairwise(parts_of(a))
    )
    is_a_version = all("." in number for number in differing) and not differing & first.rejected
    is_a_share = any(f"{number}%" in a for number in differing)
    # "Use Python 3.12" chooses a version, but "support Python 3.12" adds one.
    return has_a_unit or is_a_share or (is_a_version and len(first.terms) == 2)


def _choose_rivals(a: Stance, b: Stance) -> bool:
    """Whether, on the same matter, a wants one thing and b another in its place."""
    only_a, only_b = a.wanted - b.wanted - a.vague, b.wanted - a.wanted - b.vague
    if a.setting - a.vague != b.setting - b.vague or not (only_a and only_b):
        return False
    if a.rejected or b.rejected:
        return only_a == b.rejected - b.vague
    only_a, only_b = only_a - _IMPLIED, only_b - _IMPLIED
    return any(only_a in choices and only_b in choices for choices in _EXCLUSIVE)


def _without_unmet_side(stance: Stance, other: Stance) -> Stance:
    """Drop a side that the other rule does not mention.

    Compared with "use pnpm", the "not npm" of "use pnpm, not npm" makes no difference.
    """
    if not (stance.wanted and stance.rejected) or (other.wanted and other.rejected):
        return stance
    if stance.rejected.isdisjoint(other.terms):
        return replace(stance, rejected=frozenset())
    if stance.wanted.isdisjoint(other.terms):
        return replace(stance, wanted=frozenset())
    topic = stance.rejected & other.wanted
    if stance.wanted <= other.wanted and stance.rejected - other.terms - stance.vague:
        # "Don't write commits in English, use Chinese" has nothing against writing commits.
        return replace(stance, wanted=stance.wanted | topic, rejected=frozenset())
    return stance


def _about_the_same(a: Stance, b: Stance) -> bool:
    vague = a.vague | b.vague
    if a.terms - b.terms - vague and b.terms - a.terms - vague:
        # Each names something that the other does not, and one word can be the whole point.
        return _make_the_same_choice(a, b)
    shared = _size(a.terms & b.terms, vague)
    extra = max(_size(a.terms - b.terms, vague), _size(b.terms - a.terms, vague))
    return not extra or (shared >= 1 and (shared > extra or _make_the_same_choice(a, b)))


def _make_the_same_choice(a: Stance, b: Stance) -> bool:
    """Whether both want the same thing and reject the same thing, though one may say more."""
    return _nested(a.wanted, b.wanted) and _nested(a.rejected, b.rejected)


def _contradicts(a: Stance, b: Stance) -> bool:
    """Whether b asks for all that a rejects, at the same moment."""
    rejected = a.rejected - a.vague or a.rejected
    same_moment = not (a.order and b.order) or a.order == b.order
    clash = rejected & b.wanted and rejected <= b.wanted | b.setting
    return bool(clash) and same_moment and not a.rejected & b.rejected


def _agree(a: Stance, b: Stance) -> bool:
    if a.order and b.order and a.order != b.order:
        return False
    if a.wanted & b.rejected or a.rejected & b.wanted:
        # "Reply in Chinese, not English" and "don't reply in English" differ only on the verb.
        return _nested(a.rejected, b.rejected) and (
            not b.wanted or not a.wanted or _nested(a.wanted, b.wanted)
        )
    if a.wanted & b.setting and a.setting & b.wanted:  # "test before merging", turned around
        return False
    if bool(a.rejected) != bool(b.rejected):
        return False
    return bool(a.wanted & b.wanted or a.rejected & b.rejected)


def _nested(a: Set[str], b: Set[str]) -> bool:
    return bool(a and b) and (a <= b or b <= a)


def _size(terms: Set[str], vague: Set[str]) -> float:
    return sum(
        (_CHARACTER if is_unspaced(term) else 1) * (_VAGUE if term in vague else 1)
        for term in terms
    )
