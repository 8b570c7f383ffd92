import pytest

from tests.support.home import PNPM

RULE = "Use pnpm, not npm."


@pytest.fixture(autouse=True)
def claude_code(home):
    home.logs.mkdir(parents=True)


def test_add_writes_a_rule_at_once_and_once_and_undo_takes_it_out(home):
    added = home.json("add", RULE)
    assert (added["state"], added["text"]) == ("approved", RULE)
    assert home.json("pattern", "show", added["pattern"])["stage"] == "confirmed"
    assert home.json("add", RULE)["pattern"] == added["pattern"]
    home.catch_up()
    assert (home.global_rules.read_text().count(RULE), home.inbox()) == (1, [])
    home.undo(added["id"])
    assert not home.global_rules.exists()


def test_add_writes_a_rule_that_only_looks_like_another(home):
    for rule in ("Write tests.", "Run tests."):
        home.json("add", rule)
    assert home.global_rules.read_text().count(" tests.") == 2


def test_add_names_a_line_of_the_users_that_conflicts_and_leaves_it(home):
    mine = home.path / ".claude/CLAUDE.md"
    mine.write_text("Use npm, not pnpm.\n")
    assert home.json("add", RULE)["notes"] == [
        "~/.claude/CLAUDE.md says otherwise: Use npm, not pnpm."
    ]
    assert mine.read_text() == "Use npm, not pnpm.\n"


def test_add_for_a_project_writes_only_there_and_a_wider_rule_can_follow(home):
    (home.project / ".git").mkdir()
    (home.project / "src").mkdir()
    home.json("add", RULE, "--project", "code/shop/src")
    assert (RULE in home.project_rules.read_text(), home.global_rules.exists()) == (True, False)
    home.json("add", RULE)
    assert RULE in home.global_rules.read_text()


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [([" "], "empty"), (["x" * 501], "Shorten"), ([RULE, "--project", "nowhere"], "not a folder")],
)
def test_a_bad_add_names_the_fix_and_writes_nothing(home, arguments, fix):
    done = home.run("add", *arguments)
    assert (done.returncode, fix in done.stderr, home.patterns()) == (2, True, [])


def test_add_answers_a_waiting_proposal_and_reverses_an_opposite_rule(home):
    home.approve(home.orders("in all my projects, use npm, not pnpm."))
    home.keeps_saying()
    added = home.json("add", RULE)
    assert added["notes"] == ["Replaced: Use npm, not pnpm."]
    assert (home.inbox(), len(added["evidence"])) == ([], len(PNPM) + 1)
    assert "not pnpm" not in home.global_rules.read_text()


def test_add_for_one_project_leaves_anothers_proposal_alone(home):
    proposal = home.keeps_saying()
    home.json("add", RULE, "--project", home.add_project("blog"))
    assert home.show(proposal)["state"] == "open"


def test_a_rule_is_not_reworded_into_the_opposite_of_another(home):
    first, _ = (home.json("add", rule)["pattern"] for rule in (RULE, "Never use jQuery."))
    done = home.run("pattern", "reword", first, "Always use jQuery.")
    assert (done.returncode, "says the opposite" in done.stderr) == (2, True)


def test_output_that_is_pasted_to_an_agent_teaches_nothing(home):
    home.keeps_saying(["From now on, never use lodash.", "Never use lodash."])
    commands = (["init"], ["inbox"], ["show", 1], ["patterns"], ["pattern", "show", 1])
    for printed in [home.run(*command).stdout for command in commands] * 3:
        home.says(f"what is this?\n{printed}", project=home.add_project("blog"))
    home.says(f"{printed}\nFrom now on, never use moment.")
    home.catch_up()
    found = [(p["rule"], p["sightings"]) for p in home.patterns()]
    assert found == [("Never use lodash.", 2), ("Never use moment.", 1)]


def test_several_ids_are_decided_together_and_a_wrong_one_stops_them_all(home):
    ids = [home.orders(f"never use {name}.") for name in ("lodash", "moment", "axios", "jquery")]
    assert home.run("approve", ids[0], 99).returncode == 2
    assert home.run("approve", *ids[:2], "--text", "One wording.").returncode == 2
    assert len(home.inbox()) == 4
    assert [found["state"] for found in home.json("approve", *ids[:2])] == ["approved"] * 2
    assert [found["state"] for found in home.json("reject", *ids[2:])] == ["rejected"] * 2
    assert home.project_rules.read_text().count("Never use") == 2


def test_a_confirmed_rule_is_reworded_in_place_and_that_can_be_undone(home):
    pattern = home.json("add", RULE)["pattern"]
    change = home.json("pattern", "reword", pattern, "Install with pnpm.")
    text = home.global_rules.read_text()
    assert ("Install with pnpm." in text, RULE in text) == (True, False)
    assert home.stages() == ["confirmed"]
    home.undo(change["id"])
    assert RULE in home.global_rules.read_text()


def test_a_patterns_number_in_place_of_a_proposals_gets_the_right_command(home):
    for name in ("lodash", "moment"):
        home.says(f"Never use {name}.")
    home.orders("never use axios.")
    assert "`lessond pattern reopen 2`" in home.run("approve", 2).stderr
    assert "`lessond approve 1`" in home.run("approve", 3).stderr
    home.approve(1)
    assert "`lessond undo 1`" in home.run("undo", 3).stderr
