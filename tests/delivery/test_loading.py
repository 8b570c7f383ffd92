"""A conversation counts as reached by a rule only on evidence."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from lessond.agents.agent import HookState, Slot
from lessond.agents.registry import AGENTS
from lessond.delivery import hook_starts
from lessond.delivery.deliveries import tag_of
from lessond.handlers import adding, reports
from lessond.handlers.forgetting import forget_pattern, forget_place
from lessond.hook import start
from lessond.store import loads
from tests.support.home import PNPM
from tests.support.repositories import add_worktree, commit_all, git, needs_git

RULE = PNPM[0]
LINE = f"- {RULE} <!-- lessond:{tag_of(RULE)} -->"


@pytest.fixture
def ruled(home):
    if shutil.which("git"):
        commit_all(home.project)
    home.approve(home.keeps_saying())
    home.wait(days=1)
    home.catch_up()
    return home


def repeats(home, **setting):
    for text in PNPM[1:]:
        home.says(text, **setting)
    home.catch_up()


def outcome(home):
    """The verdict, the repeats with the rule and without it, and the questions in the inbox."""
    found = reports.describe_pattern(home.app, 1)
    counts = (found[side]["repeats"] for side in ("after", "unreached"))
    return found["verdict"], *counts, [proposal["kind"] for proposal in home.inbox()]


IGNORED, NEVER_LOADED = ("ignored", 2, 0, ["guard"]), ("never-loaded", 0, 2, [])


def logs_files(home, conversation, files, cwd=None):
    """Add the record in which Claude Code lists the files that it has loaded."""
    listed = [{"path": str(path), "content": text} for path, text in files.items()]
    record = {
        "type": "attachment",
        "attachment": {"type": "instructions", "files": listed},
        "sessionId": conversation,
        "cwd": str(cwd or home.project),
        "timestamp": home.now().isoformat(),
    }
    with (home.logs / "project" / f"{conversation}.jsonl").open("a") as log:
        log.write(f"{json.dumps(record)}\n")


def hook_ran(home, conversation, cwd, tags=()):
    line = {"agent": "claude-code", "conversation": conversation, "at": home.now().timestamp()}
    with (home.data / "hook/starts.jsonl").open("a") as starts:
        starts.write(json.dumps(line | {"cwd": str(cwd), "tags": tags}) + "\n")


def started(home):
    with home.app.store.read() as tx:
        return sorted(name for (name,) in tx.select("SELECT conversation FROM loads"))


def test_repeats_with_the_file_in_place_mean_that_it_was_ignored(ruled):
    repeats(ruled)
    assert outcome(ruled) == IGNORED
    assert "lessond pattern reword 1" in ruled.patterns()[0]["remedy"]


def test_a_rule_holds_once_it_has_come_up_often_enough_without_a_repeat(ruled):
    assert ruled.patterns()[0]["verdict"] == "no-evidence"
    for _ in range(5):
        ruled.says("Add a date picker.", ran="pnpm add picker")
    ruled.catch_up()
    assert outcome(ruled) == ("holding", 0, 0, [])


def test_the_time_for_which_a_file_was_lost_counts_for_nothing_and_the_history_stays(ruled):
    ruled.says("Add a date picker.", ran="pnpm add picker")
    ruled.catch_up()
    ruled.project_rules.unlink()
    repeats(ruled)
    assert outcome(ruled) == NEVER_LOADED
    assert ruled.status()["warnings"] == []  # the file is back
    repeats(ruled)
    assert outcome(ruled) == ("ignored", 2, 2, ["guard"])
    assert ruled.patterns()[0]["headline"].startswith(
        "Corrected 3 times in 3 relevant conversations before; 2 repeats detected in 3 since"
    )


@needs_git
@pytest.mark.parametrize("place", ["tree", "code/shop/.claude/worktrees/a", "code/shop/trees/a"])
def test_a_worktree_counts_only_from_when_it_had_the_file(ruled, place):
    tree = add_worktree(ruled.project, ruled.path / place)
    repeats(ruled, project=tree)
    assert outcome(ruled) == NEVER_LOADED
    (warning,) = ruled.status()["warnings"]
    assert "in a worktree" in warning
    assert "`lessond connect claude-code`" in warning
    (tree / "src").mkdir()
    ruled.says("Add a date picker.", project=tree)
    repeats(ruled, project=tree / "src")
    assert ruled.status()["warnings"] == []
    shutil.rmtree(tree)
    ruled.days_pass(1)
    assert outcome(ruled) == ("ignored", 2, 2, ["guard"])


@needs_git
def test_a_committed_rule_was_in_a_worktree_from_the_start(ruled):
    git(ruled.project, "add", "--force", ".")
    commit_all(ruled.project)
    repeats(ruled, project=add_worktree(ruled.project, ruled.path / "tree"))
    assert outcome(ruled) == IGNORED


@needs_git
def test_an_agent_that_does_not_look_upward_is_not_reached_in_a_subfolder(ruled, monkeypatch):
    agent = replace(AGENTS["claude-code"], loads_in_subfolders=lambda root: False)
    monkeypatch.setitem(AGENTS, "claude-code", agent)
    (ruled.project / "src").mkdir()
    repeats(ruled, project=ruled.project / "src")
    assert outcome(ruled) == NEVER_LOADED
    assert "in a subfolder" in ruled.status()["warnings"][0]


def test_a_conversation_that_moved_into_the_project_did_not_load_its_rules(ruled):
    for name, text in zip("ab", PNPM[1:], strict=True):
        ruled.says("Look around.", conversation=name, project=ruled.add_project("blog"))
        ruled.says(text, conversation=name)
    ruled.catch_up()
    assert outcome(ruled) == NEVER_LOADED


def test_a_conversation_that_began_before_the_rule_is_not_held_against_it(ruled):
    for name, text in zip(("c1", "c2"), PNPM[1:], strict=True):
        ruled.says(text, conversation=name)
    ruled.catch_up()
    assert outcome(ruled) == ("no-evidence", 0, 0, [])


def test_the_files_that_a_log_lists_overrule_the_file_that_was_in_place(ruled):
    for name, text in zip("ab", PNPM[1:], strict=True):
        ruled.says(text, conversation=name)
        logs_files(ruled, name, {ruled.project / "CLAUDE.md": "The bluebird sings."})
    ruled.catch_up()
    assert outcome(ruled) == NEVER_LOADED
    assert "did not load the rule's file" in ruled.status()["warnings"][0]
    assert b"bluebird" not in ruled.stored_bytes()


def test_a_log_shows_the_rule_even_if_a_later_record_lists_only_what_changed(ruled):
    ruled.project_rules.unlink()
    for name, text in zip("ab", PNPM[1:], strict=True):
        logs_files(ruled, name, {ruled.project_rules: LINE})
        ruled.wait(seconds=1)
        logs_files(ruled, name, {ruled.project / "CLAUDE.md": "Be brief."})
        ruled.says(text, conversation=name)
    ruled.catch_up()
    assert outcome(ruled) == IGNORED


@pytest.mark.parametrize(("late", "expected"), [(False, IGNORED), (True, NEVER_LOADED)])
def test_the_hook_is_evidence_for_what_was_said_after_it_ran(ruled, late, expected):
    ruled.project_rules.unlink()
    for name, text in zip("ab", PNPM[1:], strict=True):
        ruled.says(text, conversation=name)
        ruled.wait(minutes=late)
        hook_ran(ruled, name, ruled.project, [tag_of(RULE)])
    ruled.catch_up()
    assert outcome(ruled) == expected


def test_repeats_after_a_line_was_deleted_are_raised_once_until_it_is_back(ruled, telegram):
    ruled.project_rules.write_text(ruled.project_rules.read_text().replace(f"{LINE}\n", ""))
    repeats(ruled)
    assert outcome(ruled) == NEVER_LOADED
    repeats(ruled)
    (warning,) = ruled.status()["warnings"]
    assert f"`lessond add '{RULE}' --project {ruled.project}`" in warning
    assert sum("never loaded" in sent.text for sent in telegram.messages) == 1
    assert "Never loaded. You deleted its line" in ruled.run("pattern", "show", 1).stdout
    ruled.do(adding.add_rule, RULE, str(ruled.project), "test")
    assert (ruled.status()["warnings"], ruled.inbox()) == ([], [])


def test_a_rule_that_is_approved_anew_starts_a_new_history(ruled):
    repeats(ruled)
    ruled.undo(1)
    ruled.wait(days=1)
    ruled.approve(1)
    assert outcome(ruled) == ("no-evidence", 0, 0, [])


def test_no_start_is_lost_or_doubled_while_hooks_run(ruled):
    def run_hook(number):
        event = {"hook_event_name": "SessionStart", "session_id": f"{number:02}"}
        command = [sys.executable, "-m", "lessond", "hook", "claude-code"]
        subprocess.run(command, input=json.dumps(event).encode(), env=ruled.env, check=True)

    with ThreadPoolExecutor(4) as pool:
        running = [pool.submit(run_hook, number) for number in range(12)]
        while not all(hook.done() for hook in running):
            hook_starts.take_in(ruled.app)
    hook_starts.take_in(ruled.app)
    assert started(ruled) == [f"{number:02}" for number in range(12)]


def test_a_hook_that_opened_the_list_just_before_it_was_taken_writes_again(ruled, monkeypatch):
    dumps, waiting = json.dumps, [hook_starts.take_in]

    def after_the_taking(*arguments, **options):
        while waiting:
            waiting.pop()(ruled.app)
        return dumps(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(json, "dumps", after_the_taking)
        event = {"session_id": "a", "cwd": str(ruled.project)}
        start.answer("claude-code", event, os.fspath(ruled.data / "hook"))
    hook_starts.take_in(ruled.app)
    assert started(ruled) == ["a"]


@pytest.mark.parametrize("step", [(loads, "add"), (Path, "unlink")])
def test_no_start_is_lost_or_doubled_when_the_taking_is_cut_short(ruled, monkeypatch, step):
    hook_ran(ruled, "a", ruled.project)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(*step, lambda *arguments: sys.exit())
        hook_starts.take_in(ruled.app)
    with (ruled.data / "hook/starts.jsonl").open("a") as starts:
        starts.write('[]\n{"agent": "pi", "at": "soon"}\n{"agent": "pi", "conv')
    hook_ran(ruled, "b", ruled.project)
    hook_starts.take_in(ruled.app)
    assert started(ruled) == ["a", "b"]


def test_nothing_is_kept_of_a_project_that_is_ignored_or_forgotten(ruled):
    secret, client = ruled.add_project("secret"), ruled.add_project("zephyr")
    ruled.configure(logs={"ignore": ["secret"]})
    for name, cwd in (("a", secret), ("b", client), ("c", ruled.project)):
        ruled.says("Look around.", conversation=name, project=cwd)
        logs_files(ruled, name, {cwd / "CLAUDE.md": LINE}, cwd)
        hook_ran(ruled, name, cwd)
    ruled.catch_up()
    hook_ran(ruled, "d", client)
    forget_place(ruled.app, "project", str(client))
    ruled.configure(logs={"ignore": ["secret*"]})  # which has every log read again
    ruled.catch_up()
    assert started(ruled) == ["c", "c"]
    forget_pattern(ruled.app, 1)
    for word in ("secret/CLAUDE.md", "zephyr", tag_of(RULE)):
        assert word.encode() not in ruled.stored_bytes()


def test_a_rule_keeps_its_history_when_it_moves_from_a_file_to_the_hook(home, monkeypatch):
    def shared_only(env, root):
        return [Slot.single(root / "AGENTS.md")] if root else []

    agent = replace(AGENTS["claude-code"], instructions=shared_only)
    monkeypatch.setitem(AGENTS, "claude-code", agent)
    home.approve(home.keeps_saying())
    home.says(PNPM[1])
    home.catch_up()
    monkeypatch.setitem(AGENTS, "claude-code", replace(agent, hook_state=lambda env: HookState.ON))
    home.catch_up()
    assert not (home.project / "AGENTS.md").exists()
    hook_ran(home, "a", home.project, [tag_of(RULE)])
    home.says(PNPM[1], conversation="a")
    home.says(PNPM[2])  # the hook's file was there, but the hook did not run
    home.catch_up()
    assert outcome(home) == ("ignored", 2, 1, ["guard"])
    assert reports.describe_pattern(home.app, 1)["before"]["repeats"] == 3
