"""A restore and the instruction files, which may be newer than the backup."""

import shutil
import zipfile
from pathlib import Path

import pytest

from lessond.delivery.block import rules_in
from lessond.handlers import backup
from lessond.scopes import Scope
from tests.support.home import Home

LATER = "never add comments to the code."


@pytest.fixture
def restore(home):
    """Backs up a home with one approved rule. Call it to go back to that."""
    home.approve(home.keeps_saying())
    backup.back_up(home.app, home.path / "saved.zip")

    def restore():
        home.app.store.close()
        return backup.restore(home.env, home.path / "saved.zip", home.now)

    return restore


def lines(file):
    return sorted(rules_in(file.read_text()).values()) if file.exists() else []


def proposal_for(home, words):
    (pattern,) = [pattern for pattern in home.patterns() if words in pattern["rule"]]
    assert pattern["stage"] == "confirmed"
    with home.app.store.read() as tx:
        sql = "SELECT id FROM proposals WHERE pattern_id = ? AND state = 'approved'"
        ((number,),) = tx.execute(sql, [pattern["id"]])
    return number


@pytest.mark.parametrize("wording", [None, "Never add any comments to the code, please."])
@pytest.mark.parametrize("scope", ["global", "project", "skill"])
def test_a_rule_approved_after_the_backup_is_still_ours_and_can_be_undone(
    home, restore, scope, wording
):
    skill, project = home.add_skill("deploy"), home.add_project("new")
    in_project = project / ".claude/rules/lessond.md"
    file = {"global": home.global_rules, "project": in_project, "skill": skill}[scope]
    before = file.exists() and file.read_text()
    asked = home.orders(LATER, project=project, skill="deploy")
    home.approve(asked, scope=Scope(scope), text=wording)
    written = file.read_text()
    restore()
    home.catch_up()
    assert (file.read_text(), home.inbox()) == (written, [])
    home.undo(proposal_for(home, "comments"))
    assert (file.exists() and file.read_text()) == before
    assert len(lines(home.project_rules)) == 1


def test_a_later_rule_is_found_when_the_database_that_knew_its_project_is_lost(home, restore):
    project = home.add_project("new")
    home.approve(home.orders(LATER, project=project), scope=Scope.PROJECT)
    home.app.store.close()
    shutil.rmtree(home.data)
    restore()
    home.catch_up()
    assert home.inbox() == []
    home.undo(proposal_for(home, "comments"))
    assert not list(project.rglob("*.md"))


def test_a_proposal_that_was_open_in_the_backup_and_approved_since_is_approved(home):
    asked = home.keeps_saying()
    file = home.json("backup")["file"]
    home.approve(asked)
    home.app.store.close()
    assert "1 rule from after the backup" in home.run("restore", file).stdout
    home.catch_up()
    assert (home.show(asked)["state"], len(lines(home.project_rules))) == ("approved", 1)


def test_a_rule_that_was_reversed_after_the_backup_does_not_return_beside_its_opposite(
    home, restore
):
    original = lines(home.project_rules)
    home.approve(home.orders("always use npm, not pnpm."), scope=Scope.PROJECT)
    reversed_ = lines(home.project_rules)
    done = restore()
    home.catch_up()
    assert (done.rules_to_write, done.later_rules) == (0, 1)
    assert (lines(home.project_rules), home.inbox()) == (reversed_, [])
    home.undo(proposal_for(home, "use npm"))
    assert lines(home.project_rules) == original


def test_restoring_twice_adopts_nothing_twice_and_keeps_both_earlier_states(home, restore):
    home.approve(home.orders(LATER), scope=Scope.PROJECT)
    written = home.project_rules.read_text()
    kept = {restore().previous, restore().previous}
    home.catch_up()
    assert [(folder / "lessond.db").exists() for folder in kept] == [True, True]
    assert (home.stages(), home.project_rules.read_text()) == (["confirmed"] * 2, written)


def test_a_backup_by_the_first_release_opens_whole(home):
    saved = Path(__file__).parents[1] / "formats/version_1"
    with zipfile.ZipFile(home.path / "old.zip", "w") as archive:
        for file in filter(Path.is_file, saved.rglob("*")):
            archive.write(file, file.relative_to(saved))
    home.json("restore", "old.zip")
    as_it_was = Home(home.path / "other")
    shutil.copytree(saved, as_it_was.data)
    for read in (Home.inbox, Home.stages):
        assert read(home) == read(as_it_was) != []
    for folder in ("contents", "evolution", "users"):
        for file in filter(Path.is_file, (saved / folder).rglob("*")):
            assert (home.data / file.relative_to(saved)).read_bytes() == file.read_bytes()
