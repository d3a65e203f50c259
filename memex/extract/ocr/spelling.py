"""Mend the text of printed pages: hyphens at line ends, ligatures, loose accents, side notes."""

import re
import unicodedata
from collections.abc import Iterable

# PDFium joins a line that ends in a hyphen to the next, and leaves this in the hyphen's place.
LINE_END_HYPHEN = "\ufffe"

_LIGATURES = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# TeX's bitmap fonts have no character map, so their ligatures come out as these controls.
_LIGATURES |= dict(zip("\x1b\x1c\x1d\x1e\x1f", ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c"}
_LIGATURE = re.compile("[\ufb00-\ufb06]|(?<=[a-z])[\x1b-\x1f]|[\x1b-\x1f](?=[a-z]{2})")
_LOOSE_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([aeiouınczAEIOUNCZ])")
_HEAD = re.compile(r"\w*\Z")
_TAIL = re.compile(r"\w*")
_LONGEST_WORD = 40
# Bounds the search for a compound's other uses, so that time stays linear in the text.
_NEARBY_PAGES = 2


def whole_words(pages: list[str]) -> list[str]:
    pages = [_plain_letters(page) for page in pages]
    return [
        _dehyphenated(page, pages[max(0, index - _NEARBY_PAGES) : index + _NEARBY_PAGES + 1])
        for index, page in enumerate(pages)
    ]


def with_new_lines(text: str, lines: Iterable[str]) -> str:
    """The text, followed by those of the lines that it does not hold yet."""
    new = [line for line in dict.fromkeys(map(str.strip, lines)) if line not in text]
    return "\n".join([text, *new]).lstrip("\n") if new else text


def _plain_letters(text: str) -> str:
    if any(ligature in text for ligature in _LIGATURES):
        text = _LIGATURE.sub(lambda match: _LIGATURES[match[0]], text)
    if any(accent in text for accent in _ACCENTS):
        text = _LOOSE_ACCENT.sub(_accented, text)
    return text


def _accented(match: re.Match[str]) -> str:
    letter = unicodedata.normalize("NFC", match[2].replace("ı", "i") + _ACCENTS[match[1]])
    return letter if len(letter) == 1 else match[0]


def _dehyphenated(text: str, nearby: list[str]) -> str:
    """Drop each line-end hyphen, unless it belongs to a compound."""
    first, *rest = text.split(LINE_END_HYPHEN)
    parts = [first]
    for part in rest:
        head = _HEAD.findall(parts[-1][-_LONGEST_WORD:])[0]
        tail = _TAIL.findall(part[:_LONGEST_WORD])[0]
        one_word = tail[:1].islower() or (head.isupper() and tail.isupper())
        compound = f"{head}-{tail}"
        if not one_word or any(compound in page for page in nearby):
            parts.append("-")
        parts.append(part)
    return "".join(parts)
