"""Nodes that bring records in, through the readers that Flux uses too."""

from collections.abc import Generator, Iterator
from os.path import expanduser

from memex.errors import UsageError
from memex.flow.formats.table import HeaderRows, Totals
from memex.flow.graph.batch import Batch, table_of
from memex.flow.graph.nodes.base import (
    Context,
    Given,
    Reader,
    Rows,
    delimiter_of,
    newline_of,
    require_memex,
)
from memex.flow.record import Fields
from memex.flow.source import Source, codec_of, open_location

_ENTRIES, _ABOUT = ("", "item", "items", "entry", "entries"), ("feed", "channel")


class SourceReader(Reader, kw_only=True):
    url: Given
    charset: str = ""

    def prepare(self, context: Context) -> None:
        if self.charset:
            codec_of(self.charset)

    def open(self, context: Context) -> Source:
        return open_location(context, expanduser(self.url), self.charset or None)

    def rest(self, context: Context) -> Iterator[Fields]:
        with self.open(context) as source:
            yield from self.decode(source)

    def decode(self, source: Source) -> Iterator[Fields]:
        raise NotImplementedError


class FeedReader(SourceReader, kw_only=True):
    path: str = ""

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._part = self.path.rpartition(".")[2].lower()
        if self._part not in _ENTRIES + _ABOUT:
            raise UsageError(f"`path` must be `entries` or `feed`, not {self.path!r}.")

    def decode(self, source: Source) -> Iterator[Fields]:
        from memex.flow.graph.feed import feed_of

        feed = feed_of(source)
        return iter([feed.about] if self._part in _ABOUT else feed.entries)


class CsvReader(SourceReader, kw_only=True):
    delimiter: str = ""
    quoted: bool = True
    # Any line end is read.
    newline: str = r"\n"
    header: bool = True
    headerrows: HeaderRows = "auto"
    totals: Totals = "stop"
    skiplines: Rows = 0

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        newline_of(self.newline)
        self._delimiter = delimiter_of(self.delimiter) if self.delimiter else None

    def rest_in_batches(self, context: Context, wanted: int | None) -> Generator[Batch, None, None]:
        from memex.flow.formats.csv import read_pages, records_of

        with self.open(context) as source:
            for names, rows in read_pages(
                source,
                delimiter=self._delimiter,
                header=self.header,
                quoted=self.quoted,
                skip=self.skiplines,
                header_rows=self.headerrows,
                totals=self.totals,
            ):
                has_repeats = len(set(names)) < len(names)
                yield list(records_of([(names, rows)])) if has_repeats else table_of(names, rows)


class JsonReader(SourceReader, kw_only=True):
    path: str = ""

    def decode(self, source: Source) -> Iterator[Fields]:
        from memex.flow.formats.json import read_json

        return read_json(source, self.path)


class XmlReader(SourceReader, kw_only=True):
    path: str = ""

    def decode(self, source: Source) -> Iterator[Fields]:
        from memex.flow.formats.xml import read_xml

        return read_xml(source, self.path)


class MemexReader(Reader, kw_only=True):
    query: str = ""
    text: bool = False
    aswritten: bool = False

    def prepare(self, context: Context) -> None:
        require_memex(context)

    def rest(self, context: Context) -> Iterator[Fields]:
        from memex.flow.registry import find

        read = find("read-memex").function
        return read(iter([self.query]), context, text=self.text, as_written=self.aswritten)
