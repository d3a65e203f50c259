"""Read chosen lines of a page, each cut out as a strip of its own."""

import cv2
import numpy as np

from memex.extract.ocr.engines import LINE, Engine, read_lines
from memex.extract.ocr.ink import stretched
from memex.extract.ocr.model import Box, Grey, Line
from memex.extract.ocr.scripts import script_of
from memex.extract.ocr.view import View

# The share of a strip's height that its line fills when it is read with care.
CAREFUL = 0.72
# Pixels: the height that Tesseract's networks take in, and the margin that they like before a line.
_LATIN, _OTHER = (36, 1), (48, 4)
_END_MARGIN = 4
_WIDEST = 8000
# Of a line's height: room for what its box missed.
_PADDING = 0.12


def read_strips(
    engine: Engine, view: View, boxes: list[Box], language: str, fill: float = CAREFUL
) -> list[Line]:
    """What each box says, with the words placed on the page."""
    height, margin = _LATIN if script_of(language) == "Latin" else _OTHER
    strips = [_strip(view, box, height, margin, fill) for box in boxes]
    readings = read_lines(engine, [picture for picture, _ in strips], language, LINE)
    return [
        [
            token._replace(box=token.box.mapped(frame, box).within(box), starts_paragraph=False)
            for line in lines
            for token in line
        ]
        for box, (_, frame), lines in zip(boxes, strips, readings, strict=True)
    ]


def stacked(view: View, boxes: list[Box]) -> Grey:
    """The strips as one picture, like the lines of a short letter."""
    strips = [_strip(view, box, 88, 0, 0.55)[0] for box in boxes]
    width = max(strip.shape[1] for strip in strips)
    return np.vstack([_framed(strip, 0, 0, 16, 16 + width - strip.shape[1]) for strip in strips])


def _strip(view: View, box: Box, height: int, margin: int, fill: float) -> tuple[Grey, Box]:
    """A box's picture at full contrast, and where the box lies in it."""
    padding = _PADDING * box.height
    source = box._replace(top=box.top - padding, bottom=box.bottom + padding)
    cut = view.cut(source, min(fill * height / box.height, _WIDEST / source.width))
    rows, columns = cut.shape
    # Sharpening keeps small letters apart.
    cut = np.asarray(cv2.addWeighted(cut, 1.6, cv2.GaussianBlur(cut, (0, 0), 1), -0.6, 0), np.uint8)
    cut = stretched(cut, *np.percentile(cut[::2, ::2], (0.5, 75)))
    # The networks doubt a word that has blank paper beside it.
    inked = np.flatnonzero(cut.min(axis=0) < 150)
    left, right = (
        (max(0, inked[0] - margin), inked[-1] + 1 + _END_MARGIN) if inked.size else (0, None)
    )
    above = max(0, height - rows) // 2
    strip = _framed(cut[:, left:right], above, max(0, height - rows - above), 0, 0)
    return strip, box.mapped(source, Box(-left, above, columns - left, above + rows))


def _framed(picture: Grey, top: int, bottom: int, left: int, right: int) -> Grey:
    framed = cv2.copyMakeBorder(picture, top, bottom, left, right, cv2.BORDER_CONSTANT, value=255)
    return np.asarray(framed, np.uint8)
