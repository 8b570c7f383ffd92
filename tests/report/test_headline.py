"""The first line claims no more than the conversations show."""

import pytest

from lessond.lessons import curation
from lessond.report.contents import gather
from tests.report.reading import read
from tests.support.home import PNPM


@pytest.fixture
def ruled(home):
    home.approve(home.keeps_saying())
    home.wait(days=1)
    return home


def work(home, conversations, repeats=0):
    for _ in range(conversations - repeats):
        home.says("Add a date picker.", ran="pnpm add picker")
    for wording in PNPM[:repeats]:
        home.says(wording)
    home.catch_up()


def title(home):
    return gather(home.app).headline.title


def test_before_any_rule_it_says_what_comes_next(home):
    assert title(home) == "Nothing has been read yet."
    work(home, 1)
    assert title(home) == "No rules yet."
    home.keeps_saying()
    assert title(home) == "No rules yet, and 1 proposal to decide."


def test_four_quiet_conversations_are_not_enough_and_five_are(ruled):
    work(ruled, 4)
    assert title(ruled) == "It is too early to judge your rule."
    assert "Not enough evidence Before 3 in 3 Since 0 in 4" in read(ruled, "rules")
    work(ruled, 1)
    assert title(ruled) == "No repeat detected for your rule."
    assert "No repeat detected Before 3 in 3 Since 0 in 5" in read(ruled, "rules")


@pytest.mark.parametrize(("repeats", "standing"), [(1, "Repeated once"), (2, "Ignored")])
def test_a_repeated_rule_is_never_counted_as_holding(ruled, repeats, standing):
    work(ruled, 9, repeats)
    assert title(ruled) == "No rule has been shown to hold yet."
    assert f"{standing} Before 3 in 3 Since {repeats} in 9" in read(ruled, "rules")


def test_a_repeat_to_an_agent_without_the_rule_is_told_apart(ruled):
    work(ruled, 5)
    ruled.says(PNPM[0], conversation="elsewhere")
    ruled.catch_up()
    with ruled.app.store.write() as tx:
        for table in ("turns", "sightings", "subjects"):
            tx.execute(f"UPDATE {table} SET agent = 'codex' WHERE conversation = 'elsewhere'")
    assert "1 repeated where it was never loaded" in gather(ruled.app).headline.detail
    assert "never loaded in 1 more conversation, with 1 repeat" in read(ruled, "rules")


def test_good_news_does_not_hide_bad(ruled):
    ruled.approve(ruled.orders("never push to main."))
    ruled.do(curation.vote, ruled.patterns()[-1]["id"], helped=False)
    work(ruled, 5)
    assert str(gather(ruled.app).headline) == (
        "No repeat detected for 1 of your 2 rules. The rest: 1 flagged for a closer look."
    )
    rules = read(ruled, "rules")
    assert rules.index("push to main") < rules.index("pnpm")
