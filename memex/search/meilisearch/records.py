"""How a document is laid out in Meilisearch.

The server gets each distinct word once, set apart from the next. Nearly all of its indexing time
goes into repeats and into pairs of neighbours, and memex checks phrases against the text itself.
"""

import hashlib
from collections.abc import Iterable
from itertools import filterfalse
from typing import Any, NamedTuple, Self

from memex.search.entry import Entry
from memex.text import normalise, spelling

# Raise the number when the records change: all are then sent again.
VERSION = f"2/{normalise.VERSION}"
SETTINGS: dict[str, Any] = {
    "searchableAttributes": ["heading", "label", "text", "stems", "path"],
    "filterableAttributes": ["added", "card", "date", "document", "facets", "keys"],
    # Matches are read as the values of the facet `card`, which the limit on hits does not cut.
    "faceting": {"maxValuesPerFacet": 100_000_000},
}
# An attribute has 65,536 positions, the rest is dropped in silence, and each of our words takes
# eight, or a few more if the server cuts it up.
_WORDS_PER_RECORD = 6000
# The server drops words of over 250 bytes.
LONGEST_WORD = 60

Record = dict[str, Any]


class Card(NamedTuple):
    """What it takes to sort a match without fetching it."""

    id: str
    length: int
    date: int
    added: int

    def __str__(self) -> str:
        return "-".join(map(str, self))

    @classmethod
    def parse(cls, card: str) -> Self:
        id, *numbers = card.split("-")
        return cls(id, *map(int, numbers))


def records(entry: Entry, text: str) -> list[Record]:
    """A document's record, and further ones for the words that do not fit into it."""
    headings, labels = _distinct(entry.headings()), _distinct(entry.labels)
    words = list(dict.fromkeys([*headings, *labels, *_distinct([text])]))
    bags = {
        "heading": headings,
        "label": labels,
        "text": words,
        "stems": _stems(words, entry.language),
        "path": _distinct(entry.paths),
    }
    shared = {
        "document": entry.id,
        "card": str(Card(entry.id, len(text), **entry.moments())),
        "keys": [key_token(key) for key in entry.filter_keys()],
    }
    found: list[Record] = []
    for start in range(0, max(1, *map(len, bags.values())), _WORDS_PER_RECORD):
        part = {name: _joined(bag[start : start + _WORDS_PER_RECORD]) for name, bag in bags.items()}
        found.append({"id": f"{entry.id}-{start}" if start else entry.id, **shared, **part})
    facets = [facet_token(f, value) for f, values in entry.facets().items() for value in values]
    found[0] |= entry.days() | {"facets": facets, "entry": entry}
    # For people who query the server directly.
    found[0] |= {"title": entry.title, "file_name": entry.file_name}
    return found


def token(word: str) -> str:
    """The server folds Chinese by sound and by a guess at the language, so it gets numbers."""
    return f"0u{ord(word[0]):x}" if normalise.is_unspaced(word) else word[:LONGEST_WORD]


def key_token(key: str) -> str:
    """Nothing in it needs escaping in a filter, and the server cannot fold or cut it."""
    return hashlib.sha256(key.encode()).hexdigest()[:24]


def facet_token(facet: str, value: str) -> str:
    return f"{facet}-{value.encode().hex()}"


def facet_value(token: str) -> tuple[str, str]:
    facet, value = token.split("-")
    return facet, bytes.fromhex(value).decode()


def among(attribute: str, ids: Iterable[str]) -> str:
    return f"{attribute} IN [{','.join(ids)}]"


def _distinct(texts: list[str]) -> list[str]:
    folded = normalise.searchable("\f".join(texts)).decode()
    return list(dict.fromkeys(folded.split()))


def _joined(words: list[str]) -> str:
    return ". ".join([w if w.isascii() and len(w) <= LONGEST_WORD else token(w) for w in words])


def _stems(words: list[str], language: str) -> list[str]:
    """The stems that are not among the words anyway."""
    by_script = {"en": list(filter(str.isalpha, filter(str.isascii, words)))}
    for word in filter(spelling.is_ordinary, filterfalse(str.isascii, words)):
        by_script.setdefault(spelling.script_language(word), []).append(word)
    found: list[str] = []
    for usual, of_script in by_script.items():
        for code in {usual, language} & spelling.STEMMED.keys():
            found += spelling.stems(of_script, code)
    return sorted(set(found).difference(words))
