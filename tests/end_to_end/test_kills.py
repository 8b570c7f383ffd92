"""SIGKILL at seeded moments, against a run that nothing disturbed."""

import random
import signal
import subprocess
import sys

import pytest

from lessond.handlers import reports
from tests.support.home import PNPM, Home

# Counting calls into SQLite and the file system picks the same moment on any machine, where a
# timer would mostly land in start-up.
KILLED_AT_A_STEP = """
import os, signal, sys, threading
import lessond.daemon.process, lessond.handlers.reports
from lessond.cli import main

left, STEPS = int(sys.argv.pop(1)), set(sys.argv.pop(1).split())

def count(frame, event, function):
    global left
    if event in ("c_call", "c_return") and function.__name__ in STEPS:
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)

sys.setprofile(count)
threading.setprofile(count)
main()
"""
THINGS_SAID = (
    *PNPM,
    "以后都用中文回复",
    "Never add comments to the code.",
    "Add a date picker.",
    "ok",
)


def killed(home, step, calls, *arguments):
    command = [sys.executable, "-c", KILLED_AT_A_STEP, str(step), calls, *arguments]
    done = subprocess.run(command, env=home.env, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, -signal.SIGKILL), done.stderr
    return done.returncode != 0


@pytest.fixture
def twin(home, tmp_path):
    """The same user, with another database."""
    other = Home(home.path)
    other.env["LESSOND_HOME"] = str(tmp_path / "undisturbed")
    return other


def learned(home):
    status = home.status()
    patterns = [reports.describe_pattern(home.app, p["id"]) for p in home.patterns()]
    return status["agents"], patterns, [(p["id"], p["title"]) for p in home.inbox()]


def test_kills_during_catch_up_lose_nothing_and_count_nothing_twice(home, twin):
    chance = random.Random(7)
    for _ in range(1200):
        said, conversation = chance.choice(THINGS_SAID), f"c{chance.randrange(60)}"
        log = home.says(said, conversation=conversation, hours=chance.uniform(1, 900))
        if chance.random() < 0.02:
            log.write_text(f"{log.read_text()}{{damaged\n")
    twin.catch_up()

    progress = []
    for steps in (10, 60, 120, 160, 300, 900, 900, 900):
        step = chance.randint(steps * 3 // 4, steps)
        if not killed(home, step, "executemany commit", "run", "--once"):
            break
        progress.append((home.status()["turns"], len(home.patterns())))
    home.catch_up()
    assert any(0 < turns < 1200 for turns, _ in progress), "no kill came while reading"
    assert any(patterns for _, patterns in progress), "no kill came while learning"
    assert learned(home) == learned(twin)


@pytest.mark.parametrize("seed", range(2))
def test_kills_during_an_approved_write_leave_what_an_undisturbed_one_would(home, seed):
    def files():
        return {p: p.is_file() and p.read_bytes() for p in home.project.rglob("*")}

    (home.path / ".codex").mkdir()
    (home.project / ".git").mkdir()
    for name in ("AGENTS.md", "CLAUDE.md"):
        (home.project / name).write_text("# Mine\n")
    proposal = home.keeps_saying()
    before = files()
    home.approve(proposal)
    after = files()
    home.undo(proposal)

    # These calls all come after the decision has committed.
    for step in random.Random(seed).sample(range(1, 13), 4):
        assert killed(home, step, "fsync unlink rmdir", "approve", str(proposal))
        assert files()[home.project / "AGENTS.md"] in (
            b"# Mine\n",
            after[home.project / "AGENTS.md"],
        )
        home.catch_up()
        assert files() == after
        killed(home, step, "fsync unlink rmdir", "undo", str(proposal))
        home.catch_up()
        assert files() == before
