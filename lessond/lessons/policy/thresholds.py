"""Read the stage numbers, which a file may state in words and in more than one place."""

import re
from dataclasses import dataclass
from enum import StrEnum

from lessond.lessons.policy.steering import Policy


class Threshold(StrEnum):
    EMERGING = "emerging_at"
    PENDING = "pending_at"
    ARCHIVE = "archive_after_days"


@dataclass(frozen=True, slots=True)
class StatedNumber:
    threshold: Threshold
    value: int
    line: int


_LARGEST = {Threshold.EMERGING: 1000, Threshold.PENDING: 1000, Threshold.ARCHIVE: 36_500}
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_ENGLISH = {word: value for value, word in enumerate(_COUNTING.split())}
_ENGLISH |= {"twice": 2, "twenty": 20, "thirty": 30, "sixty": 60, "ninety": 90}
_CHINESE = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_CHINESE_POWERS = {"十": 10, "百": 100}
_DAYS_IN = {"week": 7, "周": 7, "星期": 7, "month": 30, "月": 30, "year": 365, "年": 365}

_DIGITS = re.compile(r"(?:(?<=\s)-)?\d+(?:,\d{3})*(?:\.\d+)?")
_SPELLED = re.compile(
    rf"(?<![\w-])(?:{'|'.join(_ENGLISH)})\b(?!-| hundred)"
    r"|(?<!同)[零一二两三四五六七八九十百]{1,6}(?= ?[次遍条天日周年个])"
)
_UNIT = re.compile(rf"[+ 个]*({'|'.join(_DAYS_IN)})")


def read_number(text: str, threshold: Threshold) -> int | None:
    """The count that folded `text` states, or its span in days; None if absent or absurd."""
    text = text.lower()
    found = _DIGITS.search(text) or _SPELLED.search(text)
    if not found:
        return None
    value = _value(found[0].replace(",", ""))
    if threshold is Threshold.ARCHIVE and (unit := _UNIT.match(text, found.end())):
        value *= _DAYS_IN[unit[1]]
    return value if 1 <= value <= _LARGEST[threshold] else None


def settle(claims: list[StatedNumber]) -> tuple[dict[Threshold, int], list[str]]:
    """Choose each threshold's value, with warnings. Of two edited numbers, the first wins."""
    defaults: dict[Threshold, int] = {each: getattr(Policy(), each) for each in Threshold}
    edited: dict[Threshold, StatedNumber] = {}
    warnings = []
    # People edit a number in one place and leave its copies, so a default contradicts nothing.
    for claim in claims:
        if claim.value != defaults[claim.threshold]:
            kept = edited.setdefault(claim.threshold, claim)
            if kept.value != claim.value:
                warnings.append(
                    f"line {claim.line}: {claim.value} disagrees with line {kept.line}; "
                    f"{kept.value} is used"
                )
    values = defaults | {threshold: claim.value for threshold, claim in edited.items()}
    emerging, pending = values[Threshold.EMERGING], values[Threshold.PENDING]
    if pending >= emerging:
        return values, warnings
    if Threshold.PENDING in edited and all(c.threshold is not Threshold.EMERGING for c in claims):
        return values | {Threshold.EMERGING: pending}, warnings
    culprit = edited.get(Threshold.PENDING) or edited[Threshold.EMERGING]
    warnings.append(
        f"line {culprit.line}: pending ({pending}) is below emerging ({emerging}); "
        "both keep their defaults"
    )
    return defaults | {Threshold.ARCHIVE: values[Threshold.ARCHIVE]}, warnings


def _value(number: str) -> int:
    """A fraction, a negative or a huge number gives zero, which no threshold accepts."""
    if number.isdecimal():
        return int(number) if len(number) < 10 else 0
    if number in _ENGLISH:
        return _ENGLISH[number]
    total = digit = 0
    for character in number:
        if character in _CHINESE_POWERS:
            total, digit = total + (digit or 1) * _CHINESE_POWERS[character], 0
        else:
            digit = _CHINESE.get(character, 0)
    return total + digit
