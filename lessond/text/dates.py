"""Times as programs and people write them."""

import re
from datetime import UTC, datetime

_EPOCH = re.compile(r"\d{9,19}(\.\d+)?")
_YEAR_2200 = 7_258_118_400
_LONGEST = 80
_CHINESE_DATE = re.compile(r"(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号]")
_GMT_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$")


def moment(value: object) -> datetime | None:
    """A time in any spelling that has only one meaning. Without a zone it is local."""
    try:
        if isinstance(value, str) and len(value) <= _LONGEST:
            at = _spelled(value.strip()).astimezone(UTC)
        elif isinstance(value, int | float):
            at = _since_epoch(value)
        else:
            return None
    except (ValueError, ArithmeticError, OSError):
        return None
    return at if 1970 < at.year < 2200 else None


def _spelled(text: str) -> datetime:
    if _EPOCH.fullmatch(text):
        return _since_epoch(float(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _unambiguous(_GMT_OFFSET.sub("", _CHINESE_DATE.sub(r"\1-\2-\3 ", text)))


def _unambiguous(text: str) -> datetime:
    """Read it under two sets of assumptions, and trust it only if they agree."""
    from dateutil.parser import parse

    year_first, dotted = re.match(r"\d{4}\D", text), re.match(r"\d\d?\.\d\d?\.\d{4}", text)
    first, second = (
        parse(text, default=missing, dayfirst=day_first, tzinfos=_known_offset)
        for missing, day_first in (
            (datetime(2001, 1, 1), bool(dotted)),  # noqa: DTZ001 (without a zone it is local)
            (datetime(2004, 3, 3), not year_first),  # noqa: DTZ001
        )
    )
    if first != second:
        raise ValueError(text)
    return first


def _known_offset(zone: str | None, offset: int | None) -> int | None:
    if zone and offset is None:
        raise ValueError(zone)  # "CST" is in both China and Chicago
    return offset


def _since_epoch(count: float) -> datetime:
    for per_second in (1, 1e3, 1e6):
        if count / per_second < _YEAR_2200:
            return datetime.fromtimestamp(count / per_second, UTC)
    return datetime.fromtimestamp(count / 1e9, UTC)
