import shutil

import pytest

from lessond.errors import InputError, LessondError
from lessond.handlers import reports
from lessond.lessons import curation
from lessond.lessons.stages import Stage
from lessond.scopes import Scope
from tests.support.home import PNPM


def transitions(home, pattern_id=1):
    found = reports.describe_pattern(home.app, pattern_id)["transitions"]
    return [(t["new"], t["cause"]) for t in found]


def test_each_repeat_moves_a_pattern_on_and_every_move_has_its_cause(home):
    for text, stage in zip(PNPM, ["tentative", "emerging", "pending"], strict=True):
        home.says(text)
        home.catch_up()
        assert home.stages() == [stage]
    home.approve(1)
    assert transitions(home) == [
        ("tentative", "said in claude-code conversation c1"),
        ("emerging", "said in claude-code conversation c2"),
        ("pending", "said in claude-code conversation c3"),
        ("confirmed", "proposal 1 approved by test"),
    ]


def test_one_conversation_counts_once_a_day(home):
    for text in PNPM:
        home.says(text, conversation="long")
    home.says(PNPM[0], conversation="long", days=2)
    home.catch_up()
    assert [pattern["sightings"] for pattern in home.patterns()] == [2]


def test_rereading_a_log_does_not_promote_a_pattern(home):
    log = home.says(PNPM[0])
    home.catch_up()
    shutil.copy(log, log.with_name("copy.jsonl"))
    log.with_name("fork.jsonl").write_text(log.read_text().replace('"c1"', '"fork"'))
    home.catch_up()
    assert home.stages() == ["tentative"]
    assert home.status()["turns"] == 1


@pytest.mark.parametrize(
    "order", ["From now on, write commit messages in English.", "以后都用中文回复我"]
)
def test_a_standing_order_goes_straight_to_pending(home, order):
    home.says(order)
    home.catch_up()
    assert home.stages() == ["pending"]
    assert len(home.inbox()) == 1


def test_a_rejected_lesson_is_not_proposed_again_until_it_is_reopened(home):
    home.reject(home.keeps_saying())
    for text in (*PNPM, "From now on, use pnpm, not npm."):
        home.says(text)
    home.catch_up()
    assert (home.inbox(), home.stages()) == ([], ["archived"])
    home.do(curation.promote, 1, Stage.PENDING)
    assert len(home.inbox()) == 1


def test_undoing_a_rejection_reopens_the_same_proposal(home):
    home.reject(home.keeps_saying())
    home.undo(1)
    assert [proposal["id"] for proposal in home.inbox()] == [1]
    with pytest.raises(LessondError, match="nothing to undo"):
        home.undo(1)


def test_an_unconfirmed_pattern_is_archived_after_90_days_and_revives(home):
    home.keeps_saying()
    home.wait(days=89)
    home.catch_up()
    assert home.stages() == ["pending"]
    home.wait(days=1)
    home.catch_up()
    assert (home.inbox(), transitions(home)[-1]) == ([], ("archived", "not seen for 90 days"))
    home.keeps_saying(PNPM[:1])
    assert home.stages() == ["pending"]


def test_a_vote_that_it_helped_promotes_early_and_time_does_not_take_that_back(home):
    home.says(PNPM[0])
    home.says(PNPM[1])
    home.catch_up()
    home.do(curation.vote, 1, helped=True)
    assert transitions(home)[-1] == ("pending", "you said that it helped")
    home.wait(days=45)
    home.catch_up()
    assert len(home.inbox()) == 1


def test_a_vote_that_it_did_not_help_demotes_until_a_new_sighting(home):
    home.keeps_saying()
    home.do(curation.vote, 1, helped=False)
    home.catch_up()
    assert (home.inbox(), home.stages()) == ([], ["emerging"])
    home.keeps_saying(PNPM[:1])
    assert home.stages() == ["pending"]


