import pytest

from lessond.delivery.block import rules_in, with_rule
from lessond.errors import InputError, LessondError
from lessond.evolution.aftercare import offer_rollbacks
from tests.evolution.world import FIX, asked, evolve


@pytest.fixture
def proposal(home, skill, model):
    return evolve(home, skill)["proposal"]


def test_approval_writes_the_edits_and_undo_restores_every_byte(home, skill, model):
    skill.write_bytes(before := skill.read_bytes().replace(b"\n", b"\r\n"))
    proposal = evolve(home, skill)["proposal"]
    home.approve(proposal)
    assert (
        skill.read_bytes() == before.replace(b"last", b"first") + b"5. Give the release date.\r\n"
    )
    home.undo(proposal)
    assert skill.read_bytes() == before


def test_some_edits_can_be_approved_and_the_rest_are_remembered(home, skill, model, proposal):
    with pytest.raises(InputError, match="no edit 3"):
        home.approve(proposal, edits=(1, 3))
    home.approve(proposal, edits=(2,))
    assert "changes last" in skill.read_text()
    assert "release date" in skill.read_text()
    assert "The measured gain was for the whole" in home.show(proposal)["notes"][0]
    model.script.edits = [FIX]
    assert evolve(home, skill)["verdict"] == "unchanged"


def test_rejected_edits_do_not_come_back(home, skill, model, proposal):
    home.reject(proposal)
    assert evolve(home, skill)["verdict"] == "unchanged"
    assert "<rejected_by_the_user>" in asked(model, "reflect")[-1].prompt


def test_a_skill_edited_elsewhere_gets_the_edits_offered_again(home, skill, proposal):
    skill.write_text(edited := skill.read_text().replace("# Release notes", "Mine.\n\n# Notes"))
    home.approve(proposal)
    assert (home.show(proposal)["state"], skill.read_text()) == ("withdrawn", edited)
    (again,) = home.inbox()
    assert "You changed the skill" in home.show(again["id"])["notes"][0]
    home.approve(again["id"])
    assert skill.read_text() == edited.replace("last", "first") + "5. Give the release date.\n"


@pytest.mark.parametrize("change", [lambda f: f.write_text("Mine."), lambda f: f.unlink()])
def test_edits_that_no_longer_fit_are_stale(home, skill, proposal, change):
    change(skill)
    home.approve(proposal)
    assert "stale" in home.show(proposal)["withdrawn_because"]
    assert home.inbox() == []
    assert not skill.exists() or skill.read_text() == "Mine."


def test_a_rule_delivered_meanwhile_is_kept(home, skill, proposal):
    skill.write_text(with_rule(skill.read_text(), "abc123", "Be brief.", near_top=True))
    home.approve(proposal)
    assert rules_in(skill.read_text()) == {"abc123": "Be brief."}
    assert "changes first" in skill.read_text()


def use_the_skill(home, calm, corrected):
    for text in ["Now do the next version"] * calm + ["No, that's wrong."] * corrected:
        home.says(text, skill="release-notes")
    home.catch_up()


@pytest.fixture
def approved(home, proposal):
    home.env = {name: value for name, value in home.env.items() if "LLM" not in name}
    home.configure()
    use_the_skill(home, calm=9, corrected=1)
    home.wait(hours=1)
    home.approve(proposal)
    home.wait(hours=1)
    return proposal


def rollbacks(home):
    offer_rollbacks(home.app)
    return [proposal["id"] for proposal in home.inbox() if proposal["kind"] == "rollback"]


def test_rising_corrections_offer_an_undo_once(home, skill, approved):
    use_the_skill(home, calm=4, corrected=1)
    assert rollbacks(home) == []
    use_the_skill(home, calm=0, corrected=7)
    (rollback,) = rollbacks(home)
    assert "8 of 12 conversations since the edits, and in 1 of 10" in home.show(rollback)["text"]
    home.approve(rollback)
    assert "changes last" in skill.read_text()
    assert rollbacks(home) == []
    home.undo(rollback)
    assert "changes first" in skill.read_text()


def test_undoing_by_hand_withdraws_the_offer_to(home, approved):
    use_the_skill(home, calm=0, corrected=6)
    (rollback,) = rollbacks(home)
    home.undo(approved)
    with pytest.raises(LessondError, match="withdrawn"):
        home.approve(rollback)
