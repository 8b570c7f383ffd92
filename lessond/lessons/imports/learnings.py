"""LEARNINGS.md: entries headed `[LRN-YYYYMMDD-XXX] category`, with fields and subsections."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lessond.lessons.imports.entries import (
    LONGEST_TEXT,
    BadEntryError,
    JournalEntry,
    entry_id,
    field_name,
    named_field,
    repeats,
)
from lessond.lessons.lesson import LONGEST_RULE, lesson_from
from lessond.text.dates import aware, has_date, read_moment
from lessond.text.markdown import Line, LineShape

_ALIASES = {
    **dict.fromkeys(("摘要", "概要", "总结", "内容"), "summary"),
    **dict.fromkeys(("详情", "细节"), "details"),
    **dict.fromkeys(("suggested-action", "建议操作", "建议行动", "建议修复", "建议"), "action"),
    **dict.fromkeys(("记录时间", "时间"), "logged"),
    "状态": "status",
    "来源": "source",
}
_PROSE_PARTS = ("summary", "details", "action")
_METADATA = ("logged", "status", "source", "recurrence-count", "first-seen", "last-seen")
_HEADING = re.compile(r"\[?(LRN-[\w-]+)\]?[ :：—-]*(.*)", re.I)
_CORRECTION = re.compile(r"\W*(?:user[ _])?correction|\W*(?:用户)?[纠更]正", re.I)
_USER_SOURCE = re.compile(r"\W*(?:user|用户)", re.I)
_AGENT_SOURCE = re.compile(r"\W*(?:error|self|agent|tool|simplify|investigat|错误|自)", re.I)
_PRESCRIBES = re.compile(
    r"\b(?:uses?|should|must|always|never|prefers?|avoid|don't|do not|instead)\b|, not "
    r"|应该?|必须|不要|统一|一律|禁止|使用",
    re.I,
)


@dataclass
class Learning:
    """An entry as it is written."""

    line: int
    label: str  # LRN-…, which two projects may both have used
    category: str
    fields: dict[str, str] = field(default_factory=dict)
    parts: dict[str, list[str]] = field(default_factory=dict)

    def entry(self) -> JournalEntry:
        if not self.label:
            raise BadEntryError("the heading has no [LRN-YYYYMMDD-XXX] id")
        summary, details, action = map(self._part, _PROSE_PARTS)
        if not re.search(r"\w", summary or action):
            raise BadEntryError("no Summary")
        logged = read_moment(self.fields.get("logged") or self.label)
        seen = [
            aware(read_moment(day))
            for name in ("first-seen", "last-seen")
            if (day := self.fields.get(name))
        ]
        # These two are bare days, so on the day of logging they say less than Logged does.
        moments = [aware(logged), *(day for day in seen if day.date() != logged.date())]
        status = re.sub("[^a-z]", "", self.fields.get("status", "").lower())
        return JournalEntry(
            id=entry_id(self.label, logged.isoformat(), summary or action),
            at=min(moments),
            last_seen=max(moments),
            lesson=lesson_from(_rule(summary, action)),
            text="\n".join(filter(None, (summary, details, action)))[:LONGEST_TEXT],
            count=repeats(self.fields.get("recurrence-count", "")),
            confirmed=status.startswith("promoted"),
            declined=status.startswith("wontfix"),
            from_user=self._is_from_user(),
        )

    def _part(self, name: str) -> str:
        return " ".join(self.parts.get(name, [])) or self.fields.get(name, "")

    def _is_from_user(self) -> bool:
        """Any category but a correction is the agent's own note, unless it credits the user."""
        source = self.fields.get("source", "")
        if _CORRECTION.match(self.category):
            return not _AGENT_SOURCE.match(source)
        return bool(_USER_SOURCE.match(source))


def find_learnings(lines: Iterable[Line]) -> list[Learning]:
    """Collect everything that looks like an entry, whether or not it can be read."""
    found: list[Learning] = []
    current: Learning | None = None
    level, part = 2, ""
    for line in lines:
        if line.shape is not LineShape.HEADING:
            if current:
                _add(current, part, line)
        elif heading := _HEADING.fullmatch(line.text):
            current, level, part = Learning(line.number, heading[1], heading[2]), line.level, ""
            if "YYYY" not in current.label:
                found.append(current)
        elif current and (line.level > level or field_name(line.text, _ALIASES) in _PROSE_PARTS):
            part = field_name(line.text, _ALIASES)
        else:
            current = None
            if has_date(line.text):
                found.append(Learning(line.number, "", ""))  # to be reported as skipped
    return found


def _add(learning: Learning, part: str, line: Line) -> None:
    named = named_field(line.text, _ALIASES)
    is_metadata = named is not None and named[0] in _METADATA
    if part in _PROSE_PARTS and not is_metadata:
        learning.parts.setdefault(part, []).append(line.text)
    elif named:
        learning.fields.setdefault(*named)


def _rule(summary: str, action: str) -> str:
    """A summary often tells only what went wrong; the suggested action then completes it."""
    if not summary or len(action) < 5 or _PRESCRIBES.search(summary):
        return summary or action
    both = f"{summary} {action}" if summary[-1] in ".!。！" else f"{summary} — {action}"
    return both if len(both) <= LONGEST_RULE else summary
