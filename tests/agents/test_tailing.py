import gzip
import os
import sqlite3
import tracemalloc

import pytest
import zstandard

from lessond.agents import records
from lessond.agents.reading import read
from lessond.agents.records import FoundLog, UnreadableLogError
from tests.agents.logs import Follower, append, as_lines, claude_reply, followed, plain, write
from tests.agents.logs import claude_user as user

ONE, TWO, THREE = (user(word, word) for word in ("one", "two", "three"))


def test_only_what_was_appended_is_read(log):
    follower = followed(write(log, ONE))
    append(log, as_lines(TWO))
    batch = follower.follow(log).batches[-1]
    assert (batch.restarted, batch.bytes_read) == (False, len(as_lines(TWO)))


def test_replacement_by_a_longer_copy_carries_on(log, tmp_path):
    follower = followed(write(log, ONE))
    write(tmp_path / ".incoming", ONE, TWO).replace(log)
    assert follower.follow(log).texts == ["one", "two"]
    assert not follower.batches[-1].restarted


@pytest.mark.parametrize("content", [[TWO], [ONE, TWO], [TWO, ONE, THREE]])
def test_truncation_and_rewriting_restart_the_read(log, content):
    follower = followed(write(log, ONE, THREE))
    write(log, *content)
    assert follower.follow(log).texts == ["one", "three", "two"]
    assert follower.batches[-1].restarted


def test_an_edit_deep_inside_a_large_file_is_noticed(log):
    before, after = claude_reply("x" * 103_000), claude_reply("y" * 900_000)
    follower = followed(write(log, before, ONE, after))
    os.utime(write(log, before, TWO, after), (0, 1_700_000_000))
    assert follower.follow(log).texts == ["one", "two"]


def test_a_whole_last_line_is_taken_once_without_its_newline(log):
    log.write_bytes(as_lines(plain("one")).rstrip())
    follower = followed(log)
    assert follower.texts == ["one"]
    append(log, b"\r\n" + as_lines(plain("two")))
    assert [turn.text for turn in follower.follow(log).batches[-1].messages] == ["two"]
    assert follower.skipped == 0


@pytest.mark.parametrize("pack", [zstandard.compress, gzip.compress])
def test_compression_and_restoration_repeat_nothing(log, tmp_path, pack):
    packed = tmp_path / "packed"
    packed.write_bytes(pack(as_lines(ONE)) + pack(as_lines(TWO)))
    follower = Follower(max_bytes=1).follow(packed)
    assert follower.texts == ["one", "two"]
    assert follower.follow(write(log, ONE, TWO, THREE)).texts == ["one", "two", "three"]


def test_a_utf_16_log_cut_inside_a_character_is_read_as_it_grows(log):
    whole = as_lines(ONE, TWO, THREE).decode().encode("utf-16")
    log.write_bytes(whole[:-21])
    follower = Follower(max_bytes=1).follow(log)
    assert follower.texts == ["one", "two"]
    append(log, whole[-21:])
    assert (follower.follow(log).texts, follower.skipped) == (["one", "two", "three"], 0)


def test_a_read_is_bounded(log):
    batch = read(FoundLog(str(write(log, ONE, TWO)), None, ""), None, max_bytes=10)
    assert ([turn.text for turn in batch.messages], batch.more) == (["one"], True)


@pytest.mark.parametrize(
    "damage",
    [b'{"type": "us', b"{", b"\xff\xfe\x00", b"[1]", b"[" * 100_000, b'{"type": "user"}'],
    ids=["torn", "brace", "bytes", "list", "nested", "shapeless"],
)
def test_a_damaged_line_costs_only_itself(log, damage):
    log.write_bytes(as_lines(ONE) + damage + b"\n\n" + as_lines(TWO))
    read = followed(log)
    assert (read.texts, read.skipped) == (["one", "two"], 1)


def test_a_torn_first_line_is_not_mistaken_for_a_document(log):
    log.write_bytes(b"{\n" + as_lines(ONE, TWO))
    assert followed(log).texts == ["one", "two"]


def test_text_is_always_storable(log):
    log.write_bytes(b'{"role": "user", "content": "a\\ud83d\\u0000b\xe2\x80\xa8c\xff"}\n')
    assert followed(log).texts == ["a\ufffdb\u2028c\ufffd"]


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_a_long_line_is_read(log, pack):
    log.write_bytes(pack(as_lines(ONE, user("u", "two", image="x" * (5 << 20)), THREE)))
    assert followed(log).texts == ["one", "two", "three"]


def test_an_enormous_line_is_skipped_without_being_held(log):
    with write(log, ONE).open("r+b") as file:
        file.seek(records.MAX_LINE_BYTES + 1000)
        file.write(b"\n" + as_lines(TWO))
    tracemalloc.start()
    read = followed(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (read.texts, read.skipped) == (["one", "two"], 1)
    assert peak < records.MAX_LINE_BYTES / 2


def test_no_part_of_a_secret_reaches_the_cursor(log):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    follower = followed(write(log, claude_reply(f"It is {token} " + "z" * 580), ONE))
    assert "e5F6" not in follower.cursors[log] + follower.messages[0].previous


@pytest.mark.parametrize("cursor", ["junk", "[]", '{"version": 0}'])
def test_a_foreign_cursor_restarts_the_read(log, cursor):
    batch = read(FoundLog(str(write(log, ONE)), None, ""), cursor)
    assert (len(batch.messages), batch.restarted) == (1, True)


@pytest.mark.parametrize("content", [b"", b"\n", b'{"role": "us'])
def test_a_file_that_has_barely_begun_is_waited_for(log, content):
    log.write_bytes(content)
    assert followed(log).agent is None


@pytest.mark.parametrize(
    "make",
    [
        lambda path: None,
        lambda path: path.mkdir(),
        os.mkfifo,
        lambda path: path.write_text("Dear diary"),
        lambda path: write(path, {"level": "info"}),
        lambda path: path.write_bytes(as_lines(ONE, TWO).replace(b"\n", b"\r")),
        lambda path: path.write_bytes(gzip.compress(as_lines(ONE))[:30]),
        lambda path: path.write_bytes(b"SQLite format 3\0" + b"x" * 200),
        lambda path: sqlite3.connect(path).execute("CREATE TABLE t(a)").connection.close(),
    ],
    ids=["missing", "folder", "pipe", "prose", "json", "cr", "cut gzip", "bad db", "other db"],
)
def test_an_unreadable_or_unknown_file_is_named(log, make):
    make(log)
    with pytest.raises(UnreadableLogError, match=r"log\.jsonl"):
        followed(log)
