"""An agent cannot decide for the user through its shell."""

import json
import os
import pty
import subprocess
import sys

import pytest

from lessond.cli.agent_shell import refuse_an_agents_decision
from lessond.errors import LessondError

CLAUDE = {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}


def approve_in_a_terminal(home, proposal, marks):
    keyboard, terminal = pty.openpty()
    try:
        command = [sys.executable, "-m", "lessond", "approve", str(proposal)]
        return subprocess.run(command, env=home.env | marks, stdin=terminal, capture_output=True)
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_an_agent_can_read_a_proposal_but_not_approve_it(home):
    proposal = home.keeps_saying()
    home.env |= CLAUDE
    refused = home.run("--json", "approve", proposal)
    assert refused.returncode == 1
    assert "terminal of their own" in json.loads(refused.stdout)["error"]["message"]
    assert not home.project_rules.exists()
    assert [waiting["id"] for waiting in home.json("inbox")] == [proposal]


def test_a_terminal_does_not_make_an_agent_the_user(home):
    done = approve_in_a_terminal(home, home.keeps_saying(), {"CODEX_THREAD_ID": "019b"})
    assert (done.returncode, home.project_rules.exists()) == (1, False)


def test_the_user_can_approve_in_the_terminal_of_an_editor_that_hosts_an_agent(home):
    done = approve_in_a_terminal(home, home.keeps_saying(), {"CLAUDECODE": "1"})
    assert (done.returncode, home.project_rules.exists()) == (0, True)


@pytest.mark.parametrize(
    "mark",
    [
        *("AI_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "COPILOT_CLI", "CURSOR_AGENT"),
        *("GEMINI_CLI", "HERMES_SESSION_ID", "OPENCLAW_SHELL", "OPENCODE", "PI_CODING_AGENT"),
    ],
)
def test_each_agents_shell_is_known(home, mark):
    home.env[mark] = "1"
    assert "agent's shell" in home.run("approve", 1).stderr


@pytest.mark.parametrize(
    "line",
    [
        *("add Be-brief", "approve 1 2", "reject 1", "undo 1", "inbox --review", "import a.md"),
        *("pattern reword 1 Be-brief", "pattern dismiss 1", "memory save key text"),
        *("memory review --yes", "init -y", "forget --pattern 1 -y", "restore a.zip"),
        *("-- approve 1", "pattern -- dismiss 1", "approve 1 --text --help"),
    ],
)
def test_whatever_decides_is_refused_to_an_agent_alone(line):
    with pytest.raises(LessondError, match="Nothing was changed"):
        refuse_an_agents_decision(line.split(), CLAUDE)
    refuse_an_agents_decision(
        line.split(), {"CODEX_HOME": "/codex", "CLAUDE_CONFIG_DIR": "/claude"}
    )


@pytest.mark.parametrize("line", ["status", "patterns", "memory search approve", "approve --help"])
def test_an_agent_may_look(home, line):
    home.env |= CLAUDE
    assert home.run(*line.split()).returncode == 0
