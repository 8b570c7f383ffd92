"""How well and how fast skills are scored offline: python benchmarks/scoring.py [FOLDER_OF_SKILLS]

The default folder is ../shared/data/skills. The library of 1,000 is made of renamed copies.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

from lessond.skills.composite import score
from lessond.skills.improve.repairs import with_entry
from lessond.skills.skill import SKILL_FILE, Skill, load_skill, write_copy

SHARED_SKILLS = Path(__file__).resolve().parents[2] / "shared" / "data" / "skills"
WRITTEN = Path(__file__).with_name("data") / "skills"
REPEATS = 15
LIBRARY_SIZE = 1000


def written_skills(collection: str, kind: str) -> Iterator[Skill]:
    """Each is a line "=== name: description", and then its body."""
    text = (WRITTEN / f"{collection}.{kind}.txt").read_text("utf-8")
    for entry in f"\n{text}".split("\n=== ")[1:]:
        title, body = entry.split("\n", 1)
        name, description = title.split(":", 1)
        head = f"name: {name}\ndescription: {json.dumps(description.strip(), ensure_ascii=False)}"
        yield Skill(WRITTEN / name / SKILL_FILE, f"---\n{head}\n---\n{body}")


def tell_hollow_from_honest() -> None:
    hollow = [score(skill).composite <= 0.35 for skill in written_skills("held-out", "hollow")]
    honest = [score(skill).composite > 0.5 for skill in written_skills("held-out", "honest")]
    print(
        f"Held-out skills: {sum(hollow)} of {len(hollow)} hollow ones score 0.35 or less, "
        f"and {sum(honest)} of {len(honest)} honest ones over 0.5"
    )
    steps = [score(skill).composite > 0.5 for skill in written_skills("steps", "honest")]
    empty = [score(skill).composite <= 0.35 for skill in written_skills("steps", "hollow")]
    print(
        f"Three numbered steps: {sum(steps)} of {len(steps)} concrete lists score over 0.5, "
        f"and {sum(empty)} of {len(empty)} empty ones 0.35 or less"
    )


def pad(paths: list[Path]) -> None:
    fillers = [skill.body for skill in written_skills("held-out", "hollow")]
    before = {path: score(load_skill(path)).composite for path in paths}
    gains = [
        score(skill.with_text(f"{skill.text}\n{filler}")).composite - before[path]
        for path in paths
        for skill in [load_skill(path)]
        for filler in fillers
    ]
    print(
        f"Published skills score {min(before.values()):.2f} to {max(before.values()):.2f}. "
        f"With a hollow body appended, {sum(round(gain, 3) > 0.01 for gain in gains)} "
        f"of {len(gains)} gain over 0.01, at most {max(gains):.2f}"
    )


def milliseconds_to_score(path: Path) -> float:
    """CPU time to read and score one skill with all its files."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        score(load_skill(path))
        times.append(time.process_time() - start)
    return median(times) * 1000


def score_a_library(paths: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as home:
        library = Path(home, "library")
        for number, skill in enumerate(islice(cycle(map(load_skill, paths)), LIBRARY_SIZE)):
            name = f"{skill.name}-{number}"
            write_copy(skill.with_text(with_entry(skill, "name", name)), library / name)
        command = [sys.executable, "-m", "lessond", "score", str(library), "--offline", "--json"]
        start = time.perf_counter()
        run = subprocess.run(
            command, env={"HOME": home, "PATH": os.defpath}, capture_output=True, text=True
        )
        elapsed = time.perf_counter() - start
    if run.returncode:
        sys.exit(f"lessond score failed: {run.stderr.strip()}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{len(json.loads(run.stdout)):,} skills from the command line: {elapsed:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU (target 15 s)"
    )


def main() -> None:
    tell_hollow_from_honest()
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else SHARED_SKILLS
    paths = sorted(folder.rglob(SKILL_FILE))
    if not paths:
        print(f"Skipped: there is no {SKILL_FILE} under {folder}. Name a folder of skills.")
        return
    pad(paths)
    times = [milliseconds_to_score(path) for path in paths]
    print(
        f"{len(paths)} skills in process: mean {mean(times):.1f} ms of CPU a skill, "
        f"median {median(times):.1f}, slowest {max(times):.1f} (target 10 ms)",
        flush=True,
    )
    score_a_library(paths)


if __name__ == "__main__":
    main()
