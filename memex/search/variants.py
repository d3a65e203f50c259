"""Expand a query term into what a vocabulary really holds. Hits and highlights both follow it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from memex.search.query import Node, Term, wanted
from memex.search.ranking import Match
from memex.text import spelling
from memex.text.normalise import is_unspaced

_PREFIX_LENGTHS = range(2, 200)


class Variant(Struct, frozen=True, dict=True):
    """Words in a row that satisfy a term. With `Match.PREFIX`, the last may go on."""

    words: tuple[str, ...]
    match: Match
    # It counts only in documents of this language.
    language: str | None = None

    @cached_property
    def needle(self) -> bytes:
        """Folded text with a space at each end holds this wherever the variant starts."""
        is_open = self.match is Match.PREFIX and len(self.words) == 1
        return b" " + self.words[0].encode() + (b"" if is_open else b" ")


class Vocabulary(Protocol):
    def holds(self, term: Term) -> bool:
        """Whether the term stands anywhere just as typed."""

    def held(self, words: Iterable[str]) -> Sequence[str]: ...

    def starting(self, prefix: str) -> Sequence[str]: ...

    def around(self, word: str) -> Sequence[str]:
        """Words among which the word's near misses are."""


def variants(term: Term, vocabulary: Vocabulary, languages: Iterable[str]) -> list[Variant]:
    """The best first."""
    found = [Variant(term.words, Match.EXACT)]
    if may_go_on(term) and not (is_code(term) and vocabulary.holds(term)):
        found.append(Variant(term.words, Match.PREFIX))
    if is_forgiving(term):
        (word,) = term.words
        found += _forms(word, vocabulary, languages)
        if spelling.allowed_typos(word):
            found += [
                Variant((miss,), Match.TYPO if typos == 1 else Match.TWO_TYPOS)
                for miss, typos in spelling.near_misses(word, vocabulary.around(word)).items()
            ]
        elif term.lenient or not vocabulary.holds(term):
            misses = vocabulary.held(spelling.short_misses(word))
            found += [Variant((miss,), Match.TYPO) for miss in misses]
    return sorted(found, key=lambda variant: (-variant.match, variant.words))


def may_go_on(term: Term) -> bool:
    last = term.words[-1]
    return term.prefix and len(last) in _PREFIX_LENGTHS and not is_unspaced(last)


def is_code(term: Term) -> bool:
    """Whoever types a number or an address that exists does not want the longer ones."""
    return len(term.words) > 1 or spelling.is_identifier(term.words[0])


def is_forgiving(term: Term) -> bool:
    return term.loose and len(term.words[0]) > 2 and spelling.is_ordinary(term.words[0])


def gains_by_leniency(tree: Node) -> bool:
    """Whether a query that has found nothing is worth a second try."""
    return any(is_forgiving(t) and not spelling.allowed_typos(t.words[0]) for t in wanted(tree))


def _forms(word: str, vocabulary: Vocabulary, languages: Iterable[str]) -> list[Variant]:
    def forms(language: str) -> list[str]:
        return spelling.forms(word, vocabulary.starting(spelling.root(word, language)), language)

    usual = spelling.script_language(word)
    everywhere = forms(usual)
    return [Variant((form,), Match.FORM) for form in everywhere] + [
        Variant((form,), Match.FORM, language)
        for language in languages
        if language in spelling.STEMMED and language != usual
        for form in forms(language)
        if form not in everywhere
    ]
