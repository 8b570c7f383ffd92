import os
from pathlib import Path

import pytest

from lessond.agents.agent import LogRoot
from lessond.agents.discovery import LogFinder, logs_under
from lessond.agents.registry import AGENTS
from tests.agents.logs import append, write

LOGS = {
    ".claude/projects/-work/s1.jsonl": "claude-code",
    ".codex/archived_sessions/rollout-1.jsonl.zst": "codex",
    ".codex/sessions/2026/03/04/rollout-2.jsonl": "codex",
    ".gemini/tmp/shop/chats/session-1.json": "gemini-cli",
    ".hermes/profiles/work/state.db": "hermes",
    ".hermes/state.db": "hermes",
    ".openclaw/agents/main/sessions/s1.jsonl.reset.2026-03-04T05-06-07.000Z": "openclaw",
    ".openclaw/agents/ops/agent/openclaw-agent.sqlite": "openclaw",
    ".pi/agent/sessions/--work--/s1.jsonl": "pi",
    "synced/bot.jsonl.1": None,
}
OTHERS = [
    ".claude/history.jsonl",
    ".claude/projects/-work/.s1.jsonl.Xa81Qz",
    ".claude/projects/-work/.syncthing.s1.jsonl.tmp",
    ".claude/projects/-work/agent-1.jsonl",
    ".claude/projects/-work/s1/subagents/a.jsonl",
    ".codex/sessions/2026/03/04/rollout-2.jsonl.zst",
    ".gemini/tmp/shop/logs.json",
    ".hermes/auth.json",
    ".hermes/cache/state.db",
    ".hermes/state.db-shm",
    ".openclaw/agents/main/sessions/s1.jsonl.bak",
    ".openclaw/agents/main/sessions/s1.trajectory.jsonl",
    "synced/.stversions/bot.jsonl",
    "synced/notes.txt",
    "synced-elsewhere/bot.jsonl",
]


def test_scans_and_events_agree_on_what_is_a_log(home, env):
    paths = [write(home / name) for name in (*LOGS, *OTHERS)]
    finder = LogFinder(env, [home / "synced"])
    found = finder.all()
    assert [(os.path.relpath(log.path, home), log.agent) for log in found] == list(LOGS.items())
    assert [log for path in paths if (log := finder.at(str(path)))] == found
    assert finder.at(str(home / "synced/gone.jsonl")) is None


@pytest.mark.parametrize(
    ("agent", "variable", "name"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", "projects/p/s.jsonl"),
        ("codex", "CODEX_HOME", "sessions/rollout-1.jsonl"),
        ("openclaw", "OPENCLAW_STATE_DIR", "agents/main/sessions/s.jsonl"),
        ("openclaw", "OPENCLAW_HOME", ".openclaw/agents/main/sessions/s.jsonl"),
        ("hermes", "HERMES_HOME", "state.db"),
        ("gemini-cli", "GEMINI_CLI_HOME", ".gemini/tmp/p/chats/session-1.jsonl"),
        ("pi", "PI_CODING_AGENT_DIR", "sessions/p/s.jsonl"),
    ],
)
def test_home_variables_are_honoured(home, env, agent, variable, name):
    write(home / "elsewhere" / name)
    moved = env | {variable: "~/elsewhere"}
    assert [log.agent for log in LogFinder(moved).all()] == [agent]
    assert (AGENTS[agent].installed(env), AGENTS[agent].installed(moved)) == (False, True)


def test_links_are_followed_without_looping_or_repeating(home, env, tmp_path):
    log = write(tmp_path / "disk/p/s1.jsonl")
    (home / ".claude").mkdir()
    (home / ".claude/projects").symlink_to(tmp_path / "disk")
    (log.parent / "up").symlink_to(tmp_path / "disk")
    (log.parent / "twin.jsonl").symlink_to(log)
    (log.parent / "loop.jsonl").symlink_to("loop.jsonl")
    finder = LogFinder(env, [tmp_path / "disk"])
    (found,) = finder.all()
    assert (found.path, found.agent) == (str(log), "claude-code")
    assert finder.at(str(home / ".claude/projects/p/s1.jsonl")) == finder.at(str(log)) == found


def test_the_signature_follows_the_content(log):
    before = logs_under([write(log)])
    assert logs_under([log]) == before
    append(log, b"\n")
    assert logs_under([log]) != before


def test_a_named_file_is_a_log_whatever_its_suffix(env, tmp_path):
    named = write(tmp_path / "chat.txt")
    finder = LogFinder(env, [named])
    assert [log.path for log in finder.all()] == [str(named)]
    assert LogRoot(tmp_path, recursive=False) in finder.roots()
    assert finder.at(str(write(tmp_path / "other.jsonl"))) is None


def test_missing_paths_and_closed_folders_are_given_so_that_they_get_named(tmp_path, monkeypatch):
    write(tmp_path / "closed/a.jsonl")
    scandir = os.scandir

    def refusing(path):  # permissions would not stop root
        if Path(path).name == "closed":
            raise PermissionError
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    found = logs_under([tmp_path / "typo.jsonl", tmp_path])
    assert [Path(log.path).name for log in found] == ["typo.jsonl", "closed"]
