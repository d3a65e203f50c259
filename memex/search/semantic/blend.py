"""Blend the documents that mean what a query says into those that say it."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from memex.search.model import Hit, Request, Results
from memex.search.query import AllOf, Node, parse, wanted
from memex.text.spelling import is_identifier

# The first hits by words are ranked anew; the rest keep their order behind them.
RERANKED, MOST_BY_MEANING = 50, 10
# Below this cosine, a text and a query have little to do with each other.
LEAST_COSINE = 0.3
# Reciprocal rank fusion. Words weigh more, so an exact hit stays ahead of a mere likeness.
_SOFTENING, _WEIGHT_OF_MEANING = 10, 0.6
_FILTER_OR_EXCLUSION = re.compile(r'(?<!\S)(?:-|[A-Za-z]+:)(?:"[^"]*"|\S+)')


def meaning_of(request: Request) -> tuple[str, Node | None] | None:
    """A query's plain words and its filters. None if it asks for something precise."""
    tree = parse(request.query)
    terms = list(wanted(tree))
    is_precise = '"' in _FILTER_OR_EXCLUSION.sub("", request.query) or any(
        is_identifier(word) and len(word) > 4 for term in terms for word in term.words
    )
    if request.exact or request.sort != "relevance" or not terms or is_precise:
        return None
    parts = tree.nodes if isinstance(tree, AllOf) else (tree,)
    filters = tuple(part for part in parts if not any(wanted(part)))
    return _FILTER_OR_EXCLUSION.sub("", request.query).strip(), AllOf(filters) if filters else None


def widened(request: Request) -> Request:
    return replace(request, offset=0, limit=max(RERANKED, request.offset + request.limit))


def blend(
    request: Request, by_words: Results, by_meaning: list[str], hit_for: Callable[[str], Hit | None]
) -> Results:
    """`by_words` answers the widened request; `hit_for` gives hits that have none of its words."""
    hits = {hit.id: hit for hit in by_words.hits[:RERANKED]}
    scores = {id: 1 / (_SOFTENING + rank) for rank, id in enumerate(hits)}
    extra = 0
    for rank, id in enumerate(by_meaning):
        if id not in hits and (hit := hit_for(id)):
            hits[id], extra = hit, extra + 1
        if id in hits:
            scores[id] = scores.get(id, 0) + _WEIGHT_OF_MEANING / (_SOFTENING + rank)
    ranked = [
        replace(hits[id], score=scores[id]) for id in sorted(hits, key=lambda id: -scores[id])
    ]
    ranked += [replace(hit, score=0) for hit in by_words.hits[RERANKED:]]
    page = ranked[request.offset : request.offset + request.limit]
    return replace(by_words, total=by_words.total + extra, hits=page)
