import json
import os
import random
import sqlite3
import threading
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memex import Field, Graph, MemexError
from memex.errors import Interrupted
from memex.flow import sorting
from memex.flow.errors import ScriptError
from memex.flow.graph import batch, seen
from tests.support.graphs import chain, csv_rows, json_reader, output_of

in_one_folder = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40
)
COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c{}) SELECT {} FROM c"


def counter(columns="n", until=None):
    sqlite3.connect("empty.db").close()
    query = COUNTING.format(f" WHERE n < {until}" if until else "", columns)
    return "SQL_READER", {"dsn": "empty.db", "query": query}


@pytest.fixture
def tiny_memory(monkeypatch):
    monkeypatch.setattr(batch, "SIZE", 3)
    monkeypatch.setattr(sorting, "RUN_BYTES", 2000)
    monkeypatch.setattr(seen, "KEYS_IN_MEMORY", 4)


@in_one_folder
@given(st.integers(0, 10_000))
def test_each_record_arrives_once_for_each_path(tiny_memory, seed):
    dice, graph, expected = random.Random(seed), Graph(), {}
    for name in "rs":
        records = [{"n": f"{name}{n}"} for n in range(dice.randrange(9))]
        graph.new_node(name, "JSON_READER", **json_reader(records, f"{name}.json")[1])
        expected[name] = Counter(each["n"] for each in records)
    for name in "abcde":
        kind = dice.choice(["DUMMY", "SORT", "UNIQUE"])
        graph.new_node(name, kind, **{} if kind == "DUMMY" else {"key": "n"})
        sources = dice.sample(sorted(expected), dice.randint(1, 2))
        for source in sources:
            graph.link(source, name)
        arriving = sum((expected[source] for source in sources), Counter())
        expected[name] = Counter(set(arriving)) if kind == "UNIQUE" else arriving
    for name in "ce":
        graph.link(name, graph.new_node(f"w{name}", "JSON_WRITER", url=f"{name}.out"))
    graph.run()
    for name in "ce":
        written = json.loads(Path(f"{name}.out").read_text())
        assert Counter(each["n"] for each in written) == expected[name]


@in_one_folder
@given(st.lists(st.tuples(st.text("abc", min_size=1, max_size=2), st.integers(-2, 2)), max_size=25))
def test_sort_and_unique_agree_with_python_when_they_spill(tiny_memory, pairs):
    records = [{"s": s, "n": n, "at": at} for at, (s, n) in enumerate(pairs)]
    by_number = sorted(records, key=lambda each: each["n"])
    expected = sorted(by_number, key=lambda each: each["s"], reverse=True)
    assert (
        output_of(json_reader(records), ("SORT", {"key": "s, n", "order": "desc, ASC"})) == expected
    )
    firsts = [each for each in records if pairs.index((each["s"], each["n"])) == each["at"]]
    assert output_of(json_reader(records), ("UNIQUE", {"key": "s;n"})) == firsts


def test_sort_orders_as_people_do_with_empty_values_last():
    values = ["9", 9.5, "10", "apple", "Ärger", "Banana"]
    reader = json_reader([{"v": v} for v in [None, *values[1::2], *values[::2]]])
    for order, expected in (("ASC", values), ("DESC", values[::-1])):
        output = output_of(reader, ("SORT", {"key": "v", "order": order}))
        assert [each["v"] for each in output] == [*expected, None]


def test_unique_keeps_records_without_the_key_and_compares_whole_ones_without_one():
    reader = json_reader([{"a": 1, "b": 2}, {"b": 2, "a": "1"}, {"b": 3}, {"b": 4}])
    expected = [{"a": 1, "b": 2}, {"b": 3}, {"b": 4}]
    assert output_of(reader, ("UNIQUE", {"key": "a"})) == expected == output_of(reader, "UNIQUE")


@pytest.mark.parametrize("kind", ["SORT", "UNIQUE"])
def test_a_key_that_no_record_has_is_an_error(kind):
    with pytest.raises(MemexError, match=r"No record has the field `titel`. Did you mean title"):
        output_of(json_reader([{"title": "a"}]), (kind, {"key": "titel"}))
    assert not Path("out.json").exists()


def test_reading_stops_when_nothing_waits_for_more():
    assert output_of(counter(), ("DUMMY", {"skiprows": 300, "maxrows": 2})) == [
        {"n": 301},
        {"n": 302},
    ]
    graph = chain(counter(), "DUMMY", ("CSV_WRITER", {"url": "never.csv"}))
    graph.set_break_node("n1", offset=1000, rows=1)
    assert graph.run().preview == [{"n": 1001}]


def test_a_branch_that_has_enough_does_not_cut_the_other_short():
    graph = chain(counter(until=1000), ("CSV_WRITER", {"url": "few.csv", "maxrows": 1}))
    graph.link("n0", graph.new_node("all", "CSV_WRITER", url="all.csv"))
    graph.run()
    assert (len(csv_rows("few.csv")), len(csv_rows("all.csv"))) == (2, 1001)


def test_a_change_in_one_branch_is_not_seen_in_the_other():
    fix = ("FIX", {"script": "upcase('a.b')"})
    graph = chain(json_reader([{"a": {"b": "x"}}]), fix, ("JSON_WRITER", {"url": "out.json"}))
    graph.link("n0", "n2")
    graph.run()
    assert json.loads(Path("out.json").read_text()) == [{"a": {"b": "X"}}, {"a": {"b": "x"}}]


@pytest.mark.parametrize("columns", ["n", "max(n)"])
def test_abort_ends_a_run_and_leaves_the_old_file(columns):
    Path("out.csv").write_text("old")
    graph = chain(counter(columns), ("SORT", {"key": "n"}), ("CSV_WRITER", {"url": "out.csv"}))
    threading.Timer(0.1, graph.abort).start()
    with pytest.raises(Interrupted):
        graph.run()
    assert (sorted(os.listdir()), Path("out.csv").read_text()) == (["empty.db", "out.csv"], "old")


def test_no_file_is_replaced_if_another_writer_fails():
    graph = chain(json_reader([{"a": "€"}]), ("CSV_WRITER", {"url": "first.csv"}))
    graph.link("n0", graph.new_node("w", "CSV_WRITER", url="second.csv", charset="ascii"))
    with pytest.raises(MemexError, match=r"Node `w`: .*lacks '€'"):
        graph.run()
    assert os.listdir() == ["in.json"]


def test_two_writers_cannot_share_a_file():
    graph = chain(json_reader([]), ("CSV_WRITER", {"url": "a.csv"}))
    graph.link("n0", graph.new_node("w", "CSV_WRITER", url="./a.csv"))
    with pytest.raises(ScriptError, match="both write"):
        graph.init()


def test_a_long_chain_runs():
    assert output_of(json_reader([{"a": 1}]), *["DUMMY"] * 1500) == [{"a": 1}]


def test_memory_does_not_grow_with_the_input(monkeypatch):
    monkeypatch.setattr(sorting, "RUN_BYTES", 2 << 20)
    monkeypatch.setattr(batch, "SIZE", 32)
    reader = counter("n * 7919 % 10007 AS n, hex(zeroblob(4000)) AS wide", until=3000)
    steps = ("SORT", {"key": "n"}), "UNIQUE", ("JSON_WRITER", {"url": "out.jsonl"})
    graph = chain(reader, *steps, fields=[Field("n"), Field("wide")]).init()
    tracemalloc.start()
    try:
        graph.run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < Path("out.jsonl").stat().st_size / 2
