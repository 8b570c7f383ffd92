import pytest

from tests.support.fake_telegram import OWNER, STRANGER
from tests.support.home import PNPM


@pytest.fixture
def card(home, telegram):
    home.keeps_saying()
    return telegram.cards[0]


@pytest.mark.parametrize("word", ["approve", "Yes", "YES!", "同意", "/approve"])
def test_a_typed_yes_takes_the_scope_that_the_card_showed(home, telegram, card, word):
    telegram.type(word, replying_to=card)
    # While the laptop slept, the lesson came up in a second project.
    home.says(PNPM[0], project=home.add_project("blog"))
    home.catch_up()
    assert home.project_rules.exists()
    assert not home.global_rules.exists()


@pytest.mark.parametrize("word", ["reject", "No.", "拒绝", "不同意"])
def test_a_typed_no_rejects(home, telegram, card, word):
    telegram.type(word, replying_to=card)
    home.catch_up()
    assert "Rejected by Telegram" in card.text
    assert home.stages() == ["archived"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("/inbox", "#1 Always use pnpm"),
        ("/status", "1 pending"),
        ("/status@lessond_bot", "3 turns read"),
        ("/approve 7", "no proposal 7"),
        ("/approve one", "Give the number"),
        (f"/approve {'9' * 30}", "Give the number"),
        ("/approve 1 skill", "did not come up in a skill"),
        ("/approve 1 maybe", "Nothing was approved"),
        ("/undo 1", "nothing to undo"),
        ("/edit 1", "empty"),
        ("/rules", "No rule"),
        ("/start", "/approve ID"),
        ("yes", "Which one?"),
    ],
)
def test_what_decides_nothing_gets_an_answer(home, telegram, card, text, answer):
    telegram.type(text)
    home.catch_up()
    assert answer in telegram.notices[-1]
    assert home.stages() == ["pending"]


def test_an_unclear_reply_decides_nothing(home, telegram, card):
    telegram.type("yes, but only on Fridays", replying_to=card)
    home.catch_up()
    assert "Nothing was decided" in telegram.notices[-1]
    assert home.stages() == ["pending"]


def test_editing_changes_the_card_and_still_needs_a_yes(home, telegram, card):
    telegram.type("/edit 1 Install with pnpm & nothing else.")
    home.catch_up()
    assert "Install with pnpm & nothing else." in card.text
    assert home.stages() == ["pending"]
    telegram.type("/approve 1 global")
    telegram.type("/helped 1")
    telegram.type("/rules")
    home.catch_up()
    assert "Install with pnpm & nothing else." in home.global_rules.read_text()
    assert home.patterns()[0]["effectiveness"] == 1
    assert "not enough evidence" in telegram.notices[-1]


@pytest.mark.parametrize(
    "sender",
    [
        {"user": STRANGER},
        {"chat": -100},
        {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "A"}},
    ],
)
def test_only_an_allowed_user_in_the_configured_chat_decides(home, telegram, card, sender):
    telegram.type("/approve 1", **sender)
    home.catch_up()
    assert (home.stages(), telegram.notices) == (["pending"], [])


def test_in_a_group_only_the_listed_users_decide_and_other_bots_commands_are_left(home, telegram):
    home.configure(telegram={"chat_id": -100, "allowed_users": [OWNER]})
    home.keeps_saying()
    telegram.type("/reject 1", user=STRANGER, chat=-100)
    telegram.type("/reject@other_bot 1", chat=-100)
    telegram.type("/approve 1", chat=-100)
    home.catch_up()
    assert home.stages() == ["confirmed"]


def test_an_update_takes_effect_once_though_telegram_was_never_told(home, telegram, card):
    telegram.type("/approve 1")
    home.catch_up()
    assert telegram.unfetched == 1
    home.undo(1)
    home.catch_up()
    assert home.stages() == ["pending"]


def test_updates_are_still_heard_when_their_numbers_restart_after_an_idle_week(
    home, telegram, card
):
    telegram.type("/inbox")
    home.catch_up()
    home.catch_up()
    home.wait(days=8)
    telegram.restart_numbering()
    telegram.type("/approve 1")
    home.catch_up()
    assert home.stages() == ["confirmed"]


def test_edit_rewords_a_rule_that_is_already_approved(home, telegram):
    proposal = home.keeps_saying()
    home.approve(proposal)
    telegram.type(f"/edit {proposal} Install with pnpm.")
    home.catch_up()
    assert "Install with pnpm." in home.project_rules.read_text()
    assert f"/undo {proposal + 1}" in telegram.notices[-1]
