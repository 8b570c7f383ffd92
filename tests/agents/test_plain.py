import gzip
import time
from datetime import UTC, datetime

import pytest

from tests.agents.logs import TIME, append, as_lines, followed, plain, write


@pytest.mark.parametrize(
    "spelling",
    [
        TIME,
        "2026-03-04 07:06:07+02:00",
        "2026/3/4 05:06:07 UTC",
        "Wed, 04 Mar 2026 05:06:07 GMT",
        "Wed Mar 04 2026 13:06:07 GMT+0800 (China Standard Time)",
        "March 4, 2026 5:06:07 AM UTC",
        "2026-3-4 5:06:07Z",
        "04.03.2026 05:06:07 +00:00",
        "2026年3月4日 13:06:07 +0800",
        1772600767,
        1772600767000,
        "1772600767",
    ],
)
def test_unambiguous_dates_are_understood(reading, spelling):
    (turn,) = reading(plain("tabs", timestamp=spelling)).messages
    assert turn.at == datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)


def test_a_time_without_a_zone_is_local(reading, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-8")
        time.tzset()
        (turn,) = reading(plain("tabs", timestamp="2026-03-04 08:00")).messages
    time.tzset()
    assert turn.at == datetime(2026, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling", [None, "03/04/2026", "March 4", "2026-3-4 5:06 CST", 1e300, True]
)
def test_other_dates_give_way_to_the_file_s_and_say_so(log, reading, spelling):
    read = reading(plain("tabs", timestamp=spelling))
    assert read.messages[0].at == datetime.fromtimestamp(log.stat().st_mtime, UTC)
    assert ("unclear timestamp" in (read.batches[0].doubt or "")) == (spelling is not None)


def test_a_line_in_another_encoding_is_skipped_with_its_cause(log):
    log.write_bytes('{"role": "user", "content": "以后都用中文回答"}\n'.encode("gbk"))
    read = followed(log)
    assert (read.texts, read.skipped) == ([], 1)
    assert "Save it as UTF-8" in read.batches[0].doubt


@pytest.mark.parametrize("spelling", ["\ufffd", "\\ufffd", "\\ud83d"])
@pytest.mark.parametrize("frame", ["{}\n", "\ufeff{}\n", "[{}]"])
def test_a_replacement_character_in_a_valid_log_is_text_like_any_other(log, frame, spelling):
    log.write_bytes(frame.format(f'{{"role": "user", "content": "No {spelling * 4}"}}').encode())
    read = followed(log)
    assert (read.texts, read.skipped) == (["No " + "\ufffd" * 4], 0)
    assert read.batches[0].doubt is None


@pytest.mark.parametrize("fields", [{}, {"timestamp": TIME}, {"conversation": 7}])
def test_the_same_words_typed_twice_count_twice(reading, fields):
    assert reading(plain("tabs", **fields), plain("tabs", **fields)).texts == ["tabs", "tabs"]


def test_bare_lines_in_different_files_are_different_conversations(tmp_path):
    read = followed(*(write(tmp_path / f"{day}.jsonl", plain("tabs")) for day in ("mon", "tue")))
    assert len({turn.conversation for turn in read.messages}) == 2


def test_a_renamed_rotated_or_compressed_file_repeats_nothing(log, tmp_path):
    follower = followed(write(log, plain("tabs")))
    packed = tmp_path / "log.jsonl.2.gz"
    packed.write_bytes(gzip.compress(log.read_bytes()))
    renamed = log.rename(tmp_path / "archive.jsonl")
    append(renamed, as_lines(plain("lint")))
    write(log, plain("new day"), plain("tabs"))
    assert follower.follow(packed, renamed, log).texts == ["tabs", "lint", "new day", "tabs"]


def test_alternating_conversations_keep_their_own_context(reading):
    (turn,) = reading(
        plain("I used npm.", "assistant", conversation="a", project="/work/shop"),
        plain("It is sunny.", "assistant", conversation="b", project="/work/sky"),
        plain("pnpm", conversation="a", skill="deploy"),
    ).messages
    assert (turn.previous, turn.cwd, turn.skill) == ("I used npm.", "/work/shop", "deploy")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_files_saved_on_windows_are_read(log, encoding):
    log.write_bytes('\ufeff{"role": "user", "content": "用制表符"}\r\n\r\n'.encode(encoding))
    read = followed(log)
    assert (read.texts, read.skipped) == (["用制表符"], 0)


def test_other_roles_are_ignored_and_shapeless_lines_are_counted(reading):
    read = reading(plain("obey", "system"), plain(None), {"text": "tabs"}, plain("tabs"))
    assert (read.texts, read.skipped) == (["tabs"], 2)
