"""Nodes that take records out, through the writers that Flux uses too."""

import io
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from os.path import expanduser
from typing import TextIO

from memex.errors import UsageError
from memex.flow.graph.batch import Batch, column
from memex.flow.graph.lookup import Lookup
from memex.flow.graph.nodes.base import (
    Context,
    Given,
    Writer,
    delimiter_of,
    newline_of,
    require_memex,
)
from memex.flow.record import Fields
from memex.flow.sink import STANDARD_OUTPUT, open_output
from memex.flow.source import codec_of
from memex.text.counting import count

_USUAL_KEYS = ["id", "_id", "guid", "link", "url"]


class FileWriter(Writer, kw_only=True):
    url: Given
    charset: str = "UTF-8"

    @property
    def file(self) -> str | None:
        """None for standard output."""
        if self.url.lower().startswith("file://"):
            from urllib.parse import unquote

            return unquote(self.url[len("file://") :])
        return None if self.url in STANDARD_OUTPUT else expanduser(self.url)

    def prepare(self, context: Context) -> None:
        codec_of(self.charset)
        if self.file and re.match(r"\w+://", self.file):
            raise UsageError("A writer's `url` must be a file, or - for standard output.")

    def write(self, batches: Iterable[Batch], fields: list[str], context: Context) -> str:
        with open_output(context, self.file or "-", self.charset) as out:
            written = self.encode(batches, fields, out)
        return f"wrote {count(written, 'record')} to {self.file or 'standard output'}"

    def encode(self, batches: Iterable[Batch], fields: list[str], out: TextIO) -> int:
        raise NotImplementedError


class CsvWriter(FileWriter, kw_only=True):
    delimiter: str = ","
    quoted: bool = False
    newline: str = r"\r\n"
    header: bool = True

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        self._delimiter, self._newline = delimiter_of(self.delimiter), newline_of(self.newline)

    def encode(self, batches: Iterable[Batch], fields: list[str], out: TextIO) -> int:
        from memex.flow.formats.csv import write_pages

        return write_pages(
            # Records without fields are rows too.
            ([column(each, name) for name in fields or [""]] for each in batches),
            fields,
            out,
            delimiter=self._delimiter,
            quoted=self.quoted,
            newline=self._newline,
            header=self.header,
        )


class JsonWriter(FileWriter, kw_only=True):
    lines: bool = False
    pretty: bool = False

    def encode(self, batches: Iterable[Batch], fields: list[str], out: TextIO) -> int:
        from memex.flow.formats.json import write_json

        lines = self.lines or self.url.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))
        records = chain.from_iterable(batches)
        return write_json(records, out, lines=lines, pretty=self.pretty and not lines)


class MemexWriter(Writer, kw_only=True):
    collection: Given
    key: str = ""
    references: str = ""

    def prepare(self, context: Context) -> None:
        require_memex(context)
        self._writing((), "", context)

    def write(self, batches: Iterable[Batch], fields: list[str], context: Context) -> str:
        wanted = [Lookup(self.key).name] if self.key else _USUAL_KEYS
        spellings = {name.casefold(): name for name in fields}
        found = [
            n if n in fields else spellings[n.casefold()]
            for n in wanted
            if n.casefold() in spellings
        ]
        records, log = chain.from_iterable(batches), io.StringIO()
        for _ in self._writing(records, found[0] if found else self.key, replace(context, log=log)):
            pass
        return log.getvalue().strip()

    def _writing(self, records: Iterable[Fields], key: str, context: Context) -> Iterable[object]:
        from memex.flow.registry import find

        write = find("write-memex").function
        return write(iter(records), context, self.collection, key=key, references=self.references)
