import ast
import re
import sqlite3
from pathlib import Path

import pytest

import lessond
from lessond.setup.doctor import examine
from lessond.store import database
from lessond.store.database import StoreError

# From SQLite's release notes, by the version that brought each.
NEWER_SQL = {
    "3.27": r"VACUUM INTO",
    "3.30": r"NULLS (FIRST|LAST)|\) FILTER \(",
    "3.31": r"GENERATED ALWAYS",
    "3.32": r"\biif\(",
    "3.33": r"sqlite_schema|^UPDATE [^(]* FROM ",
    "3.34": r"tokenize.*trigram",
    "3.35": r"RETURNING|ON CONFLICT DO UPDATE|DROP COLUMN|MATERIALIZED",
    "3.37": r"\) STRICT|table_list",
    "3.38": r" ->>? ['?]|unixepoch\(",
    "3.39": r"(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM",
    "3.42": r"'secure-delete'",
    "3.44": r"\b(concat|concat_ws|string_agg)\(",
}


def strings_in(file):
    text = file.read_text()
    if file.suffix == ".sql":
        return text.split(";")
    constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
    return [constant for constant in constants if isinstance(constant, str)]


def test_no_statement_needs_more_than_the_oldest_library_has():
    package = Path(lessond.__file__).parent
    found = [
        (file.name, version, newer[0])
        for file in [*package.rglob("*.py"), *package.rglob("*.sql")]
        for text in strings_in(file)
        if re.search(r"\b(SELECT|INSERT|UPDATE|DELETE|TABLE|PRAGMA|VACUUM|RETURNING)\b", text)
        for version, sql in NEWER_SQL.items()
        if (newer := re.search(sql, text))
    ]
    assert found == []


@pytest.mark.parametrize("lack", ["needs 3.26 or later", "without FTS9"])
def test_a_library_that_cannot_serve_is_refused_with_the_fix(home, monkeypatch, lack):
    if "FTS9" in lack:
        use = "CREATE VIRTUAL TABLE words USING fts9 (word)"
        monkeypatch.setitem(database._EXTENSIONS, "FTS9", use)
    else:
        monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(StoreError, match=f"{lack}.*uv tool install"):
        home.catch_up()
    assert not (home.data / "lessond.db").exists()
    monkeypatch.setenv("HOME", str(home.path))
    (failed,) = [finding for finding in examine() if finding.status == "fail"]
    assert (lack in failed.detail, "uv tool install" in failed.fix) == (True, True)
