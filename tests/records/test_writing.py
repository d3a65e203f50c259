"""Records are written, replaced and found like any document."""

import hashlib
import json
import math
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex import Memex
from memex.archive import batches
from memex.document import Record, record_id
from memex.errors import UsageError
from memex.files.locks import locked
from memex.search.entry import Entry
from memex.workflows import records, sealing
from memex.workflows.record_facts import facts_of
from tests.support.records import BOOKS, EMMA, MOBY, WALDEN, batch_files, everything, found, holding


def states(memex, some, **options):
    outcomes = []
    memex.write_records("books", some, report=outcomes.extend, **options)
    return [outcome.state for outcome in outcomes]


def test_a_record_is_a_document(memex):
    assert memex.write_records("books", BOOKS).new == 3
    shown = memex.get(MOBY[:10])
    assert (shown["title"], shown["date"], shown["authors"]) == (
        "Moby Dick",
        "1851-01-01",
        ["Melville"],
    )
    assert shown["about"] == ["whales"] and shown["record"]["collection"] == "books"
    assert found(memex, "whalse") == found(memex, "author:melville before:1900") == {MOBY}
    assert len(found(memex, "type:record collection:Books")) == 3
    assert not found(memex, "collection:films")
    assert memex.text(WALDEN) == "Walden\nponds\nTicknor"
    assert memex.metadata(MOBY) == json.loads(memex.original(MOBY).read_text()) == BOOKS[0].fields
    assert memex.view("by_date", key=[1851, 1, 1], reduce=False)[0]["id"] == MOBY
    (batch,) = batch_files(memex)
    assert hashlib.sha256(batch.read_bytes()).hexdigest() in batch.name
    assert not memex.retry(MOBY).unread and not memex.reindex(extract=True).failed


def test_the_same_again_changes_nothing(memex):
    memex.write_records("books", BOOKS)
    before = batch_files(memex), memex.store.catalog.position()
    reordered = [Record(b.key, dict(reversed(b.fields.items())), b.references) for b in BOOKS]
    assert states(memex, reordered) == ["unchanged"] * 3
    memex.write_records("books", [Record("3", {"title": "Draft"}), BOOKS[2]])
    assert (batch_files(memex), memex.store.catalog.position()) == before
    assert states(memex, [Record("n", {"n": n}) for n in (1, True, True)]) == [
        "new",
        "changed",
        "unchanged",
    ]


def test_a_replacement_keeps_the_users_edits_and_outlasts_the_index(memex):
    memex.write_records("books", BOOKS)
    memex.tag(MOBY, ["sea"])
    memex.edit(MOBY, note="lent to a neighbour")
    memex.rm(EMMA)
    assert states(memex, [Record("1", {"title": "The Whale"})]) == ["changed"]
    before = everything(memex)
    shutil.rmtree(memex.home.index)
    with Memex(memex.home.path) as again:
        assert everything(again) == before
        assert found(again, "whale tag:sea neighbour") == {MOBY}
        assert not found(again, "melville OR emma")


def test_the_text_of_rdf_has_no_types_and_no_blank_labels(memex):
    values = [{"@value": "Haus", "@language": "de"}, {"@id": "http://x/ns/Book"}, {"@id": "_:b1"}]
    memex.write_records("rdf", [Record("http://x/1", {"@id": "http://x/1", "http://x/p": values})])
    assert memex.text(record_id("rdf", "http://x/1")) == "Haus\nBook"


def test_a_merge_decides_what_is_stored(memex):
    def merge(stored, incoming):
        if "title" in incoming.fields:
            raise ValueError("It has a title already.")
        return Record(stored.key, stored.fields | incoming.fields)

    memex.write_records("books", BOOKS)
    more = [Record("3", {"a": 1}), Record("3", {"b": 2}), Record("3", {"title": "x"})]
    assert states(memex, more, merge=merge) == ["changed", "changed", "refused"]
    assert memex.record("books", "3").fields == BOOKS[2].fields | {"a": 1, "b": 2}


