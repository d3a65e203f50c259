"""Answer searches from one committed state of the index."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from tantivy import DocAddress, Order, Query, Searcher

from memex.search import snippets
from memex.search.embedded.queries import Translator, words_query
from memex.search.embedded.schema import LONG_TEXT, stored_entry, stored_passage
from memex.search.entry import text_or_nothing
from memex.search.model import FACET_VALUES, FACETS, Facets, Hit, Request, top_values
from memex.search.query import Node, Term, effective_sort, wanted
from memex.search.variants import Variant, variants
from memex.text import spelling

# Reading one stored row takes about as long as walking past this many ids in the dictionary.
_ID_TERMS_PER_ROW = 20
_TERMS_KEPT = 200
_ORDERS: dict[str, dict[str, Any]] = {
    "relevance": {"weight_by_field": "brevity"},
    "newest": {"order_by_field": "by_date"},
    "oldest": {"order_by_field": "by_date", "order": Order.Asc},
    "added": {"order_by_field": "by_added"},
}


class Snapshot:
    def __init__(self, searcher: Searcher) -> None:
        self.searcher = searcher
        # Typing, paging and narrowing ask for the same words again and again.
        self._variants: dict[Term, list[Variant]] = {}

    def ids(self, tree: Node) -> list[str]:
        query = Translator(self._lookup()).matching(tree)
        searcher, few = self.searcher, self.searcher.num_docs // _ID_TERMS_PER_ROW + 1
        hits = searcher.search(query, few, False).hits
        if len(hits) < few:
            return sorted(stored_entry(searcher.doc(address)).id for _, address in hits)
        return sorted(id for id, count in searcher.terms_with_prefix("id", "", query) if count)

    def search(
        self, tree: Node, request: Request, text: Callable[[str], str]
    ) -> tuple[int, list[Hit], Facets]:
        lookup = self._lookup()
        translator = Translator(lookup)
        terms = [lookup.variants(term) for term in dict.fromkeys(wanted(tree))]
        sort = effective_sort(tree, request.sort)
        query = translator.ranked(tree) if sort == "relevance" else translator.matching(tree)
        total, top = self._top(query, request.offset + request.limit, _ORDERS[sort])
        top, hits = top[request.offset :], []
        lengths = self.searcher.fast_field_values("length", [address for _, address in top])
        for (key, address), length in zip(top, lengths, strict=True):
            entry = stored_entry(self.searcher.doc(address))
            score = key if sort == "relevance" else 0.0
            if (length or 0) <= LONG_TEXT:
                hits.append(snippets.hit(entry, score, text_or_nothing(text, entry.id), terms))
            elif best := self._top(translator.passages(entry.id, tree), 1, {})[1]:
                passage = stored_passage(self.searcher.doc(best[0][1]))
                hits.append(snippets.hit(entry, score, passage.text, terms, passage.first_page))
            else:
                hits.append(snippets.hit(entry, score, "", terms))
        return total, hits, self._facets(translator.matching(tree)) if request.facets else {}

    def _lookup(self) -> "_Lookup":
        if len(self._variants) > _TERMS_KEPT:
            self._variants = {}
        return _Lookup(self.searcher, self._languages, self._variants)

    def _top(
        self, query: Query, count: int, order: dict[str, Any]
    ) -> tuple[int, list[tuple[Any, DocAddress]]]:
        """The number of matches and the first few, with ties in an order that never changes."""
        searcher = self.searcher
        count = min(count, searcher.num_docs)
        fetch = count + 100
        while True:
            result = searcher.search(query, fetch, **order)
            hits, total = result.hits, result.count  # type: ignore[attr-defined]
            if not count or len(hits) == total or hits[count - 1][0] != hits[-1][0]:
                break
            fetch = min(fetch * 20, total)
        sign = 1 if "order" in order else -1
        ties = searcher.fast_field_values("tie", [address for _, address in hits])
        places = sorted(range(len(hits)), key=lambda at: (sign * hits[at][0], ties[at]))
        return total, [hits[at] for at in places[:count]]

    def _facets(self, query: Query) -> Facets:
        # Counts are exact only if no segment cuts its list short.
        sizes = {"size": 5 * FACET_VALUES, "segment_size": 1_000_000}
        asked = {name: {"terms": {"field": f"facet_{name}", **sizes}} for name in FACETS}
        answer = self.searcher.aggregate(query, asked)
        return {
            name: top_values({b["key"]: b["doc_count"] for b in answer[name]["buckets"]})
            for name in FACETS
        }

    @cached_property
    def _languages(self) -> list[str]:
        return [term for term, _ in self.searcher.terms_with_prefix("facet_language", "")]


class _Lookup:
    """The index as a vocabulary, for the length of one search."""

    def __init__(
        self, searcher: Searcher, languages: list[str], known: dict[Term, list[Variant]]
    ) -> None:
        self._searcher = searcher
        self._languages = languages
        self._variants = known
        self._starting: dict[tuple[str, str], list[str]] = {}

    def variants(self, term: Term) -> list[Variant]:
        if term not in self._variants:
            self._variants[term] = variants(term, self, self._languages)
        return self._variants[term]

    def holds(self, term: Term) -> bool:
        return bool(self._searcher.search(words_query(term.field, term.words), 1, False).hits)

    def starting(self, prefix: str, field: str = "text") -> list[str]:
        if (field, prefix) not in self._starting:
            terms = self._searcher.terms_with_prefix(field, prefix)
            self._starting[field, prefix] = [term for term, _ in terms]
        return self._starting[field, prefix]

    def held(self, words: Iterable[str], field: str = "text") -> list[str]:
        frequency = self._searcher.doc_freq
        return [word for word in words if frequency(field, word)]

    def around(self, word: str) -> list[str]:
        """The dictionary lists words only by their start, so each typo there is guessed."""
        if spelling.allowed_typos(word) == 1:
            return self.starting(word[:4]) + self.held(spelling.respellings(word, 4))
        listed = self._searcher.terms_with_prefix
        starts = {guess[:4] for guess in spelling.respellings(word, 3)}
        return self.starting(word[:3]) + [w for start in starts for w, _ in listed("text", start)]
