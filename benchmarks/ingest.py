"""A whole offline `run --once` against a bare json.loads loop, then a restart and an idle daemon.

python -m benchmarks.ingest [MEGABYTES]
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import SAMPLES, write_corpus
from tests.support.fake_telegram import FakeTelegram
from tests.support.home import Home

BARE_LOOP = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    with path.open("rb") as lines:
        for line in lines:
            try:
                json.loads(line)
            except ValueError:
                pass
"""
RUN_ONCE = ("-m", "lessond", "run", "--once")
READING_ALONE = """
from lessond.app import App
from lessond.daemon.process import take_in_unless_running
take_in_unless_running(App.load())
"""
ROUNDS = 3
IDLE_FILES = 10_000
IDLE_SECONDS = 180  # long enough to take in a timed scan


@dataclass(frozen=True, order=True)
class Cost:
    cpu_seconds: float
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu_seconds:6.2f} s of CPU in {self.seconds:.2f} s, {self.megabytes:.0f} MB"


def main() -> None:
    if sys.platform != "linux":
        print("Skipped: this measures through /proc, which only Linux has.")
        return
    if SAMPLES.is_dir():
        megabytes = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
        small, large = catch_up(megabytes // 10), catch_up(megabytes)
        print(
            f"Ten times the input: {large.cpu_seconds / small.cpu_seconds:.1f}× the CPU time, "
            f"{large.megabytes / small.megabytes:.2f}× the memory"
        )
    else:
        print(f"Skipping the catch-up: {SAMPLES} is absent.")
    at_rest()


def catch_up(megabytes: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        files = write_corpus(home.path, megabytes, seed=1)
        bare, reading, ours = [], [], []
        for number in range(ROUNDS):
            home.env["LESSOND_HOME"] = f"{home.data}-reading-{number}"
            reading.append(cost_of(home, "-c", READING_ALONE))
            home.env["LESSOND_HOME"] = f"{home.data}-{number}"
            bare.append(cost_of(home, "-c", BARE_LOOP, folder))
            ours.append(cost_of(home, *RUN_ONCE))
        turns = home.json("status")["turns"]
    print(f"{megabytes} MB, {len(files):,} files, {turns:,} turns; best of {ROUNDS}")
    print(f"  json.loads     {min(bare)}")
    for name, cost in (("reading alone", min(reading)), ("run --once", min(ours))):
        print(f"  {name:14} {cost}: {cost.cpu_seconds / min(bare).cpu_seconds:.2f}×")
    return min(ours)


def at_rest() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, telegram = Home(Path(folder)), FakeTelegram()
        for number in range(IDLE_FILES):
            home.says(f"Look at ticket {number}.", hours=number / 10)
        cost_of(home, *RUN_ONCE)
        print(f"Restart with {IDLE_FILES:,} unchanged files: {cost_of(home, *RUN_ONCE)}")
        telegram.longest_poll = 50
        home.configure(telegram=telegram.settings)
        with home.daemon() as daemon:
            time.sleep(5)
            before, _ = usage(daemon.pid)
            time.sleep(IDLE_SECONDS)
            after, megabytes = usage(daemon.pid)
        telegram.close()
    print(
        f"Idle, with Telegram: {(after - before) / IDLE_SECONDS:.2%} of a core, {megabytes:.0f} MB"
    )


def cost_of(home: Home, *arguments: str) -> Cost:
    """Its memory is the most that it held, sampled ten times a second."""
    started, peak = time.perf_counter(), 0.0
    cpu_before = sum(os.times()[2:4])
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, env=home.env, stderr=subprocess.DEVNULL) as process:
        ended = threading.Thread(target=process.wait)
        ended.start()
        while ended.is_alive():
            with suppress(OSError):
                peak = max(peak, usage(process.pid)[1])
            ended.join(0.1)
    if process.returncode:
        sys.exit(f"{arguments} failed")
    return Cost(sum(os.times()[2:4]) - cpu_before, time.perf_counter() - started, peak)


def usage(pid: int) -> tuple[float, float]:
    """A process's CPU seconds so far, and its resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


if __name__ == "__main__":
    main()
