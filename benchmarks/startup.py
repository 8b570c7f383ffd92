"""The CPU time of `lessond inbox` and `lessond status`, as a multiple of a bare Python start.

python -m benchmarks.startup [CHECKOUT]

With the folder of another version, that one is measured in the same run, on a home of its own.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.home import PNPM, Home

ROUNDS = 9
MESSAGES = 300
# What every command that reads the config pays, before any work of its own.
SETTINGS = "from lessond.config.settings import Settings; Settings()"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = _used_home(Path(folder, "this"), Path.cwd())
        runs = {
            "python -c pass": (home, "-c", "pass"),
            "the settings alone": (home, "-c", SETTINGS),
            "inbox": (home, "-m", "lessond", "inbox"),
            "status": (home, "-m", "lessond", "status"),
        }
        for checkout in sys.argv[1:2]:
            other = _used_home(Path(folder, "other"), Path(checkout))
            for command in ("inbox", "status"):
                runs[f"{command} in {checkout}"] = (other, "-m", "lessond", command)
        # In turns, so that a busy spell weighs on all of them alike.
        rounds = [[_cpu_seconds(*run) for run in runs.values()] for _ in range(ROUNDS)]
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


def _cpu_seconds(home: Home, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, *arguments]
    subprocess.run(command, env=home.env, cwd=home.path, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    main()
