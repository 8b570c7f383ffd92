"""A real `Model` on a real database, for tests."""

from datetime import UTC, datetime

from lessond.config.llm import LlmSettings
from lessond.llm.model import Model
from lessond.store.database import Store
from lessond.store.model_calls import StoredLedger, StoredReplies

NOW = datetime(2026, 3, 4, 12, tzinfo=UTC)


def model_in(folder, env=None, **settings):
    """Models made in one folder share a ledger and a cache, as across a restart."""
    store = Store(folder / "lessond.db")
    ledger, cache = StoredLedger(store), StoredReplies(store)
    return Model(LlmSettings(**settings), env or {}, ledger, cache, lambda: NOW, backoff=0)
