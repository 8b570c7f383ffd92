import json

import pytest

from lessond.agents.records import UnreadableLogError
from tests.agents.logs import TIME, followed, pi_header, pi_message, write

HEADER = {"sessionId": "s1", "projectHash": "ab", "startTime": TIME}


def said(message_id, text, kind="user", **fields):
    return {"id": message_id, "timestamp": TIME, "type": kind, "content": [{"text": text}]} | fields


@pytest.mark.parametrize(
    "text",
    [
        "<session_context>\nToday is Monday.</session_context>",
        "<scratchpad>Fine.</scratchpad><state_snapshot>Use tabs.</state_snapshot>",
        "Please continue.",
        "I ran the following shell command:\nls",
    ],
)
def test_gemini_s_own_messages_are_not_the_owner(reading, text):
    assert reading(HEADER, said("m1", text)).texts == []


def test_gemini_leaves_out_referenced_files_and_expanded_commands(reading):
    referring = said("m1", "fix @a.py\n--- Content from referenced files ---\nBODY")
    expanded = said("m2", "You are a reviewer.", displayContent=[{"text": "/review a.py"}])
    assert reading(HEADER, referring, expanded).texts == ["fix @a.py", "/review a.py"]


def test_gemini_s_compression_repeats_nothing_though_it_gives_new_ids(reading):
    restated = {"$set": {"messages": [said("m7", "tabs"), said("m8", "and lint")]}}
    read = reading(HEADER, said("m1", "tabs"), restated, said("m9", "tabs"))
    assert read.texts == ["tabs", "and lint", "tabs"]


def test_a_gemini_document_is_followed_through_rewrites_and_migration(tmp_path):
    document, messages = tmp_path / "session.json", [said("m1", "one"), said("m2", "two")]
    document.write_text(json.dumps(HEADER | {"messages": messages[:1]}, indent=2))
    follower = followed(document)
    whole = json.dumps(HEADER | {"messages": messages}, indent=2)
    document.write_text(whole[:-20])
    with pytest.raises(UnreadableLogError, match="unfinished"):
        follower.follow(document)
    document.write_text(whole)
    follower.follow(document, write(tmp_path / "session.jsonl", HEADER, *messages))
    assert follower.texts == ["one", "two"]


def test_gemini_s_project_and_skill_are_found(tmp_path):
    (tmp_path / ".project_root").write_text("/work/shop\n")
    call = {"name": "activate_skill", "args": {"name": "pdf"}}
    records = [HEADER, said("m1", "Loading.", "gemini", toolCalls=[call]), said("m2", "A4")]
    (turn,) = followed(write(tmp_path / "chats/session.jsonl", *records)).messages
    assert (turn.cwd, turn.skill, turn.previous) == ("/work/shop", "pdf", "Loading.")


def test_a_gemini_subagent_is_not_the_owner(reading):
    assert reading(HEADER | {"kind": "subagent"}, said("m1", "Search.")).texts == []


def test_pi_takes_what_follows_a_skill(reading):
    text = '<skill name="pdf" location="/s">\nAlways embed fonts.\n</skill>\n\nin A4'
    read = reading(pi_header(), pi_message("user", text), pi_message("toolResult", "done", 2))
    assert (read.agent, read.texts, read.messages[0].skill) == ("pi", ["in A4"], "pdf")


def test_pi_s_forks_and_upgrades_repeat_nothing(tmp_path):
    first, again = pi_message("user", "tabs"), pi_message("user", "tabs", 2)
    old = write(tmp_path / "a.jsonl", pi_header("s1"), first | {"id": None})
    fork = write(tmp_path / "b.jsonl", pi_header("s2"), first, again)
    assert [turn.conversation for turn in followed(old, fork).messages] == ["s1", "s2"]
