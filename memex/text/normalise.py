"""Fold text into the words that are indexed and searched.

Folded text is UTF-8 in which only spaces separate words. Letter case, accents, ligatures and
character width are gone, and in scripts written without spaces each character is a word.
"""

import codecs
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise

# Raise this when any text folds differently: indexes are then rebuilt.
VERSION = f"3/{unicodedata.unidata_version}"

_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese, Jamo, Khmer
    "\u2e80-\u9fff\ua000-\ua4cf\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"  # CJK
    "\u2600-\u27bf\U0001f300-\U0001faff]"  # emoji
)
_IGNORED = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe20-\ufe2f"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4"  # Arabic vowels, tatweel
    "\U0001d165-\U0001d172"  # stems of musical notes
    "\u00ad\u200c-\u200f\u202a-\u202e\u2060-\u2069\ufeff"  # invisible
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\U0001f3fb-\U0001f3ff]"  # glyph variants, skin tones
)
# Marks that make another letter, not an accented one: й, ဦ, voiced kana, Hangul syllables.
_JOINING = "\u0306\u102e\u3099\u309a\uff9e\uff9f\u1160-\u11ff"
_JOINS = re.compile(f"[{_JOINING}]")
_COMPOSABLE = re.compile(f"[^{_JOINING}][{_JOINING}]+")
_CLUSTER = re.compile(f"[^\0-\x7f][{_JOINING}]*")
_CLUSTER_START = re.compile(f"[^{_JOINING}]")
_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "ł": "l", "ħ": "h", "ı": "i"}
    | {"ى": "ي", "ی": "ي", "ک": "ك", "ٱ": "ا", "ʼ": " ", "ʻ": " "}
)
_ASCII = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ")
    for byte in range(256)
)
# A pattern that starts with one known character is searched for much faster.
_LINE_END_HYPHENS = {
    hyphen: re.compile(rf"{hyphen}(?<=[^\W\d_].)[ \t]*\r?\n[ \t]*([^\W\d_]+)")
    for hyphen in "-\u2010\xad"
}
_LAST_LETTERS = re.compile(r"[^\W\d_]+")
_BLOCK = 400


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def _fold_character(character: str) -> str:
    if _IGNORED.match(character):
        return ""
    category = unicodedata.category(character)
    if category[0] not in "LMN" and not (category == "So" and is_unspaced(character)):
        return " "
    if category == "Nd":
        return str(unicodedata.digit(character))
    # Case folding would make a letter of the Greek iota subscript, which is an accent.
    if "\u0345" in (parts := unicodedata.normalize("NFD", character)):
        return parts.translate(_CHARACTERS)
    plain = unicodedata.normalize("NFKC", character).casefold()
    if plain != character and unicodedata.normalize("NFC", plain) != character:
        folded = plain.translate(_CHARACTERS)
        # Footnote marks and fractions are no part of the word before them.
        apart = category == "No" and "<sub>" not in unicodedata.decomposition(character)
        return f" {folded} " if apart else folded
    if is_unspaced(character):
        return f" {character} "
    if character == "й":
        return character
    return _IGNORED.sub("", unicodedata.normalize("NFD", plain)).translate(_LETTERS)


class _Characters(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = folded = _fold_character(chr(code))
        return folded


_CHARACTERS = _Characters()


def _fold_run(run: str) -> bytes:
    if _JOINS.search(run):
        run = _COMPOSABLE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), run)
    return run.translate(_CHARACTERS).encode()


_fold_short_run = lru_cache(maxsize=8192)(_fold_run)


def _fold_beyond_ascii(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    run = error.object[error.start : error.end]
    return (_fold_short_run if len(run) < 16 else _fold_run)(run), error.end


# The ASCII encoder skips plain text many times faster than a regular expression does.
codecs.register_error("memex.fold", _fold_beyond_ascii)


def fold(text: str) -> bytes:
    return text.encode("ascii", "memex.fold").translate(_ASCII)


def words(text: str) -> list[str]:
    return fold(text).decode().split()


def broken_words(text: str) -> Iterator[tuple[bytes, int, int]]:
    """Each word that a hyphen splits over two lines, made whole and folded, with its range."""
    for hyphen, pattern in _LINE_END_HYPHENS.items():
        for tail in pattern.finditer(text) if hyphen in text else ():
            at = tail.start()
            head = _LAST_LETTERS.match(text[max(at - 60, 0) : at][::-1])
            start = at - (head.end() if head else 0)
            yield fold(text[start:at] + tail[1]), start, tail.end()


def searchable(text: str) -> bytes:
    """The folded text, followed by its broken words: the hyphen may or may not belong there."""
    if "\n" not in text:
        return fold(text)
    return b" ".join([fold(text), *(word for word, _, _ in broken_words(text))])


class Folded:
    """Folded text, with a space at each end, that can tell where its bytes came from."""

    def __init__(self, text: str) -> None:
        self.text = text
        if text.isascii():
            self.data = b" %s " % fold(text)
            return
        self._cuts = [0]
        while cut := _CLUSTER_START.search(text, self._cuts[-1] + _BLOCK):
            self._cuts.append(cut.start())
        self._cuts.append(len(text))
        blocks = [b" ", *(fold(text[start:end]) for start, end in pairwise(self._cuts))]
        self._starts = list(accumulate(map(len, blocks)))
        self._origins: dict[int, list[int]] = {}
        self.data = b"".join([*blocks, b" "])

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The characters behind a range of `data`, with the accents that follow them."""
        text = self.text
        if text.isascii():
            return start - 1, end - 1
        last = self._origin(end - 1) + 1
        while last < len(text) and (not fold(text[last]) or _JOINS.match(text, last)):
            last += 1
        return self._origin(start), last

    def _origin(self, position: int) -> int:
        block = bisect_right(self._starts, position) - 1
        if block not in self._origins:
            origins: list[int] = []
            done, end = self._cuts[block : block + 2]
            for cluster in _CLUSTER.finditer(self.text, done, end):
                origins += range(done, cluster.start())
                origins += [cluster.start()] * len(_fold_short_run(cluster[0]))
                done = cluster.end()
            self._origins[block] = [*origins, *range(done, end)]
        return self._origins[block][position - self._starts[block]]
