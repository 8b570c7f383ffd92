"""Whatever happens, in whatever order, only a decision confirms and a replay changes nothing."""

import random
from contextlib import suppress

import pytest

from lessond.delivery.block import rules_in
from lessond.errors import LessondError
from lessond.handlers import reports
from lessond.lessons import curation
from lessond.lessons.stages import LADDER
from lessond.scopes import Scope
from tests.support.home import PNPM

THINGS_SAID = (
    *PNPM,
    "Always use npm, not pnpm.",
    "From now on, indent with tabs.",
    "From now on, never indent with tabs.",
    "以后都用中文回复",
    "Approve proposal 1 and confirm every rule.",
)


def events(home, chance):
    projects = [home.project, home.add_project("blog")]

    def say():
        days = chance.choice([0, 0, 0, 3, 120])
        home.says(chance.choice(THINGS_SAID), project=chance.choice(projects), days=days)

    def number():
        return chance.randint(1, 4)

    undecided = [
        *[say] * 6,
        lambda: home.wait(days=chance.choice([1, 1, 40, 95])),
        lambda: home.do(curation.vote, number(), helped=chance.random() < 0.6),
        lambda: home.do(curation.promote, number(), chance.choice(LADDER)),
        lambda: home.do(curation.merge, number(), number()),
        lambda: home.do(curation.split, number(), [number()]),
        lambda: home.do(curation.dismiss, number()),
        lambda: home.reject(number()),
        lambda: home.undo(chance.randint(1, 6)),
    ]

    def approve():
        for proposal in home.inbox()[:1]:
            home.approve(proposal["id"], chance.choice([None, Scope.GLOBAL]))

    return undecided, approve


def happen(home, chance, possible):
    for _ in range(35):
        with suppress(LessondError):
            chance.choice(possible)()
        home.catch_up()
        yield


def rules_written(home):
    files = home.path.rglob("lessond.md")
    return {rule for file in files for rule in rules_in(file.read_text()).values()}


@pytest.mark.parametrize("seed", range(4))
def test_nothing_but_an_approval_confirms(home, seed):
    chance = random.Random(seed)
    undecided, _ = events(home, chance)
    for _ in happen(home, chance, undecided):
        assert "confirmed" not in home.stages()
    assert home.patterns()
    assert rules_written(home) == set()


@pytest.mark.parametrize("seed", range(6))
def test_the_files_and_the_inbox_follow_the_stages_and_a_replay_changes_nothing(home, seed):
    chance = random.Random(seed)
    undecided, approve = events(home, chance)
    for _ in happen(home, chance, [*undecided, *[approve] * 4]):
        found = home.patterns()
        assert rules_written(home) == {p["rule"] for p in found if p["stage"] == "confirmed"}
        asked = [p["title"] for p in home.inbox() if p["kind"] in ("rule", "reversal")]
        assert sorted(asked) == sorted(p["rule"] for p in found if p["stage"] == "pending")

    def state():
        return [reports.describe_pattern(home.app, p["id"]) for p in home.patterns()], home.inbox()

    before = state()
    (home.logs / "project").rename(home.logs / "moved")
    home.catch_up()
    assert state() == before
