"""`doctor` follows each rule from its file or hook to each agent."""

import sys

import pytest

from lessond.agents.registry import AGENTS
from lessond.delivery import connecting
from lessond.handlers import adding, reports
from lessond.setup.arrival_check import arrivals
from lessond.setup.hook_check import connections
from tests.support.home import PNPM
from tests.support.repositories import add_worktree, commit_all, needs_git


@pytest.fixture
def ruled(home):
    home.logs.mkdir(parents=True, exist_ok=True)
    home.do(adding.add_rule, "Be brief.", None, "test")
    home.do(adding.add_rule, PNPM[0], str(home.project), "test")
    return home


def connect(home, name="claude-code"):
    plan = connecting.carry_out(home.app, connecting.plan(home.app, AGENTS[name], connect=True))
    assert not plan.error
    connecting.converge(home.app)


def faults(home):
    found = [*connections(home.app), *arrivals(home.app)]
    assert all(each.fix for each in found if each.status != "ok")
    return [f"{each.detail} {each.fix}" for each in found if each.status != "ok"]


def only_fault(home):
    (fault,) = faults(home)
    return fault


def test_it_is_short_when_all_is_well_and_its_trial_leaves_no_trace(ruled):
    connect(ruled)
    found = [*connections(ruled.app), *arrivals(ruled.app)]
    assert [(each.check, each.status) for each in found] == [
        ("claude-code", "ok"),
        ("delivery", "ok"),
    ]
    assert b"lessond-doctor" not in ruled.stored_bytes()


def test_a_trust_step_is_named(ruled):
    (ruled.path / ".codex").mkdir()
    connect(ruled, "codex")
    assert "trust lessond's" in faults(ruled)[0]


def test_a_hook_whose_program_has_gone_or_is_broken_is_a_fault(ruled, monkeypatch):
    program = ruled.path / "python"
    program.write_text("#!/bin/sh\necho No module named lessond >&2\nexit 1\n")
    program.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(program))
        connect(ruled)
        assert "stops with: No module named lessond" in only_fault(ruled)
    program.unlink()
    assert "Run `lessond connect claude-code`" in only_fault(ruled)
    connect(ruled)
    assert faults(ruled) == []


def test_a_damaged_file_of_the_hook_is_found_and_its_fix_works(ruled):
    connect(ruled)
    (ruled.data / "hook/rules.json").write_text("{")
    assert "cannot use its files" in only_fault(ruled)
    ruled.catch_up()
    assert "JSONDecodeError" in only_fault(ruled)
    ruled.wait(days=8)
    assert faults(ruled) == []


def test_conversations_for_which_the_hook_did_not_run_are_counted(ruled):
    ruled.says("Before connecting.")
    connect(ruled)
    ruled.says("Look around.")
    ruled.catch_up()
    assert "only 0 of its 1 recent conversation" in only_fault(ruled)
    event = '{"hook_event_name": "SessionStart", "session_id": "a"}'
    ruled.run("hook", "claude-code", typed=event)
    ruled.says("Look again.", conversation="a")
    ruled.catch_up()
    assert faults(ruled) == []


@needs_git
def test_a_rule_that_is_missing_from_a_worktree_is_found(ruled):
    ruled.project_rules.unlink()  # or it would be committed, and so be in every worktree
    commit_all(ruled.project)
    ruled.catch_up()
    add_worktree(ruled.project, ruled.path / "tree")
    assert only_fault(ruled).startswith("In ~/tree, rule 2 would not reach Claude Code.")
    connect(ruled)
    add_worktree(ruled.project, ruled.path / "later")
    assert faults(ruled) == []


def test_a_rule_that_would_arrive_twice_is_found(ruled):
    (ruled.project / "CLAUDE.md").write_text(ruled.project_rules.read_text())
    assert "rule 2 would reach Claude Code twice" in only_fault(ruled)


def test_a_rule_that_would_not_reach_subfolders_is_found(ruled):
    (ruled.path / ".codex").mkdir()
    ruled.catch_up()
    assert "Codex when it starts in a subfolder" in faults(ruled)[-1]


@needs_git
def test_a_rule_that_is_kept_out_of_a_file_is_reported_once(ruled):
    commit_all(ruled.project)
    (ruled.path / ".codex").mkdir()
    (ruled.path / "elsewhere.md").write_text("Mine.\n")
    (ruled.project / "AGENTS.md").symlink_to(ruled.path / "elsewhere.md")
    ruled.catch_up()
    assert "`lessond connect codex`" in only_fault(ruled)
    assert ruled.run("doctor").stdout.count("is no instruction file") == 1


def test_a_hook_that_only_could_have_run_is_no_evidence(home):
    home.approve(home.keeps_saying())
    connect(home)
    home.catch_up()
    home.project_rules.unlink()
    for text in PNPM[1:]:
        home.says(text)
    home.catch_up()
    found = reports.describe_pattern(home.app, 1)
    assert (found["verdict"], found["before"]["repeats"], home.inbox()) == ("never-loaded", 3, [])
    assert "did not run lessond's hook" in home.status()["warnings"][0]
    home.run("hook", "claude-code", typed='{"hook_event_name": "SessionStart", "session_id": "a"}')
    home.catch_up()
    assert home.status()["warnings"] == []
