"""Choose the page and the few words that show best why a document is a hit."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import chain, islice

from memex.document import PAGE_BREAK
from memex.search.entry import Entry
from memex.search.marking import Finder, occurrences
from memex.search.model import Hit, Span
from memex.search.variants import Variant

_LENGTH = 200
_LEAD = 50
# Matches this close fit into one snippet; these are most likely on one page.
_NEAR, _SAME_PAGE = 130, 2000
_PLACES_TRIED = 64
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")
_WORD_START = re.compile(r"(?<=\s)\S")
_VISIBLE = re.compile(r"\S")


def hit(
    entry: Entry, score: float, text: str, terms: Sequence[Sequence[Variant]], first_page: int = 1
) -> Hit:
    """`terms` has the variants of each query term, the best first."""
    page, snippet, highlights = None, "", list[Span]()
    if visible := _VISIBLE.search(text):
        terms = [[v for v in term if v.language in (None, entry.language)] for term in terms]
        start, end = _best_place(text, terms) or visible.span()
        page = first_page + text.count(PAGE_BREAK, 0, start)
        raw = _surroundings(text, start, end)
        snippet, highlights = _tidy(raw, Finder(raw).spans([*chain(*terms)]))
    return Hit(
        id=entry.id,
        file_name=entry.file_name,
        title=entry.title,
        page=page,
        snippet=snippet,
        highlights=highlights,
        date=entry.date,
        content_type=entry.content_type,
        tags=entry.tags,
        score=score,
        status=entry.status,
    )


def _best_place(text: str, terms: Sequence[Sequence[Variant]]) -> Span | None:
    """The first match of the stretch that holds the most terms."""
    if not terms:
        return None
    finder = Finder(text)
    data = finder.folded.data
    places: list[tuple[int, int, int]] = []
    for index, term in enumerate(terms):
        best_match = None
        for variant in term:
            if best_match and variant.match is not best_match:
                break
            if variant.needle in data:
                for start, end in islice(occurrences(variant, data), _PLACES_TRIED):
                    places.append((start, end, index))
                    best_match = variant.match
    if not places:
        return next(iter(finder.broken([*chain(*terms)])), None)
    # From the end, knowing where each term comes next. Of equals, the earlier place wins.
    places.sort(reverse=True)
    following: dict[int, int] = {}
    best, most = places[0][:2], (0, 0)
    for start, end, index in places:
        following[index] = start
        ahead = sorted(following.values())
        merit = bisect_right(ahead, start + _NEAR), bisect_right(ahead, start + _SAME_PAGE)
        if merit >= most:
            best, most = (start, end), merit
    return finder.folded.span(*best)


def _surroundings(text: str, start: int, end: int) -> str:
    """Whole words around a match, from its page."""
    left = max(0, start - _LEAD)
    if (page_break := text.rfind(PAGE_BREAK, left, start)) >= 0:
        left = page_break + 1
    elif left and (word := _WORD_START.search(text, left, start + 1)):
        left = word.start()
    right = max(end, left + _LENGTH)
    if (page_break := text.find(PAGE_BREAK, end, right)) >= 0:
        right = page_break
    elif right < len(text):
        space = max(text.rfind(blank, max(end, right - 30), right + 1) for blank in " \n")
        right = space if space >= 0 else right
    return text[left:right].strip()


def _tidy(raw: str, spans: list[Span]) -> tuple[str, list[Span]]:
    """Put the text on one line, without control characters, and move the ranges along."""
    snippet, moved, done = "", [], 0
    for start, end in spans:
        snippet += _BLANKS.sub(" ", raw[done:start])
        marked = _BLANKS.sub(" ", raw[start:end])
        moved.append((len(snippet), len(snippet) + len(marked)))
        snippet, done = snippet + marked, end
    return snippet + _BLANKS.sub(" ", raw[done:]), moved
