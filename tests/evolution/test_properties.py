import random
from contextlib import suppress
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessond.evolution.aftercare import chance_of_rise
from lessond.evolution.artifacts import Paired
from lessond.evolution.cases import CaseSource, Signal, new_case
from lessond.evolution.edits import UnplacedEditError, applied, rebased, with_replacement
from lessond.evolution.evidence import ALPHA, GateEvidence
from lessond.evolution.split import split

GOOD = (Signal("It works"),)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 100), min_size=10, max_size=10))
def test_chance_passes_one_time_in_forty_at_most_though_every_case_is_a_look(sizes):
    def ever_passes(signs):
        gains = [sign * size for sign, size in zip(signs, sizes, strict=True)]
        return any(GateEvidence(gains[:n]).p_value <= ALPHA for n in range(6, 11))

    assert sum(map(ever_passes, product((1, -1), repeat=10))) <= ALPHA * 2**10


def test_a_family_counts_once():
    pairs = [Paired(f"c{n}", 0, 100, family=f"f{n % 3}") for n in range(30)]
    assert GateEvidence.of(pairs).p_value > ALPHA
    assert GateEvidence.of(pairs).tally == "3 better, 0 worse, 0 tied"


def test_ties_cost_a_gain_nothing():
    assert GateEvidence([100] * 7 + [0] * 90).p_value == GateEvidence([100] * 7).p_value < ALPHA


def test_the_interval_is_about_as_wide_as_students():
    chance = random.Random(1)
    low, high = GateEvidence([chance.gauss(10, 10) for _ in range(100)]).interval
    assert high - low == pytest.approx(2 * 1.98, rel=0.15)


def test_fishers_test_gives_the_tea_tasters_odds():
    assert chance_of_rise([False] * 4, [True] * 4) == pytest.approx(1 / 70)
    assert chance_of_rise([], [True] * 9) == 1


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 15)), max_size=40),
    st.integers(0, 10),
)
def test_every_lesson_is_searched_on_no_origin_straddles_and_no_case_is_lost(drawn, used):
    cases = [
        replace(new_case(CaseSource.CORRECTION, f"case{n}", GOOD, family=f"f{f}"), lesson=lesson)
        for n, (lesson, f) in enumerate(drawn)
    ]
    seen = {case.origin for case in cases[:used]}
    sides = split(cases, seen, room=4)
    held_out = {case.origin for case in sides.held_out}
    assert held_out.isdisjoint(seen | {case.origin for case in sides.search})
    assert len(sides.search) <= 4
    assert {case.lesson for case in sides.search} == {case.lesson for case in cases}
    assert sorted(case.id for case in sides.cases) == sorted(case.id for case in cases)


@pytest.mark.parametrize(
    "text",
    ["Write the release notes for version two of the shop", "请为商店的第二个版本写一份发布说明"],
)
def test_near_twins_of_different_origins_stay_together(text):
    cases = [
        new_case(CaseSource.USER, scenario, GOOD) for scenario in (text, f"{text} now", "Other")
    ]
    sides = split(cases, (), room=8)
    assert (sides.search, sides.held_out) == (tuple(cases[:2]), (cases[2],))


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 12), st.text("xy\n", max_size=6))))
def test_edits_on_edits_stay_separable(steps):
    original = "".join(f"line {name}\n" for name in "abcdefgh")
    edits = ()
    for start, length, new in steps:
        text = applied(original, edits)
        find = text[start : start + length]
        with suppress(UnplacedEditError):
            edits = with_replacement(original, edits, find, new, "Why.")
            expected = text.replace(find, new) if find.strip() else text + new
            assert applied(original, edits).replace("\n", "") == expected.replace("\n", "")
    for edit in edits:
        assert len(applied(original, [edit])) == len(original) - len(edit.old) + len(edit.new)
    moved = rebased(edits, original, f"top\n{original}")
    assert applied(f"top\n{original}", moved) == f"top\n{applied(original, edits)}"
