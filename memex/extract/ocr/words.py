"""The `.words` piece: where each recognised word lies. `docs/ocr.md` gives the format."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from memex.extract.ocr.model import Reading, Word


class PageWords(Struct):
    page: int
    turn: int
    words: list[Word]


class _Piece(Struct):
    format: int
    pages: list[PageWords]


def encode(readings: Mapping[int, Reading]) -> bytes | None:
    """The piece for the readings of pages, by index; none if they hold no words."""
    pages = [
        PageWords(index + 1, reading.turn, reading.words)
        for index, reading in sorted(readings.items())
        if reading.words
    ]
    return msgspec.json.encode(_Piece(1, pages)) if pages else None


def decode(piece: bytes) -> dict[int, PageWords]:
    """The pages that have recognised words, by number."""
    return {page.page: page for page in msgspec.json.decode(piece, type=_Piece).pages}
