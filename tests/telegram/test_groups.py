import pytest

from tests.support.fake_telegram import OWNER, RefusedError

GROUP, SUPERGROUP = -100, -1001234


@pytest.fixture(autouse=True)
def in_a_group(home, telegram):
    home.configure(telegram={"chat_id": GROUP, "allowed_users": [OWNER]})


def in_topic(number):
    return {"chat": GROUP, "message_thread_id": number, "is_topic_message": True}


@pytest.mark.parametrize("announced", [True, False])
def test_a_group_that_becomes_a_supergroup_is_followed(home, telegram, announced):
    telegram.upgrade(GROUP, SUPERGROUP, announced=announced)
    home.keeps_saying()
    (card,) = telegram.cards
    assert (card.chat, home.status()["warnings"]) == (SUPERGROUP, [])
    telegram.type("yes", replying_to=card, chat=SUPERGROUP)
    home.catch_up()
    assert home.stages() == ["confirmed"]


def test_a_card_from_before_the_change_still_decides(home, telegram):
    home.keeps_saying()
    telegram.upgrade(GROUP, SUPERGROUP, announced=True)
    telegram.tap(telegram.cards[0], telegram.cards[0].buttons["Always"])
    home.catch_up()
    assert (home.stages(), home.status()["warnings"]) == (["confirmed"], [])


def test_another_groups_change_is_not_followed(home, telegram):
    telegram.upgrade(-555, SUPERGROUP, announced=True)
    home.keeps_saying()
    assert telegram.cards[0].chat == GROUP


def test_each_answer_goes_to_the_topic_of_its_question(home, telegram):
    home.keeps_saying()
    telegram.type("/inbox", **in_topic(7))
    telegram.type("/show 1", **in_topic(8))
    telegram.type("/status", chat=GROUP, message_thread_id=9)  # a chain of replies, not a topic
    telegram.type("/rules", **in_topic(7))
    home.catch_up()
    home.orders("never use webpack.")
    assert [message.topic for message in telegram.messages] == [None, 7, 8, None, 7, None]


def test_an_answer_to_a_deleted_topic_goes_to_the_group(home, telegram):
    gone = RefusedError("Bad Request: message thread not found")
    telegram.objection = lambda method, form: "message_thread_id" in form and gone
    telegram.type("/inbox", **in_topic(7))
    home.catch_up()
    assert [message.topic for message in telegram.messages] == [None]
    assert home.status()["warnings"] == []
