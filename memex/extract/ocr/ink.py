"""Make any page dark text on even white: no specks, shadows, rules or light text on dark."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from memex.extract.ocr.model import Grey

# Each worker has one core.
cv2.setNumThreads(1)

# A larger picture is surveyed at half its size.
_SURVEY_PIXELS = 3_500_000
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
# Grey levels. Less than this is paper, or what shows through from its back.
_FAINTEST = 24
_FEWEST_LETTERS = 3
# Pixels. A straight run this long may belong to a rule.
_RULE = 31
# Pixels across, with a halo of two.
_SPECK = 7


@dataclass
class Sheet:
    """A cleaned picture, with the grey levels of its ink and paper."""

    pixels: Grey
    # A copy that is `shrink` times smaller, for finding things in.
    small: Grey
    shrink: int
    ink: float
    paper: float
    # The highest level that counts as a mark.
    threshold: float
    # Whether most of the picture had one tone, as a page has and a photo has not.
    is_paper: bool


def cleaned(grey: Grey, *, panels_too: bool = True) -> Sheet:
    shrink = 2 if grey.size > _SURVEY_PIXELS and min(grey.shape) > 8 else 1
    if shrink > 1:
        # At this size no stroke is a single pixel.
        grey = cast(Grey, cv2.max(grey, cv2.erode(grey, _NEIGHBOURS)))
    small = resized(grey, 1 / shrink)
    if panels_too and (panels := _dark_panels(small)).any():
        grey, small = grey ^ _enlarged(panels, grey), small ^ panels
    is_paper = bool(np.mean(np.abs(small[::4, ::4] - np.median(small[::4, ::4])) < 20) > 0.6)
    pixels = cast(Grey, cv2.divide(grey | 1, _lighting(small, grey.shape), scale=255))
    small = resized(pixels, 1 / shrink)
    ink, paper, threshold = _levels(small)
    dark = cast(Grey, cv2.threshold(small, threshold, 255, cv2.THRESH_BINARY_INV)[1])
    clutter = _rules(dark) | _dust(dark) if shrink > 1 else _rules(dark)
    if clutter.any():
        small |= clutter
        pixels |= _enlarged(clutter, pixels)
    return Sheet(pixels, small, shrink, ink, paper, threshold, is_paper)


def resized(grey: Grey, scale: float) -> Grey:
    size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
    method = cv2.INTER_AREA if scale <= 1 else cv2.INTER_CUBIC
    return cast(Grey, cv2.resize(grey, size, interpolation=method))


def stretched(grey: Grey, ink: float, paper: float) -> Grey:
    table = np.interp(np.arange(256), (min(ink, paper - _FAINTEST), paper), (0, 255))
    return cast(Grey, cv2.LUT(grey, table.astype(np.uint8)))


def _kernel(rows: int, columns: int) -> Grey:
    return np.ones((rows, columns), np.uint8)


def _enlarged(mask: Grey, like: Grey) -> Grey:
    return cast(Grey, cv2.resize(mask, like.shape[::-1], interpolation=cv2.INTER_NEAREST))


def _dust(dark: Grey) -> Grey:
    """A mask of the specks that lie far from anything else, which no stop or accent does."""
    halos = cv2.dilate(dark, _kernel(5, 5))
    mask = np.zeros_like(dark)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(halos)[2][1:].tolist():
        if max(width, height) <= _SPECK:
            mask[top : top + height, left : left + width] = 255
    return mask


def _rules(dark: Grey) -> Grey:
    """A mask of the straight lines of tables, frames and forms, which tie letters together."""
    # Thickened, so that a thin line still has long level runs when it is skewed.
    level = cv2.morphologyEx(
        cv2.dilate(dark, _kernel(3, 1)), cv2.MORPH_OPEN, _kernel(1, 2 * _RULE + 1)
    )
    if not level.any():
        return np.zeros_like(dark)
    plumb = cv2.morphologyEx(cv2.dilate(dark, _kernel(1, 3)), cv2.MORPH_OPEN, _kernel(_RULE, 1))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    width, height, area = stats[:, 2], stats[:, 3], stats[:, 4]
    # Large letters have long straight strokes too, but are not this spindly.
    spindly = (width > 3 * _RULE) & ((area < 0.12 * width * height) | (width > 25 * height))
    spindly |= (width > 12 * _RULE) & (area < 0.3 * width * height)
    spindly[0] = False
    frames: Grey = (spindly.astype(np.uint8) * 255)[np.asarray(labels, np.int32)]
    rules = cast(Grey, cv2.bitwise_or(level, plumb)) & frames
    # Their pale edges go too, but nothing of a letter that touches them.
    return rules | cast(Grey, cv2.subtract(cv2.dilate(rules, _kernel(3, 3)), dark))


def _dark_panels(grey: Grey) -> Grey:
    """A mask of the dark areas that carry light letters: a banner, a sidebar, a whole screen."""
    _, dark = cv2.threshold(grey, 0, 255, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    mask = np.zeros_like(grey)
    if not cv2.erode(dark, _kernel(3, 40)).any():
        return mask
    outlines, family = cv2.findContours(dark, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes: dict[int, list[int]] = {}
    for index, parent in enumerate(family[0, :, 3].tolist()):
        if parent >= 0:
            holes.setdefault(parent, []).append(index)
    for parent, inside in holes.items():
        left, top, width, height = cv2.boundingRect(outlines[parent])
        if not _may_be_panel(outlines[parent], len(inside)):
            continue
        window = np.s_[top : top + height, left : left + width]
        # A hole that is no letter is a light page on a dark desk, or a table's cell.
        light = [outlines[i] for i in inside if _is_light_area(outlines[i], width * height)]
        shape = np.zeros((height, width), np.uint8)
        cv2.drawContours(shape, [outlines[parent], *light], -1, 255, -1, offset=(-left, -top))
        if _has_light_letters(grey[window][shape > 0]) and shape.mean() > 20:
            # Not the thin lines of a table that hang on its dark heading.
            mask[window] |= cast(Grey, cv2.morphologyEx(shape, cv2.MORPH_OPEN, _kernel(6, 6)))
    return mask


def _may_be_panel(outline: cv2.typing.MatLike, holes: int) -> bool:
    """A bar with a few holes, or a large area with many. A Chinese character has holes too."""
    short, long = sorted(cv2.boundingRect(outline)[2:])
    if short >= 60 and holes >= 4 * _FEWEST_LETTERS:
        return True
    is_bar = short >= 200 or (short >= 10 and long > max(40, 1.6 * short))
    if holes < _FEWEST_LETTERS or not is_bar:
        return False
    return cv2.contourArea(outline) > 0.9 * cv2.contourArea(cv2.convexHull(outline))


def _is_light_area(hole: cv2.typing.MatLike, panel_area: int) -> bool:
    _, _, width, height = cv2.boundingRect(hole)
    area = cv2.contourArea(hole)
    is_large = area > 0.1 * panel_area or width > 1.5 * height
    return min(width, height) > 20 and is_large and area > 0.6 * width * height


def _has_light_letters(levels: Grey) -> bool:
    """In a shadow the rare levels are darker than the usual one; on a panel they are lighter."""
    low, usual, high = np.percentile(levels[:: 1 + levels.size // 200_000], (0.05, 65, 99.95))
    return bool(high - usual > max(2 * _FAINTEST, 1.5 * (usual - low)))


def _lighting(small: Grey, shape: tuple[int, ...]) -> Grey:
    """The paper as it would look without its text."""
    coarse = resized(small, 0.5)
    side = max(15, min(coarse.shape) // 24) | 1
    paper = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, _kernel(side, side))
    # Where no light falls, as around a scanned page, all is to come out white, noise included.
    paper[paper < 0.22 * np.percentile(paper[::4, ::4], 90)] = 1
    return cast(Grey, cv2.resize(np.maximum(paper, 1), (shape[1], shape[0])))


def _levels(grey: Grey) -> tuple[float, float, float]:
    below = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256]))
    usual, upper = np.searchsorted(below, (0.55 * below[-1], 0.88 * below[-1])).tolist()
    noise = upper - usual
    floor = max(1, usual - max(_FAINTEST, 5 * noise))
    ink = int(np.searchsorted(below, 0.1 * below[floor]))
    return ink, usual - noise, min(floor, usual - 0.35 * (usual - ink))
