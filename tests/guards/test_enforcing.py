import json
import os
import time
from datetime import timedelta

import pytest

from lessond.errors import InputError
from lessond.guards import in_force
from lessond.guards.proposing import propose_for
from lessond.handlers import adding, backup, forgetting, reports
from lessond.report import digest
from lessond.setup.hook_check import connections
from lessond.telegram import commands
from tests.support.fake_model import Failure, FakeModel
from tests.support.guards import event, guarded, rule, told
from tests.support.home import PNPM
from tests.support.repositories import add_worktree, commit_all, needs_git

PROMPT = {"name": "UserPromptSubmit"}


def kinds(home):
    return [proposal["kind"] for proposal in home.inbox()]


def drafted_as(home, entry, text="Keep the code tidy."):
    with FakeModel(lambda request: {"1": entry}) as fake:
        home.configure(llm={"base_url": fake.url})
        number = guarded(home, text)
        home.app.model.close()
    return number


def faults(home):
    return [found.detail for found in connections(home.app) if found.fix]


def test_a_guard_is_asked_for_approved_enforced_and_undone_on_the_command_line(home):
    home.says("No, use pnpm, not npm.", ran="npm i zod")
    home.says("Thanks.", ran="pnpm test")
    number = home.json("add", "Use pnpm, not npm.", "--project", home.project)["pattern"]
    card = home.json("guard", number)
    assert (card["kind"], card["backtest"]["actions"], card["backtest"]["hits"]) == ("guard", 2, 1)
    assert [quote["text"] for quote in card["evidence"]] == ["npm i zod (you corrected this)"]
    assert "no effect in Claude Code until connected" in card["notes"][-1]
    assert not told(home, "npm i")
    home.approve(card["id"])
    asked = json.dumps(event(home, "npm i hush-hush"))
    output = json.loads(home.run("hook", "codex", typed=asked).stdout)["hookSpecificOutput"]
    assert output["permissionDecision"] == "deny"
    assert "“Use pnpm, not npm.” Use `pnpm` instead." in output["permissionDecisionReason"]
    assert b"hush-hush" not in home.stored_bytes()
    assert [(g["id"], g["state"], g["stopped"]) for g in home.json("guards")] == [
        (card["id"], "on", 1)
    ]
    assert "Its guard stopped 1 action." in home.run("show", card["id"]).stdout
    home.undo(card["id"])
    assert not told(home, "npm i")


def test_gemini_is_refused_in_its_own_form(home, guard):
    asked = json.dumps(event(home, "npm i", "run_shell_command", "BeforeTool"))
    assert json.loads(home.run("hook", "gemini-cli", typed=asked).stdout)["decision"] == "deny"


@needs_git
def test_a_projects_guard_holds_in_its_subfolders_and_worktrees_and_nowhere_else(home):
    commit_all(home.project)
    guarded(home, "Use pnpm, not npm.")
    tree, blog = add_worktree(home.project, home.path / "tree"), home.add_project("shop-blog")
    (home.path / "link").symlink_to(home.project)
    places = (home.project / "web", tree, home.path / "link", blog, home.path)
    assert [bool(told(home, "npm i", cwd=at)) for at in places] == [True] * 3 + [False] * 2
    assert told(home, "cd ../shop && npm i", cwd=blog)
    assert not told(home, "cd ../shop-blog && npm i")


def test_no_guard_holds_in_lessonds_own_model_calls(home):
    guarded(home, "Use pnpm, not npm.", everywhere=True)
    assert told(home, "npm i", cwd=home.path / "anywhere")
    assert not told(home, "npm i", cwd=home.path / "lessond-model-x")


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Edit", {"file_path": "db/FOLDER/1.sql", "old_string": "a", "new_string": "b"}),
        ("MultiEdit", {"file_path": "db/FOLDER/1.sql", "edits": [{"new_string": "b"}]}),
        ("write", {"filePath": "db/FOLDER/1.sql", "content": "b"}),
        ("apply_patch", {"command": "*** Begin Patch\n*** Delete File: db/FOLDER/1.sql\n"}),
        ("Bash", {"command": "cd db && sed -i s/a/b/ FOLDER/1.sql"}),
        ("exec", {"command": ["bash", "-lc", "echo > 1.sql"], "workdir": "db/FOLDER"}),
    ],
)
def test_a_path_is_protected_from_every_tool_that_edits(home, tool, given):
    guarded(home, "Never edit db/migrations/.")
    calls = (json.loads(json.dumps(given).replace("FOLDER", f)) for f in ("migrations", "seeds"))
    assert [bool(told(home, call, tool)) for call in calls] == [True, False]


