"""Java's date patterns. ICU has the same letters and names of zones, but for a few."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import icu

from memex.flow.fix.values import ProcessError

_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|'")
_LETTERS = "GyYMLwWDdFEuaHkKhmsSzZX"
# Private characters are no pattern letters, and need no quotes.
_ZONE_MARK = "\ue000"


def date_formatter(pattern: str, zone_name: str, language: str) -> Callable[[float], str]:
    """`SimpleDateFormat`, for Unix times. An unknown zone means GMT."""
    for field in _FIELD.finditer(pattern):
        if field[0] == "'":
            raise ProcessError("The date pattern has a quote that is never closed.")
        if field[1] and field[1] not in _LETTERS:
            raise ProcessError(f"The date pattern has the unknown letter {field[1]}; quote it.")
    icu_zone = icu.TimeZone.createTimeZone(zone_name)
    if icu_zone.getID() == "Etc/Unknown":
        icu_zone = icu.TimeZone.getGMT()
    formatter = icu.SimpleDateFormat("", icu.Locale(language.replace("-", "_")))
    formatter.setTimeZone(icu_zone)
    zone = _python_zone(icu_zone)

    def format_time(seconds: float) -> str:
        moment = datetime.fromtimestamp(seconds, zone)
        numbers = {"u": moment.isoweekday(), "S": moment.microsecond // 1000}

        def for_icu(field: re.Match[str]) -> str:
            letter, count = field[1], len(field[0])
            if letter in numbers:
                return f"{numbers[letter]:0{count}}"
            if letter == "z" and count < 4:
                return _ZONE_MARK
            if letter in ("Z", "a", "G"):
                return letter
            return field[0][:4] if letter in ("M", "L", "E", "z") else field[0]

        formatter.applyPattern(_FIELD.sub(for_icu, pattern))
        return str(formatter.format(float(seconds))).replace(_ZONE_MARK, moment.tzname() or "")

    return format_time


def _python_zone(zone: icu.TimeZone) -> tzinfo:
    """For short names such as CEST, which ICU gives only in the zone's own region."""
    if zone.getID().startswith("GMT"):
        return timezone(timedelta(milliseconds=zone.getRawOffset()), zone.getID())
    return ZoneInfo(icu.TimeZone.getIanaID(zone.getID()))
