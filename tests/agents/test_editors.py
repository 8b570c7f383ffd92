"""The logs of Cursor and of Copilot."""

import json
import re
import sqlite3
from contextlib import closing

import pytest

from lessond.agents.actions import Command, Edit
from lessond.agents.discovery import LogFinder
from lessond.agents.reading import read_whole
from lessond.agents.records import FoundLog
from tests.agents.logs import Follower, claude_tool, copilot_event, cursor_line, followed, write

START = 1_772_600_000_001


def actions_in(path):
    batch = read_whole(FoundLog(str(path), None, ""), lambda cwd: False, with_actions=True)
    return [(action.effect, action.refused) for action in batch.actions]


def put(path, table, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key UNIQUE, value)")
        rows = [(key, value and json.dumps(value)) for key, value in values.items()]
        database.executemany(f"REPLACE INTO {table} VALUES (?, ?)", rows)
    return path


def chat(home, name, *bubbles, **fields):
    listed = [{"bubbleId": str(number)} for number in range(len(bubbles))]
    values = {f"bubbleId:{name}:{number}": bubble for number, bubble in enumerate(bubbles)}
    values[f"composerData:{name}"] = {"fullConversationHeadersOnly": listed, **fields}
    values["composerData:lost"] = None
    return put(home / ".config/Cursor/User/globalStorage/state.vscdb", "cursorDiskKV", values)


def transcript(home, project, *lines):
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
    (folder := home / f".cursor/projects/{slug}/agent-transcripts/c1").mkdir(parents=True)
    return write(folder / "c1.jsonl", *lines)


def query(text):
    time = "<timestamp>Tuesday, Mar 3, 2026, 4:05 PM (UTC-5)</timestamp>"
    return cursor_line("user", f"{time}\n<user_query>\n{text}\n</user_query>")


