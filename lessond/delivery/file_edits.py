"""Changes to whole files, as a proposal holds them: made only to the text that was shown.

Our block of rules is not part of that text. It may change between drafting, approval and undo, and
is carried over as it stands.
"""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from lessond.app import App
from lessond.app.inbox import unified_diff
from lessond.delivery.block import block_of, with_block, without_block
from lessond.errors import LessondError
from lessond.store import contents, journal
from lessond.store.database import Tx
from lessond.text.files import decode, encode_like


class FileEdit(TypedDict):
    path: str
    before: str | None  # a digest in `store.contents`, or None for no file
    after: str | None


class StaleProposalError(LessondError):
    def __init__(self, proposal_id: int, path: str) -> None:
        super().__init__(
            f"{path} has changed since proposal {proposal_id} last saw it. Nothing was written, "
            "so that your change is not lost."
        )


def draft(app: App, path: Path, before: bytes | None, text: str) -> FileEdit:
    """An edit from `before` to `text`, saved with the same encoding and line ends."""
    after = encode_like(before or b"", _with_line_ends(text, decode(before or b"")))
    return FileEdit(
        path=str(path),
        before=None if before is None else contents.keep(app.store, before),
        after=contents.keep(app.store, after),
    )


def reverse(edits: Iterable[FileEdit]) -> list[FileEdit]:
    return [FileEdit(path=e["path"], before=e["after"], after=e["before"]) for e in edits][::-1]


def is_stale(app: App, edit: FileEdit) -> bool:
    current, expected = journal.contents(Path(edit["path"])), _fetch(app, edit["before"])
    if current is None or expected is None:
        return current != expected
    return without_block(decode(current)) != without_block(decode(expected))


def plan(app: App, tx: Tx, proposal_id: int, edits: Iterable[FileEdit]) -> None:
    """Plan all of the edits, or raise StaleProposalError."""
    for edit in edits:
        path = Path(edit["path"])
        if is_stale(app, edit):
            raise StaleProposalError(proposal_id, edit["path"])
        current, after = journal.contents(path), _fetch(app, edit["after"])
        if current and after and block_of(decode(current)) != block_of(decode(after)):
            text = with_block(
                without_block(decode(after)), block_of(decode(current)), near_top=True
            )
            after = encode_like(after, text)
        journal.plan(tx, journal.Write(path, current, after), proposal_id)


def take_back(app: App, tx: Tx, proposal_id: int, edits: Iterable[FileEdit]) -> None:
    """Plan the undoing of the edits, and cancel those that could not be made in the first place."""
    unmade = journal.cancel(tx, proposal_id)
    plan(app, tx, proposal_id, reverse(e for e in edits if Path(e["path"]) not in unmade))


def diff(app: App, edits: Iterable[FileEdit]) -> str:
    return "".join(
        unified_diff(Path(e["path"]), text_at(app, e["before"]), text_at(app, e["after"]))
        for e in edits
    )


def text_at(app: App, digest: str | None) -> str:
    return decode(_fetch(app, digest) or b"").replace("\r\n", "\n")


def _fetch(app: App, digest: str | None) -> bytes | None:
    return contents.fetch(app.store, digest) if digest else None


def _with_line_ends(text: str, original: str) -> str:
    """Lines that stay keep their own ends, which may be mixed; new ones follow the first line."""
    if "\r\n" not in original:
        return text
    old, new = original.split("\n"), text.split("\n")
    ending = "\r" if old[0].endswith("\r") else ""
    lines = [line + ending for line in new[:-1]] + new[-1:]
    matcher = difflib.SequenceMatcher(None, [o.removesuffix("\r") for o in old[:-1]], new[:-1])
    for was, now, size in matcher.get_matching_blocks():
        lines[now : now + size] = old[was : was + size]
    return "\n".join(lines)
