"""Edits to whole lines of a skill. They never overlap, so any of them can be left out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher


@dataclass(frozen=True)
class SkillEdit:
    line: int  # of the original, counted from 0
    old: str
    new: str
    reason: str

    @property
    def end(self) -> int:
        return self.line + len(lines_of(self.old))

    @property
    def added(self) -> str:
        return _lines_missing_from(self.old, self.new)

    @property
    def removed(self) -> str:
        return _lines_missing_from(self.new, self.old)


class UnplacedEditError(ValueError):
    pass


def lines_of(text: str) -> list[str]:
    # Not splitlines, which also cuts at form feeds and U+2028.
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def applied(original: str, edits: Iterable[SkillEdit]) -> str:
    return "".join(piece.new for piece in _pieces(original, edits))


def with_replacement(
    original: str, edits: Sequence[SkillEdit], find: str, new: str, reason: str
) -> tuple[SkillEdit, ...]:
    """Replace `find` in the edited text, or append if it is empty. Edits that it touches merge."""
    pieces = _pieces(original, edits)
    text = "".join(piece.new for piece in pieces)
    if not find.strip():
        parting = "" if text.endswith("\n") else "\n"
        appended = SkillEdit(len(lines_of(original)), "", parting + new.rstrip("\n") + "\n", reason)
        return (*edits, appended)
    start, end = _place(text, find)
    touched, offset = [], 0
    for index, piece in enumerate(pieces):
        if offset < end and offset + len(piece.new) > start:
            touched.append((index, offset, offset + len(piece.new)))
        offset += len(piece.new)
    (first, begins, _), (last, _, ends) = touched[0], touched[-1]
    merged = pieces[first : last + 1]
    reasons = dict.fromkeys(filter(None, [*(piece.reason for piece in merged), reason]))
    rewritten = text[begins:start] + new + text[end:ends]
    if rewritten and not rewritten.endswith("\n") and ends < len(text):
        rewritten += "\n"
    old = "".join(piece.old for piece in merged)
    pieces[first : last + 1] = [SkillEdit(merged[0].line, old, rewritten, " ".join(reasons))]
    return tuple(piece for piece in pieces if piece.old != piece.new)


def rebased(edits: Iterable[SkillEdit], original: str, current: str) -> list[SkillEdit] | None:
    """Move the edits to fit a text that has changed. None means that a change touches one."""
    matcher = SequenceMatcher(None, lines_of(original), lines_of(current), autojunk=False)
    moved = []
    for edit in edits:
        for was, now, size in matcher.get_matching_blocks():
            if size and was <= edit.line and edit.end <= was + size:
                moved.append(replace(edit, line=edit.line - was + now))
                break
        else:
            return None
    return moved


def _pieces(original: str, edits: Iterable[SkillEdit]) -> list[SkillEdit]:
    """Cover the whole text with edits, by adding one that changes nothing for each other line."""
    same = [SkillEdit(number, line, line, "") for number, line in enumerate(lines_of(original))]
    pieces: list[SkillEdit] = []
    reached = 0
    for edit in edits:
        pieces += [*same[reached : edit.line], edit]
        reached = edit.end
    return pieces + same[reached:]


def _place(text: str, find: str) -> tuple[int, int]:
    # Models copy words faithfully, but not always the space between them.
    for pattern in (re.escape(find), r"\s+".join(map(re.escape, find.split()))):
        match [found.span() for found in re.finditer(pattern, text)]:
            case [only]:
                return only
            case [_, *_]:
                raise UnplacedEditError(f"{find[:60]!r} occurs more than once in the skill.")
    raise UnplacedEditError(f"{find[:60]!r} is not in the skill.")


def _lines_missing_from(other: str, text: str) -> str:
    known = {line.strip() for line in lines_of(other)}
    return "".join(line for line in lines_of(text) if line.strip() not in known)