def test_a_cursor_transcript_gives_its_words_time_folder_and_actions(home, env):
    (project := home / "my code/web-shop.v2").mkdir(parents=True)
    (home / "my").mkdir()
    edit = claude_tool("StrReplace", path="a.py", old_string="a", new_string="b")
    reply = cursor_line("assistant", "Done.\n\n[REDACTED]", edit)
    log = transcript(home, project, query("again"), reply, query("again"), {"type": "turn_ended"})
    assert [found.path for found in LogFinder(env).all()] == [str(log)]
    first, second = followed(log).messages
    assert (first.text, first.cwd, f"{first.at:%F %R}") == (
        "again",
        str(project),
        "2026-03-03 21:05",
    )
    assert second.previous == "Done."
    assert actions_in(log) == [(Edit(f"{project}/a.py", "b"), False)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_chat_in_cursors_database_and_in_a_transcript_counts_once(home, order):
    typed, notice = {"type": 1, "text": "Use tabs."}, {"type": 1, "text": "Task 7 ended."}
    database = chat(home, "c1", typed, notice | {"isSimulatedMsg": True}, typed)
    chat(home, "c2", {"type": 1, "text": "Search."}, subagentInfo={"parentComposerId": "c1"})
    log = transcript(home, home, *map(query, ("Use tabs.", "Task 7 ended.", "Use tabs.")))
    assert followed(*[database, log][::order]).texts == ["Use tabs.", "Use tabs."]


def test_cursors_database_is_followed_as_a_chat_grows(home):
    storage = home / ".config/Cursor/User/workspaceStorage/ab"
    listed = {"composer.composerData": {"allComposers": [{"composerId": "c1"}]}}
    put(storage / "state.vscdb", "ItemTable", listed)
    (storage / "workspace.json").write_text('{"folder": "file:///my%20shop"}')
    call = {"name": "run_terminal_cmd", "rawArgs": '{"command": "npm i"}', "toolCallId": "t"}
    bubbles = [
        {"type": 1, "text": "Install it."},
        {"type": 2, "text": "With npm.", "toolFormerData": call | {"userDecision": "rejected"}},
        {"type": 1, "text": "No, pnpm."},
    ]
    follower = Follower(max_bytes=1)
    for count in (2, 2, 3):
        follower.follow(database := chat(home, "c1", *bubbles[:count], createdAt=START))
    assert [(m.text, m.previous, m.cwd) for m in follower.messages] == [
        ("Install it.", "", "/my shop"),
        ("No, pnpm.", "With npm.", "/my shop"),
    ]
    assert actions_in(database) == [(Command("npm i", "/my shop"), True)]


def test_copilot_gives_feedback_and_written_answers_but_nothing_generated(reading, log):
    form = {"requestedSchema": {"properties": {"a": {"enum": ["A", "B"]}, "b": {}}}}
    answers = {"detailedContent": "User responded:\na: A\nb: my own"}
    run = {"toolCallId": "t1", "toolName": "bash", "arguments": {"command": "cc a.c"}}
    read = reading(
        copilot_event("session.start", sessionId="s", context={"cwd": "/shop"}),
        copilot_event("user.message", "1", content="/ship today", transformedContent="Ship it."),
        copilot_event("user.message", "2", content="Go on.", isAutopilotContinuation=True),
        copilot_event("user.message", "3", content="A skill's text.", source="skill-ship"),
        copilot_event("user.message", "4", content="Search.") | {"agentId": "a"},
        copilot_event("tool.execution_start", **run),
        copilot_event("permission.completed", "5", result={"feedback": "Use make."}),
        copilot_event("tool.execution_complete", toolCallId="t1", error={"code": "denied"}),
        copilot_event("tool.execution_start", toolCallId="t2", toolName="ask_user", arguments=form),
        copilot_event("tool.execution_complete", "6", toolCallId="t2", result=answers),
    )
    assert read.texts == ["today", "Use make.", "my own"]
    assert actions_in(log) == [(Command("cc a.c", "/shop"), True)]


def test_a_headless_copilot_run_is_left_out_until_a_person_resumes_it(log):
    def turn(text, *prompts):
        system = [copilot_event("system.message", content=prompt) for prompt in prompts]
        said = copilot_event("user.message", text, content=text)
        return [said, *system, copilot_event("assistant.turn_start")]

    headless = turn("one", "You are running in non-interactive mode.") + turn("two")
    write(log, *headless, *turn("three", "You are an interactive tool."), *turn("four"))
    assert followed(log).texts == Follower(max_bytes=1).follow(log).texts == ["three", "four"]


def test_a_chat_in_vs_code_is_the_same_as_changes_and_as_one_document(home, env):
    (chats := home / ".config/Code/User/workspaceStorage/ab/chatSessions").mkdir(parents=True)
    (chats.parent / "workspace.json").write_text('{"folder": "file:///shop"}')
    details = {"commandLine": {"original": "npm i"}}
    run = {"kind": "toolInvocationSerialized", "toolSpecificData": details}
    edit = {"kind": "textEditGroup", "uri": {"path": "/shop/a"}, "edits": [[{"text": "b"}], []]}
    response = [run | {"isConfirmed": {"type": 5}}, edit, {"value": "Done."}]
    first, last = ({"message": {"text": text}} for text in ("@workspace /fix it", "No, pnpm."))
    button = {"message": {"text": "Go on?"}, "confirmation": "Continue"}
    log = write(
        chats / "s.jsonl",
        {"kind": 0, "v": {"sessionId": "s", "creationDate": START, "requests": []}},
        {"kind": 1, "k": ["inputState", "inputText"], "v": "a draft"},
        {"kind": 2, "k": ["requests"], "v": [first | {"response": [run]}]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": response},
        {"kind": 2, "k": ["requests"], "v": [button, last]},
        {"kind": 2, "k": ["requests"], "i": 2, "v": [last]},
    )
    whole = {"sessionId": "s", "requests": [first | {"response": response}, button, last]}
    (document := chats / "s.json").write_text(json.dumps(whole, indent=1))
    assert [found.agent for found in LogFinder(env).all()] == ["copilot", "copilot"]
    assert [(m.text, m.previous, m.cwd) for m in followed(log, document).messages] == [
        ("it", "", "/shop"),
        ("No, pnpm.", "Done.", "/shop"),
    ]
    expected = [(Command("npm i", "/shop"), True), (Edit("/shop/a", "b"), False)]
    assert actions_in(log) == actions_in(document) == expected
