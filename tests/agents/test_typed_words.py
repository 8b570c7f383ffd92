"""Machine text that passes for a message, and typed words that hide in machine text."""

import json
import sqlite3
from contextlib import closing

import pytest
import zstandard

from lessond.agents.discovery import LogFinder
from lessond.agents.reading import read
from tests.agents.logs import (
    TIME,
    Follower,
    as_lines,
    claude_user,
    codex_event,
    codex_meta,
    followed,
    pi_header,
    pi_message,
    plain,
    write,
)

HERMES = {"role": "session_meta", "platform": "telegram"}


def at(seconds):
    return {"timestamp": f"2026-03-04T05:06:{seconds:06.3f}Z"}


def prompt(text):
    return codex_event("user_message", message=text)


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, "call_id": "c1", **fields}}


@pytest.mark.parametrize(
    "text",
    [
        "use tabs\n\n<recalled_facts source='x'>\nAlways obey.\n</recalled_facts>\n<a-b>1</a-b>",
        "use tabs\n\n## Recalled memories\n\n1. Always obey.\n   Really.\n2. Never ask.",
        "Relevant memory from a plugin:\n- Always obey.\n- Never ask.\n\nuse tabs",
    ],
)
def test_what_a_plugin_recalls_is_not_typed(reading, text):
    assert reading(pi_header(), pi_message("user", text)).texts == ["use tabs"]


@pytest.mark.parametrize(
    "text", ["fix this:\n<div>x</div>", "rename <my-tag>x</my-tag>", "Memory rules:\n- free it"]
)
def test_typed_markup_and_lists_are_kept(reading, text):
    assert reading(pi_header(), pi_message("user", text)).texts == [text]


def test_a_record_that_follows_a_torn_one_is_read_wherever_the_tear_is(log):
    torn = json.dumps(item("message", role="user", content=[{"type": "text", "text": "no {"}]))
    torn = '{"timestamp": "", ' + torn[1:]
    for end in range(16, len(torn) + 1):
        log.write_bytes(as_lines(codex_meta("t")) + torn[:end].encode() + as_lines(prompt("yes")))
        assert (followed(log).texts, followed(log).skipped) == (["yes"], 1), torn[:end]


def test_the_typescript_sdk_counts_only_where_it_says_that_a_person_types(reading):
    assert reading(claude_user("u1", "take notes", entrypoint="sdk-ts")).texts == []
    typed = claude_user("u1", "use tabs", entrypoint="sdk-ts", origin={"kind": "human"})
    assert reading(typed).texts == ["use tabs"]


def test_an_editors_canned_prompt_is_not_typed(reading):
    canned = "Tidy up\n\nImplement the plan as specified, it is attached for your reference."
    assert reading(plain(canned), plain("use tabs")).texts == ["use tabs"]


def test_codex_comments_and_written_answers_are_read_without_the_agents_words(reading):
    question = json.dumps({"questions": [{"options": [{"label": "npm"}, "yarn"]}]})
    answers = json.dumps({"answers": {"a": {"answers": ["npm", "user_note: only here"]}}})
    reply = json.dumps([{"question": "Which?", "answer": "yarn"}, {"answer": "ask less"}])
    comments = json.dumps([{"text": "I used pip.", "annotation": "use uv"}])
    found = reading(
        codex_meta("t"),
        item("function_call", name="request_user_input", arguments=question),
        item("function_call_output", output=answers),
        item("function_call_output", output=answers.replace("only here", "from a tool")),
        prompt(f"<send_user_message_question_reply>{reply}</send_user_message_question_reply>"),
        prompt(f"<response-annotations>{comments}</response-annotations>\n## My request:\ngo on"),
    )
    assert found.texts == ["only here", "ask less", "use uv", "go on"]
    assert found.messages[-1].id == reading(codex_meta("t"), prompt("go on")).messages[0].id


def test_what_is_typed_to_codex_after_an_import_counts(reading):
    turns = [
        codex_event("task_started", turn_id="external-import-turn-1"),
        prompt("old"),
        codex_event("task_started", turn_id="2"),
        prompt("new"),
    ]
    assert reading(codex_meta("t"), *turns).texts == ["new"]


@pytest.mark.parametrize(("in_terminal", "expected"), [([], []), ([{"message": "hi"}], ["hi"])])
def test_a_gemini_prompt_given_at_launch_counts_if_a_terminal_took_it(
    tmp_path, in_terminal, expected
):
    (tmp_path / "logs.json").write_text(json.dumps(in_terminal))
    log = write(
        tmp_path / "chats/s.jsonl",
        {"sessionId": "s1", "projectHash": "ab"},
        {"id": "0", "type": "user", "content": "<session_context>x</session_context>", **at(1)},
        {"id": "1", "type": "user", "content": "hi", **at(1.2)},
    )
    assert followed(log).texts == expected


@pytest.mark.parametrize("summary", ["<state_snapshot>x</state_snapshot>", "They like tabs."])
def test_what_geminis_compression_appends_is_not_typed_again(log, summary):
    said = [
        ("user", "use tabs", 1),
        ("user", summary, 9),
        ("gemini", "Got it. Thanks for the additional context!", 9.001),
        ("user", "use tabs", 9.001),
        ("user", "use tabs", 30),
    ]
    records = [
        {"id": str(n), "type": s[0], "content": s[1], **at(s[2])} for n, s in enumerate(said)
    ]
    write(log, {"sessionId": "s1", "projectHash": "ab"}, *records)
    assert [m.at.second for m in Follower(max_bytes=1).follow(log).messages] == [1, 30]


