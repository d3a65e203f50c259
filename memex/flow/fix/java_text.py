"""Java's format strings, date patterns and UTF-16 positions."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from memex.flow.fix.values import ProcessError, Value, shown

_SPECIFIER = re.compile(r"%(?:(\d{1,9})\$)?([-#+ 0,(<]*)(\d{1,6})?(?:\.(\d{1,6}))?(.?)", re.S)
_DATE_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|'")
_DATE_LETTERS = "GyYMLwWDdFEuaHkKhmsSzZX"
_SHORT_ZONES = {
    "PST": "America/Los_Angeles",
    "CST": "America/Chicago",
    "ECT": "Europe/Paris",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
}
_OFFSET_ZONE = re.compile(r"GMT([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?")


def format_java(template: str, arguments: Sequence[Value]) -> str:
    """`String.format`. Only an `int` suits `%d`, so no field's value does."""
    following = used = 0

    def fill(match: re.Match[str]) -> str:
        nonlocal following, used
        number, flags, width, precision, conversion = match.groups("")
        if conversion in ("%", "n"):
            text = "%" if conversion == "%" else "\n"
        else:
            if "<" not in flags:
                following += not number
                used = int(number or following)
            if not 0 < used <= len(arguments):
                raise ProcessError(f"The format has no value for {match[0]}.")
            value = arguments[used - 1]
            if conversion in ("s", "S") and not flags.strip("-<"):
                text = shown(value)[: int(precision) if precision else None]
            elif conversion in ("d", "x", "X", "o") and type(value) is int:
                sign, zeros = "+" * ("+" in flags), f"0{width}" * ("0" in flags)
                text = format(value, sign + zeros + "," * ("," in flags) + conversion)
            else:
                raise ProcessError(f"{match[0]} cannot format {shown(value)[:40]!r}; use %s.")
        text = text.upper() if conversion == "S" else text
        return (text.ljust if "-" in flags else text.rjust)(int(width or 0))

    return _SPECIFIER.sub(fill, template)


def time_zone(name: str) -> tzinfo:
    """An unknown name means GMT."""
    if offset := _OFFSET_ZONE.fullmatch(name):
        sign, hours, minutes = offset.groups("00")
        span = timedelta(hours=int(hours), minutes=int(minutes))
        return timezone(-span if sign == "-" else span, f"GMT{sign}{hours:0>2}:{minutes}")
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC if name == "UTC" else timezone(timedelta(), "GMT")


def date_formatter(pattern: str, zone_name: str, language: str) -> Callable[[float], str]:
    """`SimpleDateFormat`, for Unix times. ICU has the same letters, but for a few."""
    import icu

    for field in _DATE_FIELD.finditer(pattern):
        if field[0] == "'":
            raise ProcessError("The date pattern has a quote that is never closed.")
        if field[1] and field[1] not in _DATE_LETTERS:
            raise ProcessError(f"The date pattern has the unknown letter {field[1]}; quote it.")
    zone_name = _SHORT_ZONES.get(zone_name, zone_name)
    zone = time_zone(zone_name)
    formatter = icu.SimpleDateFormat("", icu.Locale(language.replace("-", "_")))
    icu_name = zone_name if isinstance(zone, ZoneInfo) else zone.tzname(None)
    formatter.setTimeZone(icu.TimeZone.createTimeZone(icu_name))

    def format_time(seconds: float) -> str:
        moment = datetime.fromtimestamp(seconds, zone)
        numbers = {"u": moment.isoweekday(), "S": moment.microsecond // 1000}

        def for_icu(field: re.Match[str]) -> str:
            letter, count = field[1], len(field[0])
            if letter in numbers:
                return f"{numbers[letter]:0{count}}"
            if letter == "z" and count < 4:
                # Private characters are no pattern letters, and need no quotes.
                return "\ue000"
            if letter in ("Z", "a", "G"):
                return letter
            return field[0][:4] if letter in ("M", "L", "E", "z") else field[0]

        formatter.applyPattern(_DATE_FIELD.sub(for_icu, pattern))
        return str(formatter.format(float(seconds))).replace("\ue000", moment.tzname() or "")

    return format_time


def utf16(text: str) -> bytes:
    """Two bytes for each of Java's characters; they sort as Java's strings do."""
    return text.encode("utf-16-be", "surrogatepass")


def utf16_slice(text: str, start: int, end: int | None) -> str:
    if text.isascii():
        return text[start:end]
    units = utf16(text)[2 * start : None if end is None else 2 * end]
    # Java writes half of a pair as a question mark.
    return units.decode("utf-16-be", "surrogatepass").encode(errors="replace").decode()


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(utf16(text)) // 2
