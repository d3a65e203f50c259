"""Memex's own Flux commands."""

import csv
import io
import json

import pytest

from memex.document import record_id
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.flux import run_text
from tests.support.records import BOOKS, found

READ = '"rows.jsonl" | open-file | as-lines | decode-json'


@pytest.fixture
def flux(memex, tmp_path):
    def run(script, rows=(), **options):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        out = io.StringIO()
        run_text(script, Context(tmp_path, out=out, log=out, open_memex=lambda: memex, **options))
        return out.getvalue()

    return run


def test_written_records_keep_their_types_keys_and_references(memex, flux):
    rows = [
        {"no": {"isbn": 1}, "title": "Odyssey", "price": 2.5},
        {"no": {"isbn": 2}, "cites": [1]},
    ]
    script = READ + ' | write-memex("books", key="no.isbn", references="cites");'
    assert flux(script, rows) == "books: 2 new, 0 changed, 0 unchanged.\n"
    assert flux(script, rows) == "books: 0 new, 0 changed, 2 unchanged.\n"
    assert memex.record("books", "1").fields == rows[0]
    assert memex.related(record_id("books", "2"))[0].reasons[0] == "2 refers to Odyssey (cites)"


def test_a_record_without_its_key_fails_the_run_and_spares_the_rest(memex, flux):
    with pytest.raises(FlowError, match="Record 1 has no `id`; its fields are ID"):
        flux(READ + ' | write-memex("books", key="id");', [{"ID": 1}, {"id": 2, "a": "kept"}])
    assert found(memex, "kept") == {record_id("books", "2")}


def test_a_position_in_the_input_is_no_key(memex, flux):
    with pytest.raises(FlowError, match="key"):
        flux(READ + ' | write-memex("books");', [{"a": "first file"}])
    assert memex.status().documents == 0


def test_documents_come_out_by_query_and_bring_no_formula(memex, flux):
    memex.write_records("books", BOOKS)
    memex.edit(record_id("books", "2"), title="=1+1")
    table = flux('"ponds" | read-memex | fix("retain(title, publisher)") | encode-csv | print;')
    assert sorted(next(csv.reader([table]))) == ["'=1+1", "Ticknor"]
    written = flux('"*" | read-memex(asWritten="true") | encode-json | print;').splitlines()
    assert sorted(json.loads(line)["title"] for line in written) == ["Emma", "Moby Dick", "Walden"]


def test_amplify_reads_a_file_and_stores_nothing(memex, flux, tmp_path):
    (tmp_path / "page.html").write_text("<title>Tides</title><p>High water at noon.</p>")
    read = json.loads(flux('"page.html" | amplify | encode-json | print;'))
    assert (read["title"], read["status"]) == ("Tides", "ok") and "High water" in read["text"]
    assert read["metadata"]["Content-Type"].startswith("text/html")
    assert memex.status().documents == 0
    with pytest.raises(FlowError, match="no file"):
        flux('"absent.html" | amplify | encode-json | print;')


@pytest.mark.parametrize("command", ["read-memex", "amplify"])
def test_the_playground_reaches_no_memex(flux, command):
    with pytest.raises(FlowError, match="playground cannot"):
        flux(f'"a" | {command} | encode-json | print;', sandbox={})
