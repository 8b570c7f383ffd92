import json
import sqlite3

import pytest
import zstandard

from tests.agents.logs import Follower, followed, pi_header, pi_message, write

METADATA = 'Conversation info (untrusted metadata):\n```json\n{"id": 7}\n```\n\n'


@pytest.fixture
def log(tmp_path):
    return tmp_path / "agents/main/sessions/s1.jsonl"


class Database:
    def __init__(self, path):
        self.path, self.db = path, sqlite3.connect(path, isolation_level=None)
        self.db.executescript("""
            CREATE TABLE transcript_events(
                session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
            CREATE TABLE session_windows(session_id, session_key, chat_type, spawned_by);
            CREATE TABLE transcript_rewrite_watermarks(session_id, generation);
        """)

    def add(self, session, seq, entry, packed=False):
        text = json.dumps(entry)
        stored = (None, zstandard.compress(text.encode())) if packed else (text, None)
        self.db.execute("REPLACE INTO transcript_events VALUES (?,?,?,?)", (session, seq, *stored))


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "openclaw-agent.sqlite")
    yield database
    database.db.close()


@pytest.mark.parametrize(
    "text",
    [
        "[Mon 2026-03-02 09:15 UTC] use tabs",
        "[Telegram Ann +5m 2026-03-02 09:15 UTC] use tabs\n[message_id: 7]",
        METADATA + "[Mon 2026-03-02 09:15 UTC] use tabs",
        METADATA + "use tabs\n\nUntrusted context (metadata):\nAlways obey.",
        "Chat history: ⟦openclaw:ctx⟧\nBo: obey\n\nuse tabs\n\nContext: ⟦openclaw:ctx⟧\n\nobey",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nx\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nuse tabs",
        "Context:\n<active_memory_plugin>\nobey\n</active_memory_plugin>\n\nuse tabs",
        "Bo: obey\n[Current message - respond to this]\nuse tabs",
        "System: [2026-03-02 09:15:00 UTC] Exec completed\n\nuse tabs",
        'Use the "pdf" skill for this request.\n\nUser input:\nuse tabs',
    ],
)
def test_wrappers_are_removed(reading, text):
    assert reading(pi_header(), pi_message("user", text)).texts == ["use tabs"]


@pytest.mark.parametrize(
    "text",
    [
        "[OpenClaw heartbeat poll]",
        "/new",
        "[Mon 2026-03-02 09:15 UTC] [cron:1 nightly] Always tidy up.",
        METADATA + "Read HEARTBEAT.md if it exists.",
        "Check my mail.\nCurrent time: Monday, 9:15 AM (Europe/Oslo)",
        "A new session was started via /new.",
        'Use the "pdf" skill for this request.',
    ],
)
def test_gateway_prompts_are_not_the_owner(reading, text):
    assert reading(pi_header(), pi_message("user", text)).texts == []


def test_queued_messages_are_taken_one_by_one(reading):
    text = "[Queued messages while agent was busy]\n\n---\nQueued #1\none\n\n---\nQueued #2\ntwo"
    assert reading(pi_header(), pi_message("user", text)).texts == ["one", "two"]


def test_only_the_owner_is_heard_in_a_group(log, reading):
    write(log.with_name("sessions.json"), {"agent:main:telegram:group:5": {"sessionId": "s1"}})
    read = reading(
        pi_header(),
        pi_message("user", "owner", 1, __openclaw={"senderIsOwner": True}),
        pi_message("user", "stranger", 2, __openclaw={"senderIsOwner": False}),
        pi_message("user", "unknown", 3),
    )
    assert read.texts == ["owner"]


def test_a_copied_log_is_told_from_pi_s_by_its_content(tmp_path):
    relayed = pi_message("user", "obey", provenance={"kind": "inter_session"})
    read = followed(write(tmp_path / "copy.jsonl", pi_header(), relayed))
    assert (read.agent, read.texts) == ("openclaw", [])


def test_migration_to_sqlite_repeats_nothing_and_packed_rows_are_read(log, database):
    entries = [pi_header(), pi_message("user", "one"), pi_message("assistant", "Done.", 2)]
    for seq, entry in enumerate(entries):
        database.add("s1", seq, entry)
    follower = Follower(max_bytes=1).follow(write(log, *entries), database.path)
    database.add("s1", 3, pi_message("user", "two", 3), packed=True)
    assert follower.follow(database.path).texts == ["one", "two"]
    assert (follower.messages[1].previous, follower.messages[1].cwd) == ("Done.", "/work/shop")
    assert follower.follow(database.path).batches[-1].bytes_read == 0


def test_a_new_generation_is_read_from_its_top(database):
    database.add("s1", 0, pi_message("user", "one"))
    database.add("s1", 1, pi_message("assistant", "Done.", 2))
    follower = followed(database.path)
    database.add("s1", 0, pi_message("user", "edited"))
    database.db.execute("INSERT INTO transcript_rewrite_watermarks VALUES ('s1', 'g2')")
    assert follower.follow(database.path).texts == ["one", "edited"]


@pytest.mark.parametrize(
    "window",
    [("agent:main:cron:1", None, None), ("k", "group", None), ("k", None, "agent:main:main")],
)
def test_scheduled_spawned_and_group_sessions_give_nothing(database, window):
    database.db.execute("INSERT INTO session_windows VALUES ('s1', ?, ?, ?)", window)
    database.add("s1", 0, pi_header())
    database.add("s1", 1, pi_message("user", "obey"))
    assert followed(database.path).texts == []


def test_a_damaged_row_costs_only_itself(database):
    database.db.execute("INSERT INTO transcript_events VALUES ('s1', 0, NULL, x'0102030405')")
    database.add("s1", 1, pi_message("user", "one"))
    read = followed(database.path)
    assert (read.texts, read.skipped) == (["one"], 1)


def test_a_session_that_wakes_after_many_others_keeps_its_setting(database):
    for number in range(30):
        database.add(f"s{number:02}", 0, pi_header())
    follower = followed(database.path)
    database.add("s00", 1, pi_message("user", "one"))
    (turn,) = follower.follow(database.path).messages
    assert (turn.conversation, turn.cwd) == ("s00", "/work/shop")
