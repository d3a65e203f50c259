import gzip
import io
import json
import re
from pathlib import Path

import pytest

from memex import Memex, MemexError
from tests.support.cmwell import cmwell
from tests.support.loading import EX, triples
from tests.support.running import run, run_json
from tests.support.shared import CHECKOUT, shared

PEOPLE = f"""@prefix : <{EX}> .
:ada :name "Ada Lovelace" ; :knows :charles ; :home [ :town "Marylebone" ] .
:charles :name "Charles Babbage" .
:ada :wrote "Notizen"@de .
""".encode()


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as opened:
        yield opened


def archive(memex):
    return {path: path.read_bytes() for path in memex.home.processed.rglob("*") if path.is_file()}


def test_records_are_found_associated_and_unchanged_by_a_second_load(memex):
    events = []
    report = memex.ingest(PEOPLE, "turtle", on_event=events.append)
    assert (report.ingested, report.failed, report.statements) == (3, 0, 6)
    assert [(each.ok, each.state) for each in events] == [(True, "new")] * 3
    ids = {each.key: each.id for each in events}
    assert memex.select("lovelace notizen") == [ids[f"{EX}ada"]]
    related = run_json(memex.home.path, "related", ids[f"{EX}charles"])["hits"]
    assert related[0]["id"] == ids[f"{EX}ada"] and "knows" in str(related[0]["reasons"])
    before = archive(memex)
    for replace in (False, True):
        assert memex.ingest(PEOPLE, "ttl", replace=replace).unchanged == 3
    assert archive(memex) == before


def test_the_default_merges_and_replace_mode_replaces(memex):
    memex.ingest(['<e:a> <e:name> "first" .', "<e:a> <e:knows> <e:b> ."], "ntriples")
    memex.ingest(['<e:a> <e:name> "second" .'], "ntriples")
    record = memex.record("rdf", "e:a")
    assert record.fields["e:name"] == ["first", "second"] and len(record.references) == 1
    memex.ingest(['<e:a> <e:name> "third" .'], "ntriples", replace=True)
    record = memex.record("rdf", "e:a")
    assert (record.fields, list(record.references)) == ({"@id": "e:a", "e:name": "third"}, [])
    assert memex.select("first") == []


def test_streams_and_iterables_load(memex):
    stream = io.BytesIO(gzip.compress(b'{"id": "packed"}'))
    rows = [{"id": "dict", "see": {"@id": "text"}}, {"id": "bad", "x": object()}, b'{"id": "b"}']
    sources = (stream, io.StringIO('{"id": "text"}'), iter(rows))
    reports = [memex.ingest(source, "jsonl") for source in sources]
    assert [(each.ingested, each.failed) for each in reports] == [(1, 0), (1, 0), (2, 1)]
    assert not stream.closed and reports[2].errors[0].line == 2
    assert list(memex.record("jsonl", "dict").references) == [("see", "text")]


def test_a_cut_off_gzip_file_loads_nothing(memex):
    with pytest.raises(MemexError, match="cut short"):
        memex.ingest(gzip.compress("\n".join(triples(500)).encode())[:-200], "ntriples")
    assert memex.record("rdf", f"{EX}s1") is None


def test_a_record_that_memex_refuses_is_saved_and_a_trashed_one_stays_away(memex):
    events = []
    lines = [f'<e:{"x" * 9000}> <e:p> "1" .', '<e:a> <e:p> "1" .']
    report = memex.ingest(lines, "ntriples", on_event=events.append)
    assert Path(*report.rejects).read_text().splitlines()[1:] == lines[:1]
    run(memex.home.path, "rm", events[0].id)
    report = memex.ingest(['<e:a> <e:p> "2" .'], "ntriples")
    assert (report.ingested, report.removed, report.failed) == (0, 1, 0)


def test_each_rejects_file_is_in_the_format_of_its_ending(memex):
    key = "e:" + "x" * 9000
    report = memex.ingest(f'<e:g> {{ <{key}> <e:p> "1" . <e:b> <e:p> ! . }}'.encode(), "trig")
    bad_statement, refused = map(Path, report.rejects)
    assert (bad_statement.suffix, refused.suffix) == (".trig", ".nq")
    refused.write_text(refused.read_text().replace(key, "e:a"))
    assert memex.ingest(refused).ingested == 1
    assert memex.add([refused]).failed == 1


def test_the_command_reports_a_bad_line_and_its_mended_rejects_load(tmp_path):
    home, file = tmp_path / "home", tmp_path / "People.TTL.gz"
    file.write_bytes(gzip.compress(PEOPLE + b':mary :name "Mary Somerville .\n:x :y :z .'))
    done = run(home, "ingest", "--file", file, "--gzip", status=1)
    assert "line 5: " in done.stderr and re.search(r"4 records .*/s\), 1 failed", done.stdout)
    rejects = Path(re.search(r"saved to (.*)", done.stderr)[1])
    mended = rejects.read_text().replace("ville .", 'ville" .')
    report = run_json(home, "ingest", "-f", "turtle", input=mended)
    assert (report["ingested"], report["failed"]) == (1, 0)
    assert "Name one of ntriples" in run(home, "ingest", "-f", "n4", input="", status=2).stderr


def test_the_short_flags_send_to_a_host(tmp_path):
    with cmwell() as server:
        flags = ("-f", "ntriples", "-h", "127.0.0.1", "-p", str(server.server_port), "-b", "2")
        report = run_json(tmp_path, "ingest", *flags, input="\n".join(triples(2)))
    assert (report["ingested"], len(server.taken[0])) == (2, 6)


def test_the_ingesters_examples_load(memex):
    guide = shared("sources/cm-well-ingester.txt")
    lines, document = re.findall(r'"""(.*?)"""', guide.read_text(), re.DOTALL)
    # The bars are Scala's margin.
    assert memex.ingest(lines.replace("|", "").encode(), "ntriples").ingested == 1
    assert len(memex.record("rdf", f"{EX}subject-1").fields) == 4
    assert memex.ingest(document.encode(), "jsonld").ingested == 1
    assert memex.record("rdf", "o:PeterParker").fields == json.loads(document)


def test_the_example_in_the_manual_runs(capsys):
    page = (CHECKOUT / "docs/loader.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "1000 0\n"
