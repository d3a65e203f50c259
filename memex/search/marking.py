"""Find the places in a text where a query matches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from memex.search.model import Span
from memex.search.query import Node, Term, parse, wanted
from memex.search.ranking import Match
from memex.search.values import language_key
from memex.search.variants import Variant, variants
from memex.text.normalise import Folded, broken_words, searchable


def mark(query: str, text: str, language: str | None = None) -> list[Span]:
    """The character ranges of a text that match, in order. `language` is its document's."""
    expanded = variants_in(text, parse(query), language_key(language or ""))
    return Finder(text).spans([variant for group in expanded for variant in group])


def variants_in(text: str, tree: Node, language: str) -> list[list[Variant]]:
    """The variants of each wanted term, with one text as the vocabulary."""
    vocabulary = _TextVocabulary(text)
    return [variants(term, vocabulary, [language]) for term in dict.fromkeys(wanted(tree))]


def occurrences(variant: Variant, data: bytes) -> Iterator[Span]:
    """Where a variant stands in folded text that has a space at each end."""
    if len(variant.words) > 1:
        first, *rest = (word.encode() for word in variant.words)
        goes_on = variant.match is Match.PREFIX
        # Starting with the word itself, not its space, lets the engine skip ahead.
        pattern = b"%s(?<= %s) +%s" % (first, first, b" +".join(rest))
        for found in re.finditer(pattern + (b"[^ ]*" if goes_on else b"(?= )"), data):
            yield found.span()
        return
    needle, end = variant.needle, 0
    while (start := data.find(needle, end) + 1) > 0:
        end = data.index(b" ", start)
        yield start, end


class Finder:
    def __init__(self, text: str) -> None:
        self.folded = Folded(text)

    def spans(self, variants: Sequence[Variant]) -> list[Span]:
        found, data = self.broken(variants), self.folded.data
        for variant in [each for each in variants if each.needle in data]:
            found += [self.folded.span(*at) for at in occurrences(variant, data)]
        merged: list[Span] = []
        for start, end in sorted(found):
            if merged and start < merged[-1][1]:
                start, reach = merged.pop()
                end = max(end, reach)
            merged.append((start, end))
        return merged

    def broken(self, variants: Sequence[Variant]) -> list[Span]:
        """The character ranges where variants are hyphenated over two lines."""
        words = [(b" %s " % word, (a, b)) for word, a, b in broken_words(self.folded.text)]
        return [span for word, span in words if any(any(occurrences(v, word)) for v in variants)]


class _TextVocabulary:
    def __init__(self, text: str) -> None:
        self._data = b" %s " % searchable(text)

    @cached_property
    def _words(self) -> list[str]:
        return list(set(self._data.decode().split()))

    def holds(self, term: Term) -> bool:
        return any(occurrences(Variant(term.words, Match.EXACT), self._data))

    def held(self, words: Iterable[str]) -> list[str]:
        return list(set(words).intersection(self._words))

    def starting(self, prefix: str) -> list[str]:
        return [word for word in self._words if word.startswith(prefix)]

    def around(self, word: str) -> list[str]:
        return self._words
