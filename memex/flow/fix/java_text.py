"""Java's format strings and UTF-16 positions."""

import re
from collections.abc import Sequence

from memex.flow.fix.values import ProcessError, Value, shown

_SPECIFIER = re.compile(r"%(?:(\d{1,9})\$)?([-#+ 0,(<]*)(\d{1,6})?(?:\.(\d{1,6}))?(.?)", re.S)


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
