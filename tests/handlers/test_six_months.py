"""Half a year of one person's work, a week at a time, through the daemon on a passed-in clock."""

from itertools import cycle

import pytest

from tests.support.home import PNPM, Home

COMMENTS = (
    "Never add comments to the code.",
    "Stop adding comments to the code.",
    "I told you not to add code comments.",
    "Please don't add any comments in the code.",
)
TABS = (
    "Always use tabs, not spaces.",
    "No, tabs instead of spaces.",
    "I said use tabs, not spaces.",
)
TERRAFORM = (
    "Never run terraform apply without asking.",
    "I told you not to run terraform apply without asking me.",
    "Please don't run terraform apply without asking first.",
)


@pytest.fixture(scope="module")
def lived(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("user"))
    comments = cycle(COMMENTS)
    for week in range(26):
        home.says("Add a date picker.", ran="pnpm add picker")
        home.says("What is the weather like?")
        if week < 3:
            for wordings in (PNPM, TABS, TERRAFORM):
                home.says(wordings[week])
        if week < 3 or week % 2:
            home.says(next(comments))
        if week == 10:
            home.says("From now on, use spaces, not tabs.")
        if week > 10:
            home.says("Reformat the parser.", ran="format --spaces parser.py")
        home.catch_up()
        for proposal in home.inbox():
            if proposal["kind"] in ("rule", "reversal"):
                home.approve(proposal["id"])
        home.wait(days=7)
    return home


def rule_about(home, word):
    shown = (home.show(number) for number in range(1, 5))
    return next(found["pattern"] for found in shown if word in found["text"])


def counts(side):
    assert len(side["conversations"]) == side["total"]
    assert (
        sum(conversation["repeated"] for conversation in side["conversations"]) == side["repeats"]
    )
    return side["repeats"], side["total"]


def test_a_rule_that_works_stays_although_it_is_never_repeated(lived):
    rule = rule_about(lived, "pnpm")
    assert (rule["stage"], rule["tier"], rule["effectiveness"]) == ("confirmed", "hot", 1)
    assert (counts(rule["before"]), counts(rule["after"])) == ((3, 6), (0, 23))
    assert not rule["flagged"]


def test_a_rule_that_is_ignored_is_flagged_and_asked_about_once(lived):
    rule = rule_about(lived, "comments")
    assert (rule["stage"], rule["flagged"], rule["effectiveness"]) == ("confirmed", True, 0)
    assert (counts(rule["before"]), counts(rule["after"])) == ((3, 3), (12, 12))
    (question,) = (
        proposal for proposal in lived.inbox() if proposal["kind"] in ("revise", "reminder")
    )
    assert "had this rule and ignored it" in lived.show(question["id"])["notes"][0]


def test_a_reversed_rule_is_archived_with_its_history(lived):
    rule = rule_about(lived, "tabs")
    assert (rule["stage"], rule["tier"], rule["sightings"]) == ("archived", "cold", 3)
    assert (counts(rule["before"]), counts(rule["after"])) == ((3, 3), (0, 0))
    assert rule["transitions"][-1]["cause"].startswith("reversed")
    assert "spaces, not tabs" in lived.project_rules.read_text()
    assert rule["rule"] not in lived.project_rules.read_text()


def test_a_rule_whose_subject_never_returns_has_no_score_and_is_offered_for_retirement(lived):
    rule = rule_about(lived, "terraform")
    assert (rule["stage"], rule["effectiveness"]) == ("confirmed", None)
    assert rule["headline"].endswith("not enough evidence.")
    retirements = [p["title"] for p in lived.inbox() if p["kind"] == "retire"]
    assert retirements == [f"Retire: {rule['rule']}"]
