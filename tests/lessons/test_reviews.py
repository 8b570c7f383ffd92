import pytest

from lessond.errors import LessondError
from lessond.lessons import curation
from lessond.lessons.imports import log_correction
from lessond.scopes import Scope
from tests.support.home import PNPM


@pytest.fixture
def ignored(home):
    """The id of the question about a rule that was repeated twice, and whose guard was refused."""
    home.approve(home.keeps_saying())
    home.wait(days=1)
    home.says(PNPM[1])
    home.catch_up()
    (guard,) = home.inbox()
    home.reject(guard["id"])
    assert home.inbox() == []
    return home.keeps_saying(PNPM[2:])


def test_an_ignored_rule_can_be_reworded_and_that_undone(home, ignored):
    before = home.project_rules.read_bytes()
    home.wait(days=1)
    home.approve(ignored, text="Run pnpm for every install; npm is forbidden.")
    assert home.project_rules.read_text().count("\n- ") == 1
    assert "forbidden" in home.project_rules.read_text()
    assert not home.patterns()[0]["flagged"]
    home.undo(ignored)
    assert home.project_rules.read_bytes() == before
    assert home.patterns()[0]["flagged"]


def test_a_retired_rule_returns_only_when_it_is_taught_afresh(home, ignored):
    home.approve(ignored)
    assert not home.project_rules.exists()
    home.catch_up()
    assert (home.stages(), home.inbox()) == (["archived"], [])
    home.wait(days=1)
    home.keeps_saying()
    assert home.stages() == ["pending"]


def test_keeping_an_ignored_rule_ends_the_question(home, ignored):
    home.reject(ignored)
    home.says(PNPM[0])
    home.catch_up()
    assert (home.stages(), home.inbox()) == (["confirmed"], [])


def test_a_vote_against_a_confirmed_rule_flags_it_and_changes_no_file(home):
    home.approve(home.keeps_saying())
    before = home.project_rules.read_bytes()
    home.do(curation.vote, 1, helped=False)
    assert [proposal["kind"] for proposal in home.inbox()] == ["revise"]
    assert home.project_rules.read_bytes() == before


def test_the_offer_to_retire_is_withdrawn_when_the_subject_comes_back(home):
    home.approve(home.keeps_saying())
    home.wait(days=91)
    home.catch_up()
    assert [proposal["kind"] for proposal in home.inbox()] == ["retire"]
    home.says("Add a date picker.", ran="pnpm add picker")
    home.catch_up()
    assert home.inbox() == []


def test_a_rule_with_no_subject_is_measured_on_every_conversation_in_its_scope(home):
    home.approve(home.orders("always reply in Chinese."), Scope.PROJECT)
    home.wait(days=1)
    for project in [home.project] * 5 + [home.add_project("blog")]:
        home.says("Add a date picker.", project=project)
    home.catch_up()
    assert home.patterns()[0]["headline"].endswith("no repeat detected in 5 since.")


def test_undoing_a_retirement_returns_its_proposal_to_the_inbox(home, ignored):
    home.approve(ignored)
    home.undo(ignored)
    assert [proposal["id"] for proposal in home.inbox()] == [ignored]
    assert "pnpm" in home.project_rules.read_text()


def test_a_retired_rule_cannot_come_back_beside_its_opposite(home, ignored):
    home.approve(ignored)
    home.approve(home.orders("use npm, not pnpm."))
    with pytest.raises(LessondError, match="its opposite"):
        home.undo(ignored)
    assert home.project_rules.read_text().count("\n- ") == 1


def test_undoing_an_approval_ends_the_rewordings_that_followed_it(home, ignored):
    home.approve(ignored, text="Run pnpm for every install.")
    home.undo(1)
    assert not home.project_rules.exists()
    assert home.show(ignored)["state"] == "withdrawn"


def test_a_repeat_that_a_program_logs_is_in_the_headline(home):
    home.approve(home.keeps_saying())
    home.wait(days=1)
    log_correction(home.app, PNPM[0], "chat", str(home.project))
    assert home.patterns()[0]["headline"].endswith("1 time where it was never loaded.")
