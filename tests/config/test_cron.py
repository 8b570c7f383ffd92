from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessond.config.cron import Cron

HELSINKI = ZoneInfo("Europe/Helsinki")


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "slot"),
    [
        ("0 3 * * 0", "2026-03-08 03:00"),
        ("0 3 * * 7", "2026-03-08 03:00"),
        ("0 3 * * SUN", "2026-03-08 03:00"),
        ("0 3 * * sat-sun", "2026-03-07 03:00"),
        ("@weekly", "2026-03-08 00:00"),
        ("*/20 9-17 * * 1-5", "2026-03-04 12:20"),
        ("0 0 6 * 0", "2026-03-06 00:00"),
        ("0 0 29 feb *", "2028-02-29 00:00"),
    ],
)
def test_it_reads_as_cron_does(text, slot):
    assert Cron.parse(text).next_after(utc("2026-03-04 12:00"), UTC) == utc(slot)


@pytest.mark.parametrize(
    "text", ["", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "0 0 30 2 *", "0 0 * * x"]
)
def test_nonsense_is_refused(text):
    with pytest.raises(ValueError, match=r"give minute|cannot be|never run"):
        Cron.parse(text)


@pytest.mark.parametrize("finished", ["00:30", "00:59", "01:10", "01:30"])
def test_a_repeated_hour_is_one_slot(finished):
    cron = Cron.parse("30 3 * * 0")
    assert cron.next_after(utc("2026-10-24 12:00"), HELSINKI) == utc("2026-10-25 00:30")
    assert cron.next_after(utc(f"2026-10-25 {finished}"), HELSINKI) == utc("2026-11-01 01:30")


def test_a_skipped_hour_still_has_its_slot():
    slot = Cron.parse("0 3 * * 0").next_after(utc("2026-03-28 12:00"), HELSINKI)
    assert f"{slot.astimezone(HELSINKI):%d %H:%M}" == "29 04:00"


@given(
    st.sets(st.integers(0, 23), min_size=1),
    st.sets(st.integers(0, 6), min_size=1),
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_the_next_slot_is_the_first_that_matches(hours, weekdays, now):
    cron = Cron.parse(f"0 {','.join(map(str, hours))} * * {','.join(map(str, weekdays))}")
    slot = now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    while slot.hour not in hours or int(f"{slot:%w}") not in weekdays:
        slot += timedelta(hours=1)
    assert cron.next_after(now, UTC) == slot


@given(st.lists(st.text("0123456789*/-,sunjab²", min_size=1, max_size=4), min_size=5, max_size=5))
def test_whatever_parses_has_a_next_slot(fields):
    try:
        cron = Cron.parse(" ".join(fields))
    except ValueError as error:
        assert "cannot be" in str(error) or "never run" in str(error)
    else:
        assert cron.next_after(utc("2026-01-01"), UTC) > utc("2026-01-01")
