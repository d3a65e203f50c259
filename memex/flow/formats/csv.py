"""CSV, read as spreadsheets save it and written so that they run none of it."""

import csv
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, islice
from typing import IO, Any, TextIO

from memex.flow.errors import FlowError, Place
from memex.flow.formats.json import to_json
from memex.flow.record import Again, Fields, Pairs, gathered, plain, text_of
from memex.flow.sorting import spooled
from memex.flow.source import Source

Row = tuple[int, list[str]]

CELL_CHARACTERS = 100_000_000
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 16
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?")
_FORMULA_AMONG = re.compile(f"\0(?:{_FORMULA.pattern})")
_QUOTED = '",;\t\r\n'
_NEEDS_QUOTES = re.compile(f"[{_QUOTED}]")
_PAGE_ROWS = 256


def rows(lines: Iterable[str], delimiter: str, quoted: bool, name: str) -> Iterator[Row]:
    """Each row that is not an empty line, with the number of its first line."""
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise FlowError(f"A separator is one character and no quote, not {delimiter!r}.")
    csv.field_size_limit(CELL_CHARACTERS)
    reader = csv.reader(lines, delimiter=delimiter, quotechar='"' if quoted else None, strict=True)
    line = 1
    try:
        for cells in reader:
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"A quoted cell does not end where it should ({error})."
        raise FlowError(cause, place=Place(name, line)) from None


def read_csv(
    source: Source,
    *,
    delimiter: str | None = None,
    header: bool = True,
    quoted: bool = True,
    skip: int = 0,
) -> Iterator[Fields]:
    """Rows by the header's names, or by 0, 1, … `skip` leaves out lines at the top.

    The encoding and the delimiter are found if not given. Titles and empty rows are passed over.
    """
    with tempfile.TemporaryFile() as copy:
        if not source.encoding:
            with source.reading():
                shutil.copyfileobj(source.stream, copy)
            source = Source(source.name, copy, _encoding(copy, source.name))
        with source.reading():
            text = source.text()
            lines = chain(["\n" for _ in islice(text, skip)], text)
            table = filled_rows(lines, delimiter, quoted, source.name)
            if header:
                yield from named(table, source.name)
            else:
                yield from ({str(n): cell for n, cell in enumerate(row)} for _, row in table)


def filled_rows(
    lines: Iterator[str], delimiter: str | None, quoted: bool, name: str
) -> Iterator[Row]:
    """The rows that hold anything. The delimiter is found if not given."""
    start = list(islice(lines, _SAMPLE_LINES))
    if start and (said := re.fullmatch(r'"?sep=(.)"?\s*', start[0], re.IGNORECASE)):
        delimiter, start[0] = delimiter or said[1], "\n"
    table = rows(chain(start, lines), delimiter or _delimiter(start, quoted), quoted, name)
    return (row for row in table if row[1][0].strip() or any(map(str.strip, row[1])))


def _encoding(file: IO[bytes], name: str) -> str:
    from memex.text.decode import encoding_of

    file.seek(0)
    sample = b""
    while len(sample) < 16 * _SAMPLE_BYTES and (chunk := file.read(_SAMPLE_BYTES)):
        chunk += file.readline(_SAMPLE_BYTES)
        # The first umlaut may lie far into the file.
        if not sample or not chunk.isascii():
            sample += chunk
    file.seek(0)
    if encoding := encoding_of(sample) if sample else "utf-8":
        return encoding
    raise FlowError(f"{name} is not text.", "Save the spreadsheet as CSV.")


