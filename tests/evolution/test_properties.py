import random
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessond.evolution.aftercare import chance_of_rise
from lessond.evolution.cases import CaseSource, Signal, new_case
from lessond.evolution.edits import UnplacedEditError, applied, rebased, with_replacement
from lessond.evolution.gate import ALPHA, sign_flip
from lessond.evolution.split import split

GOOD = (Signal("It works"),)


@settings(max_examples=25)
@given(st.lists(st.integers(-20, 40), min_size=1, max_size=10))
def test_sampled_sign_flips_agree_with_trying_them_all(differences):
    flips = list(product((1, -1), repeat=len(differences)))
    totals = (sum(s * d for s, d in zip(signs, differences, strict=True)) for signs in flips)
    exact = sum(total >= sum(differences) for total in totals) / len(flips)
    gain = sign_flip(differences)
    assert gain.p_value == pytest.approx(exact, abs=0.02)
    assert (gain.low > 0) == (gain.p_value <= ALPHA)


def test_the_interval_is_about_as_wide_as_students():
    chance = random.Random(1)
    gain = sign_flip([chance.gauss(10, 10) for _ in range(100)])
    assert gain.low < gain.mean < gain.high
    assert gain.high - gain.low == pytest.approx(2 * 1.98, rel=0.15)


def test_fishers_test_gives_the_tea_tasters_odds():
    assert chance_of_rise([False] * 4, [True] * 4) == pytest.approx(1 / 70)
    assert chance_of_rise([], [True] * 9) == 1


@given(
    st.lists(st.tuples(st.sampled_from(CaseSource), st.integers(0, 15)), max_size=60),
    st.integers(0, 10),
)
def test_no_origin_straddles_the_split_and_no_real_case_is_lost(drawn, used):
    cases = [new_case(s, f"case{n}", GOOD, family=f"f{f}") for n, (s, f) in enumerate(drawn)]
    seen = {case.origin for case in cases[:used]}
    sides = split(cases, seen, search=8, held_out=20)
    held_out = {case.origin for case in sides.held_out}
    assert held_out.isdisjoint(seen | {case.origin for case in sides.search})
    assert len(sides.search) <= 8
    assert len(sides.held_out) <= 20
    assert len(set(sides.cases)) == len(sides.cases)
    assert {case for case in cases if case.source is not CaseSource.GENERATED} <= set(sides.cases)


@pytest.mark.parametrize(
    "text",
    ["Write the release notes for version two of the shop", "请为商店的第二个版本写一份发布说明"],
)
def test_near_twins_of_different_origins_stay_together(text):
    cases = [
        new_case(CaseSource.USER, scenario, GOOD) for scenario in (text, f"{text} now", "Other")
    ]
    sides = split(cases, (), search=8, held_out=20)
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
