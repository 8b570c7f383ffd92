import os
from functools import partial

import pytest

from lessond import processes
from lessond.skills import composite
from lessond.skills.composite import ScoringOptions
from lessond.skills.dimensions.triggers import InstalledSkills
from tests.skills.samples import ENGLISH, HONEST, skill_of


@pytest.fixture
def scored(tmp_path, monkeypatch):
    """Scores a folder in which one skill is too large and another has an installed rival."""
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(composite, "_SKILLS_TO_A_TASK", 4)
    for name, text in {"huge": "x" * 2_000_000, "postgres-migrations": ENGLISH, **HONEST}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(text)
    files = sorted(tmp_path.glob("*/SKILL.md"))
    rival = skill_of(ENGLISH.replace("name: postgres-migrations", "name: pg-changes"))
    options = ScoringOptions(InstalledSkills([rival]))

    def scored(*, helpers_from):
        monkeypatch.setattr(composite, "WORTH_HELPERS_FROM", helpers_from)
        return list(map(repr, composite.score_each(files, options, None)))

    return scored


def test_helpers_change_nothing_but_the_speed(scored, monkeypatch):
    alone = scored(helpers_from=1000)
    assert sum("over the limit" in result for result in alone) == 1
    assert sum("same ground as pg-changes" in result for result in alone) == 1
    # A helper imports its own copy, so this fails only what is scored here.
    monkeypatch.setattr(composite, "score", None)
    assert scored(helpers_from=1) == alone


def test_what_a_helper_dies_on_is_scored_without_it(scored, monkeypatch):
    monkeypatch.setattr(processes, "_end_with_parent", partial(os._exit, 1))
    assert scored(helpers_from=1) == scored(helpers_from=1000)
