"""The settings of one schedule, and when it is due."""

import re
from datetime import datetime, time, timedelta

from msgspec import field

from memex.config.section import Section

_UNITS = {
    **dict.fromkeys(("", "s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86_400),
    **dict.fromkeys(("w", "week"), 604_800),
}
_WORDS = {"hourly": "1h", "daily": "1d", "weekly": "1w"}
_PART = re.compile(r"(\d{1,9}(?:\.\d+)?)?\s*([a-z]*)\s*")
_LONGEST = 366 * 86_400
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def seconds_in(span: str | int) -> float:
    """The length of `90s`, `1h30m` or `2 days`; a bare number is seconds."""
    text = str(span).strip().lower()
    text = _WORDS.get(text, text)
    parts = [match for match in _PART.finditer(text) if match[0]]
    units = [
        _UNITS.get(p[2]) or (len(p[2]) > 2 and _UNITS.get(p[2].removesuffix("s"))) for p in parts
    ]
    is_clear = all(units) and (len(parts) == 1 or all(part[1] and part[2] for part in parts))
    if not is_clear or "".join(part[0] for part in parts) != text:
        raise ValueError(f"{span!r} is not a span of time, such as 15m, 2h or 1d")
    seconds = sum(
        float(part[1] or 1) * (unit or 0) for part, unit in zip(parts, units, strict=True)
    )
    if not 1 <= seconds <= _LONGEST:
        raise ValueError(f"{span!r} is not between a second and a year")
    return seconds


class Schedule(Section, frozen=True):
    # A graph if it ends in .xml, else a Flux file.
    run: str
    every: str | int = ""
    at: str = ""
    days: tuple[str, ...] = ()
    variables: dict[str, str | int | float] = field(default_factory=dict)
    timeout: str | int = "1h"

    def __post_init__(self) -> None:
        if (self.every == "") == (self.at == ""):
            raise ValueError(
                'a schedule needs either `every`, such as "1h", or `at`, such as "03:30"'
            )
        if self.days and not self.at:
            raise ValueError("`days` goes with `at`")
        seconds_in(self.timeout)
        self.next_after(0)

    def next_after(self, moment: float) -> float:
        """When it is due again after a start at `moment`. Times of day are local."""
        if not self.at:
            return moment + seconds_in(self.every)
        match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", self.at.strip())
        if not match:
            raise ValueError(f"{self.at!r} is not a time of day, such as 03:30 or 18:00")
        clock = time(int(match[1]), int(match[2]), int(match[3] or 0))
        weekdays = set(map(_weekday, self.days or _DAYS))
        days = (datetime.fromtimestamp(moment).date() + timedelta(ahead) for ahead in range(9))
        starts = (datetime.combine(d, clock).timestamp() for d in days if d.weekday() in weekdays)
        return next(start for start in starts if start > moment)

    @property
    def in_words(self) -> str:
        if self.at:
            return f"{', '.join(self.days) or 'daily'} at {self.at}"
        return span_in_words(self.every)


def span_in_words(every: str | int) -> str:
    text = str(every).strip()
    return text if text.lower() in _WORDS else f"every {text}{'s' if text.isdecimal() else ''}"


def _weekday(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) > 1 and day.startswith(name.lower()):
            return number
    raise ValueError(f"{name!r} is not a day of the week, such as mon")
