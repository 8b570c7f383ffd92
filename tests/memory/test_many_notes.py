"""Capture reads the notes that are like a new one, and misses none of those among many."""

import json

import pytest

from lessond.memory import folder
from lessond.store.own_files import is_held
from lessond.text import files


@pytest.fixture(autouse=True)
def many(home, improve):
    for number in range(200):
        layer = "permanent" if number % 4 else "temporary"
        improve.write(layer, f"note-{number}", f"Timezone table {number} lists the build hosts.")
    home.catch_up()


def test_few_notes_are_read_and_fewer_under_the_lock(home, monkeypatch):
    read_text, under_the_lock = files.read_text, []

    def counted(*arguments):
        under_the_lock.append(is_held(home.app.folders.write_lock))
        return read_text(*arguments)

    monkeypatch.setattr(folder, "read_text", counted)
    home.says("Remember that my timezone is UTC+8.")
    home.catch_up()
    assert len(home.inbox()) == 1
    assert len(under_the_lock) < 120
    assert sum(under_the_lock) < 60


def test_a_note_that_was_just_edited_in_place_is_offered_for_replacement(home, improve):
    improve.write("permanent", "note-77", "My timezone is UTC+1.")
    home.says("Remember that my timezone is UTC+8.")
    home.catch_up()
    assert "In place of: My timezone is UTC+1." in home.inbox()[0]["title"]


def test_a_repeat_is_found_in_a_long_note(home, improve):
    filler = "".join(f"- Shelf {number} holds crate c{number}.\n" for number in range(400))
    improve.write("permanent", "everything", f"{filler}- My timezone table is in the wiki.\n")
    home.says("Remember that my timezone table is in the wiki.")
    home.catch_up()
    assert home.inbox() == []


def test_other_projects_notes_do_not_crowd_out_this_ones(home, improve):
    def write(key, text, project):
        about = json.dumps({"project": str(project)})
        improve.write("permanent", key, f"{text}\n\n<!-- lessond: {about} -->\n")

    for number in range(60):
        write(f"other-{number}", "This project's database is SQLite.", f"/code/{number}")
    write("ours", "This project's database is Postgres.", home.project)
    home.says("Remember that this project's database is SQLite.")
    home.catch_up()
    assert "In place of: This project's database is Postgres." in home.inbox()[0]["title"]