def _delimiter(lines: list[str], quoted: bool) -> str:
    """The one that gives the most rows of one width. Of equals, a comma is the likelier text."""

    def fit(delimiter: str) -> tuple[int, bool, int]:
        reader = csv.reader(lines, delimiter=delimiter, quotechar='"' if quoted else None)
        table = [row for row in reader if row]
        widths = Counter(len(row) for row in table if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        if width and len(table[0]) == 1 and count < 2:
            # One column, and a stray delimiter in it.
            return 0, False, 0
        return count, bool(count) and delimiter in "\t;", width

    csv.field_size_limit(CELL_CHARACTERS)
    best = max(_DELIMITERS, key=fit)
    return best if fit(best)[0] else ","


def _extent(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())


def named(
    table: Iterator[Row], file: str, build: Callable[[Pairs], Fields] = gathered, pad: bool = True
) -> Iterator[Fields]:
    """The rows below the header, which titles may precede. Unless `pad`, none may be short."""
    start = list(islice(table, _SAMPLE_LINES))
    if not start:
        return
    extents = Counter(_extent(cells) for _, cells in start)
    usual = max(extents, key=lambda extent: (extent > 1, extents[extent], extent))

    def is_title(cells: list[str]) -> bool:
        is_alone = sum(bool(cell.strip()) for cell in cells) == 1
        return _extent(cells) < usual and (is_alone or _extent(cells) * 2 <= usual)

    titles = next(number for number, (_, cells) in enumerate(start) if not is_title(cells))
    if titles == len(start) - 1:
        # With nothing below it, that is no header but a row that is too wide.
        titles = 0
    header_line, cells = start[titles]
    names = [cell.strip() or str(number) for number, cell in enumerate(cells[: _extent(cells)])]
    build = dict if len(set(names)) == len(names) else build
    for line, cells in chain(start[titles + 1 :], table):
        if len(cells) < len(names) and pad:
            cells += [""] * (len(names) - len(cells))
        elif len(cells) != len(names) and (len(cells) < len(names) or _extent(cells) > len(names)):
            cause = f"This row has {len(cells)} cells, but the header in line {header_line} "
            remedy = "Check its quotes and the delimiter, and what stands above the header."
            raise FlowError(f"{cause}names {len(names)}.", remedy, Place(file, line))
        yield build(zip(names, cells, strict=False))


def defused(text: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_row(cells: Iterable[str], delimiter: str, quote_all: bool) -> str:
    return delimiter.join(_quoted(cells, delimiter, quote_all))


def _quoted(cells: Iterable[str], delimiter: str, quote_all: bool) -> list[str]:
    """Any usual delimiter is quoted, since a spreadsheet may split at another than ours."""
    return [
        '"' + cell.replace('"', '""') + '"'
        if quote_all or delimiter in cell or _NEEDS_QUOTES.search(cell)
        else cell
        for cell in cells
    ]


def write_csv(
    records: Iterable[Fields],
    out: TextIO,
    *,
    columns: Sequence[str] | None = None,
    delimiter: str = ",",
    quoted: bool = False,
    newline: str = "\r\n",
    header: bool = True,
) -> int:
    """By default a column for each name that any record has. Returns the number of records."""
    names = dict.fromkeys(columns or ())

    def noted(record: Fields) -> Fields:
        fields: Fields = plain(record)
        names.update(dict.fromkeys(fields))
        return fields

    count = 0
    with spooled(map(noted, records)) if columns is None else nullcontext(iter(records)) as table:
        if header and names:
            out.write(csv_row(map(defused, names), delimiter, quoted) + newline)
        while page := list(islice(table, _PAGE_ROWS)):
            if Again in map(type, set().union(*page)):
                page = list(map(plain, page))
            cells = [
                _column([each.get(name) for each in page], delimiter, quoted) for name in names
            ]
            lines = map(delimiter.join, zip(*cells, strict=True)) if cells else [""] * len(page)
            out.write(newline.join([line or '""' for line in lines]) + newline)
            count += len(page)
    return count


def _column(values: list[Any], delimiter: str, quote_all: bool) -> list[str]:
    """One look at all its cells together shows that most columns need no change."""
    if (types := set(map(type, values))) != {str}:
        values = list(map(str if types == {int} else _cell, values))
    joined = "\0" + "\0".join(values)
    if _FORMULA_AMONG.search(joined):
        values = list(map(defused, values))
    if quote_all or any(mark in joined for mark in _QUOTED + delimiter):
        return _quoted(values, delimiter, quote_all)
    return values


def _cell(value: Any) -> str:
    value = plain(value) if isinstance(value, dict | list) else value
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return ", ".join(map(text_of, value))
    return to_json(value, typed=True) if isinstance(value, dict | list) else text_of(value)
