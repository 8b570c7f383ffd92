"""The full-text index of memories. It copies the files, and is refreshed by scanning them."""

import json
import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice, pairwise, product
from typing import NamedTuple

from lessond.memory.folder import File, MemoryFolder, SubAndKey
from lessond.memory.notes import Layer, Note, Sub, terms
from lessond.store.database import ReadTx, Row, Store, Tx, rows, scalar, stamp, take_rows
from lessond.text.files import signature, signature_of
from lessond.text.redaction import redact
from lessond.text.words import HAN, simplified, words

_JOINED = re.compile(r"(?<![a-z0-9])[a-z0-9]+(?:(?:[-_./][a-z0-9]+)+|[+#]+(?![a-z]))")
_CHARACTER = re.compile(f"[{HAN}]")
_ONE_FILE = "memories WHERE (user, layer, sub, key) = (?, ?, ?, ?)"
_VISIBLE = (
    "user = ?1 AND (?2 = 'null' OR project IS NULL OR project IN (SELECT value FROM json_each(?2)))"
)
_MOST_TERMS = 64
_MOST_ALIKE = 24
_FILES_TO_A_COMMIT = 500  # a large folder must not keep the daemon from writing
# Only a look at every file shows an edit in place. Beyond so many files, a look serves a while.
_FEW_FILES = 500
_LOOK_LASTS_SECONDS = 5


class _Look(NamedTuple):
    folders: list[str | None]
    until: float


class Index:
    def __init__(self, store: Store, folder: MemoryFolder) -> None:
        self._store = store
        self._folder = folder
        self._look = _Look([], 0)

    def search(
        self, query: str, limit: int, now: datetime, projects: list[str] | None = None
    ) -> list[Row]:
        """Find the notes with every term of the query; failing that, any term; or else its text.

        Given `projects`, the notes of all other projects are left out.
        """
        if time.monotonic() > self._look.until or self._folders() != self._look.folders:
            self.refresh(now)
        with self._store.read() as tx:
            for match in _all_then_any(_query_terms(query)):
                if found := self._matching(tx, match, limit, projects):
                    return found
            return rows(
                tx,
                f"SELECT key, sub, layer, content, project FROM memories WHERE {_VISIBLE}"
                " AND instr(lower(key || ' ' || content), lower(?3)) ORDER BY layer LIMIT ?4",
                *(self._folder.user, json.dumps(projects), query.strip(), limit),
            )

    def around(self, notes: Collection[Note], now: datetime) -> set[File]:
        """Find the files that these notes could repeat or contradict, by key and by likeness."""
        if not notes:
            return set()
        self.refresh(now)
        found = {(layer, note.sub, note.key) for note in notes for layer in Layer}
        with self._store.read() as tx:
            for note, layer in product(notes, Layer):
                # Both, since a long file ranks low even when it holds the whole sentence.
                for match in _all_then_any(terms(note.text) & _indexed_terms(note.text)):
                    found.update(islice(self._in_scope(tx, match, layer, note), _MOST_ALIKE))
        return found

    def refresh(self, now: datetime, layers: Collection[Layer] = tuple(Layer)) -> None:
        folders = self._folders()
        on_disk = {
            (layer, sub, key): status
            for layer in layers
            for (sub, key), status in self._folder.files(layer).items()
        }
        with self._store.read() as tx:
            sql = "SELECT layer, sub, key, signature FROM memories WHERE user = ?"
            known = {r[:3]: r[3] for r in tx.select(sql, self._folder.user) if r[0] in layers}
        signatures = {file: signature_of(status) for file, status in on_disk.items()}
        changed = sorted({file for file, _ in known.items() ^ signatures.items()})
        for start in range(0, len(changed), _FILES_TO_A_COMMIT):
            with self._store.write() as tx:
                for file in changed[start : start + _FILES_TO_A_COMMIT]:
                    if file in on_disk:
                        self._put(tx, file, on_disk[file], now)
                    else:
                        _remove(tx, self._folder.user, *file)
        lasts = _LOOK_LASTS_SECONDS if len(on_disk) > _FEW_FILES else 0
        self._look = _Look(folders, time.monotonic() + lasts)

    def first_seen(self) -> dict[SubAndKey, datetime]:
        """When each temporary file was first indexed, as of the last refresh."""
        with self._store.read() as tx:
            sql = "SELECT sub, key, first_seen FROM memories WHERE user = ? AND layer = ?"
            found = rows(tx, sql, self._folder.user, Layer.TEMPORARY)
        return {(Sub(r["sub"]), r["key"]): datetime.fromisoformat(r["first_seen"]) for r in found}

    def _folders(self) -> list[str | None]:
        return [signature(self._folder.directory(layer, sub)) for layer in Layer for sub in Sub]

    def _matching(
        self, tx: ReadTx, match: str, limit: int, projects: list[str] | None
    ) -> list[Row]:
        # Ordered by FTS5 itself, so that only the best few are joined.
        return rows(
            tx,
            "SELECT key, sub, layer, content, project FROM (SELECT m.*, rank FROM memory_terms"
            " CROSS JOIN memories m ON m.id = memory_terms.rowid WHERE memory_terms MATCH ?3"
            f" AND rank MATCH 'bm25(3, 1)' AND {_VISIBLE} ORDER BY rank LIMIT ?4)"
            " ORDER BY rank, layer",
            *(self._folder.user, json.dumps(projects), match, limit),
        )

    def _in_scope(self, tx: ReadTx, match: str, layer: Layer, note: Note) -> Iterator[File]:
        """Yield the matches that apply where the note does."""
        ranked = tx.select(
            "SELECT m.sub, m.key FROM memory_terms CROSS JOIN memories m"
            " ON m.id = memory_terms.rowid WHERE memory_terms MATCH ? AND user = ? AND layer = ?"
            " AND coalesce(project = ?, true) ORDER BY rank",
            *(match, self._folder.user, layer, note.project),
        )
        with closing(ranked):
            yield from ((layer, Sub(sub), key) for sub, key in ranked)

    def _put(self, tx: Tx, file: File, status: os.stat_result, now: datetime) -> None:
        layer, sub, key = file
        note = self._folder.readable(layer, sub, key)
        content = redact(note.text) if note else ""
        tx.conn.execute(
            "INSERT INTO memories (user, layer, sub, key, signature, written, content, project,"
            " first_seen) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"
            " ON CONFLICT (user, layer, sub, key) DO UPDATE"
            " SET (signature, written, content, project) = (?5, ?6, ?7, ?8)",
            (
                *(self._folder.user, *file, signature_of(status), status.st_mtime_ns),
                *(content, note and note.project, stamp(now)),
            ),
        )
        row_id = scalar(tx, f"SELECT id FROM {_ONE_FILE}", self._folder.user, *file)
        tx.conn.execute(
            "REPLACE INTO memory_terms (rowid, key, content) VALUES (?, ?, ?)",
            (row_id, " ".join(_indexed_terms(key)), " ".join(_indexed_terms(content))),
        )


