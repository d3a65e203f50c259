"""Read a page quickly as a whole, then the lines that this passed over."""

from itertools import chain, islice

import numpy as np

from memex.extract.ocr.engines import PAGE, Engine, read_lines
from memex.extract.ocr.model import Box, Line, around, bounds
from memex.extract.ocr.probe import Trial
from memex.extract.ocr.render import largest_scale
from memex.extract.ocr.rows import in_rows, plain_rows
from memex.extract.ocr.strips import CAREFUL, read_strips
from memex.extract.ocr.text import UNSPACED_CHARACTER
from memex.extract.ocr.view import View

# Pixels: the height that the smaller lines of a page are scaled to, for Tesseract's layout.
_LINE = 28
# A network's time grows with the width of a strip, so clean print is shrunk until a letter, or a
# Chinese character, is this wide, in strip heights.
_LETTER, _CHARACTER = 0.245, 0.52
_SMALLEST = 0.45
# In line heights. A page with less text is quick to read at any size.
_SHORT = 250
_MOST_STRAYS = 120


def whole_page(engine: Engine, trial: Trial, language: str) -> list[Line]:
    view = trial.view
    if rows := plain_rows(view):
        return _read_rows(engine, trial, rows, language)
    scale = min(_LINE / view.small_height, largest_scale(view.page.width, view.page.height))
    picture = view.cut(view.page, scale)
    frame = Box(0, 0, picture.shape[1], picture.shape[0])
    return [
        [token._replace(box=token.box.mapped(frame, view.page)) for token in line]
        for line in read_lines(engine, [picture], language, PAGE)[0]
    ]


def add_strays(engine: Engine, view: View, lines: list[Line], language: str) -> list[Line]:
    """Read the lines that Tesseract took for pictures or noise, and put them among the others."""
    read = np.array([bounds(line) for line in lines]).reshape(-1, 4)
    missed = [box for box in view.lines + view.loners if not _is_covered(box, read)][:_MOST_STRAYS]
    strays = read_boxes(engine, view, missed, language)
    for stray in strays:
        lines.insert(_place_for(bounds(stray), lines), stray)
    return strays


def read_boxes(engine: Engine, view: View, boxes: list[Box], language: str) -> list[Line]:
    return list(filter(None, read_strips(engine, view, [*chain(*in_rows(boxes))], language)))


def _read_rows(engine: Engine, trial: Trial, rows: list[list[Box]], language: str) -> list[Line]:
    read = iter(read_strips(engine, trial.view, [*chain(*rows)], language, _fill(trial)))
    lines: list[Line] = []
    bottom = -np.inf
    for row in rows:
        box = around(row)
        if line := [token for piece in islice(read, len(row)) for token in piece]:
            line[0] = line[0]._replace(starts_paragraph=box.top - bottom > box.height)
            lines.append(line)
            bottom = box.bottom
    return lines


def _fill(trial: Trial) -> float:
    """How small this page's print can be made and still be read."""
    if not trial.is_clean or sum(box.width / box.height for box in trial.view.lines) < _SHORT:
        return CAREFUL
    room = wanted = 0.0
    for line, piece in zip(trial.lines, trial.pieces, strict=True):
        text = " ".join(token.text for token in line)
        characters = len(UNSPACED_CHARACTER.findall(text))
        letters = len(UNSPACED_CHARACTER.sub("", text.replace(" ", "") if characters else text))
        wanted += letters * _LETTER + characters * _CHARACTER
        room += piece.width / piece.height
    return min(CAREFUL, max(_SMALLEST, wanted / room))


def _is_covered(box: Box, read: np.ndarray) -> bool:
    shared = (np.minimum(read[:, 2:], box[2:]) - np.maximum(read[:, :2], box[:2])).clip(0)
    on_line = shared[:, 1] > 0.4 * np.minimum(box.height, read[:, 3] - read[:, 1])
    return bool(shared[on_line, 0].sum() > 0.5 * box.width)


def _place_for(box: Box, lines: list[Line]) -> int:
    """After the nearest line that lies above it or to its left."""

    def distance(other: Box) -> float:
        beside = abs(other.middle - box.middle) < box.height / 2
        if other.left > box.left if beside else other.middle > box.middle:
            return np.inf
        apart = max(0, other.left - box.right, box.left - other.right)
        return apart / 8 + (0 if beside else box.middle - other.middle)

    distances = [np.inf, *(distance(bounds(line)) for line in lines)]
    return int(np.argmin(distances))
