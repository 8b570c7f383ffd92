from datetime import UTC, datetime, timedelta

import pytest

from lessond.lessons.effectiveness import (
    Conversation,
    compare_sides,
    effectiveness,
    learning_speed,
    trend,
)

DELIVERED = datetime(2030, 6, 1, tzinfo=UTC)


def side(days, repeats, total, had_rule=True, detector="offline"):
    at = DELIVERED + timedelta(days)
    had = had_rule if days > 0 else None
    return [Conversation("pi", str(n), at, detector, n < repeats, had) for n in range(total)]


def compared(*sides):
    return compare_sides([c for group in sides for c in group])


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [((6, 12), (0, 41), 1), ((6, 12), (1, 8), 0.75), ((1, 10), (5, 5), 0), ((3, 3), (0, 4), None)],
)
def test_the_effect_compares_rates_not_counts(before, after, effect):
    assert compared(side(-1, *before), side(1, *after)).effect == effect


def test_the_headline_gives_both_denominators_and_claims_no_obedience():
    assert compared(side(-1, 6, 12), side(1, 0, 41)).headline() == (
        "Corrected 6 times in 12 relevant conversations before; no repeat detected in 41 since."
    )
    assert compared(side(-1, 1, 1), side(1, 0, 4)).headline().endswith("not enough evidence.")


def test_an_agent_that_the_rule_never_reached_is_not_held_against_it():
    found = compared(side(-1, 3, 3), side(1, 0, 5), side(1, 4, 4, had_rule=False))
    assert (found.effect, found.ignored, found.unreached.repeats) == (1, 0, 4)


def test_a_weaker_detector_cannot_make_a_rule_look_good():
    found = compared(side(-1, 6, 6, detector="model"), side(1, 0, 20))
    assert found.effect is None


def test_votes_count_from_the_first_and_weigh_in_beside_a_measurement():
    assert effectiveness(None, 0, 0) is None
    assert effectiveness(None, 1, 1) == 1
    assert effectiveness(1, 0, 5) == 0.5


def test_trend_and_learning_speed():
    assert trend([0.9]) == 0
    assert trend([0.2, 0.4, 0.5, 0.8, 1]) == pytest.approx(0.6)
    assert learning_speed(0.5, -1) == 0.3
    assert learning_speed(1, 0) == 0.8


def test_a_repeat_is_never_hidden_because_another_detector_found_it():
    by_model = side(-1, 3, 3, detector="model"), side(1, 0, 6, detector="model")
    found = compared(*by_model, side(2, 3, 3))
    assert found.effect is None
    assert "3 repeats detected in 9 since" in found.headline()
