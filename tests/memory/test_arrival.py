"""A permanent memory is in the next conversation of its scope, and in no other."""

import json
import subprocess
import sys

import pytest

from lessond.handlers.forgetting import forget_place
from lessond.memory.delegated import Delegated
from lessond.memory.operations import NoSuchMemoryError
from lessond.text.display import estimate_tokens


def run_in(folder, home, *arguments, **options):
    command = [sys.executable, "-m", "lessond", *arguments]
    options |= {"env": home.env, "cwd": folder, "capture_output": True, "text": True}
    return subprocess.run(command, check=True, **options).stdout


def given(home, folder):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)})
    reply = json.loads(run_in(folder, home, "hook", "claude-code", input=event) or "{}")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def blog(home):
    return home.add_project("blog")


def test_approval_undo_and_forget_reach_the_next_conversation(home, blog):
    number = home.keeps_saying(["Remember that the staging database is called otter."])
    assert given(home, home.project) == ""
    assert "only in ~/code/shop" in home.run("approve", number).stdout
    assert ("otter" in given(home, home.project), given(home, blog)) == (True, "")
    home.undo(number)
    assert given(home, home.project) == ""
    home.approve(number)
    forget_place(home.app, "project", str(home.project))
    assert b"otter" not in home.stored_bytes()


def test_saving_editing_deleting_and_restoring_reach_it(home, memory, improve, tmp_path):
    memory().save("editor", "Helix")
    assert "- editor: Helix\n" in given(home, home.project)
    home.json("backup", tmp_path / "copy.zip")
    improve.write("permanent", "editor", "Kakoune")
    home.catch_up()
    assert "- editor: Kakoune\n" in given(home, home.project)
    memory().delete("editor")
    assert given(home, home.project) == ""
    home.json("restore", tmp_path / "copy.zip")
    assert "- editor: Helix\n" in given(home, home.project)


def test_the_newest_fit_the_budget_and_rules_are_not_among_them(home, memory, improve):
    home.approve(home.orders("use pnpm, not npm."))
    for number in range(300):
        improve.write("permanent", f"n{number}", f"Shelf {number} holds a crate.", days_old=1)
    memory().save("editor", "Helix")
    text = given(home, home.project)
    assert 900 < estimate_tokens(text) <= 1000
    assert ("Helix" in text, "There is more" in text, "pnpm" in text) == (True, True, False)


@pytest.mark.parametrize(
    ("fact", "is_personal"),
    [
        ("our staging server is called otter", False),
        ("Otter is our billing service", False),
        ("my API runs at otter.example", False),
        ("I call this repo otter", False),
        ("我们的测试服务器是otter", False),
        ("Otter is my manager", True),
        ("my cat is called Otter", True),
        ("I live in Otterberg", True),
    ],
)
@pytest.mark.parametrize("way", ["request", "conversation", "agent"])
def test_only_facts_about_the_person_leave_their_project(home, blog, fact, is_personal, way):
    agent = Delegated(home.app, None, "MCP", str(home.project))
    if way == "request":
        home.approve(home.keeps_saying([f"Remember that {fact}."]))
    elif way == "conversation":
        agent.review(f"User: Remember that {fact}.")
    else:
        agent.save("fact", fact)
    texts = json.loads((home.data / "hook/memory.json").read_text())
    assert list(texts) == ["" if is_personal else str(home.project)]


def test_an_agent_neither_finds_nor_replaces_another_projects_note(home, blog, memory):
    shop, other = (Delegated(home.app, None, "MCP", str(p)) for p in (home.project, blog))
    shop.save("database", "The database is Postgres.")
    home.says("Our team uses Jira.", hours=1)
    home.catch_up()
    assert other.search("database") == other.search("ostgre") == other.list_pending() == []
    assert other.review()["items"] == other.cleanup(0) == []
    assert shop.search("database") and shop.list_pending()
    with pytest.raises(NoSuchMemoryError):
        other.get("database")
    other.save("database", "The database is SQLite.")
    assert "SQLite" in other.get("database")["content"]
    memory().save("database", "The database is MySQL.")
    assert ("MySQL" in given(home, home.project), "MySQL" in given(home, blog)) == (True, False)


def test_the_command_saves_for_the_repository_that_it_is_run_in(home, blog):
    for project in (home.project, blog):
        (project / ".git").mkdir()
    said = run_in(home.project, home, "memory", "save", "db", "The database is Postgres.")
    assert "only in ~/code/shop" in said
    run_in(home.project, home, "memory", "save", "editor", "My editor is Helix.")
    run_in(home.project, home, "memory", "save", "nas", "The NAS is otter.", "--everywhere")
    elsewhere = given(home, blog) + run_in(blog, home, "memory", "search", "database")
    assert [word in elsewhere for word in ("Postgres", "Helix", "otter")] == [False, True, True]


def test_the_older_hook_gives_a_rule_only_while_the_agents_file_lacks_it(home):
    home.approve(home.orders("use pnpm, not npm."))
    event = json.dumps({"transcript_path": str(home.logs / "project/c1.jsonl")})
    assert "pnpm" not in run_in(home.project, home, "context", "--hook", input=event)
    home.project_rules.unlink()
    assert "pnpm" in run_in(home.project, home, "context", "--hook", input=event)


def test_approval_and_status_name_the_agents_that_memories_do_not_reach(home):
    number = home.keeps_saying(["Remember that I live in Porto."])
    assert home.status()["notices"] == []
    home.approve(number)
    advice = "Memories do not reach Claude Code yet. Run `lessond connect`."
    assert home.status()["notices"] == home.show(number)["notes"] == [advice]
    home.json("connect", "--yes")
    assert home.status()["notices"] == []
