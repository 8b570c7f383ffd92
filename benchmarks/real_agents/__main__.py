"""Whether rules and a memory reach a real agent exactly once, wherever it starts.

    make agents [AGENTS="claude-code codex"]

It runs inside the sandbox of `../shared/tools/real-agents`, which gives it a home of its own, fresh
copies of the agents, and no network but loopback.
"""

import os
import subprocess
import sys

from benchmarks.real_agents.driving import HOME, ask, install, serve_gemini
from lessond.agents.registry import AGENTS
from tests.support.repositories import add_worktree, commit_all, git, untidy
from tests.support.wiring import trust_hooks

MARKS = ("ZEBRA", "OTTER", "HERON")  # in the global rule, the project's rule and its memory
# Without a hook, Hermes reads only its own folder, and OpenClaw only its workspace.
OUT_OF_REACH = {"hermes": {"a subfolder"}, "openclaw": {"a subfolder", "a worktree", "moved"}}


def lessond(*arguments):
    command = [sys.executable, "-m", "lessond", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr


def arrives(agent, where, folder, expected):
    found = {tuple(map(request.count, MARKS)) for request in ask(agent, folder)}
    print(f"{'ok' if found == {expected} else 'FAIL':5}{agent}, {where}: {found}", flush=True)
    return found == {expected}


def visit(agent, shop, mode):
    """Each place in turn. Connected, lessond does not run in between: the hook must do."""
    is_connected = mode == "connected"
    expected = (1, 1, int(is_connected))

    def check(place, folder):
        if not is_connected:
            if place in OUT_OF_REACH.get(agent, ()):
                return True
            lessond("run", "--once")
        return arrives(agent, f"{mode}, {place}", folder, expected)

    yield check("the root", shop)
    yield check("a subfolder", shop / "src")
    yield check("a worktree", worktree := add_worktree(shop, HOME / mode))
    git(shop, "worktree", "remove", "--force", worktree)
    git(shop, "clean", "-xfd")
    yield check("after git clean", shop)
    yield check("moved", moved := shop.rename(HOME / "renamed"))
    moved.rename(shop)
    lessond("run", "--once")
    if is_connected or agent != "openclaw":
        yield arrives(agent, f"{mode}, another project", HOME / "blog", (1, 0, 0))


def trial(agent):
    shop = HOME / "shop"
    for project in (shop, HOME / "blog"):
        (project / "src").mkdir(parents=True)
        (project / "src/main.py").touch()
        commit_all(project)
    os.environ["OPENCLAW_WORKSPACE_DIR"] = str(shop)
    install(agent)
    # The agent is put aside while the rules are approved, as if it were installed later.
    aside = (folder := AGENTS[agent].home(os.environ)).rename(HOME / "aside")
    lessond("add", "Name every branch ZEBRA.")
    lessond("add", "Sign each commit OTTER.", "--project", shop)
    lessond("memory", "save", "staging", "The staging server is HERON.", "--project", shop)
    aside.rename(folder)
    yield from visit(agent, shop, "files")

    lessond("connect", "--yes")
    trust_hooks(HOME / ".codex")
    lessond("run", "--once")
    print(f"     git status once connected: {untidy(shop)}")
    yield from visit(agent, shop, "connected")

    lessond("disconnect", "--yes")
    lessond("undo", 1), lessond("undo", 2)
    yield arrives(agent, "after disconnect and undo", shop, (0, 0, 0))


if __name__ == "__main__":
    if not (HOME / "requests.jsonl").exists():
        sys.exit("This changes agents' settings, so it runs only in the sandbox: make agents")
    server = serve_gemini()
    try:
        sys.exit(not all(list(trial(sys.argv[1]))))
    finally:
        server.terminate()
