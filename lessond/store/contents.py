"""Versions of the user's files that a proposal needs, kept by digest in a private folder.

They are not in the database, because a file must come back byte for byte, secrets and all. A copy
is made in the transaction that names it, and is deleted only by `sweep`, once nothing committed
names it.
"""

import hashlib
import re
from pathlib import Path

from lessond.store.database import ReadTx, Store, StoreError
from lessond.store.own_files import write_privately
from lessond.text.files import signature

_DIGEST = re.compile(r'"([0-9a-f]{64})"')


def keep(store: Store, data: bytes) -> str:
    """Save a copy and return its digest. Call it in the transaction that stores the digest."""
    digest = hashlib.sha256(data).hexdigest()
    folder_of(store).mkdir(mode=0o700, exist_ok=True)
    write_privately(folder_of(store) / digest, data)
    return digest


def fetch(store: Store, digest: str) -> bytes:
    path = folder_of(store) / digest
    try:
        return path.read_bytes()
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from error


def sweep(store: Store) -> None:
    """Delete the copies that no proposal names, with any that a killed command left."""
    with store.read() as tx:
        found = {path.name: path for path in folder_of(store).glob("*")}
        spare = (
            {name: signature(found[name]) for name in found.keys() - _named(tx)} if found else {}
        )
    if not spare:
        return
    # Taking the write lock waits for a transaction that has made a copy and is yet to name it.
    with store.write() as tx:
        named = _named(tx)
    for name in spare.keys() - named:
        if signature(found[name]) == spare[name]:
            found[name].unlink(missing_ok=True)


def folder_of(store: Store) -> Path:
    return store.path.with_name("contents")


def _named(tx: ReadTx) -> set[str]:
    found = tx.select("SELECT details FROM proposals WHERE length(details) > 64")
    return {digest for (details,) in found for digest in _DIGEST.findall(details)}
