"""Evaluate a query tree on Meilisearch.

The server knows no OR, no other word forms and no eleventh word, and it matches within one
record. So it is asked about each word alone, and its answers are combined here.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from memex.search import ranking
from memex.search.entry import Entry, text_or_nothing
from memex.search.marking import occurrences
from memex.search.meilisearch import records
from memex.search.meilisearch.index import Index
from memex.search.query import AllOf, AnyOf, Between, Node, Not, Term, Value
from memex.search.ranking import Match
from memex.search.variants import Variant, is_code, is_forgiving, may_go_on
from memex.text import normalise, spelling

# Points by card.
Scores = dict[str, int]
_WORDS_OF_A_PHRASE = 8


class _Question(NamedTuple):
    match: Match
    q: str
    attributes: list[str]
    filter: str | None = None

    def body(self) -> dict[str, Any]:
        return {"q": self.q, "attributesToSearchOn": self.attributes, "filter": self.filter}


class Matcher:
    def __init__(self, index: Index, text: Callable[[str], str]) -> None:
        self._index = index
        self._text = text

    def scores(self, node: Node, within: Collection[str] | None = None) -> Scores:
        """The matches, among the cards `within` if those are given."""
        match node:
            case Term():
                return self._term(node, within)
            case Value(field, key):
                return self._filtered(_has_key(f"{field}:{key}"), within)
            case Between(field, first, last):
                return self._filtered(f"{field} >= {first} AND {field} <= {last}", within)
            case Not(inner):
                cards = self.scores(AllOf(()), within)
                return dict.fromkeys(cards.keys() - self.scores(inner, cards), 0)
            case AnyOf(nodes):
                total: Scores = {}
                for child in nodes:
                    total |= {c: p + total.get(c, 0) for c, p in self.scores(child, within).items()}
                return total
            case AllOf(()):
                return self._filtered(None, None) if within is None else dict.fromkeys(within, 0)
            case AllOf(nodes):
                # Plain words go first and leave fewer texts to read for the phrases.
                head, *rest = sorted(nodes, key=lambda n: not (isinstance(n, Term) and n.loose))
                total = self.scores(head, within)
                for child in rest:
                    total = total and {
                        c: p + total[c] for c, p in self.scores(child, total).items()
                    }
                return total

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        if not ids:
            return {}
        pages = self._index.fetch(filter=records.among("document", ids), fields=["id", "entry"])
        found = (record for page in pages for record in page if "entry" in record)
        return {record["id"]: msgspec.convert(record["entry"], Entry) for record in found}

    def _filtered(self, filter: str | None, within: Collection[str] | None) -> Scores:
        (cards,) = self._cards([{"filter": filter}], within)
        return dict.fromkeys(cards, 0)

    def _cards(
        self, queries: list[dict[str, Any]], within: Collection[str] | None
    ) -> list[set[str]]:
        answers = self._index.counts("card", queries)
        return [{card for card in cards if within is None or card in within} for cards in answers]

    def _ask(self, questions: list[_Question], within: Collection[str] | None) -> list[set[str]]:
        return self._cards([question.body() for question in questions], within)

    def _term(self, term: Term, within: Collection[str] | None) -> Scores:
        found = dict.fromkeys(self._holding(term, Match.EXACT, within), Match.EXACT)
        if is_forgiving(term):
            questions = [*self._forms(term.words[0]), *self._typos(term, found, within)]
            for question, cards in zip(questions, self._ask(questions, within), strict=True):
                found = dict.fromkeys(cards, question.match) | found
        if may_go_on(term) and not (is_code(term) and self._is_held(term, found, within)):
            known = {card for card, match in found.items() if match > Match.PREFIX}
            found |= dict.fromkeys(self._holding(term, Match.PREFIX, within, known), Match.PREFIX)
        if term.field != "text" or not found:
            return dict.fromkeys(found, 0)
        bonus = self._places(term, found)
        return {card: (m + bonus.get(card, 0)) * len(term.words) for card, m in found.items()}

    def _is_held(self, term: Term, found: Collection[str], within: Collection[str] | None) -> bool:
        return bool(found or (within is not None and self._holding(term, Match.EXACT, None)))

    def _places(self, term: Term, found: Collection[str]) -> Scores:
        words = [records.token(word) for word in term.words[:_WORDS_OF_A_PHRASE]]
        q = " ".join(words) + ("" if may_go_on(term) else " ")
        places = ["label", "heading"]
        answers = self._ask([_Question(Match.EXACT, q, [place]) for place in places], found)
        pairs = zip(places, answers, strict=True)
        return {card: ranking.PLACES[place] for place, cards in pairs for card in cards}

    def _forms(self, word: str) -> Iterator[_Question]:
        usual = spelling.script_language(word)
        for language in sorted({usual, *self._languages} & spelling.STEMMED.keys()):
            (stem,) = spelling.stems([word], language)
            only = None if language == usual else _has_key(f"lang:{language}")
            yield _Question(Match.FORM, f'"{stem}"', ["text", "stems"], only)

    def _typos(
        self, term: Term, found: Collection[str], within: Collection[str] | None
    ) -> Iterator[_Question]:
        (word,) = term.words
        if spelling.allowed_typos(word):
            # Quotes turn typos off, and a space at the end the prefix.
            yield _Question(Match.TYPO, f"{word} ", ["text"])
            # The server counts a wrong first letter as two typos.
            guesses = spelling.respellings(word, 1)
        elif term.lenient or not self._is_held(term, found, within):
            guesses = spelling.short_misses(word)
        else:
            return
        yield from (_Question(Match.TYPO, f'"{guess}"', ["text"]) for guess in guesses)

    def _holding(
        self, term: Term, match: Match, within: Collection[str] | None, known: Iterable[str] = ()
    ) -> set[str]:
        """The documents, other than those `known`, that hold a term as it is or as a prefix."""
        *start, last = map(records.token, term.words)
        attributes = ["path" if term.field == "path" else "text"]
        asked = [f'"{word}"' for word in list(dict.fromkeys(start))[:_WORDS_OF_A_PHRASE]]
        asked.append(last if match is Match.PREFIX else f'"{last}"')
        answers = self._ask([_Question(match, q, attributes) for q in asked], within)
        cards = set.intersection(*answers).difference(known)
        # Beyond this the server's answer is too wide: it has no word order, it allows typos in
        # a prefix, and it folds other scripts further than we do.
        is_plain = last.isascii() and len(last) < records.LONGEST_WORD
        if is_plain and not start and match is Match.EXACT and term.field == "text":
            return cards
        return self._confirmed(cards, Variant(term.words, match), term.field)

    def _confirmed(self, cards: set[str], variant: Variant, field: str) -> set[str]:
        def holds(text: str) -> bool:
            return any(occurrences(variant, b" %s " % normalise.searchable(text)))

        by_id = {records.Card.parse(card).id: card for card in cards}
        held = {id for id in by_id if field == "text" and holds(text_or_nothing(self._text, id))}
        for id, entry in self.entries(by_id.keys() - held).items():
            texts = entry.scopes().get(field, [*entry.headings(), *entry.labels])
            if any(map(holds, texts)):
                held.add(id)
        return {by_id[id] for id in held}

    @cached_property
    def _languages(self) -> list[str]:
        (keys,) = self._index.counts("keys", [{}])
        return [code for code in spelling.STEMMED if records.key_token(f"lang:{code}") in keys]


def _has_key(key: str) -> str:
    return f"keys = {records.key_token(key)}"
