from lessond.handlers.forgetting import forget_place
from lessond.memory.briefing import context
from tests.support.fake_model import Failure

NIXOS = {"quote": "on nixos", "sub": "memory", "key": "os", "text": "Runs NixOS.", "local": False}


def test_all_three_kinds_are_captured_with_their_source(home, memory, improve):
    home.says("I live in Berlin. Alice is my manager.", hours=1)
    home.says("From now on, use pnpm, not npm.", hours=1)
    home.catch_up()
    captured = {m["sub"]: m for m in memory().list_pending()}
    assert captured.keys() == {"memory", "ontology", "self-improving"}
    assert [source["message"] for source in captured["memory"]["sources"]] == ["u1"]
    assert improve.texts("permanent") == {}


def test_capture_waits_for_quiet_or_enough_messages(home, improve):
    home.configure(memory={"after_messages": 3})
    home.says("I live in Berlin.", conversation="slow")
    for text in ("Alice is my manager.", "Go on.", "Go on."):
        home.says(text, conversation="busy")
    home.catch_up()
    assert list(improve.texts("temporary")) == ["alice"]
    home.wait(minutes=11)
    home.catch_up()
    assert len(improve.texts("temporary")) == 2


def test_repeats_merge_and_a_review_shows_what_disagrees(home, memory, improve):
    improve.jot("timezone", "Written by hand.")
    for hours, zone in enumerate(("UTC+1", "UTC+8", "UTC+8"), 1):
        home.says(f"My timezone is {zone}.", hours=hours)
    home.catch_up()
    assert improve.texts("temporary") == {
        "timezone": "Written by hand.",
        "timezone-2": "My timezone is UTC+8.",
        "timezone-3": "My timezone is UTC+1.",
    }
    assert len(memory().get("timezone-2")["sources"]) == 2
    judged = {item["key"]: item["action"] for item in memory().review()["items"]}
    assert (judged["timezone-2"], judged["timezone-3"]) == ("conflict", "promote")


def test_a_deleted_note_is_not_captured_again(home, memory):
    home.says("My timezone is UTC+8.", hours=1)
    home.catch_up()
    memory().delete("timezone")
    home.catch_up()
    assert memory().list_pending() == []


def test_remember_is_proposed_at_once_and_can_be_undone(home, improve, telegram):
    home.says("Remember that my timezone is UTC+8.")
    home.catch_up()
    (proposal,) = home.inbox()
    assert "My timezone is UTC+8." in telegram.cards[0].text
    assert improve.texts("permanent") == {}
    home.approve(proposal["id"])
    assert improve.texts("permanent") == {"timezone": "My timezone is UTC+8."}
    home.undo(proposal["id"])
    assert improve.texts("permanent") == {}


def test_remember_shows_what_it_would_replace(home, memory, improve):
    memory().save("zone", "My timezone is UTC+1.")
    home.says("Remember that my timezone is UTC+8.")
    home.catch_up()
    (proposal,) = home.inbox()
    assert "In place of: My timezone is UTC+1." in proposal["title"]
    home.approve(proposal["id"])
    assert improve.texts("permanent") == {"zone": "My timezone is UTC+8."}


def test_a_rejected_memory_is_neither_asked_again_nor_kept(home, memory):
    for _ in range(2):
        home.says("Remember that my cat is called Tom.")
        home.catch_up()
        for proposal in home.inbox():
            home.reject(proposal["id"])
    assert memory().review()["items"][0]["reason"] == "you rejected it in proposal 1"


def test_a_lesson_that_is_a_pattern_is_asked_about_once(home, memory, agent, improve):
    home.says("Remember to always run the linter before you push.")
    home.says("Remember that you must ask before deleting branches.")
    home.catch_up()
    memory().review()
    agent().save("lint", "Always run the linter before you push.", "self-improving")
    assert [proposal["kind"] for proposal in home.inbox()] == ["rule", "rule"]
    assert improve.texts("permanent") == {}


def test_an_unanswered_memory_gives_way_to_its_patterns_card(home):
    for _ in range(3):
        home.says("Remember that we deploy on Fridays.")
        home.catch_up()
        assert len(home.inbox()) == 1


def test_what_lessond_said_is_not_captured(home, memory):
    memory().save("home", "Fine. I live in Berlin.")
    briefing = context(home.env, str(home.project), None, 500)
    memory().delete("home")
    memory().save("boss", "Alice is my manager.")
    home.says(f"<hook>{briefing}</hook>\n<b>x</b>{briefing}Carry on.", hours=1)
    home.says("Alice is my manager.", hours=1)
    home.catch_up()
    assert memory().list_pending() == []


def test_capture_redacts_and_obeys_the_learning_rules(home, memory):
    rules = home.path / "self-improving/learning.md"
    rules.parent.mkdir()
    rules.write_text('## Never learn\n- "allergic"\n')
    secret = "ghp_" + "aB3dE6gH9jK2" * 3
    home.says("I am allergic to nuts.", hours=1)
    home.says(f"Remember that the deploy token is {secret}", hours=1)
    home.catch_up()
    assert [m["key"] for m in memory().list_pending()] == ["deploy-token"]
    assert secret.encode() not in home.stored_bytes()
    assert [proposal for proposal in home.inbox() if proposal["kind"] == "memory"] == []


def test_the_model_must_quote_the_user_and_cannot_choose_a_path(home, improve, model):
    invented = {**NIXOS, "quote": "I am a pilot", "key": "job"}
    model.reader.notes = lambda text: [{**NIXOS, "key": "../permanent/os"}, invented, {"sub": 7}]
    home.says("That fails because I'm on NixOS here.", hours=1)
    home.catch_up()
    assert improve.texts("temporary") == {"permanent-os": "Runs NixOS."}
    assert improve.texts("permanent") == {}


def test_turns_wait_out_an_outage(home, improve, model):
    model.reader.notes = lambda text: [NIXOS]
    working = model.script
    model.script = lambda request: Failure(401)
    home.says("That fails because I'm on NixOS here.", hours=1)
    home.catch_up()
    assert improve.texts("temporary") == {}
    model.script = working
    home.wait(minutes=11)
    home.catch_up()
    assert improve.texts("temporary") == {"os": "Runs NixOS."}
    assert home.status()["warnings"] == []


def test_a_message_is_sent_once_for_its_lessons_and_its_memories(home, improve, model):
    model.reader.notes = lambda text: [NIXOS]
    home.says("That fails because I'm on NixOS here.", hours=1)
    home.catch_up()
    assert improve.texts("temporary") == {"os": "Runs NixOS."}
    assert sum("NixOS here" in request.prompt for request in model.requests) == 1


def test_a_request_to_remember_a_rule_gets_one_proposal_and_no_refusal(home, model):
    model.reader.notice = lambda text, prompt: [{"rule": "Sign commits.", "strength": "firm"}]
    home.says("Remember to sign your commits.")
    home.catch_up()
    assert [(p["kind"], p["title"]) for p in home.inbox()] == [("rule", "Sign commits.")]
    assert home.status()["notices"] == []


def test_forgetting_a_message_takes_all_that_came_from_it(home, memory, improve):
    home.says("Remember that my ferret is called Zanzibar.")
    home.says("I live in Berlin.", hours=1)
    home.catch_up()
    memory().review()
    forget_place(home.app, "conversation", "c1")
    assert [m["content"] for m in memory().search("zanzibar berlin")] == ["I live in Berlin."] * 2
    assert b"zanzibar" not in home.stored_bytes().lower()
