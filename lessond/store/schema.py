"""The database's migrations.

A released migration is never edited. To change the format, add one here and raise
`SCHEMA_VERSION` in database.py.
"""

import hashlib
import os
from importlib.resources import files

from sqlite_utils import Database, Migrations

from lessond.text.redaction import redact
from lessond.text.similarity import stance_term

migrations = Migrations("lessond")


@migrations()
def version_1(db: Database) -> None:
    _run_scripts(db, 1)


@migrations()
def version_2(db: Database) -> None:
    _run_scripts(db, 2)
    for (path,) in db.execute("SELECT path FROM logs").fetchall():
        key = hashlib.sha256(path).digest()[:16].hex().encode()
        db.execute("UPDATE logs SET path = ? WHERE path = ?", [key, path])
    _redact_again(db)
    # Format 1 took a file that had gone, as after `git clean`, for the deletion of its rules.
    deleted = (
        "SELECT id, path FROM deliveries WHERE state = 'deleted' AND path NOT LIKE '%/SKILL.md'"
    )
    for delivery_id, path in db.execute(deleted).fetchall():
        if not os.path.exists(path):
            db.execute("UPDATE deliveries SET state = 'adding' WHERE id = ?", [delivery_id])
    wordings = "SELECT id, rule FROM patterns UNION SELECT pattern_id, rule FROM sightings"
    for pattern_id, rule in db.execute(wordings).fetchall():
        if rule:
            sql = "INSERT OR IGNORE INTO pattern_terms VALUES (?, ?)"
            db.execute(sql, [stance_term(rule), pattern_id])


def _redact_again(db: Database) -> None:
    """Redact the stored text again, since format 1 caught fewer kinds of secret."""
    db.conn.create_function("redact", 1, lambda text: text and redact(text))
    for table, columns in {
        "turns": ("text", "previous"),
        "sightings": ("quote", "previous"),
        "skill_corrections": ("text", "previous", "request"),
    }.items():
        db.execute(f"UPDATE {table} SET {', '.join(f'{c} = redact({c})' for c in columns)}")
    db.execute("DELETE FROM replies WHERE reply != redact(reply)")
    db.execute("UPDATE memories SET signature = '' WHERE content != redact(content)")


def _run_scripts(db: Database, version: int) -> None:
    for script in sorted(files(__package__).joinpath(f"version_{version}").iterdir(), key=str):
        db.executescript(script.read_text("utf-8"))
    db.execute(f"PRAGMA user_version = {version}")
