"""A sheet as seen when turned upright and straightened, and pieces cut from it."""

import math

import cv2
import numpy as np

from memex.extract.ocr.ink import Sheet, resized, stretched
from memex.extract.ocr.lines import Lines, Numbers
from memex.extract.ocr.model import Box, Grey, Token, Word

# Shorter lines, in heights, say little about the skew.
_LONG = 8


class View:
    """Boxes are in the pixels of the straightened page, which is never made at full size."""

    def __init__(self, sheet: Sheet, lines: Lines, turn: int) -> None:
        self.sheet, self.turn, self.share = sheet, turn, lines.share
        rows, columns = sheet.pixels.shape
        self._corners = _corners(Box(0, 0, columns, rows))
        self._upright = _rotation(turn) @ _shift(-columns / 2, -rows / 2)
        sideways = turn % 180 == 90
        centres = np.column_stack([lines.along, lines.across][:: -1 if sideways else 1])
        slopes = -lines.slope if sideways else lines.slope
        half_width = (rows if sideways else columns) / 2
        heights = _moved(centres, self._upright)[:, 1]
        self._matrix = _straightening(lines, slopes, heights, half_width) @ self._upright
        self.page = _around(_moved(self._corners, self._matrix))
        # Stops and commas are too small to be found, so leave room for one at each end.
        length = lines.length + 0.9 * lines.height
        reach = np.column_stack([length, length * lines.slope]) / 2
        side = np.column_stack([0 * lines.height, lines.height]) / 2
        if sideways:
            reach, side = reach[:, ::-1], side[:, ::-1]
        outlines = np.stack([centres + a * reach + b * side for a in (-1, 1) for b in (-1, 1)], 1)
        boxes = [_around(outline) for outline in _moved(outlines, self._matrix)]
        # The lines, the most print-like first, and the marks that stand alone, such as a digit.
        self.lines = [boxes[index] for index in np.argsort(-lines.merit) if lines.merit[index]]
        self.loners = [boxes[index] for index in np.flatnonzero(lines.merit == 0)]
        self._merits = np.sort(lines.merit)[::-1][: len(self.lines)]
        self.line_height = weighted_percentile(lines.height, lines.merit, 50)
        self.small_height = weighted_percentile(lines.height, lines.merit, 20)
        # A line that is still tilted needs a higher box than its letters do.
        tilts = np.array([box.height for box in boxes]) / lines.height
        self.is_straight = weighted_percentile(tilts, lines.merit, 90) < 1.3

    def best_lines(self, share: float) -> list[Box]:
        """The lines that have at least this share of the best one's merit."""
        return self.lines[: int(np.sum(self._merits >= share * self._merits[0]))]

    def cut(self, box: Box, scale: float) -> Grey:
        """The picture of a box, scaled."""
        pixels, seen = self.sheet.pixels, self._matrix
        if scale * self.sheet.shrink < 0.5:
            pixels, seen = self.sheet.small, seen @ np.diag([self.sheet.shrink] * 2 + [1])
        rows, columns = pixels.shape
        area = _around(_moved(_corners(box), np.linalg.inv(seen))).grown(2)
        left, top = int(np.clip(area.left, 0, columns - 1)), int(np.clip(area.top, 0, rows - 1))
        part = pixels[top : max(top, int(area.bottom)) + 1]
        part = part[:, left : max(left, int(area.right)) + 1]
        # Warping samples too few pixels to shrink well, so scale first.
        scaled = resized(part, scale * self.sheet.pixels.shape[0] / rows)
        unscale = np.diag([part.shape[1] / scaled.shape[1], part.shape[0] / scaled.shape[0], 1])
        onto = np.diag([scale, scale, 1]) @ _shift(-box.left, -box.top)
        matrix = onto @ seen @ _shift(left, top) @ unscale
        size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
        straight = cv2.warpPerspective(scaled, matrix, size, flags=cv2.INTER_CUBIC, borderValue=255)
        return stretched(np.asarray(straight, np.uint8), self.sheet.ink, self.sheet.paper)

    def placed(self, tokens: list[Token]) -> list[Word]:
        """The words where they lie on the page when it is turned but not straightened."""
        page = _around(_moved(self._corners, self._upright))
        corners = np.array([_corners(token.box) for token in tokens]).reshape(-1, 4, 2)
        points = _moved(corners, self._upright @ np.linalg.inv(self._matrix))
        points = ((points - page[:2]) / (page.width, page.height)).clip(0, 1).round(4)
        boxes = np.hstack([points.min(axis=1), points.max(axis=1)]).tolist()
        return [Word(token.text, *box) for token, box in zip(tokens, boxes, strict=True)]


def _straightening(lines: Lines, slopes: Numbers, heights: Numbers, half_width: float) -> Numbers:
    """Level the lines, also where they fan out because the camera was held at an angle."""
    long = lines.length > _LONG * lines.height
    if not long.any():
        long = lines.length > 4 * lines.height
    if not long.any():
        return np.eye(3)
    slopes, heights, lengths = slopes[long], heights[long], lines.length[long]
    slope = weighted_percentile(slopes, lengths**2, 50)
    fan = 0.0
    usual = np.abs(slopes - slope) < 0.15
    if usual.sum() >= 4 and np.ptp(heights[usual]) > 4 * np.median(lines.height[long]):
        rate, middle = np.polyfit(heights[usual], slopes[usual], 1, w=lengths[usual] ** 1.5)
        errors = np.abs(slopes - middle - rate * heights), np.abs(slopes - slope)
        fits = np.dot(errors[0], lengths**2) < 0.6 * np.dot(errors[1], lengths**2)
        if fits and 0.005 < abs(rate) * half_width < 0.35:
            fan, slope = rate, middle
    keystone = np.array([[1, 0, 0], [0, 1, 0], [fan, 0, 1]])
    return np.asarray(keystone @ _rotation(-math.degrees(math.atan(slope))))


def weighted_percentile(values: Numbers, weights: Numbers, percent: float) -> float:
    return float(np.percentile(values, percent, weights=weights, method="inverted_cdf"))


def _rotation(clockwise_degrees: float) -> Numbers:
    cos, sin = math.cos(math.radians(clockwise_degrees)), math.sin(math.radians(clockwise_degrees))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _shift(right: float, down: float) -> Numbers:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], float)


def _moved(points: Numbers, matrix: Numbers) -> Numbers:
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return moved[..., :2] / moved[..., 2:]


def _corners(box: Box) -> Numbers:
    return np.array([(x, y) for x in (box.left, box.right) for y in (box.top, box.bottom)], float)


def _around(points: Numbers) -> Box:
    return Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
