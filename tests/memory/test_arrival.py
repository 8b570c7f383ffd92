"""A permanent memory is in the next conversation of its scope, and in no other."""

import json
import subprocess
import sys

import pytest

from lessond.errors import InputError
from lessond.handlers.forgetting import forget_place
from lessond.memory.delegated import Delegated
from lessond.memory.notes import Note, Sub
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


def test_an_agent_reads_only_its_projects_part_of_the_review_log(home, blog, memory, improve):
    def jot(key, text, project):
        improve.jot(key, Note(Sub.MEMORY, key, text, project and str(project)).markdown)

    shop, other = (Delegated(home.app, None, "MCP", str(p)) for p in (home.project, blog))
    jot("otter-tracker", "Our team uses Jira.", home.project)
    jot("otter-mood", "I feel sad today.", home.project)
    shop.review()
    assert other.review_log() == []
    jot("otter-database", "The database is Postgres.", home.project)
    jot("engine", "The site is built with Hugo.", blog)
    jot("city", "I live in Berlin.", None)
    memory().review()
    jot("otter-host", "Host1 is our build server.", home.project)
    shop.review()
    assert "otter-mood" in str(shop.review_log()) and "engine" not in str(shop.review_log())
    memory().cleanup(0)
    with (improve.root / "review_log.jsonl").open("a") as log:
        log.write('{"files_absorbed": [[], "memory/otter.md"], "left": 1, "ops_summary": [1]}\n')
    (entry,) = other.review_log(1)
    assert sorted(entry["files_absorbed"]) == ["memory/city.md", "memory/engine.md"]
    assert (entry["ops_count"], "otter" in str(entry)) == (2, False)
    assert "otter-mood" in str(memory().review_log())


@pytest.mark.parametrize("text", ["I live in Berlin.", "I live in Otterberg."])
def test_a_review_does_not_show_an_agent_another_projects_note(home, blog, improve, text):
    shop, other = (Delegated(home.app, None, "MCP", str(p)) for p in (home.project, blog))
    shop.save("hidden", "I live in Otterberg.", everywhere=False)
    improve.jot("city", text)
    assert "memory/hidden.md" in shop.review(preview=True)["items"][0]["reason"]
    for report in (other.review(preview=True), other.review()):
        (item,) = report["items"]
        assert item["reason"].endswith(" another note") and item["conflicts_with"] is None
    assert "city" in str(other.review_log()) and "hidden" not in str(other.review_log())


def test_an_agent_cannot_list_another_projects_rules(home, blog):
    home.approve(home.orders("use pnpm, not npm."))
    shop, other = (Delegated(home.app, None, "MCP", str(p)) for p in (home.project, blog))
    assert shop.list_rules(str(home.project)) and not other.list_rules(str(blog))
    with pytest.raises(InputError, match="not this project"):
        other.list_rules(str(home.project))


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
