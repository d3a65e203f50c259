"""Choose the page and the few words that show best why a document is a hit."""

import re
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
    places.sort()
    everything = len({index for _, _, index in places})
    best = 0
    if everything > 1:
        near = _terms_within(places, _NEAR)
        wider = near if everything in near else _terms_within(places, _SAME_PAGE)
        merits = list(zip(near, wider, strict=True))
        best = merits.index(max(merits))
    return finder.folded.span(*places[best][:2])


def _terms_within(places: list[tuple[int, int, int]], reach: int) -> list[int]:
    """For each place, how many different terms start there or soon after."""
    counts = []
    seen: dict[int, int] = {}
    ahead = 0
    for start, _, index in places:
        while ahead < len(places) and places[ahead][0] <= start + reach:
            term = places[ahead][2]
            seen[term] = seen.get(term, 0) + 1
            ahead += 1
        counts.append(len(seen))
        seen[index] -= 1
        if not seen[index]:
            del seen[index]
    return counts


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
