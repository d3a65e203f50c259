"""Meilisearch as a follower of the catalog and as a search engine."""

import heapq
from collections.abc import Callable, Iterable, Sequence

from memex.catalog.follower import Change, Follower, Position
from memex.config.settings import Meilisearch
from memex.errors import UnavailableError
from memex.search import ranking, snippets
from memex.search.entry import text_or_nothing
from memex.search.marking import variants_in
from memex.search.meilisearch import writing
from memex.search.meilisearch.index import Index
from memex.search.meilisearch.matching import Matcher
from memex.search.meilisearch.records import VERSION, Card, among, facet_value
from memex.search.meilisearch.server import Missing, Server
from memex.search.model import FACETS, Facets, Request, Results, top_values
from memex.search.query import EVERYTHING, effective_sort, parse, tree_of

_ORDERS: dict[str, Callable[[Card, float], float]] = {
    "relevance": lambda card, score: -score,
    "newest": lambda card, score: -card.date,
    "oldest": lambda card, score: card.date,
    "added": lambda card, score: -card.added,
}


class MeilisearchSearch(Follower):
    name = "meilisearch"
    # Each task has a fixed cost that grows with the index.
    batch_size = 5000

    def __init__(self, settings: Meilisearch, text: Callable[[str], str]) -> None:
        self._index = Index(Server(settings), settings.index)
        self._prepared = False
        self._text = text

    def search(self, request: Request) -> Results:
        tree = tree_of(request)
        matcher = self._matcher()
        cards = ((Card.parse(card), points) for card, points in matcher.scores(tree).items())
        scores = {card: points * ranking.brevity(card.length) for card, points in cards}
        sort = effective_sort(tree, request.sort)
        order = _ORDERS[sort]
        top = heapq.nsmallest(
            request.offset + request.limit, scores, key=lambda c: (order(c, scores[c]), c.id)
        )[request.offset :]
        entries = matcher.entries([card.id for card in top])
        hits = []
        for card in top:
            if entry := entries.get(card.id):
                text = text_or_nothing(self._text, card.id)
                score = scores[card] if sort == "relevance" else 0.0
                hits.append(
                    snippets.hit(entry, score, text, variants_in(text, tree, entry.language))
                )
        facets = self._facets(card.id for card in scores) if request.facets else {}
        return Results(len(scores), hits, facets, self.name)

    def matching(self, query: str) -> list[str]:
        tree = parse(query, exact=True)
        return _ids(self._matcher().scores(tree))

    def ids(self) -> list[str]:
        return _ids(Matcher(self._index, self._text).scores(EVERYTHING))

    def position(self) -> Position | None:
        try:
            mark = self._index.mark()
        except Missing:
            self._index.prepare()
            return None
        if not self._prepared:
            self._index.prepare()
            self._prepared = True
        if mark.position and mark.version != VERSION:
            # With no epoch everything is sent again, yet another archive's index is still refused.
            return Position(mark.position.archive, "", 0)
        return mark.position

    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        return writing.apply(self._index, self._text, changes, position)

    def _matcher(self) -> Matcher:
        if self._index.mark().version != VERSION:
            raise UnavailableError("The Meilisearch index is outdated.", "Run `memex sync`.")
        return Matcher(self._index, self._text)

    def _facets(self, ids: Iterable[str]) -> Facets:
        (tokens,) = self._index.counts("facets", [{"filter": among("document", ids)}])
        facets: Facets = {name: {} for name in FACETS}
        for token, count in tokens.items():
            name, value = facet_value(token)
            facets[name][value] = count
        return {name: top_values(counts) for name, counts in facets.items()}


def _ids(cards: Iterable[str]) -> list[str]:
    return sorted({Card.parse(card).id for card in cards})
