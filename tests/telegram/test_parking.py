"""A job that fails by itself is set aside, and the jobs behind it go out."""

import shutil

import pytest

from lessond.app import inbox
from lessond.memory.delegated import Delegated
from tests.support.fake_telegram import RefusedError
from tests.support.home import eventually


@pytest.fixture
def broken(home, telegram):
    """A proposal whose saved contents are gone."""
    home.catch_up()
    agent = Delegated(home.app, None, "MCP")
    asked = agent.save("tone", "Always keep answers short.", "self-improving")
    shutil.rmtree(home.data / "contents")
    return asked["proposal"]


def test_a_broken_proposal_blocks_no_later_card_and_is_no_outage(home, telegram, broken):
    home.configure(telegram={"daily_cards": 1})
    home.catch_up()
    home.keeps_saying()
    assert ["pnpm" in card.text for card in telegram.cards] == [True]
    (warning,) = home.status()["warnings"]
    assert f"card for proposal {broken} is parked: Cannot read" in warning


def test_rejecting_a_broken_proposal_ends_the_warning(home, telegram, broken):
    home.catch_up()
    telegram.type(f"/reject {broken}")
    home.catch_up()
    assert home.status()["warnings"] == []


def test_a_parked_card_does_not_raise_the_days_cap(home, telegram):
    home.configure(telegram={"daily_cards": 1})
    home.catch_up()
    refusal = RefusedError("Bad Request: something new")
    telegram.objection = lambda method, form: "webpack" in form.get("text", "") and refusal
    home.orders("never use webpack.")
    home.orders("never use lodash.")
    telegram.objection = lambda method, form: None
    home.catch_up()
    assert ["lodash" in card.text for card in telegram.cards] == [True]
    home.wait(days=1)
    home.catch_up()
    assert ("webpack" in telegram.cards[1].text, home.status()["warnings"]) == (True, [])


@pytest.mark.parametrize(
    "refusal", [RefusedError("Request Entity Too Large", 413), RefusedError("Bad Request: odd")]
)
def test_a_file_that_is_refused_or_gone_blocks_nothing(home, telegram, refusal):
    (home.path / "report").write_text("long")
    telegram.objection = lambda method, form: method == "sendDocument" and refusal
    home.do(inbox.notify, "refused", str(home.path / "report"))
    home.do(inbox.notify, "gone", str(home.path / "nowhere"))
    home.keeps_saying()
    assert len(telegram.cards) == 1
    assert ["is parked" in warning for warning in home.status()["warnings"]] == [True, True]


@pytest.mark.parametrize("once", [True, False])
def test_a_message_that_alone_gets_a_server_error_blocks_nothing(home, telegram, once):
    error = RefusedError("Internal Server Error", 500)
    telegram.objection = lambda method, form: form.get("text") == "first" and error
    home.do(inbox.notify, "first")
    home.do(inbox.notify, "second")
    if once:
        home.catch_up()
    else:
        with home.daemon():
            eventually(lambda: ["is parked" in w for w in home.status()["warnings"]] == [True])
    assert telegram.notices == ["second"]
    assert ["is parked" in warning for warning in home.status()["warnings"]] == [True]
