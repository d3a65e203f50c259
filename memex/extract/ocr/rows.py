"""The rows of a plain page: one with nothing on it but straight lines, and no columns."""

import cv2
import numpy as np

from memex.extract.ocr.model import Box, around
from memex.extract.ocr.view import View

# The share of the ink that must lie in lines.
_PLAIN = 0.96
# In line heights: lines nearer than this in one row are read together.
_NEAR = 0.7
# Pixels to a line in the picture where gutters are looked for.
_LINE = 6


def plain_rows(view: View) -> list[list[Box]] | None:
    """The page's rows from the top, each with its pieces from the left; None if it is not plain."""
    if view.share < _PLAIN or not view.is_straight:
        return None
    rows = in_rows(view.lines + view.loners)
    side_by_side = sum(sum(box.width > 10 * box.height for box in row) > 1 for row in rows)
    return None if side_by_side > 3 or _has_gutter(view) else rows


def in_rows(boxes: list[Box]) -> list[list[Box]]:
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if rows and _share_a_row(box, max(rows[-1], key=lambda other: other.width)):
            rows[-1].append(box)
        else:
            rows.append([box])
    return [_joined(row) for row in rows]


def _share_a_row(one: Box, other: Box) -> bool:
    return abs(one.middle - other.middle) < 0.5 * max(one.height, other.height)


def _joined(row: list[Box]) -> list[Box]:
    first, *others = sorted(row)
    pieces = [first]
    for box in others:
        both = around([pieces[-1], box])
        near = box.left - pieces[-1].right < _NEAR * both.height
        if near and both.height < 1.5 * max(pieces[-1], box, key=lambda one: one.width).height:
            pieces[-1] = both
        else:
            pieces.append(box)
    return pieces


def _has_gutter(view: View) -> bool:
    """Whether a narrow blank channel runs down through what were taken for whole lines."""
    scale = min(1, _LINE / view.line_height)
    picture = view.cut(view.page, scale)
    blank = (picture > 200).astype(np.uint8)
    channels = cv2.erode(blank, np.ones((8 * _LINE, _LINE // 2), np.uint8), borderValue=0)
    frame = Box(0, 0, picture.shape[1], picture.shape[0])
    crossings = np.zeros(picture.shape[1], int)
    for line in view.lines:
        box = line.mapped(view.page, frame)
        inner = slice(max(0, int(box.left) + 6 * _LINE), max(0, int(box.right) - 6 * _LINE))
        crossings[inner] += channels[int(np.clip(box.middle, 0, len(channels) - 1)), inner]
    return bool(crossings.max() > 3)