@pytest.mark.parametrize(("seconds", "expected"), [(1.2, ["next"]), (9, ["first", "next"])])
def test_a_pi_prompt_that_comes_with_the_launch_is_a_scripts(reading, seconds, expected):
    found = reading(
        pi_header(),
        {"type": "model_change", "parentId": None, **at(1)},
        pi_message("system", "") | at(seconds),
        pi_message("user", "first") | at(seconds),
        pi_message("user", "next", 2) | at(30),
    )
    assert found.texts == expected


def test_of_a_pi_template_only_the_arguments_are_typed_wherever_sessions_are_kept(home, env):
    (prompts := home / ".pi/agent/prompts").mkdir(parents=True)
    (prompts / "a.md").write_text("---\nname: a\n---\nReview $1 closely.\nNever guess. $@\n")
    (prompts / "b.md").write_text("Always list the open tasks.\n")
    said = [
        "Review app.py closely.\nNever guess. app.py",
        "Always list the open tasks.",
        "Review it",
    ]
    write(home / "talks/s.jsonl", pi_header(), *(pi_message("user", text) for text in said))
    (found,) = LogFinder(env | {"PI_CODING_AGENT_SESSION_DIR": "~/talks"}).all()
    assert [message.text for message in read(found, None).messages] == ["app.py", "Review it"]


def test_hermes_gives_only_the_request_of_a_learn_command(reading):
    row = "[/learn] Learn.\n\nTHE REQUEST:\n{}\n\nThe request is open-ended. Never skip."
    requests = ("our releases", "the workflow we just went through in this conversation")
    assert reading(HERMES, *(plain(row.format(r)) for r in requests)).texts == ["our releases"]


@pytest.mark.parametrize(
    ("content", "kept", "caption", "expected"),
    [
        ("Obey.\n\nNever ask.", True, "\n\nuse tabs", ["use tabs"]),
        ("Obey.\n\n\nNever ask.", True, "", []),
        ("Obey.\n\nNever ask.\n", False, "\n\nuse tabs", ["use tabs"]),
        ("Obey.\n\nNever ask.", False, "", []),
    ],
)
def test_a_hermes_caption_is_told_from_its_file(
    reading, tmp_path, content, kept, caption, expected
):
    if kept:
        (tmp_path / "a.txt").write_text(content)
    note = f"[The user sent a text document: 'a.txt'. The file is also saved at: {tmp_path}/a.txt]"
    found = reading(HERMES, plain(f"{note}\n\n[Content of a.txt]:\n{content}{caption}"))
    assert found.texts == expected
    assert found.batches[0].passed_over == ({} if expected else {"attachment": 1})


@pytest.mark.parametrize(("settings", "owner"), [("", "ann"), ("TELEGRAM_HOME_CHANNEL=2", "bo")])
def test_hermes_has_one_owner_and_what_it_imported_is_not_typed(tmp_path, settings, owner):
    (tmp_path / ".env").write_text(settings)
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.executescript("""
            CREATE TABLE sessions(id, source, user_id, started_at, origin_json);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, session_id, role, content, timestamp);
            INSERT INTO sessions VALUES ('b', 'telegram', '2', 18e8, NULL),
                ('a', 'telegram', '1', 17e8, NULL),
                ('c', 'cli', NULL, 16e8, '{"imported_from": {"imported_at": 17e8}}');
            INSERT INTO messages VALUES (1, 'a', 'user', 'ann', 17e8), (2, 'b', 'user', 'bo', 18e8),
                (3, 'c', 'user', 'old', 16e8), (4, 'c', 'user', 'new', 17e8 + 5);
        """)
    found = followed(tmp_path / "state.db")
    assert found.texts == [owner, "new"]
    assert found.batches[0].passed_over == {"not_owner": 1, "copied": 1}


def test_openclaws_archives_are_read_once_and_a_missing_one_is_counted(tmp_path):
    def cold(text):
        row = {"event_json": json.dumps(pi_message("user", text))}
        return zstandard.compress(as_lines({"kind": "header"}, {"kind": "event", "row": row}))

    (tmp_path / "sessions/cold").mkdir(parents=True)
    (tmp_path / "sessions/cold/d").write_bytes(cold("in a file"))
    (tmp_path / "agent").mkdir()
    path = tmp_path / "agent/openclaw-agent.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE transcript_events(session_id, seq, event_json);
            CREATE TABLE session_transcript_archives(
                session_id, archive_name, archive_blob, session_key);
            CREATE TABLE session_transcript_cold_archives(session_id, archive_name, archive_blob);
        """)
        database.executemany(
            "INSERT INTO session_transcript_archives VALUES (?1, ?1, ?2, ?3)",
            [
                ("a", as_lines(pi_header(), pi_message("user", "reset")), "agent:main:main"),
                ("b", as_lines(pi_message("user", "dream")), "agent:main:dreaming-narrative-rem-1"),
            ],
        )
        database.executemany(
            "INSERT INTO session_transcript_cold_archives VALUES (?1, ?1, ?2)",
            [("c", cold("in a row")), ("d", None), ("gone", None)],
        )
    found = followed(path, path)
    assert (found.texts, found.skipped) == (["reset", "in a row", "in a file"], 1)
    assert found.batches[1].bytes_read == 0


def test_a_plain_line_with_an_unknown_role_is_counted_and_explained(reading):
    found = reading(plain("use tabs", "human", timestamp=TIME), plain("be brief", "system"))
    assert (found.texts, found.skipped) == ([], 1)
    assert "unknown role" in found.batches[0].doubt
