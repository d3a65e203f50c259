"""CSV, read as spreadsheets save it and written so that they run none of it."""

import csv
import logging
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, groupby, islice, repeat
from typing import IO, Any, TextIO

from memex.flow.errors import FlowError, Place, ScriptError
from memex.flow.formats.json import to_json
from memex.flow.formats.table import Cells, HeaderRows, Page, Totals, below_header, is_filled
from memex.flow.record import Fields, Pairs, gathered, plain, text_of
from memex.flow.source import Source

CELL_CHARACTERS = 100_000_000
_DELIMITERS = "\t;,|"
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 16
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)*(?:[eE][+-]?[0-9]+)?")
_FORMULA_AMONG = re.compile(f"\0(?:{_FORMULA.pattern})")
_QUOTED = '",;\t\r\n'
_PAGE_ROWS = 256

_log = logging.getLogger(__name__)


def check_delimiter(delimiter: str) -> None:
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise ScriptError(f"A separator is one character and no quote, not {delimiter!r}.")


def _reader(
    lines: Iterable[str], delimiter: str, quoted: bool, spaced: bool = False, strict: bool = False
) -> Any:
    csv.field_size_limit(CELL_CHARACTERS)
    quote = '"' if quoted else None
    return csv.reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=spaced, strict=strict
    )


def pages(
    lines: Iterable[str], name: str, delimiter: str, quoted: bool = True, spaced: bool = False
) -> Iterator[Page]:
    """An empty line is a row without cells. If `spaced`, a delimiter includes spaces after it."""
    reader = _reader(lines, delimiter, quoted, spaced, strict=True)
    while True:
        page = Page(reader.line_num + 1, [])
        try:
            page.rows.extend(islice(reader, _PAGE_ROWS))
        except csv.Error as error:
            yield page
            cause = f"A quoted cell does not end where it should ({error})."
            raise FlowError(cause, place=Place(name, max(page.lines()))) from None
        if not page.rows:
            return
        yield page


def sheet_pages(
    lines: Iterator[str], name: str, delimiter: str | None, quoted: bool = True
) -> Iterator[Page]:
    """The delimiter is found if not given."""
    start = list(islice(lines, _SAMPLE_LINES))
    if start and (said := re.fullmatch(r'"?sep=(.)"?\s*', start[0], re.IGNORECASE)):
        delimiter, start[0] = delimiter or said[1], "\n"
    delimiter = delimiter or _delimiter(start, quoted)
    check_delimiter(delimiter)
    later = [cell for row in _reader(start, delimiter, quoted) for cell in row[1:] if cell]
    spaced = 4 * sum(cell[0] == " " for cell in later) > 3 * len(later)
    yield from pages(chain(start, lines), name, delimiter, quoted, spaced)


def read_pages(
    source: Source,
    *,
    delimiter: str | None = None,
    header: bool = True,
    quoted: bool = True,
    skip: int = 0,
    header_rows: HeaderRows = "auto",
    totals: Totals = "stop",
) -> Iterator[tuple[Cells, list[Cells]]]:
    """The header's names or 0, 1, …, and some rows that have a cell for each.

    `skip` leaves out lines at the top. The encoding and the delimiter are found if not given.
    """
    with _with_encoding(source) as known, known.reading():
        text = known.text()
        lines = chain(["\n" for _ in islice(text, skip)], text)
        sheet = sheet_pages(lines, source.name, delimiter, quoted)
        if header:
            yield from below_header(
                sheet, source.name, header_rows=header_rows, totals=totals, pad=True
            )
        else:
            yield from by_position(filter(is_filled, page.rows) for page in sheet)


def by_position(table: Iterable[Iterable[Cells]]) -> Iterator[tuple[Cells, list[Cells]]]:
    """Name the columns 0, 1, …"""
    for page in table:
        for width, rows in groupby(page, len):
            yield list(map(str, range(width))), list(rows)


