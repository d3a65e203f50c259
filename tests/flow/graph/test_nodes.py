import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memex import Graph, Memex, MemexError
from tests.support.graphs import chain, csv_rows, json_reader, output_of

TABLE = "name,town,size\nMüller,Köln,3\nJürgen Weiß,Düsseldorf,12\nGrößer,Zürich,7\n"
BOOKS = [{"title": "Memex", "year": 1945}, {"title": "Xanadu", "year": 1960}, {"year": 1968}]


@pytest.mark.parametrize(
    "content",
    [
        TABLE.encode(),
        TABLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace(",", ";").encode("cp1252"),
        TABLE.replace(",", "\t").encode("utf-16"),
        f"sep=;\n{TABLE.replace(',', ';')}".encode(),
        f"Members of 2024,,\n,,\n{TABLE},,\n\n".encode(),
        f"Members, all towns\n\n{TABLE.replace(',', ';')}".encode(),
        TABLE.replace("name,town", " Name ,TOWN").encode(),
    ],
)
def test_csv_is_read_as_spreadsheets_save_it(content):
    Path("in.csv").write_bytes(content)
    assert output_of(("CSV_READER", {"url": "in.csv"}), fields=["name", "town"]) == [
        {"name": "Müller", "town": "Köln"},
        {"name": "Jürgen Weiß", "town": "Düsseldorf"},
        {"name": "Größer", "town": "Zürich"},
    ]


def test_a_broken_csv_row_is_named():
    Path("in.csv").write_text(f"{TABLE}a,b,c,d\n")
    with pytest.raises(MemexError, match=r"in.csv:5: This row has 4 cells"):
        output_of(("CSV_READER", {"url": "in.csv"}))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text('=+-@\t\r\n ",;#a(', min_size=1, max_size=6), st.sampled_from(",;#"), st.booleans())
def test_no_written_cell_is_a_formula(text, delimiter, quoted):
    writer = ("CSV_WRITER", {"url": "out.csv", "delimiter": delimiter, "quoted": quoted})
    chain(json_reader([{text: text, "list": [text]}]), writer).run()
    (name, _), cells = csv_rows("out.csv", delimiter)
    for cell in (name, *cells):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(tuple("=+-@"))


def test_a_field_that_appears_late_gets_its_column():
    chain(json_reader([{"a": -1}] * 600 + [{"b": 2}]), ("CSV_WRITER", {"url": "o.csv"})).run()
    rows = csv_rows("o.csv")
    assert (rows[0], rows[1], rows[-1]) == (["a", "b"], ["-1", ""], ["", "2"])


def test_json_and_xml_are_read_at_a_path():
    reader = json_reader({"data": {"books": BOOKS}}, path="data.books", skiprows=1, maxrows=1)
    assert output_of(reader) == BOOKS[1:2]
    Path("in.xml").write_text('<shelf><book id="1"><title>Memex</title></book></shelf>')
    reader = ("XML_READER", {"url": "in.xml", "path": "shelf.book"})
    assert output_of(reader) == [{"id": "1", "title": "Memex"}]


@pytest.mark.parametrize(
    ("attributes", "kept"),
    [
        ({"condition": "exists(title)"}, BOOKS[:2]),
        ({"condition": "exists(title)", "mode": "block"}, BOOKS[2:]),
        ({"condition": "exists(title)\nany_equal(year, '1960')"}, BOOKS[1:2]),
        (
            {"condition": "any_equal(title, Memex)\nany_equal(year, '1968')", "match": "any"},
            BOOKS[::2],
        ),
    ],
)
def test_a_filter_takes_fix_conditionals(attributes, kept):
    assert output_of(json_reader(BOOKS), ("FILTER", attributes)) == kept


def test_fix_changes_and_rejects():
    Path("s.fix").write_text("unless exists(title)\n reject()\nend\nadd_field(by, '$[who]')")
    graph = Graph(properties={"who": 'a "b"'})
    output = output_of(json_reader(BOOKS), ("FIX", {"url": "s.fix"}), graph=graph)
    assert output == [book | {"by": 'a "b"'} for book in BOOKS[:2]]


@pytest.fixture
def database():
    with closing(sqlite3.connect("my #1.db")) as connection:
        connection.executescript(
            "CREATE TABLE t (a, b); INSERT INTO t VALUES ('x', x'00ff'), (2, 3)"
        )
    return Path("my #1.db")


