"""How often evolution proposes, against a simulated model whose truth is known.

Everything but the model is the real pipeline with its default settings. Each case has a true score,
the judge adds Gaussian noise to it, and one of the proposer's first three edits is the helpful one.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import fmean

from lessond.config.llm import LlmSettings, Role
from lessond.config.settings import EvolutionSettings
from lessond.evolution.artifacts import Artifacts, RunVerdict
from lessond.evolution.calls import EvolutionJob, Limits
from lessond.evolution.run import Run
from lessond.llm.exchange import Completion, Ending
from lessond.llm.model import Model
from lessond.skills.skill import Skill

NOISE = 10
MEAN_CALLS = 196  # half of the 393 that a run of fixed size took
# Name: the helpful edit's points, the share of cases that get them, and the rates that pass.
WORLDS = {
    "No edit helps": (0, 1, (0, 0.025)),
    "+10 on every case": (10, 1, (0.9, 1)),
    "+40 on a quarter": (40, 0.25, (0.9, 1)),
}
SKILL = """---
name: release-notes
description: Write release notes from a list of changes. Use when asked for a changelog.
---
# Release notes

1. Group the changes under Added, Changed and Fixed.
2. Write one line for each change, and start it with a verb.
3. Leave out refactoring that no user can see.
"""
HELPFUL = "Put breaking changes first."
IDLE = (
    "Name the version.",
    "Give the date.",
    "Link each change.",
    "Sort by area.",
    "Thank authors.",
)


class World:
    """Stands where the provider would, and answers each role from the truth."""

    def __init__(self, seed, points, share):
        self.chance = random.Random(seed)
        self.points, self.share = points, share
        self.edits = list(IDLE)
        self.edits.insert(self.chance.randrange(3), HELPFUL)
        self.truth = {}

    def scenario(self):
        scenario = f"Describe build b{self.chance.getrandbits(64):x}"
        gain = self.points * (self.chance.random() < self.share)
        self.truth[scenario] = self.chance.uniform(25, 50), gain
        return scenario

    def quality(self, skill, scenario):
        base, gain = self.truth[scenario]
        return base + gain * (HELPFUL in skill)

    def judged(self, quality):
        return min(100, max(0, round(self.chance.gauss(quality, NOISE))))

    def call(self, role, budget, request, paid):
        if role is Role.ACTOR:
            reply = {"quality": self.quality(request.system, request.prompt)}
        elif role is Role.JUDGE:
            qualities = enumerate(re.findall(r'"quality": ([\d.]+)', request.prompt), 1)
            reply = {n: {"score": self.judged(float(quality))} for n, quality in qualities}
        elif asked := re.search(r"Write (\d+) cases", request.prompt):
            scenarios = (self.scenario() for _ in range(int(asked[1])))
            reply = {"cases": [{"scenario": s, "good": ["It is useful."]} for s in scenarios]}
        else:
            reply = {"edits": [{"reason": "Simulated.", "replace": f"- {self.edits.pop(0)}"}]}
        paid(1)
        return Completion(json.dumps(reply), Ending.DONE, tokens=1)


class NoAccounts:
    """A ledger that never runs out and a cache that never hits."""

    def spent(self, budget, now):
        return 0

    def get(self, key):
        return None

    def put(self, key, reply, now):
        pass


def lessond(seed, points, share):
    """Return whether the first run proposed, whether it or a retest did, and the first's calls."""
    model = Model(LlmSettings(), {}, NoAccounts(), NoAccounts(), lambda: datetime.now(UTC))
    model._caller = World(seed, points, share)
    # One call at a time, so that the seed decides which of them gets which noise.
    settings = EvolutionSettings(concurrency=1).model_dump(exclude={"schedule", "runner"})
    with tempfile.TemporaryDirectory() as folder:
        job = EvolutionJob(Skill(Path(folder, "release-notes/SKILL.md"), SKILL), Limits(**settings))
        runs = []
        while not runs or runs[-1].awaits_retest:
            artifacts = Artifacts(Path(folder, "artifacts"))
            runs.append(Run(job, model, artifacts).carry_out())
            assert runs[-1].verdict.is_final, runs[-1].reason
            artifacts.keep_results(runs[-1])
    first, last = (run.verdict is RunVerdict.IMPROVED for run in (runs[0], runs[-1]))
    return first, last, runs[0].llm_calls


def usual_recipe(seed, points, share):
    """Five generated cases, three rewrites, and the best is kept if it beats the original."""
    world = World(seed, points, share)
    scenarios = [world.scenario() for _ in range(5)]
    original, *rewrites = (
        fmean(world.judged(world.quality(SKILL + edit, scenario)) for scenario in scenarios)
        for edit in ("", *world.edits[:3])
    )
    return max(rewrites) > original


def meets_target(world, rate, mean_calls):
    *_, (least, most) = WORLDS[world]
    return least <= rate <= most and mean_calls <= MEAN_CALLS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    seeds = range(parser.parse_args().trials)
    print(f"Simulation: judge noise of {NOISE} points, {len(seeds)} seeded trials a row")
    columns = ("usual recipe", "first run", "with retests", "mean calls", "most calls")
    print(f"{'Runs that propose':<20}", *(f"{column:>13}" for column in columns))
    passed = True
    with ProcessPoolExecutor() as pool:
        for name, (points, share, _) in WORLDS.items():
            usual = fmean(usual_recipe(seed, points, share) for seed in seeds)
            runs = pool.map(partial(lessond, points=points, share=share), seeds, chunksize=10)
            first, ever, calls = zip(*runs, strict=True)
            rates = (f"{rate:>13.1%}" for rate in (usual, fmean(first), fmean(ever)))
            print(f"{name:<20}", *rates, f"{fmean(calls):>13.0f} {max(calls):>13}", flush=True)
            passed &= all(meets_target(name, fmean(r), fmean(calls)) for r in (first, ever))
    sys.exit(None if passed else "A target was missed.")


if __name__ == "__main__":
    main()
