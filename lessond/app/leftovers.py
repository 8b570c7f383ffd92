"""The record of what is still to be deleted after a transaction that forgets something."""

from collections.abc import Iterable
from pathlib import Path

from lessond.app import App
from lessond.store import keyvalue
from lessond.store.database import Tx

KEY = "leftovers"


def note(app: App, tx: Tx, paths: Iterable[Path] = (), cases: Iterable[str] = ()) -> None:
    """Have `cleanup.clear` delete these paths in the data folder, and these test cases."""
    noted = keyvalue.get(tx, KEY) or {"paths": [], "cases": []}
    noted["paths"] += (str(path.relative_to(app.folders.data)) for path in paths)
    noted["cases"] += cases
    keyvalue.put(tx, KEY, noted)
