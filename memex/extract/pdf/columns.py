"""Put two columns in reading order where a PDF draws them row by row.

PDFium gives text in the order of drawing, which for nearly all PDFs is the order of reading.
"""

from collections.abc import Iterator
from itertools import groupby, pairwise

from pypdfium2 import PdfTextPage, raw

Box = tuple[float, float, float, float]  # left, bottom, right, top

_GUTTER_POINTS = 9
# Cells of a table are shorter than lines of prose.
_PROSE_CHARACTERS = 20
_PROSE_SHARE = 0.2
_FEWEST_ROWS = 3


def in_reading_order(layer: PdfTextPage, text: str) -> str:
    lines, start = [], 0
    for line in text.split("\r\n"):
        lines.append((start, line))
        start += len(line) + 2
    long = [line for line in lines if len(line[1]) > 2 * _PROSE_CHARACTERS]
    if len(long) < _FEWEST_ROWS:
        return text
    width = layer.page.get_width()
    probes = (long[len(long) * third // 3] for third in (1, 2))
    prose = (line for line in probes if _is_prose(line[1], 2))
    gutter = next(filter(None, (_gutter(_boxes(layer, *line), width) for line in prose)), None)
    if gutter is None:
        return text
    rows = [(line, list(_boxes(layer, start, line))) for start, line in lines]
    parts = []
    for spans, group in groupby(rows, key=lambda row: _spans(row[1], gutter)):
        band = list(group)
        columns = (
            None if spans else _columns(layer, [b for _, boxes in band for b in boxes], gutter)
        )
        parts += columns or [line for line, _ in band]
    return "\r\n".join(parts)


def _boxes(layer: PdfTextPage, start: int, line: str) -> Iterator[Box]:
    first = raw.FPDFText_GetCharIndexFromTextIndex(layer.raw, start)
    count = raw.FPDFText_CountRects(layer.raw, first, len(line)) if line else 0
    return map(layer.get_rect, range(count))


def _is_prose(line: str, columns: int) -> bool:
    words = [word for word in line.split() if word[0].isalpha()]
    spaced = len(words) >= 4 * columns or not line.isascii()
    return spaced and sum(map(len, words)) >= _PROSE_CHARACTERS * columns


def _gutter(boxes: Iterator[Box], width: float) -> float | None:
    """Just left of where a second column starts, near the middle of the page."""
    for before, after in pairwise(boxes):
        if before[2] > 0.55 * width or after[0] > 0.6 * width:
            break
        if after[0] - before[2] > _GUTTER_POINTS and after[0] > 0.4 * width:
            return after[0] - _GUTTER_POINTS / 2
    return None


def _spans(boxes: list[Box], gutter: float) -> bool:
    return any(left < gutter < right for left, _, right, _ in boxes)


def _columns(layer: PdfTextPage, boxes: list[Box], gutter: float) -> list[str] | None:
    """The text on each side of the gutter, if both are prose."""
    sides = [box for box in boxes if box[2] <= gutter], [box for box in boxes if box[0] >= gutter]
    columns: list[str] = []
    for side in sides:
        if not side:
            return None
        lefts, bottoms, rights, tops = zip(*side, strict=True)
        text = layer.get_text_bounded(min(lefts), min(bottoms), max(rights), max(tops))
        lines = text.split("\r\n")
        prose = sum(_is_prose(line, 1) for line in lines)
        flowing = sum(line[:1].islower() or not line.isascii() for line in lines)
        if len(lines) < _FEWEST_ROWS or prose < 0.6 * len(lines):
            return None
        if flowing < _PROSE_SHARE * len(lines):
            return None
        columns += map(str.rstrip, lines)
    return columns
