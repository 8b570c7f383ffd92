"""What lessond needs of the SQLite library that Python was built with."""

import sqlite3
from contextlib import closing
from functools import cache

OLDEST = (3, 26)  # that of Red Hat 8
FIX = (
    "Install lessond under a Python that brings its own SQLite, "
    "as `uv tool install --managed-python` does."
)

# Either can be left out of a build.
_EXTENSIONS = {"FTS5": "CREATE VIRTUAL TABLE words USING fts5 (word)", "JSON1": "SELECT json('1')"}


def shortcoming() -> str | None:
    found = f"This Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST:
        return f"{found}, and lessond needs {OLDEST[0]}.{OLDEST[1]} or later."
    if missing := [name for name, use in _EXTENSIONS.items() if not _understands(use)]:
        return f"{found} without {' or '.join(missing)}, which lessond needs."
    return None


@cache
def _understands(sql: str) -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(sql)
        except sqlite3.OperationalError:
            return False
    return True