def test_text_that_a_file_already_has_does_not_stop_its_rewriting(home):
    edit = {"path": "a.ts", "text": "console.log(1)"}
    check = {"kind": "edit", "paths": ["*.ts"], "texts": ["console.log"]}
    drafted_as(home, {"checks": [check], "stops": [edit], "allows": [edit | {"path": "a.md"}]})
    (home.project / "a.ts").write_text("console.log(1)\n")
    assert not told(home, {"file_path": "a.ts", "content": "console.log(1)\nlet b\n"}, "Write")
    assert told(home, {"file_path": "a.ts", "content": "console.log(2)\n"}, "Write")


def test_order_is_kept_for_each_conversation_and_expires(home):
    check = {"kind": "order", "commands": ["git commit"], "first": ["make lint"]}
    drafted_as(
        home, {"checks": [check], "stops": ["git commit"], "allows": [["make lint", "git commit"]]}
    )
    guarded(home, "Never edit .env.")
    edit = ({"file_path": "a.py", "content": "b"}, "Write")
    told(home, *edit)
    assert not told(home, "git commit", conversation="other")
    assert told(home, "make lint; rm .env")  # stopped, so the linter has not run
    assert told(home, "git commit")
    assert not told(home, "make lint") + told(home, "git commit")
    told(home, *edit)
    home.wait(days=4)
    in_force.clear_old_states(home.app)
    assert not told(home, "git commit")


def test_one_action_is_let_through_and_a_pause_ends(home, guard):
    home.do(commands.run, "guards allow")
    assert not told(home, "ls")
    assert [bool(told(home, "npm i")) for _ in range(2)] == [False, True]
    home.json("guards", "pause", 5)
    assert not told(home, "npm i") + told(home, "npm i")
    assert "paused until" in home.do(commands.run, "guards")
    home.do(commands.run, "guards resume")
    assert told(home, "npm i")
    home.wait(minutes=-6)
    home.do(commands.run, "guards pause 5")
    assert told(home, "npm i")
    assert commands.decides("guards pause")
    with pytest.raises(InputError, match="1 to 1440"):
        home.do(in_force.pause, 0)


@pytest.mark.parametrize("command", ["allow", "pause"])
def test_an_agent_cannot_let_itself_through(home, guard, command):
    home.env["CODEX_THREAD_ID"] = "1"
    assert "the user's to run" in home.run("guards", command).stderr
    assert told(home, "npm i")


def test_a_guard_that_keeps_being_overridden_is_proposed_for_retirement_once(home, guard):
    for _ in range(3):
        assert kinds(home) == []
        assert told(home, "npm i")
        home.do(in_force.allow_once)
        assert not told(home, "npm i")
        home.catch_up()
    (asked,) = home.inbox()
    assert "stopped 3 actions, and you have overridden it 3" in home.show(asked["id"])["notes"][0]
    home.approve(asked["id"])
    assert (told(home, "npm i"), home.stages()) == ("", ["confirmed"])
    home.undo(asked["id"])
    home.reject(asked["id"])
    assert told(home, "npm i")
    assert kinds(home) == []


def test_a_guard_goes_and_comes_back_with_its_rule(home, guard):
    home.undo(1)
    assert not told(home, "npm i")
    home.approve(1)
    assert told(home, "npm i")
    reversal = home.do(adding.add_rule, "Use npm, not pnpm.", str(home.project), "test")
    assert not told(home, "npm i")
    home.undo(reversal)
    assert told(home, "npm i")


def test_a_rewording_keeps_the_guard_only_if_the_rule_still_bars_that(home, guard):
    home.do(adding.reword_pattern, 1, "Install with bun, and never with npm.", "test")
    assert "with bun" in told(home, "npm i")
    assert "pnpm" not in told(home, "npm i")
    home.do(adding.reword_pattern, 1, "Use bun, not yarn.", "test")
    assert not told(home, "npm i")
    home.catch_up()
    assert "It stops running `yarn`." in home.show(home.inbox()[0]["id"])["notes"]


def ignored(home, wordings):
    for text in wordings:
        home.says(text)
    home.catch_up()


