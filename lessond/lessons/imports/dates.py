"""Dates and times as people and agents write them. An ambiguous one is refused, never guessed."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

from lessond.lessons.imports.entries import BadEntryError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})"
_DATES = [
    re.compile(rf"(?<!\d){spelling}(?!\d)", re.IGNORECASE)
    for spelling in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?{_DAY}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
        rf"{_DAY}[ -]{_MONTH},?[ -]{_YEAR}",
        rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
    )
]
_TIME = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?)[:：](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?!\d)"
    r"(?: ?(?P<half>[ap])m\b)?"
    r"(?: ?(?P<utc>z|utc|gmt)\b)?(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?\b)?",
    re.IGNORECASE,
)
_YEARS = range(1971, 2200)


def has_date(text: str) -> bool:
    return any(spelling.search(text) for spelling in _DATES)


def has_time(text: str) -> bool:
    return bool(_TIME.search(text))


def read_moment(day_text: str, time_text: str | None = None) -> datetime:
    """The moment as written: midnight without a time, and naive without a zone."""
    return datetime.combine(_day(day_text), _time(day_text if time_text is None else time_text))


def aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.astimezone()


def _day(text: str) -> date:
    candidates = [found for spelling in _DATES if (found := spelling.search(text))]
    if not candidates:
        raise BadEntryError(f'no date in "{text[:40]}"; write it as YYYY-MM-DD')
    found = min(candidates, key=lambda each: each.start())
    if "first" in found.groupdict():
        month, day = sorted((int(found["first"]), int(found["second"])))
        if month < day <= 12:
            raise BadEntryError(f"{found[0]} could be day or month first; write it as YYYY-MM-DD")
    else:
        name, day = found["month"].casefold(), int(found["day"])
        month = int(name) if name.isdecimal() else _MONTHS.index(name) + 1
    if int(found["year"]) not in _YEARS:
        raise BadEntryError(f"{found[0]} is not a plausible date")
    try:
        return date(int(found["year"]), month, day)
    except ValueError:
        raise BadEntryError(f"{found[0]} is not a date") from None


def _time(text: str) -> time:
    found = _TIME.search(text)
    if not found:
        return time()
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"].lower() == "p" else 0)
    try:
        return time(hour, int(found["minute"]), int(found["second"] or 0), tzinfo=_zone(found))
    except ValueError:
        raise BadEntryError(f"{found[0]} is not a time") from None


def _zone(found: re.Match[str]) -> timezone | None:
    # "09:00-10:30" is a span of time; a negative offset belongs to a fuller timestamp.
    if found["sign"] == "+" or (found["sign"] and (found["second"] or found["utc"] or _iso(found))):
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(offset if found["sign"] == "+" else -offset)
    return UTC if found["utc"] else None


def _iso(found: re.Match[str]) -> bool:
    return found.string[: found.start()].endswith("T")