def test_auto_confirm_writes_with_a_notice_and_an_undo_that_holds(home, telegram):
    home.configure(learning={"auto_confirm": True})
    home.says("From now on, write commit messages in English.")
    for text in PNPM:
        home.says(text)
    home.catch_up()
    assert home.stages() == ["pending", "confirmed"]
    assert "pnpm" in home.project_rules.read_text()
    assert any(
        "Approved by auto_confirm" in text and "/undo 2" in text for text in telegram.notices
    )
    home.undo(2)
    home.says(PNPM[0])
    home.catch_up()
    assert not home.project_rules.exists()


def test_an_opposite_is_never_a_repeat(home):
    home.says("Always use tabs, not spaces.")
    home.says("Always use spaces, not tabs.")
    home.catch_up()
    assert home.stages() == ["tentative", "tentative"]


def test_contradicting_a_rule_proposes_a_reversal_that_can_be_undone(home):
    home.approve(home.keeps_saying())
    before = home.project_rules.read_bytes()
    reversal = home.keeps_saying(["Always use npm, not pnpm."])
    assert home.inbox()[0]["kind"] == "reversal"
    assert home.project_rules.read_bytes() == before

    home.approve(reversal)
    assert home.stages() == ["archived", "confirmed"]
    assert home.patterns()[0]["sightings"] == 3
    assert home.project_rules.read_text().count("\n- ") == 1
    with pytest.raises(LessondError, match="undo that one first"):
        home.undo(1)

    home.undo(reversal)
    assert home.stages() == ["confirmed", "pending"]
    assert home.project_rules.read_bytes() == before


def test_another_project_or_an_old_log_may_differ_without_a_reversal(home):
    home.approve(home.keeps_saying())
    home.says("Always use npm, not pnpm.", project=home.add_project("blog"))
    home.says("Always use npm, not pnpm.", days=30)
    home.catch_up()
    assert home.inbox() == []


def test_a_lesson_confirmed_for_one_project_is_learned_afresh_in_another(home):
    home.approve(home.keeps_saying())
    blog = home.add_project("blog")
    home.approve(home.keeps_saying(project=blog))
    assert [pattern["place"] for pattern in home.patterns()] == [str(home.project), str(blog)]


def test_the_user_can_merge_split_and_dismiss(home):
    for text in (*PNPM[:2], "Never write docstrings for private functions."):
        home.says(text)
    home.catch_up()
    home.do(curation.merge, 1, 2)
    assert home.stages() == ["pending"]
    new = home.do(curation.split, 1, [3])
    assert (home.inbox(), home.stages()) == ([], ["emerging", "tentative"])
    home.do(curation.dismiss, new)
    home.says("From now on, never write docstrings for private functions.")
    home.catch_up()
    assert (home.inbox(), home.stages()) == ([], ["emerging", "archived"])
    with pytest.raises(InputError, match="not all"):
        home.do(curation.split, 1, [1, 2])


def test_a_repeat_of_one_of_a_rules_orders_counts_for_the_rule(home):
    home.orders("use pnpm. Never commit to main.")
    home.says("I told you, never commit to main.")
    home.catch_up()
    assert [pattern["sightings"] for pattern in home.patterns()] == [2]


def test_a_lesson_said_of_all_projects_is_global_by_default(home):
    home.approve(home.orders("in all my projects, use pnpm, not npm."))
    assert "pnpm" in home.global_rules.read_text()


def test_a_change_of_mind_replaces_a_global_rule_where_it_stood(home):
    home.approve(home.orders("reply in Chinese."), Scope.GLOBAL)
    home.approve(home.orders("reply in English."))
    assert home.stages() == ["archived", "confirmed"]
    assert "English" in home.global_rules.read_text()


@pytest.mark.parametrize(("where", "scope"), [("in this repo, ", None), ("", Scope.PROJECT)])
def test_an_exception_for_one_project_leaves_the_global_rule_standing(home, where, scope):
    home.approve(home.orders("use pnpm, not npm."), Scope.GLOBAL)
    home.approve(home.orders(f"{where}use npm, not pnpm."), scope)
    assert "Use pnpm, not npm." in home.global_rules.read_text()
    assert "Use npm, not pnpm." in home.project_rules.read_text()
