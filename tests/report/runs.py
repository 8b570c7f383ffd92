"""The record of an evolution run, without the model calls that would earn it."""

from dataclasses import replace

from lessond.evolution import records
from lessond.store.database import stamp


def record_run(home, **differences):
    at = stamp(home.now())
    run = records.PastRun(
        id=at,
        at=at,
        skill="deploy",
        path=str(home.path / "SKILL.md"),
        folder="deploy",
        version="",
        evidence="",
        verdict="improved",
        reason="The edits gave +17.5 points on 24 held-out cases, more than noise explains.",
        baseline=61.0,
        best=78.5,
        p_value=0.004,
        llm_calls=212,
        tokens=340_000,
        diff="",
        proposal=None,
    )
    with home.app.store.write() as tx:
        records.record(tx, replace(run, **differences))
