import json
import sqlite3
import subprocess
import sys

import pytest

from lessond import hook
from lessond.app.for_hook import prepare
from lessond.config.folders import Folders
from lessond.handlers import adding
from lessond.hook import prepared
from tests.support.repositories import add_worktree, commit_all, git, needs_git, untidy
from tests.support.wiring import trust_hooks

EVERYWHERE, HERE = "Answer in Welsh.", "Indent with tabs."

pytestmark = needs_git


@pytest.fixture
def connected(home):
    """Claude Code and Codex, with one rule for everywhere and one for the project."""
    for name in (".claude", ".codex"):
        (home.path / name).mkdir(exist_ok=True)
    commit_all(home.project)
    assert home.run("connect", "--yes").returncode == 0
    trust_hooks(home.path / ".codex")
    for rule, project in ((EVERYWHERE, None), (HERE, str(home.project))):
        home.do(adding.add_rule, rule, project, "test")
    return home


def given(home, agent, folder, **event):
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(folder), **event}
    done = home.run("hook", agent, typed=json.dumps(event))
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""


def rules(context):
    return [line[2:] for line in context.splitlines() if line.startswith("- ")]


def test_a_connected_agent_gets_its_rules_anywhere_in_the_project_and_no_file(connected):
    home = connected
    (home.project / "src").mkdir()
    worktree = add_worktree(home.project, home.path / "fix")
    for folder in (home.project / "src", worktree):
        assert rules(given(home, "codex", folder)) == [EVERYWHERE, HERE]
    assert rules(given(home, "codex", home.add_project("shop-2"))) == [EVERYWHERE]
    assert (untidy(home.project), (home.path / ".codex/AGENTS.md").exists()) == ([], False)
    home.undo(1), home.undo(2)
    assert given(home, "codex", home.project) == ""


def test_the_hook_gives_just_what_the_files_lack_with_lessond_down_and_locked(connected):
    home = connected
    lock = sqlite3.connect(home.data / "lessond.db")
    lock.execute("BEGIN EXCLUSIVE")
    assert given(home, "claude-code", home.project) == ""
    worktree = add_worktree(home.project, home.project / ".claude/worktrees/fix")
    assert rules(given(home, "claude-code", worktree)) == [HERE]
    git(home.project, "clean", "-xfd")
    assert rules(given(home, "claude-code", home.project)) == [HERE]
    lock.close()


def test_a_deleted_line_does_not_come_back_by_the_hook(connected):
    home = connected
    home.project_rules.write_text(home.project_rules.read_text().replace(f"- {HERE}", "-"))
    home.catch_up()
    assert given(home, "claude-code", home.project) == ""
    assert HERE in given(home, "codex", home.project)


def test_a_resumed_conversation_is_given_only_what_is_new(connected):
    home, log = connected, connected.path / "rollout.jsonl"
    log.write_text(json.dumps({"text": given(home, "codex", home.project)}))
    home.do(adding.add_rule, "Sign your commits.", None, "test")
    resumed = given(home, "codex", home.project, source="resume", transcript_path=str(log))
    assert rules(resumed) == ["Sign your commits."]


def test_claude_code_is_never_given_more_than_it_passes_on(connected):
    home = connected
    notes = "".join(f"- note {number} {'x' * 400}\n" for number in range(30))
    prepare(home.app, prepared.MEMORY, {"": f"<lessond-context>\n{notes}</lessond-context>\n"})
    home.project_rules.unlink()
    context = given(home, "claude-code", home.project)
    assert 9000 < len(context) < 10_000 and context.endswith("</lessond-context>\n")
    assert rules(context)[0] == HERE


def test_a_rule_that_did_not_fit_is_not_recorded_as_given(home):
    lines = "".join(f"- {'x' * 400} {n} <!-- lessond:{n:06x} -->\n" for n in range(30))
    (file := home.path / "rules.md").write_text(lines)
    scope = {"file": str(file), "loads": [], "loads_in_subfolders": True}
    home.catch_up()
    prepare(home.app, prepared.RULES, {"claude-code": {"": scope}})
    count = len(rules(given(home, "claude-code", home.project)))
    start = json.loads((home.data / "hook" / prepared.STARTS).read_text())
    assert count < 30 and start["tags"] == [f"{n:06x}" for n in range(count)]


@pytest.mark.parametrize("typed", ["", "[", "[]", '{"hook_event_name": "SessionStart", "cwd": 1}'])
def test_input_that_makes_no_sense_lets_the_agent_go_on(home, typed):
    done = home.run("hook", "anyone", "--unknown", typed=typed)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_hook_imports_nothing_slow(connected):
    program = "import sys; from lessond.cli import main; main(); print(*sys.modules)"
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(connected.project)})
    loaded, bare = (
        subprocess.check_output(command, input=event, env=connected.env, text=True).split()
        for command in (
            [sys.executable, "-c", program, "hook", "claude-code"],
            [sys.executable, "-c", "import sys; print(*sys.modules)"],
        )
    )
    assert "lessond.hook.start" in loaded
    assert {"typing", "pathlib", "dataclasses", "sqlite3"}.isdisjoint({*loaded} - {*bare})


@pytest.mark.parametrize("variable", ["HOME", "XDG_DATA_HOME", "LESSOND_HOME"])
def test_the_hook_looks_in_the_folder_that_lessond_writes(tmp_path, monkeypatch, variable):
    monkeypatch.delenv("LESSOND_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    assert hook._data_folder() == str(Folders.of({variable: str(tmp_path)}).data)
