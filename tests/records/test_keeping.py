"""Records are verified, repaired, mirrored, exported and sent to the servers."""

import json
import shutil
import sqlite3
import zipfile

import pytest

from memex import Memex
from memex.document import Record, record_id
from memex.errors import ArchiveError
from memex.stack.meilisearch import MeilisearchServer
from tests.support.couch import Couch
from tests.support.faults import QuickDisk
from tests.support.records import BOOKS, EMMA, MOBY, WALDEN, batch_files, everything, found, holding
from tests.support.servers import fresh_settings, shared_server


@pytest.fixture
def mirrored(tmp_path):
    settings = {"rsync": {"mirrors": [str(tmp_path / "mirror")]}}
    with Memex(tmp_path / "home", settings, disk=QuickDisk()) as memex:
        memex.write_records("books", BOOKS)
        yield memex


def garble(path):
    path.write_bytes(path.read_bytes().replace(b"ponds", b"pondz"))


def problems(memex, **options):
    return [finding.problem for finding in memex.verify(**options).findings]


@pytest.mark.parametrize("harm", [garble, lambda path: path.unlink()], ids=["damaged", "missing"])
def test_the_catalog_mends_a_batch_even_after_a_reindex(memex, harm):
    memex.write_records("books", BOOKS)
    memex.tag(MOBY, ["sea"])
    before = everything(memex)
    harm(batch_files(memex)[0])
    memex.reindex()
    assert len(problems(memex)) == 1
    assert problems(memex, repair=True) == []
    shutil.rmtree(memex.home.index)
    assert everything(memex) == before


def test_damage_costs_one_line_and_is_never_written_over_unasked(memex, tmp_path):
    memex.write_records("books", BOOKS)
    garble(batch := batch_files(memex)[0])
    shutil.rmtree(memex.home.index)
    assert everything(memex).keys() == {MOBY, EMMA}
    assert problems(memex, repair=True) == ["This batch of records is damaged."]
    with pytest.raises(ArchiveError, match="damaged"):
        memex.purge(EMMA)
    assert b"pondz" in batch.read_bytes()
    batch.rename(tmp_path / "aside")
    assert problems(memex, repair=True) == []
    shutil.rmtree(memex.home.index)
    assert everything(memex).keys() == {MOBY, EMMA}


def test_a_garbled_catalog_never_reaches_the_archive(memex):
    memex.write_records("books", BOOKS)
    with sqlite3.connect(memex.home.index / "catalog.sqlite") as db:
        db.execute("UPDATE documents SET body = CAST(replace(body, 'ponds', 'pondz') AS BLOB)")
    db.close()
    assert memex.tag(WALDEN, ["wood"])[0]["about"] == ["ponds"]
    assert not holding(memex.home.processed, b"pondz")


@pytest.mark.parametrize("harm", [garble, lambda path: path.unlink()], ids=["damaged", "missing"])
def test_a_mirror_mends_a_batch_when_the_catalog_is_gone_too(mirrored, harm):
    before = everything(mirrored)
    harm(batch_files(mirrored)[0])
    shutil.rmtree(mirrored.home.index)
    assert problems(mirrored)
    assert problems(mirrored, repair=True) == []
    assert everything(mirrored) == before and found(mirrored, "ponds") == {WALDEN}


def test_a_damaged_mirror_is_mended(mirrored, tmp_path):
    garble(copy := tmp_path / "mirror/records" / batch_files(mirrored)[0].name)
    assert problems(mirrored)
    assert problems(mirrored, repair=True) == []
    assert b"ponds" in copy.read_bytes()


def test_a_mirror_restores_records_but_no_purged_one(mirrored, tmp_path):
    mirrored.tag(WALDEN, ["wood"])
    assert mirrored.purge([EMMA, MOBY]).mirrors == [str(tmp_path / "mirror")]
    mirrored.write_records("books", BOOKS[:1], revive=True)
    shutil.copytree(tmp_path / "mirror", tmp_path / "new/processed")
    (tmp_path / "new/memex.toml").touch()
    with Memex(tmp_path / "new", {"rsync": {"mirrors": []}}) as restored:
        assert everything(restored) == everything(mirrored)
        assert problems(restored) == ["This batch still holds purged records."]
        assert problems(restored, repair=True) == []
        assert not holding(restored.home.path, b"zanzibarish")


def test_an_export_needs_no_memex_and_comes_back_as_records(memex, tmp_path):
    memex.write_records("books", BOOKS)
    memex.tag(MOBY, ["sea"])
    for _ in range(2):
        assert memex.export(tmp_path / "out", layout="folder").exported == 3
    assert len(list((tmp_path / "out/books").iterdir())) == 3
    assert json.loads((tmp_path / "out/books/1.json").read_text()) == BOOKS[0].fields
    with Memex(tmp_path / "other") as other:
        assert other.add(tmp_path / "out", dry_run=True).added == 3 and not everything(other)
        assert other.add(tmp_path / "out").added == 3
        assert found(other, "tag:sea whales") == {MOBY}
        assert other.add(tmp_path / "out").duplicates == 3
        assert other.write_records("books", BOOKS).unchanged == 3


def test_a_trail_through_a_record_can_be_handed_on(memex, tmp_path):
    memex.write_records("books", BOOKS)
    memex.new_trail("Reading")
    memex.add_step("Reading", MOBY)
    with open(tmp_path / "trail.zip", "wb") as target:
        memex.export_trail("Reading", target)
    with zipfile.ZipFile(tmp_path / "trail.zip") as bundle:
        assert json.loads(bundle.read("originals/01-1.json")) == BOOKS[0].fields
    with Memex(tmp_path / "other") as other:
        (step,) = other.import_trail(tmp_path / "trail.zip").steps
        assert "whales" in other.text(step.id)


def test_records_go_to_couchdb_and_edits_come_back(tmp_path):
    couch = Couch(tmp_path / "home")
    with Memex(tmp_path / "home") as memex:
        memex.write_records("books", [*BOOKS, Record("odd", {"_rev": "1", "_deleted": True})])
        couch.sync()
        assert couch.agrees() and couch.db[WALDEN]["publisher"] == "Ticknor"
        assert record_id("books", "odd") in couch.db
        couch.edit_there(WALDEN, tags=["wood"], record={})
        couch.sync()
        memex.write_records("books", [Record("2", {"title": "Life in the Woods"})])
        memex.purge(EMMA)
        couch.sync()
        assert couch.agrees() and couch.db[WALDEN]["tags"] == ["wood"]
    couch.wipe()


def test_records_go_to_meilisearch(tmp_path):
    settings = {"meilisearch": fresh_settings(shared_server(MeilisearchServer))}
    with Memex(tmp_path / "home", settings) as memex:
        memex.write_records("books", BOOKS)
        results = memex.search("whales collection:books", engine="meilisearch")
        assert (results.engine, [hit.id for hit in results.hits]) == ("meilisearch", [MOBY])
