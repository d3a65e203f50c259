"""Associations through a rare identifier, such as an invoice number."""

import re
from collections.abc import Iterator

from memex.catalog.catalog import Catalog
from memex.catalog.ties import identifier_key
from memex.document import Document
from memex.search.embedded.likeness import Likeness, sample
from memex.text.normalise import words
from memex.trails.evidence import Evidence

# Each kind's name and strength, and how many documents of even a small archive may share one.
_KINDS = {
    "invoice": ("invoice number", 0.95, 8),
    "reference": ("reference number", 0.9, 5),
    "doi": ("DOI", 0.9, 8),
    "isbn": ("ISBN", 0.9, 8),
    "iban": ("IBAN", 0.7, 3),
    "email": ("address", 0.5, 3),
    "url": ("web address", 0.45, 3),
}
_MOST_HOLDERS, _COMMON_SHARE = 30, 0.25
# Numbers are also quoted without their label, as on a bank statement; short ones by chance.
_BARE_KINDS, _SHORTEST_BARE = ("invoice", "reference"), 5
_NUMBER = re.compile(r"\b[A-Za-z/_-]{0,10}\d[A-Za-z0-9]*(?:[-/._][A-Za-z0-9]+)*")
_MOST_NUMBERS = 2000


def by_identifier(
    catalog: Catalog, likeness: Likeness, document: Document, text: str
) -> Iterator[Evidence]:
    for kind, value in {**_quoted(catalog, text), **_own(document)}.values():
        name, strength, few = _KINDS[kind]
        key = identifier_key(value)
        holders = {document.id, *catalog.tied_ids("identifier", key, _MOST_HOLDERS + 1)}
        if kind in _BARE_KINDS and len(key) >= _SHORTEST_BARE:
            for spelling in {tuple(words(value)), (key,)}:
                holders.update(likeness.with_phrase(spelling, _MOST_HOLDERS + 1))
        is_on_all = len(holders) >= max(3, likeness.total) and kind != "invoice"
        most = min(_MOST_HOLDERS, max(few, likeness.total * _COMMON_SHARE))
        if len(holders) <= most and not is_on_all:
            # The more documents share it, the less it says about any two.
            shared = strength * (2 / max(2, len(holders))) ** 0.3
            yield from (Evidence(id, shared, f"Both have the {name} {value}") for id in holders)


def _own(document: Document) -> dict[str, tuple[str, str]]:
    found = document.layers.extracted.get("identifiers", {})
    kinds = (kind for kind in reversed(_KINDS) if kind in found)
    return {identifier_key(value): (kind, value) for kind in kinds for value in found[kind]}


def _quoted(catalog: Catalog, text: str) -> dict[str, tuple[str, str]]:
    """Other documents' numbers that stand in this text."""
    numbers = (number for number in _NUMBER.findall(sample(text)) if len(number) >= _SHORTEST_BARE)
    keys = (identifier_key(number) for number in list(dict.fromkeys(numbers))[:_MOST_NUMBERS])
    quoted = {}
    for key in (key for key in keys if len(key) >= _SHORTEST_BARE):
        for holder in catalog.tied("identifier", key, 1):
            quoted[key] = _own(holder)[key]
    return quoted
