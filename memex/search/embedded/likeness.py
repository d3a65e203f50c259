"""Ask the index which documents are like a text, and what they have in common."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from tantivy import Filter, Query, Searcher, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memex.search.embedded.queries import DOCUMENTS, all_of, any_of, term_query, words_query, worth
from memex.search.embedded.schema import SCHEMA, stored_entry
from memex.text.normalise import fold, is_unspaced
from memex.text.spelling import STEMMED

# A word's weight by how telling it is of one text.
Profile = dict[str, float]

_SAMPLES, _SAMPLE_LENGTH = 6, 12_000
_WORDS_WEIGHED = 700
_WITHOUT_STOP_LIST = {"ar", "el", "ro", "ta", "tr"}
_STOP_LISTS = {code: name for code, name in STEMMED.items() if code not in _WITHOUT_STOP_LIST}


class Likeness:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self.total = self.count(DOCUMENTS)

    def count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def profile(self, text: str, language: str | None) -> Profile:
        """The words that others have too but most do not, the most telling first."""
        counts = Counter(fold(sample(text)).decode().split())
        # A short number is a page, a year or an amount, and no subject.
        useful = [w for w in counts if len(w) > (4 if w.isdecimal() else 2) or is_unspaced(w)]
        useful = _analyzer(language).analyze(" ".join(useful))
        useful.sort(key=lambda word: (-counts[word], -len(word)))
        weights = {}
        for word in useful[:_WORDS_WEIGHED]:
            holders = self._searcher.doc_freq("text", word)
            if 1 < holders <= max(2, self.total / 2):
                rarity = math.log(1 + (self.total - holders + 0.5) / (holders + 0.5))
                weights[word] = math.sqrt(counts[word]) * rarity
        return dict(sorted(weights.items(), key=lambda pair: -pair[1]))

    def is_rare(self, word: str) -> bool:
        return self._searcher.doc_freq("text", word) <= max(3, self.total / 8)

    def holding(self, words: Profile, field: str, limit: int) -> dict[str, float]:
        """The documents that have most of these words in a field, with their BM25 scores."""
        terms = (
            Query.boost_query(Query.term_query(SCHEMA, field, word, "freq"), weight)
            for word, weight in words.items()
        )
        return self._scored(any_of(terms), limit) if words else {}

    def with_phrase(self, words: Sequence[str], limit: int) -> list[str]:
        return list(self._scored(words_query("text", words), limit)) if words else []

    def shared(self, words: Iterable[str], ids: list[str], most: int) -> dict[str, list[str]]:
        """The first few of these words that each document holds."""
        found: dict[str, list[str]] = {id: [] for id in ids}
        wanting = worth(0, any_of(term_query("id", id) for id in ids))
        ties = {int(id[:15], 16): id for id in ids}
        for word in words if ids else ():
            hits = self._searcher.search(all_of([wanting, term_query("text", word)]), len(ids)).hits
            for tie in self._searcher.fast_field_values("tie", [address for _, address in hits]):
                found[ties[int(tie or 0)]].append(word)
            if all(len(each) >= most for each in found.values()):
                break
        return {id: each[:most] for id, each in found.items()}

    def _scored(self, query: Query, limit: int) -> dict[str, float]:
        hits = self._searcher.search(query, limit, False).hits
        return {stored_entry(self._searcher.doc(address)).id: score for score, address in hits}


def sample(text: str) -> str:
    """All of a short text, and stretches from all over a long one."""
    if len(text) <= _SAMPLES * _SAMPLE_LENGTH:
        return text
    starts = range(0, len(text) - _SAMPLES, len(text) // _SAMPLES)
    return " ".join(text[start : start + _SAMPLE_LENGTH] for start in starts)


@cache
def _analyzer(language: str | None) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.whitespace())
    for name in {"english", _STOP_LISTS.get(language or "", "english")}:
        builder = builder.filter(Filter.stopword(name))
    return builder.build()
