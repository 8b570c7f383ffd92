import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from lessond.config.llm import Budget, Role
from lessond.llm.errors import BudgetSpentError
from lessond.store.database import Store
from lessond.store.model_calls import (
    StoredLedger,
    StoredReplies,
    forget_replies,
    prune,
    spend_by_role,
)

at = datetime.fromisoformat
NOW = at("2026-03-04T12:00-05:00")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "lessond.db")


@pytest.fixture
def in_new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def test_a_reservation_counts_until_it_is_settled_even_across_a_restart(store):
    entry = StoredLedger(store).reserve(Role.DETECT, Budget.DAILY, 800, 1000, NOW)
    ledger = StoredLedger(Store(store.path))
    with pytest.raises(BudgetSpentError):
        ledger.reserve(Role.DETECT, Budget.DAILY, 201, 1000, NOW)
    ledger.settle(entry, 50)
    assert ledger.spent(Budget.DAILY, NOW) == 50


def test_racing_reservations_never_pass_the_limit(store):
    ledger = StoredLedger(store)
    with ThreadPoolExecutor(8) as pool:
        tries = [
            pool.submit(ledger.reserve, Role.ACTOR, Budget.DAILY, 100, 1000, NOW) for _ in range(30)
        ]
    assert sum(isinstance(attempt.exception(), BudgetSpentError) for attempt in tries) == 20
    assert ledger.spent(Budget.DAILY, NOW) == 1000


@pytest.mark.usefixtures("in_new_york")
@pytest.mark.parametrize(
    ("budget", "first_minute", "last_minute"),
    [
        (Budget.DAILY, "2026-03-04T00:00-05:00", "2026-03-04T23:59-05:00"),
        (Budget.DAILY, "2026-03-08T00:00-05:00", "2026-03-08T23:59-04:00"),  # 23 hours long
        (Budget.EVOLUTION, "2026-03-08T00:00-05:00", "2026-03-14T23:59-04:00"),  # from Sunday
    ],
)
def test_a_budget_runs_for_a_local_day_or_week(store, budget, first_minute, last_minute):
    ledger, minute = StoredLedger(store), timedelta(minutes=1)
    first, last = at(first_minute), at(last_minute)
    ledger.reserve(Role.JUDGE, budget, 70, 100, first)
    moments = (first - minute, first, last, last + minute)
    assert [ledger.spent(budget, now) for now in moments] == [0, 70, 70, 0]


def test_spend_is_shown_by_budget_and_role(store):
    ledger = StoredLedger(store)
    for role in (Role.DETECT, Role.DETECT, Role.JUDGE):
        ledger.reserve(role, Budget.DAILY, 10, 100, NOW)
    ledger.reserve(Role.JUDGE, Budget.EVOLUTION, 5, 100, NOW)
    ledger.settle(ledger.reserve(Role.ACTOR, Budget.EVOLUTION, 5, 100, NOW), 0)
    with store.read() as tx:
        assert spend_by_role(tx, NOW) == {
            "daily": {"detect": 20, "judge": 10},
            "evolution": {"judge": 5},
        }


def test_replies_last_a_month_unless_forgotten(store):
    replies = StoredReplies(store)
    replies.put("old", "a", NOW - timedelta(days=31))
    replies.put("recent", "b", NOW - timedelta(days=29))
    with store.write() as tx:
        prune(tx, NOW)
    assert (replies.get("old"), replies.get("recent")) == (None, "b")
    with store.write() as tx:
        forget_replies(tx)
    assert replies.get("recent") is None
