"""The picture of a page, and where its words lie. Runs in a worker."""

import io
import re
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_int
from itertools import pairwise

import msgspec
from pypdfium2 import PdfPage, raw

from memex.extract.display.model import Layout
from memex.extract.model import Job
from memex.extract.ocr import page_image, words
from memex.extract.ocr.model import Box, Word, around
from memex.extract.ocr.render import is_pdf
from memex.extract.ocr.spelling import LINE_END_HYPHEN, whole_words
from memex.extract.pdf.opening import open_pdf
from memex.text.normalise import is_unspaced

# A word with its loose accents and TeX's ligatures, or any other one character; then blanks.
_TOKEN = re.compile(r"([\w\u0300-\u036f\x1b-\x1f¨´˜]+|\S)(\s*)")
# PDFium gives the hyphen at a line's end one of two codes.
_HYPHENS = ("\x02", LINE_END_HYPHEN)
_GRID = 10_000
_SKETCH_WIDTH = 200


def picture(job: Job, page: int, width: int, piece: bytes | None) -> bytes:
    """A page as an upright JPEG. `piece` is the document's `.words`."""
    recognised = _recognised(piece, page)
    file = io.BytesIO()
    image = page_image(job, page, width, recognised.turn if recognised else 0)
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def layout(job: Job, page: int, piece: bytes | None) -> bytes:
    """A page's `Layout`, as JSON."""
    recognised = _recognised(piece, page)
    size = page_image(job, page, _SKETCH_WIDTH, recognised.turn if recognised else 0).size
    found: list[Word] = []
    if recognised:
        found = list(_spaced(recognised.words))
    elif is_pdf(job):
        with open_pdf(job) as document, closing(document[page - 1]) as opened:
            found = list(_printed(opened))
    return msgspec.json.encode(Layout(*size, found))


def _recognised(piece: bytes | None, page: int) -> words.PageWords | None:
    return words.decode(piece).get(page) if piece else None


def _spaced(found: list[Word]) -> Iterator[Word]:
    for word, following in pairwise(found):
        middle, reach = (word.top + word.bottom) / 2, (word.bottom - word.top) / 2
        is_level = following.top - reach < middle < following.bottom + reach
        blank = "" if is_unspaced(word.text[-1:]) and is_unspaced(following.text) else " "
        yield word._replace(text=word.text + (blank if is_level else "\n"))
    yield from found[-1:]


def _printed(page: PdfPage) -> Iterator[Word]:
    layer = page.get_textpage()
    # One by one, since the indexes of the whole text are not those of the boxes.
    codes = (raw.FPDFText_GetUnicode(layer, index) for index in range(layer.count_chars()))
    text = "".join(chr(c) if 0 < c < 0xD800 or 0xE000 <= c <= 0x10FFFF else " " for c in codes)
    for token in _TOKEN.finditer(text):
        start, end = token.span(1)
        blank = "\n" if "\n" in token[2] else " " if token[2] else ""
        cuts = range(start, end + 1) if any(map(is_unspaced, token[1])) else (start, end)
        for first, stop in pairwise(cuts):
            boxes = [_shown(page, layer.get_charbox(at, loose=True)) for at in {first, stop - 1}]
            if text[first] in _HYPHENS:
                yield Word("-\n", *around(boxes))
            else:
                (word,) = whole_words([text[first:stop]])
                yield Word(word + (blank if stop == end else ""), *around(boxes))


def _shown(page: PdfPage, box: tuple[float, float, float, float]) -> Box:
    """A box in fractions of the page as it is shown, cropped and turned."""
    corners = []
    for x, y in (box[:2], box[2:]):
        across, down = c_int(), c_int()
        raw.FPDF_PageToDevice(page, 0, 0, _GRID, _GRID, 0, x, y, across, down)
        corners.append(Box(*(across.value / _GRID, down.value / _GRID) * 2))
    return around(corners)
