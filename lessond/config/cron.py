"""Ordinary five-field cron, in which 0 is Sunday.

No library that we tried will do. APScheduler reads 0 as Monday, cronsim fails three of the cases
in our tests, and croniter fires twice in an hour that daylight saving repeats.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import count

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_ITEM = re.compile(r"(?:\*|(\w{1,3})(?:-(\w{1,3}))?)(?:/(\d{1,3}))?", re.A)


@dataclass(frozen=True)
class Cron:
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    either_day: bool  # cron's rule: when both day fields are restricted, one match is enough

    @classmethod
    def parse(cls, text: str) -> "Cron":
        """Parse a schedule. A `ValueError` is worded for the person who wrote it."""
        text = text.strip().lower()
        fields = _SHORTHANDS.get(text, text).split()
        if len(fields) != 5:
            raise ValueError('give minute, hour, day, month and weekday, such as "0 3 * * 0"')
        minute, hour, day, month, weekday = fields
        cron = cls(
            _values("minute", minute, 0, 59),
            _values("hour", hour, 0, 23),
            _values("day", day, 1, 31),
            _values("month", month, 1, 12, _MONTHS),
            frozenset(number % 7 for number in _values("weekday", weekday, 0, 7, _WEEKDAYS)),
            either_day=not day.startswith("*") and not weekday.startswith("*"),
        )
        longest = max(_LONGEST_MONTHS[number - 1] for number in cron.months)
        if min(cron.days) > longest and not cron.either_day:
            raise ValueError("that day is in none of those months, so it would never run")
        return cron

    def next_after(self, moment: datetime, zone: tzinfo | None = None) -> datetime:
        """Return the first run after `moment`, in the machine's zone unless one is given.

        A time that the clocks repeat runs once, the first time. One that they skip runs just after.
        """
        slots = self._slots(moment.astimezone(zone).date(), zone)
        return next(slot for slot in slots if slot > moment)

    def _slots(self, first: date, zone: tzinfo | None) -> Iterator[datetime]:
        times = [time(hour, minute, tzinfo=zone) for hour in self.hours for minute in self.minutes]
        for day in filter(self._falls_on, (first + timedelta(days=n) for n in count())):
            instants = sorted(datetime.combine(day, at).timestamp() for at in times)
            yield from (datetime.fromtimestamp(instant, UTC) for instant in instants)

    def _falls_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))


def _values(
    field: str, text: str, low: int, high: int, names: tuple[str, ...] = ()
) -> frozenset[int]:
    def number(word: str) -> int:
        return names.index(word) + low if word in names else int(word) if word.isdigit() else -1

    values: set[int] = set()
    for item in text.split(","):
        problem = ValueError(
            f"the {field} cannot be {item!r}. Use *, a number from {low} to {high}, "
            "a range such as 1-5, or a step such as */2"
        )
        if not (parts := _ITEM.fullmatch(item)):
            raise problem
        start, end, step = parts.groups()
        first = number(start) if start else low
        last = number(end) if end else high if step or not start else first
        if end == "sun" and first > last == 0:
            last = 7
        if not low <= first <= last <= high or int(step or 1) == 0:
            raise problem
        values.update(range(first, last + 1, int(step or 1)))
    return frozenset(values)
