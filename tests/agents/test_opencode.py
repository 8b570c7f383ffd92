import json
import sqlite3
from contextlib import closing

import pytest

from lessond.agents.actions import Command, Edit
from lessond.agents.discovery import LogFinder
from lessond.agents.reading import read_whole
from tests.agents.logs import Follower, followed

START = 1_772_600_000_001
SCHEMA = """
CREATE TABLE session (id, parent_id, directory, permission);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
CREATE TABLE part (id PRIMARY KEY, message_id, data);
"""


class Database:
    def __init__(self, home):
        self.path, self.env = home / ".local/share/opencode/opencode.db", {"HOME": str(home)}
        self.path.parent.mkdir(parents=True)
        self.sql = sqlite3.connect(self.path, isolation_level=None)
        self.sql.executescript(SCHEMA)

    def session(self, name, parent=None, permission=None):
        self.sql.execute(
            "INSERT INTO session VALUES (?, ?, '/shop', ?)", (name, parent, permission)
        )
        self.name = name

    def message(self, number, role, *parts, whole=True):
        name, data = f"{self.name}-{number}", {"role": role, "time": {"created": START + number}}
        if role == "assistant":
            data["parentID"] = "m"
            data["time"] |= {"completed": START + number} if whole else {}
        row = (name, self.name, START + number, json.dumps(data))
        self.sql.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", row)
        for place, part in enumerate(parts):
            value = json.dumps({"type": "text", "text": part} if isinstance(part, str) else part)
            self.sql.execute("REPLACE INTO part VALUES (?, ?, ?)", (f"{name}-{place}", name, value))

    def whole(self):
        (log,) = LogFinder(self.env).all()
        return read_whole(log, lambda cwd: False, with_actions=True)


@pytest.fixture
def database(home):
    made = Database(home)
    with closing(made.sql):
        made.session("s1")
        yield made


def tool(name, given, **state):
    return {"type": "tool", "tool": name, "callID": name, "state": {"input": given, **state}}


def test_only_what_a_person_typed_is_taken_and_a_fork_adds_nothing(database):
    added = {"type": "text", "text": "The file says so.", "synthetic": True}
    database.message(1, "user", "Use pnpm.", added)
    database.message(2, "user", {"type": "compaction"})
    database.session("fork")
    database.message(1, "user", "Use pnpm.")
    database.session("subagent", parent="s1")
    database.message(3, "user", "Search the tree.")
    database.session("run", permission='[{"permission": "question", "action": "deny"}]')
    database.message(4, "user", "Never mind the tests.")
    read = followed(database.path)
    assert (read.agent, read.texts, read.messages[0].cwd) == ("opencode", ["Use pnpm."], "/shop")


def test_a_reply_is_read_once_it_is_whole_with_what_was_typed_meanwhile(database):
    follower, asked = Follower(), {"questions": [{"options": [{"label": "A"}]}]}
    database.message(1, "user", "Go.")
    database.message(2, "assistant", tool("question", asked), whole=False)
    database.message(3, "user", "And be brief.")
    assert follower.follow(database.path).texts == ["Go."]
    database.message(2, "assistant", tool("question", asked, metadata={"answers": [["A", "Mine"]]}))
    assert follower.follow(database.path).texts == ["Go.", "Mine", "And be brief."]
    assert not any(batch.restarted for batch in follower.batches)


def test_a_reply_that_was_cut_off_does_not_hold_up_the_rest(database):
    database.message(1, "assistant", "I will", whole=False)
    database.message(2, "user", "Stop.")
    database.message(3, "assistant", whole=False)
    assert followed(database.path).texts == ["Stop."]


def test_of_a_command_or_a_skill_only_the_arguments_were_typed(database, home):
    (commands := home / ".config/opencode/commands").mkdir(parents=True)
    (commands / "look.md").write_text("---\na: b\n---\nAlways look hard at $ARGUMENTS, twice over.")
    (commands / "log.md").write_text("Never change what is listed here: !`git log` Thanks.")
    skill = "Always ship.\n\nBase directory for this skill: /s/ship\nRelative paths in it.\n\ntoday"
    database.message(1, "user", "Always look hard at the parser, twice over.")
    database.message(2, "user", "Never change what is listed here: abc Fix it Thanks.")
    database.message(3, "user", skill)
    found = [(m.text, m.skill) for m in database.whole().messages]
    assert found == [("the parser", None), ("today", "ship")]


def test_its_commands_and_edits_are_read_with_the_reason_for_a_refusal(database):
    error = "The user rejected permission to use this tool with the following feedback: Use make."
    edit = {"filePath": "a.py", "oldString": "a", "newString": "a\nb"}
    calls = tool("bash", {"command": "cc a.c"}, error=error), tool("edit", edit, error="No file")
    database.message(1, "assistant", *calls)
    batch = database.whole()
    assert [(action.effect, action.refused) for action in batch.actions] == [
        (Command("cc a.c", "/shop"), True),
        (Edit("/shop/a.py", "b"), False),
    ]
    assert [message.text for message in batch.messages] == ["Use make."]


def test_the_tables_of_version_2_are_read(database):
    database.sql.executescript("""
        DROP TABLE session; DROP TABLE message; DROP TABLE part;
        CREATE TABLE session_v2 (id, parent_id, directory);
        CREATE TABLE session_message (session_id, type, seq, data);
        INSERT INTO session_v2 VALUES ('s', NULL, '/shop');
        INSERT INTO session_message VALUES ('s', 'synthetic', 3, '{"text": "Go on."}'),
            ('s', 'user', 2, '{"text": "No."}'),
            ('s', 'assistant', 1, '{"content": [{"type": "text", "text": "Done."}]}');
    """)
    assert [(m.text, m.previous) for m in database.whole().messages] == [("No.", "Done.")]
