"""The title that a reader of the first page would give."""

import math
import re
from collections import Counter
from itertools import groupby

from pypdfium2 import PdfTextPage, raw

from memex.extract.facts.titles import is_real_title

# The title is looked for this far into the page.
_CHARACTERS = 1500
_LONGEST = 300


def printed_title(layer: PdfTextPage) -> str | None:
    """The first run of the largest upright type, if that is larger than the body's."""
    words = [
        (match[0], _type_size(layer, match.start()))
        for match in re.finditer(r"\S+", layer.get_text_range()[:_CHARACTERS])
    ]
    runs = [
        (size, " ".join(word for word, _ in run))
        for size, run in groupby(words, key=lambda word: word[1])
    ]
    lengths: Counter[int] = Counter()
    for size, text in runs:
        lengths[size] += len(text)
    titles = [run for run in runs if 2 < len(run[1]) <= _LONGEST and _is_worded(run[1])]
    if not titles:
        return None
    size, title = max(titles, key=lambda run: run[0])
    smaller = sum(length for other, length in lengths.items() if other < 0.9 * size)
    # A cover page may hold nothing but its title, in type that no body has.
    title = title.rstrip("∗*†‡ ")
    return title if smaller > lengths.total() / 2 or size >= 16 else None


def _is_worded(text: str) -> bool:
    return is_real_title(text) and sum(map(str.isalpha, text)) > 1


def _type_size(layer: PdfTextPage, position: int) -> int:
    """In points as printed; nought for a watermark or a stamp that runs up the margin."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(layer.raw, position)
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(layer.raw, index, matrix)
    turn = math.degrees(math.atan2(matrix.b, matrix.a)) - layer.page.get_rotation()
    if math.cos(math.radians(turn)) < 0.98:
        return 0
    points: float = raw.FPDFText_GetFontSize(layer.raw, index) * abs(matrix.d or matrix.c)
    return round(points)
