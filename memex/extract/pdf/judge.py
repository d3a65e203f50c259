"""Decide whether a page needs OCR. This runs on every page, so the common case is cheap."""

import re
from ctypes import c_int

from pypdfium2 import PdfMatrix, PdfObject, PdfPage, raw

# A page with more text than this is no scan with a stamp, a header and a footer.
_STAMP_CHARACTERS = 700
_BARE_CHARACTERS = 40
# Shares of the page that pictures must cover, beside a stamp and on a bare page.
_SCAN_COVER = 0.5
_PICTURE_COVER = 0.03
# Letters drawn as outlines take about twenty segments each.
_OUTLINE_SEGMENTS = 300

_SAMPLE = 600
# What a font without a character map gives: controls, private use and the replacement mark.
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_LEADERS = re.compile(r"[\s._·…•=*|+─-◿-]+")
_ACCENTED = re.compile("[\xa1-\xff]")
_LATIN_WORD = re.compile(r"(?<![^\s(])[A-Za-z]{4,}(?![^\s.,;:)])")
_UNSPEAKABLE = re.compile(
    r"^[^aeiouyAEIOUY]+$|[bcdfgjklmnpqvwxz]{5}|[a-z][A-Z]+[a-z]{0,1}[A-Z]|[qQ][b-tv-z]"
)


def is_garbage(text: str) -> bool:
    """Whether a text layer is no writing in any language, as a broken font's is not."""
    start = max(0, (len(text) - _SAMPLE) // 2)
    return _is_noise(text[start : start + _SAMPLE]) and _is_noise(text)


def _is_noise(text: str) -> bool:
    marks = _LEADERS.sub("", text)
    if len(marks) < 12:
        return False
    if not marks.isprintable() and len(_UNMAPPED.findall(marks)) > 0.3 * len(marks):
        return True
    if not marks.isascii() and len(_ACCENTED.findall(marks)) > 0.5 * len(marks):
        return True
    if sum(map(str.isalnum, marks)) < 0.25 * len(marks):
        return True
    words = set(_LATIN_WORD.findall(text))
    if len(words) < 5 or sum(map(len, words)) < 0.1 * len(marks):
        return False
    return sum(1 for word in words if _UNSPEAKABLE.search(word)) > 0.3 * len(words)


def hides_text(page: PdfPage, text: str) -> bool:
    """Whether the page may show words that its sound text layer lacks."""
    if len(text) > _STAMP_CHARACTERS:
        return False
    bare = len(text.strip()) < _BARE_CHARACTERS
    pictures = segments = 0.0
    recognised = False
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            pictures += _area(item)
        elif item.type == raw.FPDF_PAGEOBJ_PATH:
            segments += _filled_segments(item) if bare else 0
        elif item.type == raw.FPDF_PAGEOBJ_TEXT and not (bare or recognised):
            mode = raw.FPDFTextObj_GetTextRenderMode(item)
            recognised = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    if recognised:
        return False
    cover = pictures / max(1, page.get_width() * page.get_height())
    return bool(cover > (_PICTURE_COVER if bare else _SCAN_COVER) or segments > _OUTLINE_SEGMENTS)


def _area(picture: PdfObject) -> float:
    """A picture is a unit square under its own matrix and those of the forms around it."""
    area, item = 1.0, picture
    while item is not None:
        matrix: PdfMatrix = item.get_matrix()
        area *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
        item = item.container
    return area


def _filled_segments(path: PdfObject) -> int:
    fill, stroke = c_int(), c_int()
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    count: int = raw.FPDFPath_CountSegments(path)
    # Boxes and dots are simpler than letters.
    return count if fill.value and count > 13 else 0
