"""A skill that lacks two conventions which its user has corrected, one of them rarely."""

import json

import pytest

from lessond.handlers.forgetting import forget_place
from tests.evolution.world import BODY, asked, evolve
from tests.support.fake_reader import Reader

RULES = {"ticket": "End each line with its ticket.", "advisory": "Link the advisory of a fix."}
SAID = (
    "No, the ticket goes on every line.",
    "No, where is the advisory?",
    "No, I want a ticket there, as on Monday.",
    "No, link its advisory, for the auditors.",
    "No, still without any ticket.",
)


def topic(text):
    return next((word for word in RULES if word in text), None)


@pytest.fixture
def taught(home, model):
    """The model heeds only what the skill says, and edits in only what the user's lessons say."""
    home.configure(evolution={"search_cases": 8})
    script = model.script
    script.other = Reader(
        lambda text, _: [
            {"rule": rule, "strength": "lasting"} for word, rule in RULES.items() if word in text
        ],
        lambda prompt: {
            "habits": [
                {"ids": [n], "rule": RULES[topic(str(lesson))]}
                for n, lesson in prompt["lessons"].items()
            ]
        },
    )

    def correction(request):
        said = request.prompt.partition("<correction>\n")[2].partition("\n")[0]
        rule = request.prompt.partition("<lesson>\n")[2].partition("\n")[0]
        return {"case": {"scenario": f"Real: {said}", "good": [rule]}}

    def reflect(request):
        lessons = request.prompt.partition("<lessons>")[2].partition("</lessons>")[0]
        return {
            "edits": [
                {"reason": "Asked for.", "replace": f"- {rule}"}
                for rule in RULES.values()
                if rule in lessons
            ]
        }

    script.correction, script.reflect = correction, reflect
    script.actor = lambda request: " ".join(["Notes", *(w for w in RULES if w in request.system)])
    script.mark = lambda answer, wanted: 100 * ((topic(wanted) or "") in answer)

    def teach(said=SAID, root=".claude/skills"):
        skill = home.add_skill("release-notes", BODY, root=root)
        for number, text in enumerate(said):
            home.says(text, skill="release-notes", days=len(said) - number)
        home.catch_up()
        return skill

    return teach


def test_both_lessons_are_gained_at_the_first_run_and_the_card_cites_them(home, taught):
    card = home.show(evolve(home, taught())["proposal"])
    assert all(f"+- {rule}" in card["diff"] for rule in RULES.values())
    assert [quote["text"] for quote in card["evidence"]] == list(SAID[2:])
    assert card["notes"][-2:] == ["Before: Notes", "After: Notes ticket advisory"]


def test_a_held_out_correction_reaches_neither_the_case_writer_nor_the_proposer(
    home, taught, model
):
    evolve(home, taught())
    pool = json.loads((home.data / "evolution/release-notes/eval_cases.json").read_text())
    searched, held_out = (
        [
            case["scenario"].removeprefix("Real: ")
            for case in pool[side]
            if case["source"] == "correction"
        ]
        for side in ("search", "held_out")
    )
    assert set(map(topic, searched)) == set(map(topic, held_out)) == set(RULES)
    for request in (asked(model, "cases")[0], *asked(model, "reflect")):
        assert all(f"The user said: {said}" in request.prompt for said in searched)
        assert not any(said in request.prompt for said in held_out)


@pytest.mark.parametrize(
    ("root", "flags"), [(".claude/skills", 2), ("code/shop/.claude/skills", 0)]
)
def test_a_projects_lessons_are_flagged_only_in_a_global_skill(home, taught, root, flags):
    notes = home.show(evolve(home, taught(root=root))["proposal"])["notes"]
    assert sum("Said only in ~/code/shop" in note for note in notes) == flags


def test_approval_closes_the_patterns_and_undo_reopens_them(home, taught):
    proposal = evolve(home, taught())["proposal"]
    stages, kinds = home.stages(), sorted(found["kind"] for found in home.inbox())
    assert "pending" in stages
    home.approve(proposal)
    home.catch_up()
    assert (set(home.stages()) - {"archived"}, home.inbox()) == (set(), [])
    home.undo(proposal)
    assert (home.stages(), sorted(found["kind"] for found in home.inbox())) == (stages, kinds)


def test_a_pattern_stays_open_if_the_skill_may_not_cover_it(home, taught):
    home.says("No, a ticket in commit messages too.", days=9)
    proposal = evolve(home, taught())["proposal"]

    def still_open():
        return {topic(p["rule"]) for p in home.patterns() if p["stage"] != "archived"}

    home.approve(proposal, edits=(1,))
    assert still_open() == set(RULES)
    home.undo(proposal)
    home.approve(proposal)
    assert still_open() == {"ticket"}


def test_a_message_with_two_lessons_teaches_both_and_is_forgotten_whole(home, taught):
    outcome = evolve(home, taught(["No, a ticket and an advisory for zebra."]))
    assert all(rule in outcome["diff"] for rule in RULES.values())
    forget_place(home.app, "conversation", "c1")
    assert b"zebra" not in home.stored_bytes()
