"""The benchmarks' checks can fail."""

import random

import pytest

from benchmarks import evolution, growth


def process_that_leaks(bytes_a_turn):
    """As in a ten-minute soak: it warms up by 6 MB, and then wavers."""
    chance = random.Random(0)
    return [
        growth.Sample(
            turn, 99 + min(6, turn / 200) + turn * bytes_a_turn / 1e6 + chance.uniform(0, 0.3)
        )
        for turn in range(0, 6000, 20)
    ]


@pytest.mark.parametrize(("leak", "passes"), [(0, True), (2000, False)])
def test_the_soak_tells_a_leak_from_warming_up(leak, passes):
    samples = process_that_leaks(leak)
    assert (growth.can_tell(samples), growth.is_flat(samples)) == (True, passes)
    assert not growth.can_tell(samples[:60])


@pytest.mark.parametrize("world", evolution.WORLDS)
def test_evolution_must_propose_where_an_edit_helps_and_only_there(world):
    points, *_ = evolution.WORLDS[world]
    assert not evolution.meets_target(world, rate=0.2, mean_calls=1)
    assert evolution.meets_target(world, rate=1 if points else 0, mean_calls=1)


def test_the_simulated_model_still_fits_the_real_pipeline():
    proposed, _, calls = evolution.lessond(seed=0, points=40, share=1)
    assert proposed
    assert 0 < calls <= evolution.MEAN_CALLS
