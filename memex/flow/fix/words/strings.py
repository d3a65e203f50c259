"""Functions that replace each string a path reaches."""

import base64
import re
import unicodedata
from functools import partial

from memex.flow.fix.editing import change_strings
from memex.flow.fix.java_regex import replacer
from memex.flow.fix.java_text import utf16_length, utf16_slice
from memex.flow.fix.paths import Path
from memex.flow.fix.values import ProcessError, Step, typed
from memex.flow.fix.vocabulary import function

_UP_TO_SPACE = "".join(map(chr, range(0x21)))
_ISBN = re.compile("[0-9X]+")


@function
def append(path: Path, text: str) -> Step:
    return change_strings(path, lambda value: value + text)


@function
def prepend(path: Path, text: str) -> Step:
    return change_strings(path, text.__add__)


@function
def upcase(path: Path) -> Step:
    return change_strings(path, str.upper)


@function
def downcase(path: Path) -> Step:
    return change_strings(path, str.lower)


@function
def capitalize(path: Path) -> Step:
    return change_strings(path, lambda value: value[:1].upper() + value[1:])


@function
def trim(path: Path) -> Step:
    return change_strings(path, lambda value: value.strip(_UP_TO_SPACE))


@function
def normalize_utf8(path: Path) -> Step:
    return change_strings(path, partial(unicodedata.normalize, "NFC"))


@function
def html_to_text(path: Path) -> Step:
    from selectolax.lexbor import LexborHTMLParser

    def to_text(html: str) -> str:
        page = LexborHTMLParser(html)
        page.strip_tags(["script", "style"])
        for line_break in page.css("br"):
            line_break.replace_with("\n")
        return page.root.text() if page.root else ""

    return change_strings(path, to_text)


@function
def replace_all(path: Path, regex: str, replacement: str) -> Step:
    return change_strings(path, replacer(regex, replacement))


@function
def index(path: Path, text: str) -> Step:
    def position(value: str) -> str:
        found = value.find(text)
        return typed(found if found < 0 else utf16_length(value[:found]))

    return change_strings(path, position)


@function
def substring(path: Path, start: int, length: int | None = None) -> Step:
    end = None if length is None else start + length

    def cut(value: str) -> str:
        if start > utf16_length(value):
            return value
        if start < 0 or (length or 0) < 0:
            raise ProcessError("The start and the length cannot be negative.")
        return utf16_slice(value, start, end)

    return change_strings(path, cut)


@function
def to_base64(path: Path, *, url_safe: bool = False) -> Step:
    encode = base64.urlsafe_b64encode if url_safe else base64.standard_b64encode
    return change_strings(path, lambda value: encode(value.encode(errors="replace")).decode())


@function
def uri_encode(path: Path, *, safe_chars: str = ".-*_", plus_for_space: bool = True) -> Step:
    unsafe = re.compile(f"[^a-zA-Z0-9{re.escape(safe_chars)}]")

    def escape(match: re.Match[str]) -> str:
        if plus_for_space and match[0] == " ":
            return "+"
        return "%" + match[0].encode(errors="replace").hex("%").upper()

    return change_strings(path, partial(unsafe.sub, escape))


@function
def isbn(
    path: Path, *, to: str = "", verify_check_digit: bool = False, error_string: str | None = None
) -> Step:
    wanted = to.lower()

    def normalized(value: str) -> str | None:
        run = _ISBN.search(value.replace("x", "X").replace(".", "").replace("-", ""))
        number = run[0] if run else ""
        if len(number) not in (10, 13) or (verify_check_digit and number != _checked(number[:-1])):
            return error_string
        if wanted == "isbn10" and len(number) == 13:
            return _checked(number[3:12])
        return _checked("978" + number[:9]) if wanted == "isbn13" and len(number) == 10 else number

    return change_strings(path, normalized)


def _checked(stem: str) -> str:
    """With its check digit. A stray X counts by its code, as in Metafacture; stdnum refuses it."""
    digits = [ord(digit) - ord("0") for digit in stem]
    if len(stem) == 9:
        return stem + "0123456789X"[sum(n * digit for n, digit in enumerate(digits, 1)) % 11]
    return stem + str(-(sum(digits[::2]) + 3 * sum(digits[1::2])) % 10)
