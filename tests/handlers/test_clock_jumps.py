"""A clock that is far ahead erases nothing. A machine that was off for long still does."""

import sqlite3
from contextlib import closing

import pytest

from lessond.memory.delegated import Delegated

SAID = "Look at the log of the kestrel job."


def texts(home):
    with closing(sqlite3.connect(home.data / "lessond.db")) as database:
        return [text for (text,) in database.execute("SELECT text FROM turns")]


@pytest.fixture
def kept(home):
    """What there is of a message, a temporary note and the copy for an undo."""
    note = home.data / "users/default/improve/memory/temporary/call.md"
    note.parent.mkdir(parents=True)
    note.write_text("The call is tomorrow.")
    home.says(SAID)
    Delegated(home.app, None, "MCP").save("editor", "Uses Helix.")
    home.catch_up()
    return lambda: (texts(home), note.exists(), any((home.data / "contents").iterdir()))


@pytest.mark.parametrize("jumps", [[120], [4000], [120, 1, 1], [120, 120], [-4000, 4120]])
def test_a_clock_that_jumps_ahead_and_comes_back_erases_nothing(home, kept, jumps):
    for days in jumps:
        home.wait(days=days)
        home.catch_up()
    home.wait(days=-sum(jumps))
    home.catch_up()
    assert kept() == ([SAID], True, True)
    home.undo(1)


def test_a_clock_that_is_ahead_at_the_first_run_erases_nothing(home):
    home.says(SAID)
    home.wait(days=120)
    home.catch_up()
    assert texts(home) == [SAID]


def test_history_that_is_old_at_the_first_run_expires_at_once(home):
    home.says(SAID, days=120)
    home.catch_up()
    assert texts(home) == [""]


@pytest.mark.parametrize(("rounds", "days_apart"), [(7, 1), (4, 7)])
def test_after_months_switched_off_things_expire_in_due_course(home, kept, rounds, days_apart):
    for days in (120, *[days_apart] * rounds):
        home.wait(days=days, minutes=1)
        home.catch_up()
    assert kept() == ([""], False, False)
