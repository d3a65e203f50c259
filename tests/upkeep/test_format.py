"""An archive as format 1 wrote it. Its files never change: every later memex has to open them."""

import hashlib
import json
import shutil
import zlib
from pathlib import Path

import pytest

from memex import Memex, Record
from tests.support.inbox import found, id_of
from tests.support.papers import BILL, LETTER, MEMBER, RECIPE, contents

FROZEN = Path(__file__).with_name("format-1")


def read_as_documented(archive):
    """Another reader, written from docs/format.md: each document's mark, checked, by id."""
    documents = {}
    for path in archive.glob("??/*.couchdb.json"):
        content = path.read_bytes()
        mark = json.loads(content)
        body = content[: content.rindex(b'"memex_checksum"')]
        assert mark.pop("memex_checksum") == id_of(body)
        for suffix, digest in ({"": mark["_id"]} | mark["pieces"]).items():
            assert id_of(path.with_name(mark["_id"] + suffix).read_bytes()) == digest
        documents[mark["_id"]] = mark
    token, intent, checksum = (archive / "last-commit").read_bytes().splitlines()
    assert json.loads(intent)["token"] == token.decode()
    assert hashlib.sha256(intent).hexdigest() == checksum.decode()
    return documents


@pytest.fixture
def frozen(tmp_path):
    shutil.copytree(FROZEN, tmp_path / "old/processed")
    with Memex(tmp_path / "old") as memex:
        yield memex


def test_format_1_opens_whole_and_unchanged(frozen):
    marks = read_as_documented(FROZEN)
    result = frozen.verify()
    assert (result.checked, result.findings) == (len(marks), []) == (9, [])
    for id, mark in marks.items():
        merged = {key: mark[key] for key in mark.keys() - {"format", "layers", "pieces"}}
        assert merged.items() <= frozen.get(id).items()
    assert found(frozen, "tag:sea march date:2019-03-04") == [LETTER]
    assert found(frozen, "dawn") == [MEMBER] and found(frozen, "name:café") == [BILL]
    assert found(frozen, "draft") == [id_of("A draft.\nAnd its ending.\n")]
    (scan,) = found(frozen, "lighthouse")
    assert b"lighthouse" in frozen.store.archive.words(scan)
    assert [each["_id"] for each in frozen.trash()] == [RECIPE]
    assert frozen.store.catalog.ids("purged") == {id_of("Purged.\n")}
    assert [(s.id, s.quote) for s in frozen.trail("Dues").steps] == [(LETTER, "harbour dues")]
    assert [each.query for each in frozen.saved_searches()] == ["tag:sea"]
    assert frozen.view("by_title", key="Harbour dues")[0]["value"] == 1
    assert contents(frozen.home.processed) == contents(FROZEN)


def test_format_1_takes_new_edits(frozen):
    frozen.tag(LETTER, ["paid"])
    assert read_as_documented(frozen.home.processed)[LETTER]["tags"] == ["paid", "sea"]


def test_a_new_archive_is_as_documented(memex):
    assert read_as_documented(memex.home.processed).keys() == memex.store.catalog.ids("visible")


def records_as_documented(archive):
    """Another reader, written from docs/records.md: the winning line of each record, by key."""
    records = {}
    for path in sorted(archive.glob("records/*.jsonl")):
        assert path.stem.partition("-")[2] == id_of(path.read_bytes())
        for line in path.read_bytes().splitlines():
            state = json.loads(line)
            assert int(state["crc32"], 16) == zlib.crc32(line[: line.rindex(b',"crc32"')])
            record = state["record"]
            name = f"{record['collection']}\0{record['key']}".encode()
            assert state["_id"] == hashlib.blake2b(name, digest_size=32).hexdigest()
            records[record["key"]] = state
    return records


def test_the_records_of_format_1_open_whole_and_take_new_edits(tmp_path):
    frozen = FROZEN.with_name("format-1-records")
    shutil.copytree(frozen, tmp_path / "old/processed")
    records = records_as_documented(frozen)
    with Memex(tmp_path / "old") as memex:
        result = memex.verify()
        assert (result.checked, result.findings) == (len(records), []) == (3, [])
        for key, state in records.items():
            assert memex.record("books", key).fields == state["record"]["fields"]
        assert found(memex, "tag:sea whale date:1851") == [records["1"]["_id"]]
        assert [each["title"] for each in memex.trash()] == ["Émaux et camées"]
        assert memex.related(records["2"]["_id"])[0].title == "The Whale"
        assert memex.write_records("books", [Record("3", {})]).removed == 1
        assert contents(memex.home.processed) == contents(frozen)
        memex.tag(records["2"]["_id"], ["wood"])
    assert records_as_documented(tmp_path / "old/processed")["2"]["layers"]["user"] == {
        "tags": ["wood"]
    }
