"""corrections.md: entries under date headings, each a heading with fields or a timed bullet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lessond.lessons.imports.entries import (
    LONGEST_TEXT,
    BadEntryError,
    JournalEntry,
    entry_id,
    named_field,
    repeats,
)
from lessond.lessons.lesson import LessonType, lesson_from
from lessond.scopes import Scope
from lessond.text.dates import aware, has_date, has_time, read_moment
from lessond.text.markdown import Line, LineShape

_ALIASES = {
    **dict.fromkeys(("纠正", "更正", "修正", "纠正内容"), "correction"),
    **dict.fromkeys(("次数", "计数"), "count"),
    **dict.fromkeys(("确认", "已确认"), "confirmed"),
    **dict.fromkeys(("行动", "操作"), "action"),
    "类型": "type",
}
_TYPES = {
    LessonType.PROJECT: re.compile(r"\bproject|项目", re.I),
    LessonType.FORMAT: re.compile(r"format|style|格式|风格", re.I),
    LessonType.TECHNICAL: re.compile(r"technical|技术", re.I),
    LessonType.COMMUNICATION: re.compile(r"communication|沟通", re.I),
    LessonType.PERSON: re.compile(r"\bperson\b", re.I),
}
_STAMPED = re.compile(r"\[([^\]]{4,40})\](?!\() ?(.*)")
_TEMPLATE = re.compile("HH:MM|YYYY")
_QUOTED = re.compile(r'["“「]([^"“”「」]*)["”」]')
_ARROW = re.compile(r"→|[-=]>")
_CHANGE = re.compile(r"changed:? (?:from )?(.+?) ?(?:→|[-=]>) ?(.*[^ .。])[ .。]*", re.I)
_YES = re.compile(r"\W*(?:yes|true|confirmed|是|已确认)", re.I)
_NO = re.compile(r"\W*(?:no\b(?! ?[(,]? ?(?:yet|pending))|rejected|declined|否|拒绝)", re.I)
_PROMOTED = re.compile(r"(?:^|[→>(（,;] ?)(?:promoted|已[晋提]升)", re.I)
_SELF_MADE = re.compile(r"self[- ]?(?:reflect|correct|review|note)|自我?反思|自我纠正|自省", re.I)


@dataclass
class CorrectionEntry:
    """An entry as it is written."""

    line: int
    day: str  # the heading that should hold its date
    stamp: str  # its own time, perhaps with a date
    title: str = ""
    fields: dict[str, str] = field(default_factory=dict)

    def entry(self) -> JournalEntry:
        wording = self.fields.get("correction", "").strip()
        if quoted := _QUOTED.fullmatch(wording):
            wording = quoted[1].strip()
        if not re.search(r"\w", wording):
            raise BadEntryError('neither a "Correction:" field nor "- [HH:MM] text"')
        moment = read_moment(self.stamp if has_date(self.stamp) else self.day, self.stamp)
        label = self.fields.get("type", self.title)
        type = next((type for type, cue in _TYPES.items() if cue.search(label)), None)
        scope = Scope.PROJECT if type is LessonType.PROJECT else None
        answer, count = self.fields.get("confirmed", ""), self.fields.get("count", "")
        declined = bool(_NO.match(answer))
        promoted = _PROMOTED.search(count) or _PROMOTED.search(self.fields.get("action", ""))
        return JournalEntry(
            id=entry_id(moment.isoformat(), wording),
            at=aware(moment),
            last_seen=aware(moment),
            lesson=lesson_from(_imperative(wording[:LONGEST_TEXT]), type, scope),
            text=wording[:LONGEST_TEXT],
            count=repeats(count or "".join(re.findall(r"\d{1,9} ?/", answer)[:1])),
            confirmed=bool(_YES.match(answer) or promoted) and not declined,
            declined=declined,
            from_user=not _SELF_MADE.search(f"{self.title} {label}"),
        )


def find_corrections(lines: Iterable[Line]) -> list[CorrectionEntry]:
    """Collect everything that looks like an entry, whether or not it can be read."""
    found: list[CorrectionEntry] = []
    for heading, day, body in _blocks(lines):
        found += _entries_under(heading, day, body)
    return [each for each in found if not _TEMPLATE.search(each.day + each.stamp)]


def _blocks(lines: Iterable[Line]) -> Iterator[tuple[Line, str, list[Line]]]:
    """Yield each heading, with the heading that dates it and the lines below it."""
    heading = day = Line(1, LineShape.HEADING, "")
    body: list[Line] = []
    for line in lines:
        if line.shape is not LineShape.HEADING:
            body.append(line)
            continue
        yield heading, day.text, body
        heading, body = line, []
        ends_the_day = line.level <= max(day.level, 2) and not has_time(line.text)
        if has_date(line.text) or ends_the_day:
            day = line
    yield heading, day.text, body


def _entries_under(heading: Line, day: str, body: list[Line]) -> list[CorrectionEntry]:
    title = heading.text
    timed = has_time(title)
    entries = [CorrectionEntry(heading.number, day, title, title)] if timed else []
    wrapping, last_number = "", 0  # the field that the very next line would continue
    for line in body:
        stamped = _STAMPED.fullmatch(line.text) if line.shape is LineShape.ITEM else None
        is_outer_item = line.shape is LineShape.ITEM and line.level == 1
        if stamped and (has_time(stamped[1]) or has_date(stamped[1])):
            wrapping = "correction"
            entries.append(
                CorrectionEntry(line.number, day, stamped[1], fields={wrapping: stamped[2]})
            )
        elif line.shape is not LineShape.ROW and (named := named_field(line.text, _ALIASES)):
            wrapping, value = named
            if wrapping == "correction" and (not entries or wrapping in entries[-1].fields):
                entries.append(CorrectionEntry(line.number, day, title, title))
            if entries:
                entries[-1].fields.setdefault(wrapping, value)
        elif entries and wrapping and line.number == last_number + 1 and not is_outer_item:
            if len(entries[-1].fields[wrapping]) < LONGEST_TEXT:
                entries[-1].fields[wrapping] += " " + line.text
        else:
            wrapping = ""
            is_dated_row = line.shape is LineShape.ROW and has_date(line.text)
            if not timed and (is_dated_row or (is_outer_item and has_date(title))):
                entries.append(CorrectionEntry(line.number, day, ""))  # to be reported as skipped
        last_number = line.number
    return entries


def _imperative(wording: str) -> str:
    """Turn "Changed X → Y" into "Use Y instead of X", and leave anything else alone."""
    change = _CHANGE.fullmatch(wording) if len(_ARROW.findall(wording)) == 1 else None
    if not change:
        return wording
    old, new = change.groups()
    what, named, was = old.partition(" from ")
    return f"Use {new} instead of {was} for {what}" if named else f"Use {new} instead of {old}"
