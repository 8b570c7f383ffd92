import sqlite3
from contextlib import closing

import pytest

from lessond.store import keyvalue
from lessond.store.database import Store, StoreError


def test_a_newer_format_is_refused_untouched(tmp_path):
    path = tmp_path / "lessond.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer lessond"):
        Store(path)
    assert path.read_bytes() == before


def test_a_damaged_database_is_reported_and_never_overwritten(tmp_path):
    path = tmp_path / "lessond.db"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="left as it is"):
        Store(path)
    assert path.read_bytes() == b"not a database" * 100


def test_a_full_disk_undoes_the_whole_transaction_and_says_what_to_do(tmp_path):
    store = Store(tmp_path / "lessond.db")
    with pytest.raises(StoreError, match="Free some disk space"), store.write() as tx:
        tx.execute("PRAGMA max_page_count = 1")
        keyvalue.put(tx, "small", 1)
        keyvalue.put(tx, "large", "x" * 1_000_000)
    with store.read() as tx:
        assert keyvalue.get(tx, "small") is None
