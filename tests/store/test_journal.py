import errno
import os

import pytest

from lessond.store import journal

SHORT, LONG = b"# Notes\nBe kind.\n", b"# Notes\n- Use tabs.\nBe kind.\n"


@pytest.fixture
def linked(tmp_path):
    file, twin = tmp_path / "AGENTS.md", tmp_path / "CLAUDE.md"
    file.touch()
    twin.hardlink_to(file)
    return file, twin


def plan(store, file, before, after):
    with store.write() as tx:
        journal.plan(tx, journal.Write(file, before, after))


@pytest.mark.parametrize(("before", "after"), [(SHORT, LONG), (LONG, SHORT)])
def test_a_write_to_a_hard_link_that_stopped_at_any_byte_is_finished(home, linked, before, after):
    file, twin = linked
    for written in range(len(after) + 1):
        plan(home.app.store, file, before, after)
        file.write_bytes(after[:written] + before[written:])
        assert journal.carry_out(home.app.store) == {}
        assert twin.read_bytes() == after


@pytest.mark.parametrize("edited", [b"", SHORT[:-3], SHORT + b"Mine.\n", SHORT.upper()])
def test_an_edit_through_a_hard_link_is_not_taken_for_a_stopped_write(home, linked, edited):
    file, twin = linked
    plan(home.app.store, file, SHORT, LONG)
    twin.write_bytes(edited)
    assert file in journal.carry_out(home.app.store)
    assert file.read_bytes() == edited


def test_a_hard_linked_file_is_put_back_when_the_disk_fails(home, linked, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    file, twin = linked
    file.write_bytes(SHORT)
    plan(home.app.store, file, SHORT, LONG)
    monkeypatch.setattr(os, "fsync", no_room)
    assert journal.carry_out(home.app.store) == {file: "No space left on device"}
    assert twin.read_bytes() == SHORT
