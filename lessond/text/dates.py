"""Dates and times as programs and people write them. An ambiguous one is refused, never guessed."""

import re
from datetime import UTC, datetime, time

_YEARS = range(1971, 2200)
_START_OF_2200 = 7_258_118_400
_LONGEST_TIMESTAMP = 80
_EPOCH = re.compile(r"\d{9,19}(\.\d+)?")
_YEAR_FIRST = r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)"
# dateutil reads GMT+8 as eight hours behind, and rejects a closing "(China Standard Time)".
_ZONE_NAME = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$")

# These two only find a date or a time in a sentence. dateutil's own search takes any number.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<!\d)(?:{_YEAR_FIRST}|\d{{8}}|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|\b{_MONTH} {_DAY},? \d{{4}}|{_DAY}[ -]{_MONTH},?[ -]\d{{4}})(?!\d)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?P<iso>(?-i:T))?(?<![\d:+])(?P<clock>(?P<hour>\d\d?)[:：]\d\d(?P<seconds>:\d\d)?)"
    r"(?:\.\d+)?(?!\d)(?P<half> ?[ap]m\b)?(?P<utc> ?(?:z|utc|gmt)\b)?"
    r"(?: ?(?P<offset>[+-]\d\d?(?::?\d\d)?)\b)?",
    re.IGNORECASE,
)


class UnclearDateError(ValueError):
    """A date or time is missing, impossible or ambiguous. The message says which."""


def moment(value: object) -> datetime | None:
    """A log's timestamp in UTC, or None unless it has exactly one meaning. No zone means local."""
    try:
        if isinstance(value, str) and len(value) <= _LONGEST_TIMESTAMP:
            at = _timestamp(value.strip()).astimezone(UTC)
        elif isinstance(value, int | float):
            at = _since_epoch(value)
        else:
            return None
    except (ValueError, ArithmeticError, OSError):
        return None
    return at if at.year in _YEARS else None


def has_date(text: str) -> bool:
    return bool(_DATE.search(text))


def has_time(text: str) -> bool:
    return bool(_TIME.search(text))


def read_moment(day_text: str, time_text: str | None = None) -> datetime:
    """The first date and time among other words: midnight without a time, naive without a zone."""
    if not (found := _DATE.search(day_text)):
        raise UnclearDateError(f'no date in "{day_text[:40]}"; write it as YYYY-MM-DD')
    day = _parse(found[0])
    if day.year not in _YEARS:
        raise UnclearDateError(f"{found[0]} is not a plausible date")
    return datetime.combine(day, _time_in(day_text if time_text is None else time_text))


def aware(at: datetime) -> datetime:
    """The same time, in the local zone if it has none."""
    return at if at.tzinfo else at.astimezone()


def _timestamp(text: str) -> datetime:
    if ":" not in text and _EPOCH.fullmatch(text):
        return _since_epoch(float(text))
    try:
        return datetime.fromisoformat(text)  # far faster, and nearly every log writes this
    except ValueError:
        # Programs write 04.03.2026 only in locales that put the day first. People vary.
        return _parse(text, day_first=bool(re.match(r"\d\d?\.\d\d?\.\d{4}", text)))


def _time_in(text: str) -> time:
    if not (found := _TIME.search(text)):
        return time()
    half = found["half"] if found["half"] and int(found["hour"]) <= 12 else ""
    offset = found["offset"] or ""
    # "09:00-10:30" is a span of time. A negative offset belongs to a fuller timestamp.
    if offset.startswith("-") and not any(found.group("iso", "seconds", "utc")):
        offset = ""
    zone = offset or ("Z" if found["utc"] else "")
    try:
        return _parse(f"2001-01-01 {found['clock'].replace('：', ':')}{half} {zone}").timetz()
    except UnclearDateError:
        raise UnclearDateError(f"{found[0]} is not a time") from None


def _parse(text: str, *, day_first: bool = False) -> datetime:
    """Read the text under two sets of assumptions, and trust it only if the results agree."""
    from dateutil.parser import parse

    plain = _ZONE_NAME.sub("", re.sub(f"^{_YEAR_FIRST}[日号]?", r"\1-\2-\3 ", text))
    year_first = re.match(r"\d{4}", plain)
    try:
        first, second = (
            parse(plain, default=missing, dayfirst=order, tzinfos=_known_offset)
            for missing, order in (
                (datetime(2001, 1, 1), day_first),  # noqa: DTZ001 (without a zone it is local)
                (datetime(2004, 3, 3), not year_first),  # noqa: DTZ001
            )
        )
        first.utcoffset()  # raises for an offset of a day or more
    except (ValueError, ArithmeticError):
        raise UnclearDateError(f"{text} is not a date") from None
    if first != second:
        raise UnclearDateError(f"{text} could be day or month first; write it as YYYY-MM-DD")
    return first


def _known_offset(zone: str | None, offset: int | None) -> int | None:
    if zone and offset is None:
        raise ValueError(zone)  # "CST" is in both China and Chicago
    return offset


def _since_epoch(count: float) -> datetime:
    for per_second in (1, 1e3, 1e6):
        if count / per_second < _START_OF_2200:
            return datetime.fromtimestamp(count / per_second, UTC)
    return datetime.fromtimestamp(count / 1e9, UTC)
