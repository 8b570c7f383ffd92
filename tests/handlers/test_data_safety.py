import shutil
import sqlite3
from contextlib import closing

import pytest

from lessond.errors import InputError
from lessond.handlers.forgetting import forget_pattern, forget_place
from tests.support.home import PNPM, Home

BLUEBIRD = "From now on, never mention bluebird."


def holds(home, word):
    return word.encode() in home.stored_bytes().lower()


def read_again(home):
    shutil.copytree(home.logs / "project", home.logs / "copy")
    home.catch_up()


def test_a_backup_taken_while_the_daemon_runs_restores_on_another_machine(home, tmp_path):
    home.approve(home.keeps_saying())
    home.json("memory", "save", "editor", "Uses Helix.")
    with home.daemon():
        file = home.json("backup")["file"]
        assert "running" in home.run("restore", file).stderr
    other = Home(tmp_path / "other")
    assert other.json("restore", file) == {
        "previous": None,
        "rules_to_write": 0,
        "later_rules": 0,
        "later_guards": [],
    }
    assert other.patterns() == home.patterns()
    assert [found["key"] for found in other.json("memory", "search", "helix")] == ["editor"]


def test_a_restore_brings_back_the_rules_that_the_files_have_lost(home):
    home.approve(home.keeps_saying())
    written, file = home.project_rules.read_text(), home.json("backup")["file"]
    home.app.store.close()
    home.project_rules.unlink()
    assert "Your files lack 1 approved rule" in home.run("restore", file).stdout
    home.json("run", "--once")
    assert home.project_rules.read_text() == written


def test_forgetting_a_reviewed_memory_takes_its_key_out_of_the_review_log(home):
    home.says("Remember that Bluebird runs in the Kylin datacentre.", conversation="private")
    home.catch_up()
    home.json("memory", "review", "--yes")
    assert "bluebird" in str(home.json("memory", "review-log"))
    forget_place(home.app, "conversation", "private")
    assert len(home.json("memory", "review-log")) == 1
    assert not holds(home, "bluebird")


def test_restoring_moves_even_a_damaged_database_aside_and_a_bad_file_changes_nothing(home):
    home.keeps_saying()
    file = home.json("backup", "saved.zip")["file"]
    home.app.store.close()
    (home.data / "lessond.db").write_bytes(b"damaged" * 100)
    assert home.run("status").returncode == 1
    (home.path / "other.zip").write_text("hello")
    assert home.run("restore", "other.zip").returncode == 2
    aside = home.path / home.json("restore", file)["previous"]
    assert (aside / "lessond.db").read_bytes() == b"damaged" * 100
    assert home.json("status")["inbox"] == 1


@pytest.mark.parametrize("what", ["project", "conversation", "pattern"])
def test_what_is_forgotten_leaves_no_copy_and_is_not_learned_again(home, what):
    client = home.add_project("client")
    log = home.says(BLUEBIRD, project=client, conversation="private")
    if what != "pattern":
        home.says("Open it.", project=client, conversation="private", ran="cat bluebird.txt")
        log.write_text(log.read_text().replace("Done.", "Bluebird is ready."))
    home.keeps_saying()
    home.approve(1)
    assert holds(home, "bluebird")
    name = {"project": client, "conversation": "private", "pattern": 1}[what]
    unconfirmed = home.run("forget", f"--{what}", name)
    assert (unconfirmed.returncode, "takes out: Never mention" in unconfirmed.stderr) == (2, True)
    assert home.json("forget", "--yes", f"--{what}", name)["patterns"] == 1
    assert not holds(home, "bluebird")
    assert list(client.iterdir()) == []
    read_again(home)
    assert not holds(home, "bluebird")
    assert [pattern["sightings"] for pattern in home.patterns()] == [3]


def test_a_lesson_with_other_evidence_lives_on_in_other_words(home):
    home.says("From now on, use pnpm, not npm, says the bluebird.", conversation="private")
    home.catch_up()
    home.keeps_saying(PNPM[1:])
    forget_place(home.app, "conversation", "private")
    assert not holds(home, "bluebird")
    assert [(p["stage"], p["sightings"]) for p in home.patterns()] == [("emerging", 2)]


def test_a_forgotten_rule_is_gone_from_the_reversal_that_replaced_it(home):
    home.approve(home.orders("always use bluebird, not kestrel."))
    reversal = home.orders("always use kestrel, not bluebird.")
    home.approve(reversal)
    forget_pattern(home.app, 1)
    assert not holds(home, "bluebird, not kestrel")
    home.undo(reversal)
    assert home.stages() == ["pending"]


def test_what_is_said_in_a_forgotten_project_later_is_learned(home):
    home.says(BLUEBIRD)
    home.catch_up()
    forget_place(home.app, "project", str(home.project))
    home.wait(seconds=1)
    home.keeps_saying()
    assert home.stages() == ["pending"]
    with pytest.raises(InputError, match="Nothing is stored"):
        forget_place(home.app, "project", "/elsewhere")


def test_old_text_expires_while_a_rule_keeps_its_quotes_and_its_counts(home):
    home.says("Look at the pnpm log of the kestrel job.")
    home.approve(home.keeps_saying())
    before = home.show(1)
    home.wait(days=91)
    home.days_pass(8)
    after = home.show(1)
    assert (after["evidence"], after["pattern"]["before"]) == (
        before["evidence"],
        before["pattern"]["before"],
    )
    with closing(sqlite3.connect(home.data / "lessond.db")) as database:
        assert database.execute("SELECT DISTINCT text, previous FROM turns").fetchall() == [
            ("", "")
        ]
