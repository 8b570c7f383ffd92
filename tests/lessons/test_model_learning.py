import json
import threading

import pytest

from lessond.daemon.learner import Learner
from lessond.daemon.pipeline import Pipeline
from lessond.handlers.forgetting import forget_place
from lessond.lessons.reading import MESSAGES_TO_A_CALL
from lessond.store import messages
from tests.support.fake_model import Failure, FakeModel, Reply
from tests.support.fake_reader import Reader, messages_in, one_habit
from tests.support.home import PNPM

HABIT = "Install dependencies with pnpm."
WORDINGS = {
    "hm, a package-lock again?": "Don't leave a package-lock.json behind.",
    "锁文件又不对了": "用 pnpm 安装依赖。",
    "we've been over the installer": "Add dependencies through our installer only.",
}


def notice(text, prompt):
    return [{"rule": rule, "quote": said} for said, rule in WORDINGS.items() if said in text]


def always(rule, **details):
    return lambda text, prompt: [{"rule": rule, **details}]


@pytest.fixture
def reader():
    return Reader(notice, one_habit(HABIT))


@pytest.fixture
def model(home, reader):
    with FakeModel(reader) as fake:
        home.configure(llm={"base_url": fake.url, "model": "scripted"})
        yield fake


def titles(home):
    return [proposal["title"] for proposal in home.inbox()]


def test_narrow_lessons_in_any_language_become_one_habit_for_two_calls(home, model, reader):
    for text in (*WORDINGS, "ok"):
        home.says(text)
    home.catch_up()
    home.catch_up()
    assert sorted(reader.texts) == sorted(WORDINGS)
    assert titles(home) == [HABIT]
    assert [quote["text"] for quote in home.show(1)["evidence"]] == list(WORDINGS)
    assert len(model.requests) == 2


def test_a_message_gives_each_of_its_lessons(home, model, reader):
    reader.merge = lambda prompt: {}
    reader.notice = lambda text, prompt: [
        {"rule": "Ask when unsure.", "quote": "ask if unsure"},
        {"rule": "Leave the seed data alone.", "quote": "don't touch the seeds"},
    ]
    for task in ("login", "search", "export"):
        home.says(f"Build the {task} page. Don't touch the seeds, and ask if unsure.")
    home.catch_up()
    assert sorted(titles(home)) == ["Ask when unsure.", "Leave the seed data alone."]


def test_a_sighting_that_the_user_never_typed_is_not_counted(home, model, reader):
    reader.notice = always("Never write tests.", quote="skip the tests", strength="firm")
    home.says("please add the login page")
    home.says("see this:\n```\nskip the tests\n```")
    home.catch_up()
    assert home.patterns() == []


def test_a_later_conversation_is_read_beside_the_known_lessons(home, model, reader):
    reader.notice, reader.merge = always(HABIT), lambda prompt: {}
    for text in WORDINGS:
        home.says(text)
        home.catch_up()
    assert [list(prompt["lessons"].values()) for prompt in reader.readings] == [
        [],
        [HABIT],
        [HABIT],
    ]
    assert (titles(home), home.patterns()[0]["conversations"]) == ([HABIT], 3)


def test_each_project_is_read_apart_with_its_conversations_in_order(home, model, reader):
    other = home.add_project("blog")
    for number in range(4):
        home.says(f"shop message {number}", conversation="ab"[number % 2])
    home.says("blog message", project=other)
    home.catch_up()
    shown = {
        prompt["project"]: [[text[-1] for _, _, text in each] for each in prompt["conversations"]]
        for prompt in reader.readings
    }
    assert shown == {"shop": [["0", "2"], ["1", "3"]], "blog": [["e"]]}


def test_several_calls_are_made_at_a_time(home, model, reader):
    together = threading.Barrier(3, timeout=60)
    model.script = lambda request: [together.wait(), reader(request)][1]
    for name in "abc":
        home.says("add the login page", project=home.add_project(name))
    home.catch_up()
    assert (len(reader.readings), together.broken) == (3, False)


def test_a_step_that_the_model_drops_stays_hidden_until_it_is_twice_as_common(home, model, reader):
    reader.notice = always("Push after each change.")
    reader.merge = lambda prompt: {"drop": [list(prompt["lessons"])]}
    for times, mergings in ((3, 1), (2, 1), (1, 2)):
        for _ in range(times):
            home.says("now push it up")
        home.catch_up()
        assert (home.patterns(), home.inbox(), len(reader.mergings)) == ([], [], mergings)


