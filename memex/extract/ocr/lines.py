"""Find the lines of text by shape alone, which costs a hundredth of reading them."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from memex.extract.ocr.ink import Sheet

Numbers = NDArray[np.floating[Any]]
# Pixels. Lower lines cannot be read.
_LOWEST = 5
# Times the usual height of a mark.
_LARGE = 3


@dataclass
class Lines:
    """Runs of letter-like marks, as columns of numbers, in the pixels of the sheet.

    `along` is the axis that the lines follow and `across` the other.
    """

    along: Numbers
    across: Numbers
    length: Numbers
    height: Numbers
    slope: Numbers
    # How much each looks like print: long, dense and of even height. Nought for a lone mark.
    merit: Numbers
    # The share of the ink that lies in these lines.
    share: float


def find_lines(sheet: Sheet) -> tuple[Lines, Lines]:
    """The lines that run from side to side, and those that run from top to bottom."""
    (marks, ink), shrink = _marks(sheet.small, sheet.threshold), sheet.shrink
    rows, columns = sheet.small.shape
    return (
        _chained(marks, ink, (rows, columns), shrink),
        _chained(marks[:, [1, 0, 3, 2, 4]], ink, (columns, rows), shrink),
    )


def _marks(grey: NDArray[np.uint8], threshold: float) -> tuple[NDArray[np.int32], int]:
    """Box and area of each blot that may be a letter or a word, and the area of all that counts."""
    _, dark = cv2.threshold(grey, threshold, 255, cv2.THRESH_BINARY_INV)
    stats = np.asarray(cv2.connectedComponentsWithStats(dark)[2][1:], np.int32)
    width, height, area = stats[:, 2], stats[:, 3], stats[:, 4]
    long, short = np.maximum(width, height), np.minimum(width, height)
    counts = (long >= 3) & (area >= 4) & (long < 25 * short)
    # Letters may hang on a table's grid, so that counts as ink which no line explains.
    return stats[counts & (area > 0.1 * width * height)], int(area[counts].sum())


def _chained(marks: NDArray[np.int32], ink: int, shape: tuple[int, int], shrink: int) -> Lines:
    labels = _line_labels(marks, shape)
    left, top, width, height = marks.T[:4].astype(np.float64) * shrink
    count = np.bincount(labels)

    def mean(values: Numbers) -> Numbers:
        return np.bincount(labels, values * width) / np.bincount(labels, width)

    def extent(low: Numbers, high: Numbers) -> tuple[Numbers, Numbers]:
        least, most = np.full(len(count), np.inf), np.full(len(count), -np.inf)
        np.minimum.at(least, labels, low)
        np.maximum.at(most, labels, high)
        return (least + most) / 2, most - least

    x, y = left + width / 2, top + height / 2
    along, length = extent(left, left + width)
    letter = mean(height)
    offset = x - mean(x)[labels]
    # The added term keeps a short word's ascenders from passing for a slope.
    slope = mean(offset * y) / (mean(offset**2) + 0.25 * letter**2)
    level = top - slope[labels] * (x - along[labels])
    across, line_height = extent(level, level + height)
    evenness = letter / line_height
    density = np.minimum(np.bincount(labels, width) / length, 1)
    merit = (
        np.minimum(length / line_height, 40) ** 1.5 * density**2 * np.minimum(evenness, 0.6) ** 2
    )
    even = (line_height >= _LOWEST * shrink) & (evenness > 0.35) & (np.abs(slope) < 0.6)
    kept = even & (length > np.where(count > 1, 1.2, 2.5) * line_height)
    # Large marks are more often parts of a picture than letters, so they must show more order.
    kept &= (letter <= _LARGE * _usual_height(marks) * shrink) | ((count >= 3) & (evenness > 0.55))
    kept &= (count >= 3) | (line_height < min(shape) * shrink / 8) | (len(marks) < 20)
    merit[~kept] = 0
    if kept.any():
        usual = np.average(line_height, weights=merit)
        kept |= even & (line_height > 0.55 * usual) & (line_height < 1.5 * usual)
    share = float(marks[kept[labels], 4].sum() / max(1, ink))
    return Lines(
        along[kept], across[kept], length[kept], line_height[kept], slope[kept], merit[kept], share
    )


def _usual_height(marks: NDArray[np.int32]) -> float:
    return float(np.percentile(marks[:, 3], 75)) if len(marks) else 0


def _line_labels(marks: NDArray[np.int32], shape: tuple[int, int]) -> NDArray[np.intp]:
    """Marks share a line if their middles touch once each reaches out by its own height."""
    left, top, width, height = marks.T[:4]
    reach, trim = height * 3 // 4 + 1, height // 5
    boxes = np.column_stack(
        [np.maximum(0, left - reach), top + trim, left + width + reach, top + height - trim]
    )
    canvas = np.zeros(shape, np.uint8)
    # A picture or a frame would chain all the lines beside it.
    large = height > _LARGE * _usual_height(marks)
    labels = np.zeros(len(marks), np.intp)
    for group in (~large, large):
        if group.any():
            canvas[:] = 0
            for x0, y0, x1, y1 in boxes[group].tolist():
                canvas[y0:y1, x0:x1] = 1
            found = cv2.connectedComponents(canvas, connectivity=4)[1]
            labels[group] = labels.max() + found[(top + height // 2)[group], left[group]]
    return np.unique(labels, return_inverse=True)[1]
