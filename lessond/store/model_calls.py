"""The tokens that model calls have cost, and the cache of their replies."""

from datetime import datetime, time, timedelta

from lessond.config.llm import Budget, Role
from lessond.store.database import ReadTx, Store, Tx, rows, scalar, stamp

_KEEP = timedelta(days=30)


class StoredLedger:
    def __init__(self, store: Store) -> None:
        self._store = store

    def reserve(self, role: Role, budget: Budget, tokens: int, limit: int, now: datetime) -> int:
        from lessond.llm.errors import BudgetSpentError  # here, so that `status` starts quickly

        with self._store.write() as tx:
            left = max(0, limit - spent(tx, budget, now))
            if tokens > left:
                raise BudgetSpentError(budget, tokens, left)
            insert = "INSERT INTO spend (at, role, budget, tokens) VALUES (?, ?, ?, ?)"
            return tx.execute(insert, [stamp(now), role, budget, tokens]).lastrowid or 0

    def settle(self, entry: int, tokens: int) -> None:
        with self._store.write() as tx:
            if tokens:
                tx.execute("UPDATE spend SET tokens = ? WHERE id = ?", [tokens, entry])
            else:
                tx.execute("DELETE FROM spend WHERE id = ?", [entry])

    def spent(self, budget: Budget, now: datetime) -> int:
        with self._store.read() as tx:
            return spent(tx, budget, now)


class StoredReplies:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, key: str) -> str | None:
        with self._store.read() as tx:
            reply: str | None = scalar(tx, "SELECT reply FROM replies WHERE key = ?", key)
        return reply

    def put(self, key: str, reply: str, now: datetime) -> None:
        with self._store.write() as tx:
            tx.execute(
                "INSERT OR REPLACE INTO replies (key, at, reply) VALUES (?, ?, ?)",
                [key, stamp(now), reply],
            )


def spent(tx: ReadTx, budget: Budget, now: datetime) -> int:
    return sum(_spend(tx, budget, now).values())


def spend_by_role(tx: ReadTx, now: datetime) -> dict[str, dict[str, int]]:
    """Sum the current day and week: `{"daily": {"detect": 1200}, "evolution": {}}`."""
    return {budget.value: _spend(tx, budget, now) for budget in Budget}


def forget_replies(tx: Tx) -> None:
    """Empty the cache. A reply may hold deleted text in other words, so no search would do."""
    tx.execute("DELETE FROM replies")


def prune(tx: Tx, now: datetime) -> None:
    cutoff = stamp(now - _KEEP)
    tx.execute("DELETE FROM replies WHERE at < ?", [cutoff])
    tx.execute("DELETE FROM spend WHERE at < ?", [cutoff])


def _spend(tx: ReadTx, budget: Budget, now: datetime) -> dict[str, int]:
    found = rows(
        tx,
        "SELECT role, sum(tokens) AS tokens FROM spend "
        "WHERE budget = ? AND at >= ? AND at < ? GROUP BY role",
        budget,
        *map(stamp, _period(budget, now)),
    )
    return {row["role"]: row["tokens"] for row in found}


def _period(budget: Budget, now: datetime) -> list[datetime]:
    """The start and end of the local day, or of the local week."""
    first, days = now.astimezone().date(), 1
    if budget is Budget.EVOLUTION:
        # From Sunday, so that the weekly run finds a full budget even when it starts late.
        first, days = first - timedelta(days=first.isoweekday() % 7), 7
    return [datetime.combine(day, time()).astimezone() for day in (first, first + timedelta(days))]