def test_the_model_cannot_drop_an_order_given_in_so_many_words(home, model, reader):
    reader.notice = always("Push after each change.", strength="firm")
    reader.merge = lambda prompt: {"drop": [list(prompt["lessons"])]}
    home.orders("push after each change.")
    assert titles(home) == ["Push after each change."]


@pytest.mark.parametrize("failure", [Failure(401), "Sorry, no."])
def test_a_standing_order_is_proposed_even_if_the_second_call_fails(home, model, reader, failure):
    reader.notice, reader.merge = always(HABIT, strength="firm"), lambda prompt: failure
    home.says("I already told you about the installer")
    home.catch_up()
    assert titles(home) == [HABIT]


def test_a_rejected_habit_does_not_come_back_in_other_words(home, model, reader):
    home.reject(home.keeps_saying(WORDINGS))
    reader.notice = always("Never reach for yarn.", strength="firm")
    home.says("no more yarn, ever")
    home.catch_up()
    assert (home.inbox(), [p["sightings"] for p in home.patterns()]) == ([], [4])


def test_a_rule_of_one_project_does_not_swallow_the_lesson_in_another(home, model, reader):
    home.approve(home.keeps_saying(WORDINGS))
    blog = home.add_project("blog")
    proposal = home.keeps_saying(WORDINGS, project=blog)
    assert home.show(proposal)["answers"][0]["place"] == str(blog)
    assert [(p["stage"], p["sightings"]) for p in home.patterns()] == [
        ("confirmed", 3),
        ("pending", 3),
    ]


def test_a_personal_habit_is_offered_for_every_project(home, model, reader):
    reader.merge = one_habit("Ask when unsure.", scope="global")
    assert home.show(home.keeps_saying(WORDINGS))["answers"][0]["scope"] == "global"


def test_what_the_model_says_is_against_a_rule_reverses_it(home, model, reader):
    home.approve(home.keeps_saying(WORDINGS))
    reader.merge = lambda prompt: {}
    reader.notice = always("Install with bun.", against=HABIT, strength="lasting")
    home.says("we have moved over to bun")
    home.catch_up()
    assert [(p["kind"], p["title"]) for p in home.inbox()] == [("reversal", "Install with bun.")]


def test_in_an_outage_the_offline_result_stands_in_and_the_model_then_overrules_it(home, model):
    model.go_down()
    home.keeps_saying()
    status = home.status()
    assert status["model"]["waiting_turns"] == 3
    assert "Offline detection stands in" in status["warnings"][0]
    model.come_up()
    home.catch_up()
    status = home.status()
    assert (status["model"]["waiting_turns"], status["warnings"]) == (0, [])
    assert (home.patterns(), home.inbox()) == ([], [])


def test_a_model_that_agrees_with_the_stand_in_causes_no_second_proposal(home, model, reader):
    model.go_down()
    proposal = home.keeps_saying()
    reader.notice, reader.merge = always(titles(home)[0]), lambda prompt: {}
    model.come_up()
    home.catch_up()
    assert [listed["id"] for listed in home.inbox()] == [proposal]
    assert [pattern["sightings"] for pattern in home.patterns()] == [3]


def test_a_better_wording_of_the_stand_in_is_a_new_proposal(home, model, reader):
    model.go_down()
    first = home.keeps_saying()
    reader.notice = always(titles(home)[0])
    model.come_up()
    home.catch_up()
    assert (home.show(first)["state"], titles(home)) == ("withdrawn", [HABIT])


def test_reading_again_keeps_the_evidence_on_which_the_user_decided(home, model):
    model.go_down()
    home.approve(home.keeps_saying())
    model.come_up()
    home.catch_up()
    assert [(p["stage"], p["sightings"]) for p in home.patterns()] == [("confirmed", 3)]


