"""Tell a sheet's data from what people put around it: titles, a header, units and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, zip_longest
from operator import itemgetter
from typing import Literal, NamedTuple

from memex.flow.errors import FlowError, Place

Cells = list[str]
Row = tuple[int, Cells]
HeaderRows = Literal["auto", "1", "2"]
Totals = Literal["stop", "skip", "keep"]

_SAMPLE_ROWS = 200
_LINE_END = re.compile("\r\n?|\n")
_FENCE = "```"
_TOTAL = (
    r"(?:grand |sub[- ]?|sous-)?tota(?:l[est]?|al)|sum(?:m[ae]|a)?|(?:gesamt|zwischen)summe"
    "|(?:ins)?gesamt|razem|celkem|итого|всего|合计|总计|合計"
)
_TOTAL_LABEL = re.compile(rf"(?:{_TOTAL})(?: ?\([^)]*\))?\W*", re.IGNORECASE)
_UNUSUAL_START = re.compile(rf"\0\s*+(?:\0|{_FENCE}|{_TOTAL})")
# An amount or a date, perhaps with a short unit.
_FIGURE = re.compile(r"\W*+(?:[A-Z]{3}\W*+)?\d[\d\W]*+[^\W\d]{0,3}\W*+")
_NO_VALUE = re.compile(r"[-–—?.]*|#.*|n[/.]?a\.?|nan|null|none|unknown|-?inf(inity)?", re.I)


class Page(NamedTuple):
    """Rows that follow each other in a file, and the line where the first starts."""

    line: int
    rows: list[Cells]

    def numbered(self) -> Iterator[Row]:
        return zip(self.lines(), self.rows, strict=False)

    def lines(self) -> Iterator[int]:
        """Where each row starts, and then the row after the last."""
        heights = (1 + len(_LINE_END.findall("\0".join(cells))) for cells in self.rows)
        return accumulate(heights, initial=self.line)


def is_filled(cells: Cells) -> bool:
    return any(map(str.strip, cells)) and cells != [_FENCE]


def below_header(
    pages: Iterator[Page], file: str, *, header_rows: HeaderRows, totals: Totals, pad: bool
) -> Iterator[tuple[Cells, list[Cells]]]:
    """The names, with each page of rows that have a cell for each. Unless `pad`, none is short.

    An `auto` header has one row, and it is an error if the next looks like another.
    """
    start: list[Row] = []
    while len(start) < _SAMPLE_ROWS and (page := next(pages, None)):
        start += (row for row in page.numbered() if is_filled(row[1]))
    if not start:
        return
    (line, header), *rows = start[_titles([cells for _, cells in start]) :]
    if header_rows == "2" and rows:
        header = _joined(header, rows.pop(0)[1])
    elif header_rows == "auto" and rows and _continues(header, [cells for _, cells in rows]):
        cause = f"This row looks like a second row of the header: {_shown(rows[0][1])}."
        remedy = 'Set headerRows="2" if it is, or headerRows="1" if it is data.'
        raise FlowError(cause, remedy, Place(file, rows[0][0]))
    body = _Body(Place(file, line), header[: _extent(header)], totals, pad)
    yield from body.sifted(rows)
    for page in pages:
        if body.is_plain(page.rows):
            yield body.names, page.rows
        else:
            yield from body.sifted(page.numbered())
    body.finish()


def _extent(cells: Cells) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())


def _filled(cells: Cells) -> Cells:
    return list(filter(None, map(str.strip, cells)))


def _shown(cells: Cells) -> str:
    return ", ".join(repr(cell[:30]) for cell in _filled(cells)[:5])


def _titles(table: list[Cells]) -> int:
    """How many rows stand above the header."""
    extents = Counter(map(_extent, table))
    usual = max(extents, key=lambda extent: (extent > 1, extents[extent], extent))

    def is_title(cells: Cells) -> bool:
        return _extent(cells) < usual and (len(_filled(cells)) == 1 or _extent(cells) * 2 <= usual)

    titles = next(number for number, cells in enumerate(table) if not is_title(cells))
    below = table[titles + 1 :]
    # Without a table below it, that is no header but a row that is too wide.
    return titles if 2 * sum(len(cells) > 1 for cells in below) > len(below) else 0


def _names_all(cells: Cells, width: int) -> bool:
    return len(set(_filled(cells))) == width


def _continues(header: Cells, table: list[Cells]) -> bool:
    """Whether the first row holds units, or the names below a row of groups."""
    first, *others = table
    has_gap = "" in map(str.strip, header[1 : _extent(first)])
    if has_gap and _names_all(first, _extent(first)) and not any(map(_FIGURE.fullmatch, first)):
        return True
    above_figures = [
        cell.strip()
        for cell, *column in islice(zip_longest(first, *others[:20], fillvalue=""), len(first))
        if 2 * sum(map(bool, map(_FIGURE.fullmatch, column))) > len(_filled(column))
    ]
    if any(map(_FIGURE.fullmatch, above_figures)):
        return False
    words = [cell for cell in above_figures if not _NO_VALUE.fullmatch(cell)]
    # One word alone is more likely a value that was not known.
    return len(words) > 1 or any(has_gap or not first[0].strip() or w[0] in "([" for w in words)


def _joined(upper: Cells, lower: Cells) -> Cells:
    """The row that names every column, or else both, where a group reaches up to the next."""
    width = max(_extent(upper), _extent(lower))
    for cells in (upper, lower):
        if _names_all(cells, width):
            return cells
    names, group = [], ""
    for above, below in islice(zip_longest(upper, lower, fillvalue=""), width):
        group = above.strip() or group
        names.append(f"{group} {below.strip()}".strip())
    return names


def _is_total(filled: Cells) -> bool:
    if not _TOTAL_LABEL.fullmatch(filled[0]):
        return False
    figures = [cell for cell in filled[1:] if not _NO_VALUE.fullmatch(cell)]
    return bool(figures) and all(map(_FIGURE.fullmatch, figures))


class _Body:
    def __init__(self, place: Place, header: Cells, totals: Totals, pad: bool) -> None:
        self._place, self._header, self._totals, self._pad = place, header, totals, pad
        self.names = [cell.strip() or str(number) for number, cell in enumerate(header)]
        # A row called Total, and notes below it. If data follows, it is data too.
        self._doubtful: list[Row] = []

    def is_plain(self, rows: list[Cells]) -> bool:
        """One look at all rows together shows that most pages need no sifting."""
        if self._doubtful or set(map(len, rows)) != {len(self.names)}:
            return False
        starts = "\0".join(["", *map(itemgetter(0), rows), ""]).lower()
        return self._header not in rows and not _UNUSUAL_START.search(starts)

    def sifted(self, rows: Iterable[Row]) -> Iterator[tuple[Cells, list[Cells]]]:
        """At most one page, which has the rows before an error too."""
        kept: list[Cells] = []
        failure = None
        try:
            for line, cells in rows:
                self._sift(line, cells, kept)
        except FlowError as error:
            failure = error
        if kept:
            yield self.names, kept
        if failure:
            raise failure

    def _sift(self, line: int, cells: Cells, kept: list[Cells]) -> None:
        filled = _filled(cells)
        # Files that were joined repeat their header.
        if not filled or cells == [_FENCE] or (filled == self.names and len(filled) > 1):
            return
        if self._totals != "keep" and _is_total(filled):
            if self._totals == "skip":
                return
            self._doubtful.append((line, cells))
            if len(filled) < len(self.names):
                raise self._totals_error(line, cells)
        elif self._doubtful and len(filled) == 1:
            self._doubtful.append((line, cells))
        else:
            if self._doubtful:
                kept += (self._fitted(*row) for row in self._doubtful)
                self._doubtful = []
            kept.append(cells if len(cells) == len(self.names) else self._fitted(line, cells))

    def _fitted(self, line: int, cells: Cells) -> Cells:
        width = len(self.names)
        if "".join(cells[width:]).strip() or (len(cells) < width and not self._pad):
            cause = f"This row has {len(cells)} cells, but the header in line {self._place.line} "
            remedy = "Check its quotes and the delimiter, and what stands above the header."
            raise FlowError(f"{cause}names {width}.", remedy, self._place._replace(line=line))
        return cells[:width] + [""] * (width - len(cells))

    def finish(self) -> None:
        if self._doubtful:
            raise self._totals_error(*self._doubtful[0])

    def _totals_error(self, line: int, cells: Cells) -> FlowError:
        cause = f"This row looks like totals: {_shown(cells)}."
        remedy = 'Set totals="skip" to leave such rows out, or totals="keep" if they are data.'
        return FlowError(cause, remedy, self._place._replace(line=line))
