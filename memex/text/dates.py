"""Dates as people write them. A date is read as written: time zones never move it."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import islice
from typing import NamedTuple

from memex.errors import UsageError

_MAX_MENTIONS = 60
_MONTH_LANGUAGES = "en de de_AT fr es it pt nl sv da nb fi pl cs ru uk tr el ro ca id"
_YEAR = r"(?:1[6-9]|2[01])\d\d"
_MONTH = r"[^\W\d_]{3,12}"
_ORDINAL = r"(?:st|nd|rd|th|er|[.º°])?"
_GAP = r"[\s,./-]{1,3}"
_DATE = re.compile(
    rf"""(?<![0-9A-Za-z])(?<!\d[./])(?:
      (?P<y1>{_YEAR})(?P<s1>[-/.])(?P<m1>\d\d?)(?P=s1)(?P<d1>\d\d?)
    | (?P<y2>{_YEAR})\ ?[年년]\ ?(?P<m2>\d\d?)\ ?[月월]\ ?(?P<d2>\d\d?)\ ?[日号일]?
    | (?P<first>\d\d?)(?P<separator>[-/.])\ ?(?P<second>\d\d?)(?P=separator)\ ?(?P<y3>{_YEAR}|\d\d)
    | (?P<d4>\d\d?){_ORDINAL}[\s/-]{{0,2}}(?:de\ |of\ |day\ of\ )?(?P<m4>{_MONTH}){_GAP}(?:del?\ )?
      (?P<y4>{_YEAR}|(?<=-)\d\d)
    | (?P<m5>{_MONTH})\.?\s{{1,2}}(?P<d5>\d\d?){_ORDINAL}[\s,]{{1,3}}(?P<y5>{_YEAR})
    )(?!\d|\.\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# Every date holds one of these. Looking for them first spares most of a text the pattern above.
# It is sought with every digit made a 9, as one character is found far faster than any of ten.
_HINT = re.compile(rb"9(?:(?P<year>999)(?!9)|[-/.] ?99?[-/.] ?99|-[A-Za-z]{3}-99)")
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_REACH = 32
_COMPACT = re.compile(r"(?<!\d)((?:19|20)\d\d)[_ ]?(\d\d)[_ ]?(\d\d)(?:\d{4}|\d{6}|\d{9})?(?!\d)")
_TIMESTAMP = re.compile(r"(\d{4})[-/:](\d\d?)[-/:](\d\d?)(?!\d)")


class Mention(NamedTuple):
    day: date
    start: int
    end: int
    # With a year of two digits it may as well be a version or a part number.
    doubtful: bool


def find_dates(text: str, order: str = "auto", language: str | None = None) -> list[Mention]:
    """The dates in `text`. `order` or else `language` decides one such as 03/04/2017."""
    matches: list[re.Match[str]] = []
    shapes = _HINT.finditer(text.encode("ascii", "replace").translate(_NINES))
    hints = (hint for hint in shapes if not hint["year"] or text[hint.start()] in "12")
    for hint in islice(hints, _MAX_MENTIONS * 3):
        start = max(hint.start() - _REACH, matches[-1].end() if matches else 0)
        if start <= hint.start():
            match = _DATE.search(text, start, hint.end() + _REACH)
            if match and match.start() <= hint.start():
                matches.append(match)
    mentions = []
    for match in matches[:_MAX_MENTIONS]:
        year, month, day = _parts(match, matches, order, language)
        with suppress(ValueError):
            full_year = year if year > 99 else year + (2000 if year < 69 else 1900)
            mentions.append(Mention(date(full_year, month, day), *match.span(), year <= 99))
    return mentions


def date_in_name(name: str, order: str, language: str | None) -> date | None:
    """Cameras and scanners also write 20171127, often with the time attached."""
    for mention in find_dates(name.replace("_", " "), order, language):
        if not mention.doubtful:
            return mention.day
    for match in _COMPACT.finditer(name):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def typed_date(text: str, order: str) -> date:
    """The one date that a user typed, in any spelling that leaves no doubt."""
    text = text.strip()
    orders = ("DMY", "MDY") if order == "auto" and "." not in text else (order,)
    readings = {
        m.day for each in orders for m in find_dates(text, each) if m[1:3] == (0, len(text))
    }
    if not readings:
        raise UsageError(f"{text!r} is not a date.", "Write it as YYYY-MM-DD.")
    if len(readings) > 1:
        raise UsageError(
            f"{text!r} may be {' or '.join(map(str, sorted(readings)))}.",
            "Write it as YYYY-MM-DD, or set dates.order.",
        )
    return readings.pop()


def iso_date(value: object) -> str | None:
    """The day that a timestamp in metadata begins with."""
    first = value[0] if isinstance(value, list) and value else value
    if first and (match := _TIMESTAMP.match(str(first))):
        with suppress(ValueError):
            return date(*map(int, match.groups())).isoformat()
    return None


def _parts(
    match: re.Match[str], others: list[re.Match[str]], order: str, language: str | None
) -> tuple[int, int, int]:
    if match["y3"]:
        first, second = int(match["first"]), int(match["second"])
        if first > 12 or second > 12:
            month_first = second > 12
        elif order != "auto":
            month_first = order == "MDY"
        else:
            month_first = _writes_month_first(match["separator"], others, language)
        return (int(match["y3"]), *((first, second) if month_first else (second, first)))
    form = next(form for form in "1245" if match[f"y{form}"])
    month = match[f"m{form}"]
    number = int(month) if month.isdigit() else _months().get(_fold(month), 0)
    return int(match[f"y{form}"]), number, int(match[f"d{form}"])


def _writes_month_first(separator: str, matches: list[re.Match[str]], language: str | None) -> bool:
    """Other dates in the same text show its habit better than its language does."""
    for match in matches:
        if match["separator"] == separator:
            first, second = int(match["first"]), int(match["second"])
            if (first > 12) != (second > 12):
                return second > 12
    return separator != "." and language in ("en", "zh", "ja", "ko", "tl")


def _fold(word: str) -> str:
    letters = unicodedata.normalize("NFD", word.casefold())
    return "".join(filter(str.isalpha, letters))


@cache
def _months() -> dict[str, int]:
    import icu

    months = {"sept": 9, "mrz": 3, "maerz": 3}
    for language in _MONTH_LANGUAGES.split():
        symbols = icu.DateFormatSymbols(icu.Locale(language))
        for names in (symbols.getMonths(), symbols.getShortMonths()):
            for number, name in enumerate(names, 1):
                # Catalan puts a preposition first.
                months.setdefault(_fold(re.split("[ ’]", name)[-1]), number)
    return months
