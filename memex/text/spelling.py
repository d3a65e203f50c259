"""Which words of a vocabulary a typed word may stand for: its other forms and its near misses."""

from collections.abc import Iterable, Sequence
from functools import cache
from string import ascii_lowercase

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memex.text.normalise import is_unspaced, words

ONE_TYPO_FROM = 5
TWO_TYPOS_FROM = 9
# Anything longer is a key or a blob, which nobody types.
_LONGEST_WORD = 40

# The languages that have a stemmer.
STEMMED = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}
_BY_SCRIPT = {
    "el": ("\u0370", "\u03ff"),
    "ru": ("\u0400", "\u04ff"),
    "ar": ("\u0600", "\u06ff"),
    "ta": ("\u0b80", "\u0bff"),
}


def is_identifier(word: str) -> bool:
    """Numbers and codes: a changed character makes another one."""
    return len(word) > _LONGEST_WORD or any(map(str.isdigit, word))


def is_ordinary(word: str) -> bool:
    return not (is_identifier(word) or is_unspaced(word))


def script_language(word: str) -> str:
    """The language whose word forms are tried in every document, whatever its own language."""
    return next((code for code, (low, high) in _BY_SCRIPT.items() if low <= word[0] <= high), "en")


@cache
def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.whitespace())
    return builder.filter(Filter.stemmer(STEMMED[language])).build()


def stems(folded_words: Iterable[str], language: str) -> list[str]:
    return _stemmer(language).analyze(" ".join(folded_words))


def root(word: str, language: str) -> str:
    """How every form of a word begins. A stem's last letter may not be there: happi, happy."""
    (stem,) = stems([word], language)
    return stem[: max(3, len(stem) - 1)]


def forms(word: str, candidates: Sequence[str], language: str) -> list[str]:
    """The candidates that are other forms of the word."""
    stem, *others = stems([word, *candidates], language)
    pairs = zip(candidates, others, strict=True)
    return [form for form, other in pairs if other == stem and form != word]


def allowed_typos(word: str) -> int:
    return (len(word) >= ONE_TYPO_FROM) + (len(word) >= TWO_TYPOS_FROM)


def near_misses(word: str, candidates: Sequence[str]) -> dict[str, int]:
    """The candidates within the word's allowance of typos, each with its number of them."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = process.extract(
        word, candidates, scorer=OSA.distance, score_cutoff=allowed_typos(word), limit=None
    )
    return {candidate: int(typos) for candidate, typos, _ in found if typos}


def short_misses(word: str) -> set[str]:
    """What a word that is too short for typos may stand for, when it is nowhere as typed.

    Of three letters, all must be right: one is missing, or two are swapped.
    """
    guesses = respellings(word, len(word) + 1)
    if len(word) > 3:
        return guesses
    return {guess for guess in guesses if len(guess) > 3 or sorted(guess) == sorted(word)}


def respellings(word: str, within: int) -> set[str]:
    """All that one typo among the first letters can have been made from."""
    letters, found = _alphabet(ord(max(word)) >> 7), set[str]()
    for at in range(within):
        head, this, rest = word[:at], word[at : at + 1], word[at + 1 :]
        found |= {head + rest, head + rest[:1] + this + rest[1:]}
        found |= {f"{head}{letter}{tail}" for tail in (this + rest, rest) for letter in letters}
    return found - {word}


@cache
def _alphabet(block: int) -> str:
    """The folded letters of one block of 128 code points."""
    if block < 6:
        return ascii_lowercase
    letters = map(chr, range(block << 7, (block + 1) << 7))
    return "".join(letter for letter in letters if words(letter) == [letter])
