"""However a log is cut up or spoiled, reading it gives the same turns and never crashes."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lessond.agents.discovery import logs_under
from lessond.agents.reading import read_whole
from lessond.agents.records import FoundLog
from tests.agents import logs
from tests.agents.logs import TIME, Follower
from tests.support.shared import DATA, needs_shared_data

SAMPLES = {
    "claude-code": [
        logs.claude_user("u1", "部署 it"),
        logs.claude_reply("On it.", logs.claude_tool("Skill", skill="deploy")),
        logs.claude_queue("enqueue", "not to prod"),
        logs.claude_queue("dequeue"),
        logs.claude_user("u2", "not to prod"),
        logs.claude_user("u3", [{"type": "text", "text": "thanks"}]),
    ],
    "codex": [
        logs.codex_meta("t2", forked_from_id="t1"),
        logs.codex_meta("t1"),
        logs.codex_event("user_message", message="部署"),
        logs.codex_event("agent_message", message="Done."),
        logs.codex_event("user_message", message="部署"),
    ],
    "openclaw": [
        logs.pi_header() | {"cwd": "/home/ann/.openclaw/workspace"},
        logs.pi_message("user", "[Mon 2026-03-02 09:15 UTC] 部署"),
        logs.pi_message("assistant", [{"type": "toolCall", "name": "ls", "arguments": {}}], 2),
        logs.pi_message("user", "again", 3),
    ],
    "hermes": [
        {"role": "session_meta", "platform": "cli", "timestamp": TIME},
        logs.plain("部署"),
        logs.plain("Done.", "assistant"),
        logs.plain("部署"),
    ],
    "gemini-cli": [
        {"sessionId": "s1", "projectHash": "ab", "startTime": TIME},
        {"id": "m1", "type": "user", "content": "部署"},
        {"$set": {"messages": [{"id": "m2", "type": "user", "content": "部署"}]}},
        {"id": "m3", "type": "gemini", "content": "Done.", "toolCalls": [{"name": "ls"}]},
        {"id": "m4", "type": "user", "content": "again"},
    ],
    "pi": [logs.pi_header(), logs.pi_message("user", "部署"), logs.pi_message("user", "部署", 2)],
    "cursor": [
        logs.cursor_line("user", f"<timestamp>{TIME}</timestamp><user_query>部署</user_query>"),
        logs.cursor_line("assistant", "Done.", logs.claude_tool("Shell", command="ls")),
        logs.cursor_line("user", "部署"),
    ],
    "copilot": [
        logs.copilot_event("session.start", sessionId="s1", context={"cwd": "/work"}),
        logs.copilot_event("user.message", "e1", content="部署"),
        logs.copilot_event("system.message", content="You are an interactive tool."),
        logs.copilot_event("tool.execution_start", toolName="ask_user", arguments={"a": ["A"]}),
        logs.copilot_event("tool.execution_complete", result={"content": "User responded: B"}),
        {"kind": 0, "v": {"sessionId": "s2", "creationDate": 1_772_600_000_000, "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [{"message": {"text": "部署"}, "response": ["Hm."]}]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": [{"value": "Done."}]},
    ],
    "plain": [
        logs.plain("部署", timestamp=TIME, conversation="a"),
        logs.plain("Done.", "assistant", conversation="b", project="/work"),
        logs.plain("部署", timestamp=TIME, conversation="a", skill="deploy"),
    ],
}
ODD_VALUES = [None, True, 7, 10**30, "", "\0\ud83d", [], [7], [{}], {}, {"text": 7}]


def summary(follower):
    # A message's second id is known at once only if both lie in one batch.
    turns = [replace(turn, copy_of=None) for turn in follower.messages]
    return turns, follower.ids, follower.calls, follower.skipped


@pytest.mark.parametrize("agent", SAMPLES)
@settings(max_examples=40)
@given(draws=st.data(), max_bytes=st.integers(1, 600))
def test_a_log_cut_at_any_bytes_gives_the_same_turns(agent, draws, max_bytes):
    records = [json.dumps(record, ensure_ascii=False) for record in SAMPLES[agent]]
    data = "\r\n".join([*records[:2], '{"torn', "", *records[2:]]).encode()
    cuts = sorted(draws.draw(st.sets(st.integers(1, len(data) - 1), max_size=8)))
    with tempfile.TemporaryDirectory() as folder:
        log, follower = Path(folder, "log.jsonl"), Follower(max_bytes)
        for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
            logs.append(log, data[start:end])
            follower.follow(log)
        whole = logs.followed(log)
    assert (whole.agent, whole.skipped, len(whole.messages) > 1) == (agent, 1, True)
    assert summary(follower) == summary(whole)


def spoiled(value):
    """Every way to put an odd value in the place of one part of a record."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        yield from (value | {key: odd} for key in value for odd in spoiled(value[key]))
    elif isinstance(value, list) and value:
        yield from ([*value[:-1], odd] for odd in spoiled(value[-1]))


@pytest.mark.parametrize("agent", SAMPLES)
def test_odd_fields_never_yield_unstorable_turns(agent, log):
    logs.write(log, *(odd for record in SAMPLES[agent] for odd in (*spoiled(record), record)))
    batches = [read_whole(FoundLog(str(log), agent, ""), lambda cwd: False, with_actions=True)]
    turns = [turn for batch in batches for turn in batch.messages]
    assert turns
    for turn in turns:
        fields = [turn.id, turn.conversation, turn.text, turn.previous, turn.cwd or ""]
        assert b"\0" not in "".join(fields[2:]).encode()
        assert "".join(fields).encode()
        assert turn.at.tzinfo


@needs_shared_data
@pytest.mark.parametrize("agent", [agent for agent in SAMPLES if agent not in ("plain", "cursor")])
def test_real_logs_are_recognised_and_read_alike_in_small_batches(agent):
    paths = [Path(log.path) for log in logs_under([DATA / "logs" / agent])]
    whole, sliced = logs.followed(*paths), Follower(max_bytes=20_000).follow(*paths)
    assert {batch.agent for batch in whole.batches} == {agent}
    assert whole.messages
    assert not [text for text in whole.texts if text.startswith(("<", "[Request", "Caveat:"))]
    assert summary(sliced) == summary(whole)
    for path in paths:
        skimmed, parsed = (
            read_whole(FoundLog(str(path), agent, ""), lambda cwd: False, with_actions=with_actions)
            for with_actions in (False, True)
        )
        assert skimmed == replace(parsed, actions=None)
