"""How a document is laid out in the index.

A long text is indexed a second time in passages, which are stored, so that its snippet needs
no reading of the whole.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
import tantivy

from memex.document import PAGE_BREAK
from memex.search import ranking
from memex.search.entry import Entry
from memex.search.model import FACETS
from memex.text import normalise

# Raise the number when the fields or their contents change: indexes are then rebuilt.
VERSION = f"3/{normalise.VERSION}"
# Stands at both ends of a heading. No folded word equals it.
EDGE = "_"
LONG_TEXT = 200_000
_PASSAGE = 16_000
# Passages overlap, so that a phrase lies whole in one of them.
_OVERLAP = 300
# Up to here, a record's text is a list of values, whose order and repeats say nothing.
_SHORT_RECORD = 500
_encode = msgspec.msgpack.Encoder().encode
_BLANK = re.compile(r"\s")


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("text", "heading", "label", "name", "path", "author", "passage"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("dominant", "recurring"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("id", "passage_of", "key"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in FACETS:
        builder.add_text_field(
            f"facet_{name}", fast=True, tokenizer_name="raw", index_option="basic"
        )
    for name in ("date", "added", "by_date", "by_added", "tie", "length"):
        builder.add_unsigned_field(name, fast=True)
    builder.add_float_field("brevity", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()


class Passage(msgspec.Struct, array_like=True):
    id: str
    first_page: int
    text: str


def rows(entry: Entry, text: str) -> Iterator[tantivy.Document]:
    """The Tantivy documents that stand for one of ours."""
    row = tantivy.Document()
    add_text, add_unsigned, length = row.add_text, row.add_unsigned, len(text)
    folded = normalise.searchable(text)
    add_text("text", folded.decode())
    if length > _SHORT_RECORD or not entry.collection:
        for place, words in ranking.topics(folded).items():
            add_text(place, words.decode())
    for heading in map(_folded_name, entry.headings()):
        add_text("text", heading)
        add_text("heading", f"{EDGE} {heading} {EDGE}")
    for label in map(_folded_name, entry.labels):
        add_text("text", label)
        add_text("label", label)
    for scope, values in entry.scopes().items():
        for value in values:
            add_text(scope, _folded_name(value))
    for facet, values in entry.facets().items():
        for value in values:
            add_text(f"facet_{facet}", value)
    for key in ("document", *entry.filter_keys()):
        add_text("key", key)
    for name, day in entry.days().items():
        add_unsigned(name, day)
    for name, moment in entry.moments().items():
        add_unsigned(f"by_{name}", moment)
    add_text("id", entry.id)
    add_unsigned("tie", int(entry.id[:15], 16))
    add_unsigned("length", length)
    row.add_float("brevity", _brevity(length))
    row.add_bytes("stored", _encode(entry))
    yield row
    if length > LONG_TEXT:
        yield from _passage_rows(entry.id, text)


def stored_entry(row: tantivy.Document) -> Entry:
    return msgspec.msgpack.decode(row["stored"][0], type=Entry)


def stored_passage(row: tantivy.Document) -> Passage:
    return msgspec.msgpack.decode(row["stored"][0], type=Passage)


def _folded(text: str) -> str:
    return normalise.searchable(text).decode()


# A name or an author goes into several fields.
_folded_name = lru_cache(maxsize=16)(_folded)


@lru_cache(maxsize=4096)
def _brevity(length: int) -> float:
    # Tantivy multiplies the score by log2(2 + this).
    return float(2 ** ranking.brevity(length) - 2)


def _passage_rows(id: str, text: str) -> Iterator[tantivy.Document]:
    def word_end(near: int) -> int:
        blank = _BLANK.search(text, near, near + _OVERLAP)
        return blank.start() if blank else near

    start, page = 0, 1
    while start < len(text):
        end = word_end(start + _PASSAGE)
        piece = text[start : word_end(end + _OVERLAP)]
        if not piece.isspace():
            row = tantivy.Document()
            row.add_text("passage_of", id)
            row.add_text("passage", _folded(piece))
            row.add_unsigned("tie", start)
            whole = piece.encode(errors="replace").decode()
            row.add_bytes("stored", msgspec.msgpack.encode(Passage(id, page, whole)))
            yield row
        start, page = end, page + text.count(PAGE_BREAK, start, end)