def test_rules_run_on_the_merged_record_and_on_request_again(memex):
    rules = memex.home.path / "rules.fix"
    rules.write_text('if any_contain(text, "whales")\n add_field("tags[].$append", "sea")\nend\n')
    memex.write_records("books", BOOKS)
    assert found(memex, "tag:sea") == {MOBY} and memex.store.catalog.get(EMMA).layers.rules == {}

    def merge(stored, incoming):
        return Record(stored.key, stored.fields | incoming.fields)

    more = [Record("1", {"copies": 2}), Record("2", {"also": "whales"}), BOOKS[2]]
    assert states(memex, more, merge=merge) == ["changed", "changed", "unchanged"]
    assert found(memex, "tag:sea") == {MOBY, WALDEN}
    rules.unlink()
    assert memex.apply_rules().changed == 2 and not found(memex, "tag:sea")


def test_beside_a_daemon_a_load_leaves_at_most_one_group_to_index(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_GROUP_RECORDS", 10)
    lags = []
    with Memex(tmp_path / "home") as memex, locked(memex.home.daemon_lock):
        rows = (Record(str(n), {}) for n in range(40))
        memex.write_records(
            "rows", rows, report=lambda _: lags.append(memex.followers.embedded.lag())
        )
    assert lags == [10] * 4


def test_what_was_removed_returns_only_on_request(memex):
    memex.write_records("books", BOOKS)
    memex.rm(MOBY)
    memex.purge(EMMA)
    for _ in range(2):
        written = memex.write_records("books", BOOKS)
        assert (written.removed, written.refused, written.unchanged) == (2, 0, 1)
        shutil.rmtree(memex.home.index)
    assert states(memex, BOOKS, revive=True) == ["changed", "unchanged", "new"]
    shutil.rmtree(memex.home.index)
    assert found(memex, "type:record") == {MOBY, WALDEN, EMMA}


def test_a_purge_leaves_no_trace_of_any_state(memex):
    memex.write_records("books", BOOKS)
    memex.write_records("books", [Record("3", {"title": "quixotically"})])
    memex.original(EMMA)
    assert holding(memex.home.path, b"zanzibarish")
    assert not memex.purge(EMMA).problems
    assert holding(memex.home.path, b"zanzibarish") == holding(memex.home.path, b"quixotic") == []
    assert found(memex, "type:record") == {MOBY, WALDEN}
    assert memex.verify().findings == []


def test_a_reference_is_an_association_both_ways(memex):
    memex.write_records(
        "reviews", [Record("r", {"title": "Praise"}, [("http://x/of", "2", "books")])]
    )
    memex.write_records("books", BOOKS)

    def reasons(id):
        return {
            each.title: each.reasons[0] for each in memex.related(id) if "refers" in each.reasons[0]
        }

    assert reasons(WALDEN) == {
        "Moby Dick": "Walden refers to Moby Dick (after)",
        "Praise": "Praise refers to Walden (of)",
    }
    assert reasons(MOBY) == {"Walden": "Walden refers to Moby Dick (after)"}
    memex.write_records("books", [Record("2", BOOKS[1].fields)])
    assert reasons(MOBY) == {}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_a_bad_record_is_refused_alone_with_its_cause(memex, monkeypatch):
    monkeypatch.setattr(sealing, "_LARGEST_BYTES", 10_000)
    bad = {
        "key is empty": Record(" ", {}),
        "not text": Record(5, {}),
        "longer than": Record("k" * 8001, {}),
        "nan": Record("a", {"a": [math.nan]}),
        "surrogate": Record("b", {"a": "\ud800"}),
        "nested": Record("c", nested(65)),
        "larger than": Record("d", {"a": "x" * 10_001}),
        "type object": Record("e", {"a": object()}),
        "not an object": Record("f", [1]),
        "length": Record("g", {}, [("label",)]),
    }
    written = memex.write_records("books", [*bad.values(), Record("h", nested(64))])
    assert (written.new, written.refused) == (1, len(bad))
    for cause, outcome in zip(bad, written.errors, strict=True):
        assert cause in outcome.reason
    with pytest.raises(UsageError, match="cannot name a collection"):
        memex.write_records(" ", BOOKS)


def test_fields_named_like_memexs_own_break_nothing(memex):
    memex.write_records("books", BOOKS[:1])
    names = [*memex.store.catalog.get(MOBY).stored(), "_rev", "removed_tags", "links", "crc32"]
    values = (None, True, -1, 10**400, "x", [{"a": []}], {"year": "x"})
    odd = [Record(f"odd{n}", dict.fromkeys(names, value)) for n, value in enumerate(values)]
    assert memex.write_records("books", odd).new == len(odd)
    for record in odd:
        shown = memex.tag(id := record_id("books", record.key), ["odd"])[0]
        assert (shown["_id"], shown["status"], shown["trashed"]) == (id, "ok", False)
        assert shown["record"]["shadowed"]["status"] == record.fields["status"]
        assert memex.metadata(id) == record.fields
        memex.related(id)
    assert len(found(memex, "tag:odd")) == len(odd)
    assert memex.verify().findings == []


def test_a_long_load_is_indexed_and_viewed_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_GROUP_RECORDS", 50)
    with Memex(tmp_path / "home", {"views": {"by_shelf": "shelf"}}) as memex:

        def load(count, shelf):
            memex.write_records("rows", (Record(str(n), {"shelf": shelf}) for n in range(count)))

        def shelves():
            return {row["key"]: row["value"] for row in memex.view("by_shelf", group=True)}

        load(120, "oak")
        load(3, "elm")
        assert memex.search("oak").total == 117
        assert shelves() == {"oak": 117, "elm": 3}
        load(60, "ash")
        load(2, "yew")
        assert shelves() == {"oak": 60, "ash": 58, "yew": 2}
        assert memex.view("by_type") == [{"key": None, "value": 120}]


@pytest.mark.parametrize(
    ("fields", "facts"),
    [
        ({"Name": " A\n b ", "TITLE": ""}, {"title": "A b"}),
        (
            {"24510": {"c": "by him", "a": "Ulysses"}, "1001 ": {"a": "Joyce"}},
            {"title": "Ulysses", "authors": ["Joyce"]},
        ),
        ({"http://x/ns#label": [{"@value": "Haus", "@language": "de"}]}, {"title": "Haus"}),
        ({"dc:creator": [{"@id": "http://x/1"}, {"name": "Ann"}]}, {"authors": ["Ann"]}),
        ({"tags": "a, #b"}, {"tags": ["a", "b"]}),
        ({"series.title": "Other", "title": "Own"}, {"title": "Own"}),
        ({"z.date": "2001", "a.date": "2002"}, {"date": "2001-01-01"}),
        ({"pubDate": "Tue, 10 Jun 2003 04:00:00 GMT"}, {"date": "2003-06-10"}),
        ({"Created At": "2003-06-10T23:00:00-05:00"}, {"date": "2003-06-10"}),
        ({"date": "24.12.2019"}, {"date": "2019-12-24"}),
        ({"date": 20191224}, {"date": "2019-12-24"}),
        ({"date": "2019-02-30", "year": 2019}, {"date": "2019-01-01"}),
        ({"date": "03/04/2019"}, {}),
    ],
)
def test_title_date_and_authors_come_from_the_fields(fields, facts):
    facts_found = facts_of("key", fields, "auto")
    facts_found.pop("date_source", None)
    assert facts_found == {"title": "key"} | facts


NAMES = st.sampled_from(["title", "date", "tags", "author", "@value", "@id", "a", "language"])
LEAVES = st.none() | st.booleans() | st.integers() | st.text() | st.dates().map(str)
VALUES = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=3) | st.dictionaries(NAMES, v), max_leaves=5
)


@given(key=st.text(min_size=1).filter(str.strip), fields=st.dictionaries(NAMES, VALUES))
def test_any_record_survives_its_line_and_has_one_search_entry(key, fields):
    sealed = sealing.seal("any", key, Record(key, fields), "auto")
    line = batches.line_of(sealed.document(record_id("any", key), "2020-01-02T03:04:05.000+00:00"))
    document = batches.parse_line(line)
    assert batches.lines_in(batches.content_of([line])) == [line] and batches.is_whole(line)
    assert batches.line_of(document) == line and document.record.fields == fields
    plain = Entry.of(document)
    document.layers.user["note"] = ""
    assert Entry.of(document) == plain