def test_sql_binds_properties_and_keeps_every_column(database):
    query = "SELECT a, b, b FROM t WHERE a = :wanted"
    reader = ("SQL_READER", {"dsn": f"sqlite:{database}", "query": query})
    output = output_of(reader, graph=Graph(properties={"wanted": "x"}))
    assert output == [{"a": "x", "b": ["AP8=", "AP8="]}]
    assert len(output_of(("SQL_READER", {"dsn": f"sqlite:///{database}", "table": "t"}))) == 2


@pytest.mark.parametrize(
    "query", ["DELETE FROM t RETURNING a", "ATTACH 'new.db' AS n", "VACUUM INTO 'new.db'"]
)
def test_sql_cannot_write(database, query):
    before = database.read_bytes()
    with pytest.raises(MemexError, match=r"readonly|authoriz"):
        output_of(("SQL_READER", {"dsn": database, "query": query}))
    assert (os.listdir(), database.read_bytes()) == ([database.name], before)


def test_records_go_into_a_memex_once_and_come_out_again(tmp_path):
    with Memex(tmp_path / "home") as memex:
        writer = ("MEMEX_WRITER", {"collection": "books", "key": "year"})
        graph = chain(json_reader(BOOKS), writer, graph=memex.graph())
        graph.set_break_node("n1")
        assert (graph.run().preview, memex.status().documents) == (BOOKS, 0)
        graph.set_break_node(None)
        assert "3 new" in graph.run().nodes["n1"].outcome
        assert "3 unchanged" in graph.run().nodes["n1"].outcome
        reader = ("MEMEX_READER", {"query": "collection:books xanadu"})
        assert output_of(reader, fields=["title"], graph=memex.graph()) == [{"title": "Xanadu"}]


def test_a_preview_keeps_no_file_of_a_fix_script_either():
    fix = ("FIX", {"script": "print_record(destination: 'seen.txt')"})
    graph = chain(json_reader(BOOKS), fix, "DUMMY")
    graph.set_break_node("n2")
    graph.run()
    assert os.listdir() == ["in.json"]
    graph.set_break_node(None)
    graph.run()
    assert "1968" in Path("seen.txt").read_text()


@pytest.mark.parametrize(
    "ordered",
    [
        ["-1,5", "1,234", "2,5", "12,5", "1.000,5", "word"],
        [".5", " 3", "12 ", "1e2", "1,234", "2,000.5", "word"],
    ],
)
def test_sort_reads_numbers_as_spreadsheets_save_them(ordered):
    Path("in.csv").write_text("n;x\n" + "".join(f"{each};x\n" for each in reversed(ordered)))
    records = output_of(("CSV_READER", {"url": "in.csv"}), ("SORT", {"key": "n"}))
    assert [each["n"] for each in records] == ordered


def test_sort_takes_tables_and_loose_records_together():
    Path("in.csv").write_text("N,a\n3,x\n1,y\n")
    loose = json_reader([{"n": 2, "b": [1]}, {"c": 0}])
    graph = chain(loose, ("SORT", {"key": "n"}), ("JSON_WRITER", {"url": "out.json"}))
    graph.link(graph.new_node("sheet", "CSV_READER", url="in.csv"), "n1")
    graph.run()
    expected = [{"N": "1", "a": "y"}, {"n": 2, "b": [1]}, {"N": "3", "a": "x"}, {"c": 0}]
    assert json.loads(Path("out.json").read_text()) == expected


def test_a_bad_row_after_maxrows_does_not_count():
    Path("in.csv").write_text("a,b\n" + "1,2\n" * 300 + "1,2,3\n")
    assert len(output_of(("CSV_READER", {"url": "in.csv", "maxrows": 300}))) == 300


@pytest.mark.parametrize(
    ("condition", "expected"),
    [('any_equal(b, "x")', ["1"]), ('any_equal("*", "y")', ["2"]), ("exists(c)", [])],
)
def test_filter_judges_a_table_by_any_column_and_keeps_all(condition, expected):
    Path("in.csv").write_text("a,b\n1,x\n2,y\n")
    reader = ("CSV_READER", {"url": "in.csv", "headerRows": 1, "TOTALS": "Keep"})
    assert [
        each["a"] for each in output_of(reader, ("FILTER", {"condition": condition}))
    ] == expected
