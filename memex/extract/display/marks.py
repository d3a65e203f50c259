"""Carry the matches of a query over to a page's boxes, or into formatted text."""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from memex.document import PAGE_BREAK
from memex.extract.display.model import Find, Span
from memex.extract.ocr.model import Box, Word, around
from memex.text.normalise import is_unspaced

# A browser lays out this much text at once without a pause.
_PART_CHARACTERS = 30_000
# In sanitised HTML every attribute value stands in double quotes.
_TAG = re.compile(r'(<(?>[^>"]++|"[^"]*+")*+>)')
_INLINE = re.compile(r"</?(?:a|abbr|b|code|del|em|i|ins|s|small|span|strong|su[bp]|tt|u|wbr)[ >]")


class Part(Struct):
    """A page of a document's text, or a piece of a very long page."""

    page: int
    # The character range in the whole text.
    start: int
    end: int
    # How often the query matches here, and with how many different words.
    hits: int
    words: int


def parts(text: str, find: Find) -> list[Part]:
    spans, found, start = find(text), [], 0
    for page, content in enumerate(text.split(PAGE_BREAK), 1):
        for first, end in _cut(text, start, start + len(content)):
            inside = spans[bisect_left(spans, (first,)) : bisect_left(spans, (end,))]
            words = {text[a:b].casefold() for a, b in inside}
            found.append(Part(page, first, end, len(inside), len(words)))
        start += len(content) + 1
    return found


def lines(words: list[Word]) -> list[Word]:
    """Words joined into their lines, each with the box around it."""
    groups: list[list[Word]] = [[]]
    for word in words:
        groups[-1].append(word)
        if word.text.endswith("\n"):
            groups.append([])
    return [
        Word("".join(word.text for word in line).strip(), *around(Box(*w[1:]) for w in line))
        for line in groups
        if line
    ]


def hits(words: list[Word], find: Find) -> list[list[Word]]:
    """Each match, as one box for each line that it touches."""
    starts = [0, *accumulate(len(word.text) for word in words)]
    found = []
    for start, end in find("".join(word.text for word in words)):
        touched = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        found.append(
            lines([_narrowed(words[i], start - starts[i], end - starts[i]) for i in touched])
        )
    return found


def marked_html(clean: str, find: Find) -> str:
    """Sanitised HTML with `<mark>` around each match. What goes on after a tag is `.more`."""
    pieces = _TAG.split(clean)
    texts = [
        ("" if _INLINE.match(piece) else "\n") if index % 2 else html.unescape(piece)
        for index, piece in enumerate(pieces)
    ]
    starts = [0, *accumulate(map(len, texts))]
    cuts: dict[int, list[tuple[int, int, str]]] = {}
    for start, end in find("".join(texts)):
        tag = "<mark>"
        for index in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
            if not index % 2 and texts[index].strip():
                at = starts[index]
                cuts.setdefault(index, []).append((max(start - at, 0), end - at, tag))
                tag = '<mark class="more">'
    for index, spans in cuts.items():
        text, done, marked = texts[index], 0, []
        for start, end, tag in spans:
            marked += [html.escape(text[done:start]), tag, html.escape(text[start:end]), "</mark>"]
            done = end
        pieces[index] = "".join(marked) + html.escape(text[done:])
    return "".join(pieces)


def _cut(text: str, start: int, end: int) -> Iterator[Span]:
    while end - start > _PART_CHARACTERS:
        limit = start + _PART_CHARACTERS
        blanks = (text.rfind(blank, start + _PART_CHARACTERS // 2, limit) + 1 for blank in "\n ")
        cut = next(filter(None, blanks), limit)
        yield start, cut
        start = cut
    yield start, end


def _narrowed(word: Word, start: int, end: int) -> Word:
    """OCR takes a run of Chinese for one word; its characters are all equally wide."""
    if not is_unspaced(word.text):
        return word
    length = len(word.text.rstrip())
    step = (word.right - word.left) / length
    left, right = word.left + step * max(start, 0), word.left + step * min(end, length)
    return word._replace(left=left, right=right)
