"""Turn a query tree into Tantivy queries."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, product
from typing import Protocol

from tantivy import FieldType, Occur, Query

from memex.search import ranking
from memex.search.embedded.schema import EDGE, SCHEMA
from memex.search.query import AllOf, AnyOf, Between, Node, Not, Term, Value, wanted
from memex.search.ranking import Match
from memex.search.variants import Variant

_NEIGHBOURS_TRIED = 12
_SPELLINGS_TRIED = 24
# Of each of two neighbours that are both mistyped.
_FEW_GUESSES = 7
_ENDINGS_OF_A_PHRASE = 300
# Up to here, naming the words is quicker than compiling a pattern.
_FEW_ENDINGS = 20


def term_query(field: str, word: str) -> Query:
    return Query.term_query(SCHEMA, field, word, "basic")


def words_query(field: str, words: Sequence[str]) -> Query:
    if len(words) == 1:
        return term_query(field, words[0])
    return Query.phrase_query(SCHEMA, field, [*words])


def worth(points: int, query: Query) -> Query:
    return Query.const_score_query(query, points)


def any_of(queries: Iterable[Query]) -> Query:
    clauses = [(Occur.Should, query) for query in queries]
    return clauses[0][1] if len(clauses) == 1 else Query.boolean_query(clauses)


def all_of(required: Iterable[Query], optional: Iterable[Query] = ()) -> Query:
    clauses = [(Occur.Must, query) for query in required]
    return Query.boolean_query(clauses + [(Occur.Should, query) for query in optional])


DOCUMENTS = worth(0, term_query("key", "document"))


class Words(Protocol):
    """What the index holds."""

    def variants(self, term: Term) -> list[Variant]: ...

    def holds(self, term: Term) -> bool: ...

    def starting(self, prefix: str, field: str) -> list[str]: ...

    def held(self, words: Iterable[str], field: str) -> list[str]: ...


class Translator:
    def __init__(self, words: Words) -> None:
        self._expand, self._completions, self._held = words.variants, words.starting, words.held
        self._holds = words.holds

    def matching(self, tree: Node) -> Query:
        """The documents that match; their scores mean nothing."""
        return self._node(tree, ranked=False)

    def ranked(self, tree: Node) -> Query:
        return all_of([self._node(tree, ranked=True)], self._neighbours(tree))

    def passages(self, id: str, tree: Node) -> Query:
        """A long document's passages, ranked by the terms that they hold."""
        terms = (self._term(term, "passage", {}) for term in dict.fromkeys(wanted(tree)))
        return all_of([worth(1, term_query("passage_of", id))], terms)

    def _node(self, node: Node, *, ranked: bool) -> Query:
        match node:
            case Term(field="text") if ranked:
                return self._term(node, "text", ranking.PLACES)
            case Term():
                return worth(0, self._any(self._expand(node), node.field))
            case Value(field, key):
                return worth(0, term_query("key", f"{field}:{key}"))
            case Between(field, first, last) if first <= last:
                return worth(0, Query.range_query(SCHEMA, field, FieldType.Unsigned, first, last))
            case Not(inner):
                unwanted = self.matching(inner)
                return Query.boolean_query([(Occur.Must, DOCUMENTS), (Occur.MustNot, unwanted)])
            case AllOf(nodes):
                return all_of([self._node(n, ranked=ranked) for n in nodes] or [DOCUMENTS])
            case AnyOf(nodes) if nodes:
                return any_of(self._node(n, ranked=ranked) for n in nodes)
        return Query.empty_query()

    def _term(self, term: Term, field: str, places: dict[str, int]) -> Query:
        """Scores the best match in the best place."""
        size = len(term.words)
        if size > 1:
            # Only these keep the order of their words.
            places = {name: places[name] for name in places.keys() & {"heading", "label"}}
        options = []
        for match, group in groupby(self._expand(term), lambda variant: variant.match):
            equals = list(group)
            for place, points in {field: 0, **places}.items():
                if there := equals if place == field else self._found_in(place, equals):
                    options.append(worth((match + points) * size, self._any(there, place)))
        return Query.disjunction_max_query(options)

    def _found_in(self, field: str, equals: list[Variant]) -> list[Variant]:
        """Most words are in no heading or label, and asking is quicker than searching."""
        if equals[0].match is Match.PREFIX:
            return equals
        held = self._held({variant.words[0] for variant in equals}, field)
        return [variant for variant in equals if variant.words[0] in held]

    def _any(self, variants: list[Variant], field: str) -> Query:
        by_language: dict[str | None, list[Query]] = {}
        for variant in variants:
            language = None if field == "passage" else variant.language
            by_language.setdefault(language, []).append(self._variant(variant, field))
        return any_of(
            all_of([any_of(some), term_query("key", f"lang:{code}")]) if code else any_of(some)
            for code, some in by_language.items()
        )

    def _variant(self, variant: Variant, field: str) -> Query:
        if variant.match is not Match.PREFIX:
            return words_query(field, variant.words)
        *start, last = variant.words
        if start:
            endings = sorted(self._completions(last, field))[:_ENDINGS_OF_A_PHRASE]
            return any_of(words_query(field, [*start, ending]) for ending in endings)
        if len(last) > 3 and len(endings := self._completions(last, field)) <= _FEW_ENDINGS:
            return any_of(term_query(field, ending) for ending in endings)
        return Query.regex_query(SCHEMA, field, f"{last}.*")

    def _neighbours(self, tree: Node) -> list[Query]:
        """Points for words that stand together as they do in the query."""
        nodes = tree.nodes if isinstance(tree, AllOf) else (tree,)
        terms = [node for node in nodes if isinstance(node, Term) and node.field == "text"]
        if not terms:
            return []
        openings = [(EDGE, *words) for words in self._spellings(terms[0])]
        endings = [(*words, EDGE) for words in self._spellings(terms[-1])]
        queries = [
            worth(ranking.HEADING_EDGE, self._together("heading", r)) for r in (openings, endings)
        ]
        for first, second in pairwise(terms[:_NEIGHBOURS_TRIED]):
            rows = self._pairs(first, second)
            for field, gap, points in ranking.NEIGHBOURS:
                queries.append(worth(points, self._together(field, rows, gap)))
        return queries

    def _spellings(self, term: Term) -> list[tuple[str, ...]]:
        """The term as typed, and then its best variants."""
        found = dict.fromkeys(v.words for v in self._expand(term) if not v.language)
        return list(found)[:_SPELLINGS_TRIED]

    def _pairs(self, first: Term, second: Term) -> list[tuple[str, ...]]:
        """Two terms in a row. Each pair costs a search, so one stays as typed if it can."""
        before, after = self._spellings(first), self._spellings(second)
        rows = [first.words + words for words in after] if self._holds(first) else []
        rows += [words + second.words for words in before] if self._holds(second) else []
        rows = rows or [a + b for a, b in product(before[:_FEW_GUESSES], after[:_FEW_GUESSES])]
        return list(dict.fromkeys(rows))

    def _together(self, field: str, rows: list[tuple[str, ...]], slop: int = 0) -> Query:
        held = set(self._held({word for row in rows for word in row}, field))
        return any_of(
            Query.phrase_query(SCHEMA, field, [*row], slop) for row in rows if held.issuperset(row)
        )