def drop(tx: Tx, user: str, files: Collection[File]) -> None:
    """Take files out now, with the traces that FTS5 would keep until its next merge."""
    for file in files:
        _remove(tx, user, *file)
    tx.conn.execute("INSERT INTO memory_terms (memory_terms) VALUES ('optimize')")


def rebuild_terms(tx: Tx) -> None:
    """Rebuild the FTS5 index from its rows, so that it holds no word of a deleted one."""
    tx.conn.execute("INSERT INTO memory_terms (memory_terms) VALUES ('rebuild')")


def users(tx: ReadTx) -> list[str]:
    return [user for (user,) in tx.select("SELECT DISTINCT user FROM memories")]


def scopes(tx: ReadTx, user: str) -> list[str | None]:
    """The projects that have permanent notes, and None if some hold everywhere."""
    sql = "SELECT DISTINCT project FROM memories WHERE user = ? AND layer = ?"
    return [project for (project,) in tx.select(sql, user, Layer.PERMANENT)]


def newest(tx: ReadTx, user: str, project: str | None, limit: int) -> list[tuple[int, str, str]]:
    """The time, key and text of the latest permanent notes that have exactly this scope."""
    return tx.select(
        "SELECT written, key, content FROM memories WHERE user = ? AND layer = ? AND project IS ?"
        " AND content != '' ORDER BY written DESC LIMIT ?",
        *(user, Layer.PERMANENT, project, limit),
    ).fetchall()


def clear(tx: Tx) -> None:
    tx.conn.execute("DELETE FROM memories")
    tx.conn.execute("DELETE FROM memory_terms")


def _indexed_terms(text: str) -> set[str]:
    # Single characters too: one can be a whole word, and a query may be no longer.
    return words(text) | _compounds(text) | set(_CHARACTER.findall(simplified(text)))


def _query_terms(query: str) -> set[str]:
    """`C++` and `foo-bar` stand for themselves, and not for their parts."""
    return words(_JOINED.sub(" ", query.lower())) | _compounds(query)


def _compounds(text: str) -> set[str]:
    found: set[str] = set()
    for joined in _JOINED.findall(text.lower()):
        parts = re.split(r"[-_./]", joined)
        found.update(map("-".join, pairwise(parts)) if len(parts) > 1 else parts)
    return found


def _all_then_any(wanted: Collection[str]) -> list[str]:
    quoted = [f'"{term}"' for term in sorted(wanted)[:_MOST_TERMS]]
    return list(dict.fromkeys([" AND ".join(quoted), " OR ".join(quoted)] if quoted else []))


def _remove(tx: Tx, user: str, layer: str, sub: str, key: str) -> None:
    for row in take_rows(tx, _ONE_FILE, user, layer, sub, key):
        tx.conn.execute("DELETE FROM memory_terms WHERE rowid = ?", (row["id"],))