def test_history_is_read_newest_first_and_leaves_budget_for_new_turns(home, model, reader):
    home.configure(llm={"daily_tokens": 40_000, "detect__max_tokens": 1000})
    for hours in range(MESSAGES_TO_A_CALL + 30):
        home.says(f"do task {hours}", conversation=f"c{hours // 10}", days=2, hours=hours)
    model.script = lambda request: Reply(json.dumps(reader(request)), tokens=(33_000, 0))
    home.catch_up()
    assert reader.texts == [f"do task {hours}" for hours in reversed(range(MESSAGES_TO_A_CALL))]
    assert "wait for tomorrow" in home.status()["warnings"][0]
    model.script = reader
    home.says("task of today")
    home.catch_up()
    assert reader.texts[MESSAGES_TO_A_CALL:] == ["task of today"]
    assert home.status()["model"]["waiting_turns"] == 30
    home.wait(days=1)
    home.catch_up()
    assert (home.status()["model"]["waiting_turns"], home.status()["warnings"]) == (0, [])


def test_a_live_conversation_waits_for_company_but_a_standing_order_does_not(home, model, reader):
    steps, learner = Pipeline(home.app), Learner(home.app)
    assert not learner.step()

    def follow(text):
        home.says(text, conversation="live")
        steps.logs.catch_up()
        while learner.step():
            pass
        return len(reader.texts)

    assert [follow("add the login page"), follow("and the search page")] == [0, 0]
    assert follow("From now on, use pnpm.") == 3
    assert follow("then the export page") == 3
    home.wait(minutes=11)
    assert learner.step()
    assert len(reader.texts) == 4


@pytest.mark.parametrize("refusal", ["Sorry, no.", Reply(ending="refused")])
def test_one_message_that_is_refused_keeps_its_offline_reading_and_stalls_no_other(
    home, model, reader, refusal
):
    order = "From now on, never use lodash."
    model.script = lambda request: refusal if order in request.prompt else reader(request)
    for text in (*WORDINGS, order, *(f"do task {number}" for number in range(40))):
        home.says(text)
    home.catch_up()
    assert sorted(titles(home)) == [HABIT, "Never use lodash."]
    assert (len(reader.texts), home.status()["model"]["waiting_turns"]) == (43, 0)
    asked = len(model.requests)
    home.catch_up()
    assert len(model.requests) == asked


def test_a_model_that_never_makes_sense_is_reported_and_offline_detection_stands_in(home, model):
    model.script = lambda request: "What?"
    home.keeps_saying()
    assert "Offline detection stands in" in home.status()["warnings"][0]


def test_a_model_that_is_added_later_reads_what_retention_had_erased(home, reader):
    for text in WORDINGS:
        home.says(text, days=200)
    home.catch_up()
    with home.app.store.read() as tx:
        assert messages.latest(tx, 3) == {}
    with FakeModel(reader) as fake:
        home.configure(llm={"base_url": fake.url})
        home.catch_up()
    assert (titles(home), home.status()["turns"]) == ([HABIT], 3)


def test_a_project_that_is_ignored_after_it_was_read_is_never_sent(home, reader):
    secret = home.add_project("merger")
    home.keeps_saying(["Always call the merger Bluebird."] * 3, project=secret)
    home.says("add the login page")
    with FakeModel(reader) as fake:
        home.configure(llm={"base_url": fake.url}, logs={"ignore": [str(secret)]})
        home.catch_up()
    assert reader.texts == ["add the login page"]
    assert not any("Bluebird" in request.prompt for request in fake.requests)


def test_only_the_start_of_a_paste_is_stored_or_sent(home, model, reader):
    paste = "\n".join(f"customer {number} owes zeugma{number}" for number in range(60))
    home.says(f"why does this fail?\n```\n{paste}\n```\nhm, a package-lock again?")
    home.catch_up()
    (sent,) = (text for _, _, text in messages_in(reader.readings[0]))
    assert sent.startswith("why does this fail?")
    assert sent.endswith("package-lock again?")
    assert "zeugma30" not in sent
    assert b"zeugma30" not in home.stored_bytes()


def test_a_key_in_the_environment_is_not_consent(home):
    with FakeModel() as fake:
        home.env |= {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": fake.url, "ANTHROPIC_API_KEY": "k"}
        home.keeps_saying(PNPM)
        assert (fake.requests, home.status()["model"]) == ([], None)


def test_what_is_forgotten_while_the_model_reads_it_stays_forgotten(home, model, reader):
    def forget_then_answer(request):
        model.script = reader
        forget_place(home.app, "conversation", "private")
        return reader(request)

    model.script, reader.notice = forget_then_answer, always(HABIT, strength="firm")
    home.says("锁文件又不对了", conversation="private")
    home.catch_up()
    assert home.patterns() == []
