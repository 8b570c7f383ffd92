import shutil

import pytest

from lessond.errors import InputError
from lessond.scopes import Scope
from lessond.skills.installed import find, skill_roots, sync_skills


def changes(home):
    return [(c.what, c.skill.name) for c in sync_skills(home.app, skill_roots(home.app))]


def test_each_change_is_noticed_once(home):
    skill = home.add_skill("deploy")
    assert changes(home) == [("added", "deploy")]
    skill.write_text(skill.read_text())
    assert changes(home) == []
    skill.write_text(f"{skill.read_text()}More.\n")
    assert changes(home) == [("edited", "deploy")]
    shutil.rmtree(skill.parent)
    assert changes(home) == [("removed", "deploy")]
    assert changes(home) == []


def test_our_own_write_is_no_edit_and_a_rule_follows_its_skill_through_a_rename(home):
    skill = home.add_skill("deploy")
    original = skill.read_text()
    home.approve(home.keeps_saying(skill="deploy"), Scope.SKILL)
    assert changes(home) == []
    renamed = skill.parent.rename(skill.parent.with_name("ship"))
    file = renamed / "SKILL.md"
    file.write_text(file.read_text().replace("name: deploy", "name: ship"))
    assert changes(home) == [("renamed", "ship")]
    assert home.patterns()[0]["headline"].startswith("Corrected 3 times")
    home.undo(1)
    assert file.read_text() == original.replace("name: deploy", "name: ship")


def test_a_skill_is_found_by_its_path_or_either_name_unless_two_share_it(home):
    skill = home.add_skill("deploy")
    skill.write_text(skill.read_text().replace("name: deploy", "name: ship"))
    assert {find(home.app, given) for given in ("deploy", "ship", skill, skill.parent)} == {skill}
    with pytest.raises(InputError, match="neither"):
        find(home.app, "deplo")
    home.add_skill("ship")
    with pytest.raises(InputError, match="Several skills are named ship"):
        find(home.app, "ship")
