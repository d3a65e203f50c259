"""The points that order hits.

They are whole numbers that do not depend on how many documents hold a word. Statistics over the
index, as in BM25, count deleted documents too, so a rebuild would change the order.
"""

import math
from collections import Counter
from enum import IntEnum


class Match(IntEnum):
    """Points for each query word, by how well it matches."""

    EXACT = 14_000
    FORM = 13_000
    PREFIX = 12_000
    TYPO = 11_000
    TWO_TYPOS = 10_000


# Further points for each word, by the best place where it stands.
PLACES = {"heading": 100, "label": 50, "dominant": 20, "recurring": 10}
# For two query words that stand together: where, with how many words between, and the points.
NEIGHBOURS = [("text", 0, 25), ("text", 2, 55), ("heading", 1, 40)]
# For a heading that starts with the first query word, and for one that ends with the last.
HEADING_EDGE = 15

_OPENING = 160
_SAMPLES, _SAMPLE = 3, 500


def brevity(length: int) -> float:
    """A factor that favours short texts, by less than a heading counts."""
    return 1 + 0.0028 * (1 - math.log10(length + 30) / 8)


def topics(folded: bytes) -> dict[str, bytes]:
    """The words that a text opens with or repeats. Of a long text, samples are counted."""
    sample = folded
    if len(folded) > _SAMPLES * _SAMPLE:
        starts = range(0, len(folded) - _SAMPLES, len(folded) // _SAMPLES)
        sample = b"".join(_whole_words(folded, start, _SAMPLE) for start in starts)
    counts = Counter((_whole_words(folded, 0, _OPENING) + sample).split())
    recurring = [word for word, count in counts.items() if count > 1]
    return {
        "recurring": b" ".join(recurring),
        "dominant": b" ".join([word for word in recurring if counts[word] > 3]),
    }


def _whole_words(folded: bytes, start: int, length: int) -> bytes:
    piece = folded[start : start + length] + b" " * (start + length >= len(folded))
    return piece[piece.find(b" ") + 1 if start else 0 : piece.rfind(b" ") + 1]
