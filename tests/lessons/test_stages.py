from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.lessons.stages import LADDER, Evidence, Stage, StageRules, confidence, next_stage

NOW = datetime(2030, 6, 1, tzinfo=UTC)
RULES = StageRules(emerging_at=2, pending_at=3, archive_after=timedelta(days=90))

evidence = st.builds(
    Evidence,
    sightings=st.integers(0, 9),
    last_seen=st.integers(-3, 200).map(lambda days: NOW - timedelta(days)),
    durable=st.booleans(),
    standing=st.booleans(),
    raised_to=st.none() | st.sampled_from(LADDER),
    effectiveness=st.none() | st.floats(0, 1),
    seen_since_vote=st.booleans(),
    ready=st.booleans(),
    offered_at=st.none() | st.integers(0, 200).map(lambda days: NOW - timedelta(days)),
)


@pytest.mark.parametrize(
    ("seen", "stage"),
    [
        (Evidence(1, NOW, durable=False), Stage.UNSURE),
        (Evidence(2, NOW, durable=False), Stage.EMERGING),
        (Evidence(1, NOW), Stage.TENTATIVE),
        (Evidence(3, NOW), Stage.PENDING),
        (Evidence(1, NOW, standing=True), Stage.PENDING),
        (Evidence(3, NOW - timedelta(89)), Stage.PENDING),
        (Evidence(2, NOW - timedelta(90)), Stage.ARCHIVED),
        (Evidence(1, NOW - timedelta(90), standing=True), Stage.ARCHIVED),
        (Evidence(3, NOW - timedelta(400)), Stage.PENDING),
        (Evidence(3, NOW - timedelta(400), offered_at=NOW - timedelta(89)), Stage.PENDING),
        (Evidence(3, NOW - timedelta(400), offered_at=NOW - timedelta(90)), Stage.ARCHIVED),
        (Evidence(9, NOW, standing=True, effectiveness=1, ready=False), Stage.EMERGING),
        (Evidence(2, NOW, effectiveness=1), Stage.PENDING),
        (Evidence(1, NOW, effectiveness=1), Stage.TENTATIVE),
        (Evidence(3, NOW, effectiveness=0.2), Stage.EMERGING),
        (Evidence(3, NOW, effectiveness=0.21), Stage.PENDING),
        (Evidence(4, NOW, effectiveness=0, seen_since_vote=True), Stage.PENDING),
    ],
)
def test_the_stage_that_evidence_earns(seen, stage):
    assert next_stage(seen, RULES, NOW) is stage


def test_confidence_alone_does_not_overrule_a_higher_threshold():
    assert next_stage(Evidence(4, NOW), replace(RULES, pending_at=5), NOW) is Stage.EMERGING


@pytest.mark.parametrize(
    ("repetitions", "effectiveness", "hours", "expected"),
    [
        (3, None, 23, 0.8),
        (3, None, 24, 0.4 + 0.2 + 0.2 * 59 / 60),
        (9, 1, 0, 1),
        (1, 0, 24 * 400, 0.4 / 3 + 0.1),
        (3, None, -48, 0.8),
    ],
)
def test_confidence(repetitions, effectiveness, hours, expected):
    found = confidence(repetitions, effectiveness, NOW - timedelta(hours=hours), NOW)
    assert found == pytest.approx(expected, abs=1e-6)


@given(evidence)
def test_no_evidence_confirms(seen):
    assert next_stage(seen, RULES, NOW) is not Stage.CONFIRMED


@given(evidence)
def test_a_new_sighting_never_lowers_a_pattern(seen):
    more = replace(seen, sightings=seen.sightings + 1, last_seen=NOW, seen_since_vote=True)
    before, after = next_stage(seen, RULES, NOW), next_stage(more, RULES, NOW)
    assert after is not Stage.ARCHIVED
    assert before not in LADDER or LADDER.index(after) >= LADDER.index(before)
