from datetime import timedelta

import pytest

from lessond.app import inbox
from lessond.handlers import decisions
from lessond.store.own_files import held
from tests.support.fake_telegram import TOKEN, RefusedError
from tests.support.home import PNPM, eventually

TOOLS = ["webpack", "lodash", "docker", "jquery", "gradle", "redux", "moment", "bower"]


def order_many(home):
    for tool in TOOLS:
        home.says(f"From now on, never use {tool}.")


def test_a_first_catch_up_sends_one_digest_and_the_best_few(home, telegram):
    order_many(home)
    home.keeps_saying()
    assert len(telegram.cards) == 3
    assert "pnpm" in telegram.cards[0].text
    assert ["9 lessons" in notice for notice in telegram.notices] == [True]
    home.wait(days=1)
    home.catch_up()
    assert (len(telegram.messages), len(home.inbox())) == (4, 9)
    home.says("Never use webpack.")
    home.catch_up()
    assert "webpack" in telegram.cards[3].text


def test_the_daily_cap_holds_the_rest_until_the_next_day(home, telegram):
    home.catch_up()
    order_many(home)
    home.catch_up()
    home.catch_up()
    assert (len(telegram.cards), len(home.inbox())) == (5, 8)
    home.wait(days=1)
    home.catch_up()
    assert len(telegram.cards) == 8


def test_the_longest_card_still_fits(home, telegram):
    for agent in (".codex", ".gemini", ".hermes"):
        (home.path / agent).mkdir()
    project = home.add_project("/".join(["😀" * 60] * 4))
    home.keeps_saying([f"{text} {'😀<&' * 3000}" for text in PNPM], project=project)
    home.do(decisions.reword, 1, "😀" * 500)
    home.catch_up()
    assert "😀" * 500 in telegram.cards[0].text


@pytest.mark.parametrize(
    ("outage", "shown"),
    [
        (RefusedError("Bad Gateway", 502), "cannot be reached"),
        (RefusedError("Unauthorized", 401), "401"),
        (RefusedError("Conflict: terminated by other getUpdates request", 409), "409"),
        (RefusedError("Too Many Requests", 429, retry_after=30), "429"),
        (RefusedError("Bad Request: chat not found"), "telegram.chat_id"),
    ],
)
def test_an_outage_shows_in_status_and_loses_no_card(home, telegram, outage, shown):
    telegram.outage = outage
    home.keeps_saying()
    assert [shown in warning for warning in home.status()["warnings"]] == [True]
    assert TOKEN.encode() not in home.stored_bytes()
    telegram.outage = None
    home.catch_up()
    assert (len(telegram.cards), home.status()["warnings"]) == (1, [])


def test_the_running_daemon_rides_out_an_outage(home, telegram):
    telegram.outage = RefusedError("Unauthorized", 401)
    with home.daemon():
        for text in PNPM:
            home.says(text)
        eventually(lambda: home.status()["warnings"] and home.status()["telegram"]["unsent"])
        telegram.outage = None
        (card,) = eventually(lambda: telegram.cards)
        telegram.type("yes", replying_to=card)
        eventually(home.project_rules.exists)
        eventually(lambda: not home.status()["warnings"])
    assert TOKEN not in home.daemon_log


def test_messages_go_out_while_a_decision_waits_for_another_programs_write(home, telegram):
    home.keeps_saying()
    with home.daemon():
        with held(home.app.folders.write_lock):
            telegram.type("/inbox")
            telegram.type("/approve 1")
            eventually(lambda: telegram.notices)
            with home.app.store.write() as tx:
                inbox.notify(home.app, tx, "Still here.")
            eventually(lambda: "Still here." in telegram.notices)
            assert not home.project_rules.exists()
        eventually(home.project_rules.exists)


def test_quiet_hours_hold_cards_but_not_answers(home, telegram):
    now = home.now().astimezone()
    span = f"{now - timedelta(hours=23):%H:%M}-{now + timedelta(minutes=30):%H:%M}"
    home.configure(telegram={"quiet_hours": span})
    telegram.type("/inbox")
    home.keeps_saying()
    assert (len(telegram.notices), telegram.cards) == (1, [])
    home.wait(minutes=45)
    home.catch_up()
    assert len(telegram.cards) == 1


def test_nothing_from_a_project_that_was_ignored_later_is_on_a_card(home, request):
    secret = home.add_project("merger")
    home.orders("call the merger Bluebird.", project=secret)
    home.says("Always use pnpm, not npm.", project=secret)
    home.keeps_saying(PNPM[1:])
    telegram = request.getfixturevalue("telegram")
    home.configure(logs={"ignore": [str(secret)]})
    home.catch_up()
    (card,) = telegram.cards
    assert ("Bluebird" in card.text, card.text.count("claude-code:")) == (False, 2)
