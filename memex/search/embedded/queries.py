"""Turn a query tree into Tantivy queries."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise, product
from math import prod
from typing import Protocol

from tantivy import FieldType, Occur, Query

from memex.search import ranking
from memex.search.embedded.schema import EDGE, SCHEMA
from memex.search.query import AllOf, AnyOf, Between, Node, Not, Term, Value, wanted
from memex.search.ranking import Match
from memex.search.variants import Variant

_NEIGHBOURS_TRIED = 12
_ENDINGS_OF_A_PHRASE = 300
# Up to here, naming the words is quicker than compiling a pattern.
_FEW_ENDINGS = 20
_FEW_PHRASES = 30
# Tantivy refuses a pattern of over 1,000 states, and each byte can be one.
_LONGEST_PATTERN = 200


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

    def starting(self, prefix: str, field: str) -> list[str]: ...

    def held(self, words: Iterable[str], field: str) -> list[str]: ...


class Translator:
    def __init__(self, words: Words) -> None:
        self._expand, self._completions, self._held = words.variants, words.starting, words.held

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
                return worth(0, any_of(self._variant(v, node.field) for v in self._expand(node)))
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
                if there := [v for v in equals if place == field or self._may_be(v, place)]:
                    found = any_of(self._variant(variant, place) for variant in there)
                    options.append(worth((match + points) * size, found))
        return Query.disjunction_max_query(options)

    def _may_be(self, variant: Variant, field: str) -> bool:
        """Most words are in no heading or label, and asking is quicker than searching."""
        return variant.match is Match.PREFIX or bool(self._held(variant.words[:1], field))

    def _variant(self, variant: Variant, field: str) -> Query:
        *start, last = variant.words
        if variant.match is not Match.PREFIX:
            query = words_query(field, variant.words)
        elif start:
            endings = sorted(self._completions(last, field))[:_ENDINGS_OF_A_PHRASE]
            query = any_of(words_query(field, [*start, ending]) for ending in endings)
        elif len(last) > 3 and len(endings := self._completions(last, field)) <= _FEW_ENDINGS:
            query = any_of(term_query(field, ending) for ending in endings)
        else:
            query = Query.regex_query(SCHEMA, field, f"{last}.*")
        if variant.language and field != "passage":
            return all_of([query, term_query("key", f"lang:{variant.language}")])
        return query

    def _neighbours(self, tree: Node) -> list[Query]:
        """Points for words that stand together as they do in the query."""
        terms = tree.nodes if isinstance(tree, AllOf) else (tree,)
        row = [self._choices(t) for t in terms if isinstance(t, Term) and t.field == "text"]
        if not row:
            return []

        return [
            worth(ranking.HEADING_EDGE, self._together("heading", [[EDGE], *row[0]])),
            worth(ranking.HEADING_EDGE, self._together("heading", [*row[-1], [EDGE]])),
            *(
                worth(points, self._together(field, first + second, gap))
                for first, second in pairwise(row[:_NEIGHBOURS_TRIED])
                for field, gap, points in ranking.NEIGHBOURS
            ),
        ]

    def _choices(self, term: Term) -> list[list[str]]:
        """For each word of a term, its best variants."""
        if len(term.words) > 1:
            return [[word[:_LONGEST_PATTERN]] for word in term.words]
        words = dict.fromkeys(v.words[0] for v in self._expand(term) if not v.language)
        return [f"{'|'.join(words)}|"[:_LONGEST_PATTERN].split("|")[:-1]]

    def _together(self, field: str, choices: list[list[str]], slop: int = 0) -> Query:
        """One word of each choice, in a row. A pattern is compiled anew for every segment."""
        held = [self._held(words, field) for words in choices]
        if prod(map(len, held)) <= _FEW_PHRASES:
            return any_of(Query.phrase_query(SCHEMA, field, [*row], slop) for row in product(*held))
        return Query.regex_phrase_query(SCHEMA, field, [*map("|".join, held)], slop)
