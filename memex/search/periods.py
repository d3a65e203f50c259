"""Years, months and days as people type them into a filter."""

import re
from datetime import date, timedelta

from memex.errors import UsageError

_DAYS_AGO = {"today": 0, "yesterday": 1}
_NUMBERS = re.compile(r"(\d{1,4})(?:[-/.年](?:(\d{1,4})(?:[-/.月](?:(\d{1,4})日?)?)?)?)?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)?")


def day_number(day: str) -> int:
    """An ISO date or time as YYYYMMDD."""
    year, month, of_month = map(int, day[:10].split("-"))
    return year * 10_000 + month * 100 + of_month


def period(text: str) -> tuple[int, int] | None:
    """The first and last day of a period as YYYYMMDD; None if the text names none."""
    if text.lower() in _DAYS_AGO:
        text = str(date.today() - timedelta(days=_DAYS_AGO[text.lower()]))
    found = _NUMBERS.fullmatch(text) or _COMPACT.fullmatch(text)
    if not found:
        return None
    parts = [part for part in found.groups() if part]
    if len(parts[0]) != 4:
        if len(parts[-1]) != 4:
            return None
        parts.reverse()
        if len(parts) == 3 and "." not in text:
            parts[1:] = _month_and_day(text, *parts[1:])
    year, month, day = [*map(int, parts), 1, 1][:3]
    try:
        first = day_number(str(date(year, month, day)))
    except ValueError:
        return None
    return first, first + {1: 1130, 2: 30, 3: 0}[len(parts)]


def _month_and_day(text: str, *numbers: str) -> list[str]:
    month, day = sorted(numbers, key=int)
    if int(month) < int(day) <= 12:
        raise UsageError(f"The date {text} can be read in two ways.", "Write it as YYYY-MM-DD.")
    return [month, day]