def records_of(
    table: Iterable[tuple[Cells, list[Cells]]], build: Callable[[Pairs], Fields] = gathered
) -> Iterator[Fields]:
    """`build` makes them if a name occurs twice."""
    return chain.from_iterable(
        map(dict if len(set(names)) == len(names) else build, map(zip, repeat(names), rows))
        for names, rows in table
    )


@contextmanager
def _with_encoding(source: Source) -> Iterator[Source]:
    if source.encoding:
        yield source
        return
    with ExitStack() as held:
        stream = source.stream
        if not stream.seekable():
            stream = held.enter_context(tempfile.TemporaryFile())
            with source.reading():
                shutil.copyfileobj(source.stream, stream)
        yield held.enter_context(Source(source.name, stream, _encoding(stream, source.name)))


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
    encoding = encoding_of(sample) if sample else "utf-8"
    if not encoding:
        raise FlowError(f"{name} is not text.", "Save the spreadsheet as CSV.")
    if not sample.isascii() and not encoding.lower().startswith("utf"):
        # A few names do not tell one code page from the next.
        _log.warning("%s is read as %s. If letters come out wrong, set charset.", name, encoding)
    return encoding


def _delimiter(lines: list[str], quoted: bool) -> str:
    """The one that gives the most rows of one width. Of equals, a comma is the likelier text."""

    def fit(delimiter: str) -> tuple[int, bool, int]:
        table = [row for row in _reader(lines, delimiter, quoted) if row]
        widths = Counter(len(row) for row in table if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        if width and len(table[0]) == 1 and count < 2:
            # One column, and a stray delimiter in it.
            return 0, False, 0
        return count, bool(count) and delimiter in "\t;", width

    best = max(_DELIMITERS, key=fit)
    return best if fit(best)[0] else ","


def defused(text: str) -> str:
    """With an apostrophe before what a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_row(cells: list[str], delimiter: str, quote_all: bool) -> str:
    """A lone empty cell is quoted, or its row would be an empty line."""
    return delimiter.join(_quoted(cells, delimiter, quote_all or cells == [""]))


def _quoted(cells: Sequence[str], delimiter: str, quote_all: bool) -> Sequence[str]:
    """Any usual delimiter is quoted, since a spreadsheet may split at another than ours."""
    joined = "".join(cells)
    marks = [""] if quote_all else [mark for mark in _QUOTED + delimiter if mark in joined]
    if not marks:
        return cells
    marked = {cell for mark in set(marks) for cell in cells if mark in cell}
    return ['"' + cell.replace('"', '""') + '"' if cell in marked else cell for cell in cells]


def write_pages(
    table: Iterable[Sequence[Sequence[Any]]],
    names: Sequence[str],
    out: TextIO,
    *,
    delimiter: str = ",",
    quoted: bool = False,
    newline: str = "\r\n",
    header: bool = True,
) -> int:
    """A page has a column of values for each name. Returns the number of rows."""
    if header and names:
        out.write(csv_row(list(map(defused, names)), delimiter, quoted) + newline)
    count = 0
    for page in table:
        columns = [_quoted(_texts(values), delimiter, quoted) for values in page]
        lines = [line or '""' for line in map(delimiter.join, zip(*columns, strict=True))]
        out.write(newline.join([*lines, ""]))
        count += len(lines)
    return count


def _texts(values: Sequence[Any]) -> Sequence[str]:
    """One look at all its cells together shows that most columns need no change."""
    if (types := set(map(type, values))) == {int}:
        return list(map(str, values))
    texts = values if types == {str} else list(map(_cell, values))
    return list(map(defused, texts)) if _FORMULA_AMONG.search("\0".join(["", *texts])) else texts


def _cell(value: Any) -> str:
    value = plain(value) if isinstance(value, dict | list) else value
    if isinstance(value, list) and not any(isinstance(each, dict | list) for each in value):
        return ", ".join(map(text_of, value))
    return to_json(value, typed=True) if isinstance(value, dict | list) else text_of(value)
