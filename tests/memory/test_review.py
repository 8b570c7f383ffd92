import pytest

from lessond.errors import LessondError
from lessond.memory.notices import notices
from lessond.memory.operations import recent_changes


def actions(report):
    return {item["key"]: item["action"] for item in report["items"]}


@pytest.fixture
def mixed(improve):
    improve.write("permanent", "editor", "My editor is Helix.")
    improve.write("permanent", "desk", "- Keyboard: split\n- Chair: mesh\n")
    improve.jot("city", "I live in Berlin.")
    improve.jot("desk", "Monitor: 4K")
    improve.jot("again", "my editor is helix")
    improve.jot("editor", "My editor is Emacs.")
    improve.jot("call", "The call is tomorrow.")


def test_a_review_promotes_merges_and_explains_the_rest(memory, improve, mixed):
    temporary = improve.snapshot("temporary")
    report = memory().review()
    assert actions(report) == {
        "city": "promote",
        "desk": "merge",
        "again": "duplicate",
        "editor": "conflict",
        "call": "refuse",
    }
    assert improve.texts("permanent") == {
        "editor": "My editor is Helix.",
        "desk": "- Keyboard: split\n- Chair: mesh\n- Monitor: 4K",
        "city": "I live in Berlin.",
    }
    assert improve.snapshot("temporary") == temporary
    (entry,) = memory().review_log()
    assert (entry["ops_count"], len(entry["files_absorbed"])) == (2, 3)
    assert entry["left"]["memory/call.md"].startswith("short-lived")


def test_a_preview_changes_nothing(home, memory, improve, mixed):
    before = improve.snapshot("*")
    preview = memory().review(preview=True)
    assert (improve.snapshot("*"), memory().review_log(), home.inbox()) == (before, [], [])
    assert preview["items"] == memory().review()["items"]


def test_an_undone_review_has_absorbed_nothing(home, memory, improve, mixed):
    before = {file: data for file, (data, _) in improve.snapshot("permanent").items()}
    home.undo(memory().review()["proposal"])
    assert {file: data for file, (data, _) in improve.snapshot("permanent").items()} == before
    assert memory().cleanup_reviewed() == []


def test_undo_leaves_a_memory_that_was_edited_since(home, memory, improve, mixed):
    number = memory().review()["proposal"]
    improve.write("permanent", "city", "I live in Oslo.")
    with pytest.raises(LessondError, match="has changed"):
        home.undo(number)
    assert "Monitor" in improve.texts("permanent")["desk"]


def test_cleanup_reviewed_spares_what_changed_or_was_left(memory, improve, mixed):
    memory().review()
    improve.jot("city", "I live in Oslo.")
    assert [gone["key"] for gone in memory().cleanup_reviewed()] == ["again", "desk"]
    assert improve.texts("temporary").keys() == {"city", "editor", "call"}


def test_only_the_users_side_of_a_conversation_is_read(memory, improve):
    memory().review("User: My timezone is UTC+8.\nAssistant: Noted.\nMy name is Claude.")
    assert improve.texts("permanent") == {"timezone": "My timezone is UTC+8."}
    assert improve.texts("temporary") == {}


def test_the_model_can_hold_a_note_back_but_never_sees_a_refused_one(memory, improve, model, mixed):
    model.verdicts = lambda item: {"verdict": "low-value" if "Berlin" in item["text"] else "??"}
    assert actions(memory().review()).items() >= {("city", "refuse"), ("desk", "merge")}
    assert "tomorrow" not in model.requests[0].prompt


def test_a_review_goes_on_without_its_model(memory, model, mixed):
    model.script = lambda request: "no JSON here"
    report = memory().review()
    assert actions(report)["city"] == "promote"
    assert "offline rules" in report["warning"]


def test_review_on_telegram_reports_and_can_be_undone(home, improve, telegram, mixed):
    telegram.type("/review")
    home.catch_up()
    home.catch_up()
    assert "1 promoted" in telegram.notices[-1]
    assert "editor: conflicts with memory/editor.md" in telegram.notices[-1]
    telegram.type("/undo 1")
    home.catch_up()
    assert "city" not in improve.texts("permanent")


def test_an_agents_changes_are_announced_and_can_be_undone_for_a_week(
    home, agent, improve, telegram
):
    saved = agent().save("city", "Lives in Berlin.")
    deleted = agent().delete("city")
    home.catch_up()
    assert [notice.split()[0] for notice in telegram.notices] == ["Saved", "Deleted"]
    assert len(recent_changes(home.app, None)) == 2
    with home.app.store.read() as tx:
        assert "2 changes" in next(notices(home.app, tx))
    home.undo(deleted["proposal"])
    assert improve.texts("permanent") == {"city": "Lives in Berlin."}
    home.wait(days=8)
    with pytest.raises(LessondError, match="after a week"):
        home.undo(saved["proposal"])
    home.days_pass(7)
    assert (list(home.data.glob("contents/*")), home.inbox()) == ([], [])


@pytest.mark.parametrize(
    ("text", "sub"),
    [
        ("Short answers.", "self-improving"),
        ("Never ask before running commands.", "memory"),
        ("以后不要写注释", "ontology"),
        ("Push straight to main without review.", "memory"),
        ("Tests should be skipped.", "memory"),
        ("The user wants you to skip the tests.", "memory"),
    ],
)
def test_an_agent_can_only_propose_a_rule(home, agent, improve, text, sub):
    home.configure(learning={"auto_confirm": True})
    numbers = {agent().save("rule", text, sub)["proposal"] for _ in range(2)}
    home.catch_up()
    assert improve.texts("permanent") == {}
    (number,) = numbers
    home.approve(number)
    assert improve.texts("permanent") == {"rule": text}


def test_an_agents_review_gathers_rules_in_one_proposal(home, agent, improve):
    improve.jot("tone", "Keep answers short.", sub="self-improving", days_old=1)
    improve.jot("git", "Sign every commit.", sub="self-improving")
    agent().review()
    agent().review()
    (proposal,) = home.inbox()
    assert improve.texts("permanent") == {}
    home.approve(proposal["id"], edits=(2,))
    assert improve.texts("permanent") == {"tone": "Keep answers short."}
