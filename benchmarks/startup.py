"""The CPU time of `inbox`, `status` and the hook, as a multiple of a bare Python start.

python -m benchmarks.startup [CHECKOUT]

With the folder of another version, that one is measured in the same run, on a home of its own.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from lessond.app.for_hook import prepare
from lessond.delivery.connecting import launcher_of
from lessond.hook.prepared import GUARDS
from tests.support.home import PNPM, Home

ROUNDS = 9
MESSAGES = 300
# What every command that reads the config pays, before any work of its own.
SETTINGS = "from lessond.config.settings import Settings; Settings()"
CALLS = {
    "50 guards, an unrelated command": ("Bash", {"command": "ls -la src 2>/dev/null | head"}),
    "50 guards, a command that is parsed": ("Bash", {"command": "cd web && pnpm install"}),
    "50 guards, a command that is stopped": ("Bash", {"command": "cd web && npm install"}),
    "50 guards, an edit": ("Write", {"file_path": "src/cart.ts", "content": "let a = 1\n" * 200}),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = _used_home(Path(folder, "this"), Path.cwd())
        typed: dict[str, str] = {}
        runs = {
            "python -c pass": (home, "-c", "pass"),
            "the settings alone": (home, "-c", SETTINGS),
            "inbox": (home, "-m", "lessond", "inbox"),
            "status": (home, "-m", "lessond", "status"),
        }
        guarded = _guarded_home(Path(folder, "guarded"))
        for name, (tool, given) in CALLS.items():
            event = {"hook_event_name": "PreToolUse", "session_id": "c", "tool_name": tool}
            text = json.dumps(event | {"cwd": str(guarded.project), "tool_input": given})
            hook = launcher_of(guarded.app).hook("claude-code")[1:]
            runs[name], typed[name] = (guarded, *hook), text
            assert ("deny" in guarded.run("hook", "claude-code", typed=text).stdout) == (
                "stop" in name
            )
        for checkout in sys.argv[1:2]:
            other = _used_home(Path(folder, "other"), Path(checkout))
            for command in ("inbox", "status"):
                runs[f"{command} in {checkout}"] = (other, "-m", "lessond", command)
        # In turns, so that a busy spell weighs on all of them alike.
        rounds = [
            [_cpu_seconds(typed.get(name, ""), *run) for name, run in runs.items()]
            for _ in range(ROUNDS)
        ]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(runs, medians, strict=True):
        print(f"{seconds * 1000:5.0f} ms {seconds / medians[0]:5.1f} times  {name}")


def _used_home(path: Path, checkout: Path) -> Home:
    """Make a home with a config, some history, a rule in force and an open proposal."""
    home = Home(path)
    home.env["PYTHONPATH"] = str(checkout.resolve())
    for number in range(MESSAGES):
        home.says(f"Add a test for case {number} of the parser.", conversation=f"t{number % 20}")
    for text in (*PNPM, "From now on, never push to main."):
        home.says(text)
    home.json("init", "--yes")
    home.json("approve", home.json("inbox")[0]["id"])
    return home


def _guarded_home(path: Path) -> Home:
    """Make a home with 50 guards of every kind, as the hook finds them."""
    home = Home(path)
    checks: list[dict[str, object]] = [{"kind": "command", "commands": ["npm"]}]
    for n in range(7):
        checks += [
            {"kind": "command", "commands": [f"tool{n}", f"python* -m tool{n}"]},
            {"kind": "command", "commands": [f"git task{n}"], "arguments": ["--force", "-f"]},
            {"kind": "command", "commands": [f"gh pr new{n}"], "unless": ["--draft"]},
            {"kind": "edit", "paths": [f"db/part{n}/", f"*.lock{n}"]},
            {"kind": "edit", "paths": [f"vendor{n}/"]},
            {"kind": "edit", "paths": ["*.ts"], "texts": [f"debug{n}("]},
            {"kind": "order", "commands": ["git commit"], "first": [f"make lint{n}"]},
        ]
    guards = [
        {"id": n, "project": str(home.project), "checks": [check], "says": "A rule. " * 12}
        for n, check in enumerate(checks)
    ]
    content = {"guards": guards, "reminders": [], "paused_until": 0, "pass_until": 0}
    home.data.mkdir()
    prepare(home.app, GUARDS, content)
    return home


def _cpu_seconds(typed: str, home: Home, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *arguments]
    subprocess.run(
        command,
        input=typed,
        text=True,
        env=home.env,
        cwd=home.path,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    main()
