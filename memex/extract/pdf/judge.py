"""Decide whether a page needs OCR. This runs on every page, so the common case is cheap."""

import math
import re
import unicodedata
from ctypes import c_int

from pypdfium2 import PdfMatrix, PdfObject, PdfPage, raw

# A page with more text than this is no scan with a stamp, a header and a footer.
_STAMP_CHARACTERS = 700
_BARE_CHARACTERS = 40
# Shares of the page that pictures cover.
_MOST, _MUCH, _SOME = 0.5, 0.25, 0.03
# An A4 page at 72 dpi has a few more.
_SCAN_PIXELS = 450_000
# In a document with more pages than this, a small coarse picture is a figure or a cover.
_FEW_PAGES = 10
# Letters drawn as outlines take about twenty segments each.
_OUTLINE_SEGMENTS = 300

_SAMPLE = 400
# What a font without a character map gives: controls, private use and the replacement mark.
_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
_ACCENTED = re.compile("[\xa1-\xff]")
_LEADERS = re.compile(r"[\s._·…•=*|+─-◿-]+")
# Each language in Latin letters has at least one of these shares; shuffled letters have neither.
_SHARES = {b"aeiouy": 0.31, b"aeilnorstu": 0.56}
_WORD = re.compile("[A-Za-z]{3,}")
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())


def is_garbage(text: str) -> bool:
    """Whether a text layer is no writing in any language, as a broken font's is not."""
    start = max(0, (len(text) - _SAMPLE) // 2)
    if not _is_noise(text[start : start + _SAMPLE]):
        return False
    # A listing that repeats a few odd names would otherwise pass for noise.
    return _is_noise(text) and not _is_speakable(text)


def _is_noise(text: str) -> bool:
    letters = text.encode("ascii", "ignore").translate(None, _NOT_LETTERS).lower()
    if len(letters) > max(30, 0.5 * len(text)):
        return _is_shuffled(letters)
    marks = _LEADERS.sub("", text)
    return len(marks) >= 12 and (
        len(_UNMAPPED.findall(marks)) > 0.3 * len(marks)
        or len(_ACCENTED.findall(marks)) > 0.5 * len(marks)
        or sum(unicodedata.category(mark)[0] in "LMN" for mark in marks) < 0.25 * len(marks)
    )


def _is_speakable(text: str) -> bool:
    letters = "".join(set(_WORD.findall(text))).lower().encode()
    return len(letters) > 30 and not _is_shuffled(letters)


def _is_shuffled(letters: bytes) -> bool:
    chance = 0.6 / len(letters) ** 0.5
    return len(set(letters)) > 12 and all(
        1 - len(letters.translate(None, usual)) / len(letters) < share - chance
        for usual, share in _SHARES.items()
    )


def hides_text(page: PdfPage, text: str) -> bool:
    """Whether the page may show words that its sound text layer lacks."""
    if len(text) > _STAMP_CHARACTERS:
        return False
    bare = len(text.strip()) < _BARE_CHARACTERS
    area = pixels = segments = 0.0
    recognised = False
    for item in page.get_objects():
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            area += picture_area(item)
            pixels += math.prod(item.get_px_size())
        elif item.type == raw.FPDF_PAGEOBJ_PATH:
            segments += _filled_segments(item) if bare else 0
        elif item.type == raw.FPDF_PAGEOBJ_TEXT and not (bare or recognised):
            mode = raw.FPDFTextObj_GetTextRenderMode(item)
            recognised = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    if recognised:
        return False
    cover: float = area / max(1, page.get_width() * page.get_height())
    detailed = pixels > _SCAN_PIXELS
    if not bare:
        return detailed and cover > _MUCH
    enough = _SOME if detailed or len(page.pdf) <= _FEW_PAGES else _MOST
    return cover > enough or segments > _OUTLINE_SEGMENTS


def picture_area(picture: PdfObject) -> float:
    """In square points: a unit square under its own matrix and those of the forms around it."""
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
