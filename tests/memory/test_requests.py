"""Requests to remember: each is asked about whole, or the user is told why not."""

import pytest

from lessond.lessons.lesson import Reading
from lessond.memory.extraction import findings_in, own_words
from lessond.text.cues import MessageKind


def texts(message):
    return [finding.text for finding in findings_in(own_words(message))]


def approve_all(home):
    for proposal in home.inbox():
        home.approve(proposal["id"])


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Don't forget that my son's name is Leo.", ["My son's name is Leo."]),
        ("Do not forget I take the train.", ["I take the train."]),
        ("Keep in mind that I'm hard of hearing.", ["I'm hard of hearing."]),
        ("Could you remember that my bike is red?", ["My bike is red."]),
        ("My bike is red. Please remember that.", ["My bike is red."]),
        ("Remember that I have to leave by five.", ["I have to leave by five."]),
        ("Remember this: I own a boat. Its name is Gull.", ["I own a boat. Its name is Gull."]),
        ("Remember that I have twins. Ada is the elder.", ["I have twins. Ada is the elder."]),
        ("Remember that I own a boat. Now fix the build.", ["I own a boat."]),
        ("Remember that I own a boat. From now on, be brief.", ["I own a boat."]),
        ("Remember that I own a boat. Why is CI red?", ["I own a boat."]),
        ("Remember that I own a boat. My dog is Rex.", ["I own a boat.", "My dog is Rex."]),
        ("Remember these:\n- my dog is Rex\n- Jo owns CI", ["My dog is Rex", "Jo owns CI"]),
        ("別忘了我對蝦過敏。", ["我對蝦過敏。"]),
        ("我不吃香菜，记住了。", ["我不吃香菜"]),
        ("记住：我有两只狗。它们叫大黄和小黑。", ["我有两只狗。它们叫大黄和小黑。"]),
        ("记住以下几点：\n1. 我不吃香菜\n2. 我的车是蓝色的", ["我不吃香菜", "我的车是蓝色的"]),
        ("Don't forget to push the branch.", []),
        ("Don't forget the changelog.", []),
        ("Don't forget, the button goes on the left.", []),
        ("Can you remember my name?", []),
        ("Remember the old parser we had.", []),
        ("记住密码的选项没生效", []),
        ("记下来的日志在哪", []),
        ("Keep in mind that the diff is large.", []),
        ("别忘了提交代码。", []),
        ("记得我上次说的吗？", []),
    ],
)
def test_a_request_is_taken_whole(message, expected):
    assert texts(message) == expected


def test_the_middle_of_a_long_list_is_read():
    items = [f"Locker {n} on the second floor holds the spare parts for a robot" for n in range(20)]
    assert texts("\n- ".join(["Remember these:", *items])) == items


@pytest.mark.parametrize(
    "facts",
    [
        ("My brother is Sam.", "My brother is afraid of dogs."),
        ("My husband is Luca.", "My husband is Italian."),
        ("我的狗叫大黄。", "我的狗是柴犬。"),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_a_second_fact_about_someone_leaves_the_first(home, improve, facts, together):
    for fact in facts:
        home.says(f"Remember that {fact}" if fact.isascii() else f"记住，{fact}")
        home.catch_up()
        if not together:
            approve_all(home)
    approve_all(home)
    assert improve.texts("permanent") == improve.texts("temporary")
    assert set(improve.texts("permanent").values()) == set(facts)


def test_a_new_value_takes_the_place_of_an_unanswered_one(home, improve):
    for editor in ("Helix", "Zed", "Helix"):
        home.says(f"Remember that my editor is {editor}.")
        home.catch_up()
        assert [p["title"] for p in home.inbox()] == [f"Remember: My editor is {editor}."]
    assert len(improve.texts("temporary")) == 2


def test_a_request_does_not_depend_on_the_detector(home, monkeypatch):
    monkeypatch.setattr(
        "lessond.lessons.offline.reading.detect", lambda _: Reading(MessageKind.NONE, False, 0.9)
    )
    home.says("Remember these:\n- my dog is Rex\n- never squash commits")
    home.says("别忘了我对虾过敏。")
    home.catch_up()
    assert len(home.inbox()) == 3


def test_each_rule_in_a_list_is_asked_about_once(home):
    home.says("Remember these:\n- always use pnpm\n- never squash commits")
    home.catch_up()
    assert len(home.inbox()) == 2


def test_a_request_that_the_model_passes_over_is_answered_with_a_notice(home, model):
    home.says("Remember that my dog is Rex.")
    home.catch_up()
    (notice,) = home.status()["notices"]
    assert (home.inbox(), "was not proposed" in notice) == ([], True)


@pytest.mark.parametrize("fact", ["My therapist is Kim Lee.", "I have epilepsy.", "我有糖尿病。"])
def test_an_intimate_fact_is_the_users_to_decide(home, improve, fact):
    home.says(f"Remember: {fact}")
    home.catch_up()
    approve_all(home)
    assert list(improve.texts("permanent").values()) == [fact]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("Remember that the dentist is tomorrow.", "short-lived"),
        ("记住，我明天去看牙医。", "short-lived"),
        ("Remember that I feel anxious about the dentist.", "how you feel"),
        ("Remember that my dentist token is ghp_" + "aB3dE6gH9jK2" * 3, "secret"),
        ("Remember this.", "low value"),
    ],
)
def test_a_refusal_is_shown_without_the_words(home, telegram, message, reason):
    home.says(message)
    home.catch_up()
    home.catch_up()
    (notice,) = home.status()["notices"]
    assert reason in notice
    assert "dentist" not in notice
    assert (telegram.notices, home.inbox()) == ([notice], [])
    home.wait(days=3)
    assert notice not in home.status()["notices"]


@pytest.mark.parametrize(
    ("message", "key"),
    [("Remember that my gecko is Pixel.", "gecko"), ("记住，我的壁虎是豹纹的。", "壁虎")],
)
def test_a_deleted_fact_does_not_live_on_as_a_pattern(home, memory, message, key):
    home.says(message)
    home.catch_up()
    approve_all(home)
    memory().delete(key)
    home.catch_up()
    assert home.patterns() == []


def test_deleting_a_fact_spares_the_rest_of_its_message(home, memory, improve):
    home.says("I live in Berlin. Alice is my manager. From now on, use Berlin time.", hours=1)
    home.catch_up()
    memory().delete("live")
    assert len(home.patterns()) == 1
    assert "alice" in improve.texts("temporary")


def test_deleting_a_replaced_fact_takes_its_temporary_copy(home, memory):
    memory().save("editor", "My editor is Helix.")
    home.says("Remember that my editor is Zed.")
    home.catch_up()
    approve_all(home)
    memory().delete("editor")
    assert memory().search("zed") == []
