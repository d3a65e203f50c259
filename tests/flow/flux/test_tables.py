import csv
import io
import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex.flow.context import Context
from memex.flow.errors import FlowError, ScriptError
from memex.flow.flux import run_text
from memex.flow.formats.csv import read_pages, records_of, write_pages
from memex.flow.source import Source, from_text

HEADER, BODY = "item,shop,kg,price\n", "tea,Lund,1,3.50\nrice,Roth,5,9.00\n"
CLEAN = list(csv.DictReader(io.StringIO(HEADER + BODY)))
# More than is sampled, so that what follows is met in a later page.
LONG = BODY * 400


def read(text, **options):
    return list(records_of(read_pages(from_text(text, "a.csv"), **options)))


@pytest.mark.parametrize("body", [BODY, LONG], ids=["short", "long"])
@pytest.mark.parametrize(
    "totals",
    ["Total,,6,12.50", ",Summe:,6,12.50 €", "GRAND TOTAL (EUR),2,6,12.50", "Sum,-,6,1"],
)
def test_a_row_of_totals_is_never_taken_for_data_unasked(body, totals):
    text, line = HEADER + body + totals, body.count("\n") + 2
    for ending in ("", "\n\nSource: receipts\n"):
        with pytest.raises(FlowError, match=rf"a\.csv:{line}: This row looks like totals"):
            read(text + ending)
    assert read(text, totals="skip") == read(HEADER + body)
    assert len(read(text, totals="keep")) == line - 1


def test_subtotals_are_named_too():
    with pytest.raises(FlowError, match=r"a\.csv:4: This row looks like totals: 'Subtotal'"):
        read(HEADER + BODY + "Subtotal,,6,12.50\n" + BODY)


@pytest.mark.parametrize(
    "text",
    [
        "firm,staff\nShell,1\nTotal,2\nnone yet,\nEni,3",
        "firm,seat\nShell,London\nTotal,Paris",
        "film,year\nAlien,1979\nTotal Recall,1990",
        "item,kg,price\ntea,n/a,NA\nrice,5,9\noats,1,2",
        "item,price\ntea,free\nrice,9\noats,2",
        "0,item\n1,tea\n2,rice",
    ],
)
def test_real_rows_that_look_alike_stay(text):
    assert read(text) == list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    "header",
    [
        "Goods,,Amounts,\n" + HEADER,
        "Goods,,,Cost\n" + HEADER,
        HEADER + ",,-,$\n",
        HEADER + "name,name,weight,euros\n",
    ],
)
def test_a_second_row_of_the_header_is_never_taken_for_data_unasked(header):
    with pytest.raises(FlowError, match=r"a\.csv:3: .* second row of the header"):
        read("Shopping\n" + header + BODY)
    assert read(header + BODY, header_rows="2") == CLEAN


def test_two_rows_are_joined_if_neither_names_every_column(flux):
    script = '"in" | open-file | as-lines | decode-csv(headerRows="2") | encode-json | print;'
    text = flux(script, {"in": ",Tea,,Rice,\nshop,kg,price,kg,price\nLund,1,2,3,4"})
    assert list(json.loads(text)) == ["shop", "Tea kg", "Tea price", "Rice kg", "Rice price"]
    assert len(read(HEADER + ",,-,$\n" + BODY, header_rows="1")) == 3


@pytest.mark.parametrize("body", [BODY, LONG], ids=["short", "long"])
def test_tables_as_they_are_typed_joined_and_pasted(body):
    text = HEADER + body
    assert read(text.replace(",", ", ")) == read(f"```csv\n{text}```\n") == read(text)
    assert read(text + text) == read(text) * 2


def test_the_rows_of_one_column_are_no_titles_to_a_stray_comma():
    with pytest.raises(FlowError, match=r"a\.csv:4: This row has 2 cells"):
        read("name\nAnn\nBo\nYoung, Cy\nDi\nEd")


@pytest.mark.parametrize(("bad", "cause"), [("a,b,c,d,e", "This row has 5"), ('"a"b', "A quoted")])
def test_a_late_error_has_its_line_and_follows_the_rows_before_it(bad, cause):
    text = HEADER + LONG + '"a\r\nb",c,1,2\n\n' + bad
    rows = []
    with pytest.raises(FlowError, match=rf"a\.csv:805: {cause}"):
        rows.extend(records_of(read_pages(from_text(text, "a.csv"))))
    assert len(rows) == 801


def test_a_guessed_code_page_is_told(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("memex"), "propagate", True)
    data = "name\nGrößere Bäckerei in Köln\n"
    for encoding in ("utf-8", "cp1252"):
        list(read_pages(Source(encoding, io.BytesIO(data.encode(encoding)))))
    assert [each.getMessage()[:17] for each in caplog.records] == ["cp1252 is read as"]


@given(st.lists(st.lists(st.text('ab ,;"\n\r'), min_size=2, max_size=2)), st.booleans())
def test_written_cells_read_back(rows, quoted):
    out = io.StringIO(newline="")
    rows = [["x" + cell for cell in row] for row in rows]
    write_pages([list(zip(*rows, strict=True))], "ab", out, quoted=quoted, header=False)
    assert list(csv.reader(io.StringIO(out.getvalue(), newline=""))) == rows


def test_a_lone_empty_cell_keeps_its_row(flux, tmp_path):
    flux('"1{a:x}2{a:}" | decode-formeta | encode-csv(noQuotes="true") | write("out");')
    assert (tmp_path / "out").read_text() == 'x\n""\n'


def test_columns_that_do_not_line_up_are_told_once():
    context = Context(out=io.StringIO(), log=io.StringIO())
    records = '"1{a:1,b:2}2{a:1,b:2}3{b:2}4{b:2}" | decode-formeta'
    run_text(records + ' | encode-csv(includeHeader="true") | print;', context)
    (warning,) = context.log.getvalue().splitlines()
    assert "Record 3 has other fields than the header" in warning


@pytest.mark.parametrize(
    "commands", ['decode-csv(";;") | encode-csv', 'decode-csv | encode-csv("")']
)
def test_a_wrong_separator_is_found_before_anything_runs(flux, commands):
    with pytest.raises(ScriptError, match="A separator is one character"):
        flux(f'"missing" | open-file | as-lines | print; "a" | {commands} | print;')
