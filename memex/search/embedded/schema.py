"""How a document is laid out in the index.

A long text is indexed a second time in passages, which are stored, so that its snippet needs
no reading of the whole.
"""

import re
from collections.abc import Iterator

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
    folded = normalise.searchable(text)
    row.add_text("text", folded.decode())
    for place, words in ranking.topics(folded).items():
        row.add_text(place, words.decode())
    for heading in map(_folded, entry.headings()):
        row.add_text("text", heading)
        row.add_text("heading", f"{EDGE} {heading} {EDGE}")
    for label in map(_folded, entry.labels):
        row.add_text("text", label)
        row.add_text("label", label)
    for scope, values in entry.scopes().items():
        for value in values:
            row.add_text(scope, _folded(value))
    for facet, values in entry.facets().items():
        for value in values:
            row.add_text(f"facet_{facet}", value)
    for key in ("document", *entry.filter_keys()):
        row.add_text("key", key)
    for name, day in entry.days().items():
        row.add_unsigned(name, day)
    for name, moment in entry.moments().items():
        row.add_unsigned(f"by_{name}", moment)
    row.add_text("id", entry.id)
    row.add_unsigned("tie", int(entry.id[:15], 16))
    row.add_unsigned("length", len(text))
    # Tantivy multiplies the score by log2(2 + this).
    row.add_float("brevity", 2 ** ranking.brevity(len(text)) - 2)
    row.add_bytes("stored", msgspec.msgpack.encode(entry))
    yield row
    if len(text) > LONG_TEXT:
        yield from _passage_rows(entry.id, text)


def stored_entry(row: tantivy.Document) -> Entry:
    return msgspec.msgpack.decode(row["stored"][0], type=Entry)


def stored_passage(row: tantivy.Document) -> Passage:
    return msgspec.msgpack.decode(row["stored"][0], type=Passage)


def _folded(text: str) -> str:
    return normalise.searchable(text).decode()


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