def test_an_ignored_rule_brings_a_guard_and_is_questioned_only_if_that_does_not_help(home):
    home.approve(home.keeps_saying())
    ignored(home, PNPM[1:])
    assert kinds(home) == ["guard"]
    home.approve(home.inbox()[0]["id"])
    told(home, "npm i")
    home.catch_up()
    assert kinds(home) == []
    text, _ = digest.compose(home.app, home.now() - timedelta(days=7))
    assert "Rule 1: 3 corrections before, 2 since, 1 action stopped" in text
    ignored(home, PNPM[:1])
    assert kinds(home) == ["revise"]


def test_a_rule_that_may_yet_get_a_guard_waits_for_a_model_that_is_down(home):
    home.approve(home.orders("always ask before guessing."))
    home.says("From now on, always ask before guessing.")
    with FakeModel(lambda request: Failure(400)) as fake:
        home.configure(llm={"base_url": fake.url})
        home.catch_up()
        assert kinds(home) == []
        home.wait(days=1, minutes=1)
        home.catch_up()
        home.app.model.close()
    assert kinds(home) == ["reminder"]


def test_a_guard_that_would_mostly_stop_wanted_work_is_not_proposed(home):
    for talk in "abc":
        home.says("Please push this branch.", conversation=talk)
        home.says("Thanks.", conversation=talk, ran="git push")
    card = home.show(propose_for(home.app, rule(home, "Never run git push.")))
    assert card["kind"] == "reminder"
    assert "mostly stop work that you wanted: 3 of 3" in card["notes"][0]


def test_a_reminder_comes_at_its_moment_and_within_its_caps(home, monkeypatch):
    moments = [{"kind": "command", "commands": ["git commit"]}]
    drafted_as(home, {"why_not": "Judgement.", "words": ["refactor"], "moments": moments})
    assert not told(home, "Fix the cart.", **PROMPT) + told(home, "git status")
    assert not told(home, "Refactor it.", cwd=home.add_project("blog"), **PROMPT)
    assert "applies now: Keep the code tidy." in told(home, "Refactoring is next.", **PROMPT)
    assert not told(home, "git commit")
    assert told(home, "git commit", conversation="other")
    now = time.time()
    for later, is_given in ((700, True), (1400, True), (2100, False)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        assert bool(told(home, "git commit")) == is_given
    assert "reminded of it 4 times" in reports.describe_pattern(home.app, 1)["headline"]
    home.configure(delivery={"token_budget": 30})
    in_force.follow_rules(home.app)
    assert not told(home, "git commit", conversation="third")


def test_a_damaged_file_lets_the_agent_go_on_and_shows_until_it_is_mended(home, guard):
    (home.data / "hook/guards.json").write_text('{"guards": [')
    assert not told(home, "npm i")
    assert "guards.json is damaged" in faults(home)[0]
    home.catch_up()
    assert faults(home) == []
    assert told(home, "npm i")


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"tool_input": {"command": "npm i " + "x" * (1 << 20)}}, "too long"),
        ({"tool_input": 7}, "not understood"),
        ({"hook_event_name": "Later"}, "unknown event"),
    ],
)
def test_input_that_cannot_be_checked_lets_the_agent_go_on_and_shows(home, guard, change, shown):
    done = home.run("hook", "claude-code", typed=json.dumps(event(home, "npm i") | change))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert shown in faults(home)[0]
    home.wait(days=1, minutes=1)
    assert faults(home) == []


def test_forgetting_takes_samples_and_stops_and_a_rule_takes_its_guard(home):
    blog = home.add_project("blog")
    home.says("Thanks.", ran="npm i left-pad", project=blog)
    guarded(home, "Use pnpm, not npm.", everywhere=True)
    told(home, "npm i", cwd=blog, conversation="hush-talk")
    assert b"left-pad" in home.stored_bytes()
    forgetting.forget_place(home.app, "project", str(blog))
    assert not any(w in home.stored_bytes() for w in (b"left-pad", b"hush-talk", os.fsencode(blog)))
    assert told(home, "npm i")
    forgetting.forget_pattern(home.app, 1)
    assert not told(home, "npm i")
    assert b"npm" not in home.stored_bytes()


def test_a_restore_brings_back_the_guards_of_the_backup(home, guard):
    backup.back_up(home.app, home.path / "saved.zip")
    home.undo(guard)
    home.app.store.close()
    home.json("restore", home.path / "saved.zip")
    assert told(home, "npm i")
