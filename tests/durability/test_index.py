"""`index/` is disposable: whatever happens to it, the answers stay the same."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from memex import Memex
from memex.workers.pool import Pool
from tests.support.documents import put
from tests.support.files import zip_file
from tests.support.inbox import files_in, id_of, write
from tests.support.running import daemon, eventually, run, run_json
from tests.support.scans import image_file

QUERIES = ("", "lighthuose", "harbour", "tag:sea", "ferry", "trashed", "purged", "date:2017")
SETTINGS = '[views]\nby_pages = "pages"\n'


def answers(memex):
    return (
        [[(h.id, h.title, h.snippet) for h in memex.search(query).hits] for query in QUERIES],
        {name: memex.view(name, reduce=False, include_docs=True) for name in memex.store.views},
        sorted(memex.trash(), key=str),
        memex.saved_searches(),
        memex.store.catalog.counts(),
        memex.store.catalog.ids("purged"),
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    write(folder / "home/memex.toml", SETTINGS)
    write(folder / "files/scan.png", image_file("The keeper of the lighthouse wrote this."))
    write(folder / "files/box.zip", zip_file({"ferry.txt": "the ferry to the harbour"}))
    for word in ("harbour", "trashed", "purged"):
        write(folder / f"files/{word}.txt", word)
    with Memex(folder / "home") as memex:
        memex.add(folder / "files")
        memex.tag(id_of("harbour"), ["sea"])
        memex.edit(id_of("harbour"), title="The port", date="2017-11-27")
        memex.rm(id_of("trashed"))
        memex.purge(id_of("purged"))
        memex.save_search("Sea", "tag:sea")
        expected = answers(memex)
    assert [len(hits) for hits in expected[0]] == [4, 1, 2, 1, 2, 0, 0, 1]
    return folder / "home", expected


@pytest.fixture
def home(model, tmp_path, monkeypatch):
    monkeypatch.setattr(Pool, "_exchange", lambda *_: pytest.fail("A file was read again."))
    return shutil.copytree(model[0], tmp_path / "home")


def check(home, model):
    with Memex(home) as memex:
        assert answers(memex) == model[1]
        assert memex.verify().findings == []


def truncate(path):
    os.truncate(path, os.path.getsize(path) // 2)


def garble(path):
    with open(path, "r+b") as file:
        file.write(random.Random(1).randbytes(os.path.getsize(path)))


def test_a_deleted_index_is_rebuilt_without_reading_a_file(home, model):
    shutil.rmtree(home / "index")
    check(home, model)


def test_reindex_gives_the_same_answers(home, model):
    shutil.rmtree(home / "index")
    before = {path: os.stat(path).st_mtime_ns for path in files_in(home / "processed")}
    assert run_json(home, "reindex")["documents"] == 5
    assert {path: os.stat(path).st_mtime_ns for path in files_in(home / "processed")} == before
    check(home, model)


@pytest.mark.parametrize("damage", [os.unlink, truncate, garble])
def test_damage_to_any_file_is_mended_unasked(home, model, damage):
    names = [os.path.relpath(path, model[0]) for path in files_in(model[0] / "index")]
    # One of each kind: all segments have the same.
    for name in {os.path.splitext(n)[1] if len(n) > 44 else n: n for n in names}.values():
        shutil.rmtree(home / "index")
        shutil.copytree(model[0] / "index", home / "index")
        damage(home / name)
        check(home, model)


def test_damage_to_any_page_of_the_catalog_is_mended_unasked(home, model):
    sound = (model[0] / "index/catalog.sqlite").read_bytes()
    for start in range(0, len(sound), 4096):
        damaged = sound[:start] + random.Random(start).randbytes(4096) + sound[start + 4096 :]
        (home / "index/catalog.sqlite").write_bytes(damaged)
        check(home, model)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE meta SET value = '0' WHERE name = 'schema'",
        "DELETE FROM meta WHERE name = 'head'",
        "UPDATE documents SET body = CAST(replace(body, '\"size\"', '\"sizf\"') AS BLOB)",
        "UPDATE view_rows SET key = x'ff'",
        "DROP TABLE view_rows",
    ],
)
def test_an_outdated_or_senseless_catalog_is_rebuilt(home, model, change):
    with closing(sqlite3.connect(home / "index/catalog.sqlite")) as db, db:
        db.execute(change)
    check(home, model)


def test_an_index_from_an_earlier_backup_is_brought_up_to_date(home, model):
    with Memex(home) as memex:
        (id,) = put(memex.store, "a later note")
        memex.rm(id_of("harbour"))
    shutil.rmtree(home / "index")
    shutil.copytree(model[0] / "index", home / "index")
    with Memex(home) as memex:
        assert (memex.select("later"), memex.select("tag:sea")) == ([id], [])


def test_an_archive_from_an_earlier_backup_takes_the_index_back(home, model):
    with Memex(home) as memex:
        memex.tag([*put(memex.store, "a later note"), id_of("harbour")], ["later"])
    shutil.rmtree(home / "processed")
    shutil.copytree(model[0] / "processed", home / "processed")
    check(home, model)


def test_a_copy_of_the_archive_alone_restores_everything(home, model, tmp_path):
    shutil.copytree(home / "processed", tmp_path / "new/processed")
    check(tmp_path / "new", model)


def strikes(harm):
    """A file is missing for a moment while the daemon mends the last harm."""
    try:
        harm()
    except FileNotFoundError:
        return False
    return True


def test_a_running_daemon_outlasts_the_loss_of_its_index(home):
    harms = [
        lambda: shutil.rmtree(home / "index", ignore_errors=True),
        lambda: shutil.rmtree(home / "index/search", ignore_errors=True),
        lambda: garble(home / "index/search/meta.json"),
        lambda: garble(home / "index/catalog.sqlite"),
        lambda: truncate(home / "index/catalog.sqlite"),
        lambda: os.unlink(home / "index/catalog.sqlite-wal"),
        lambda: garble(home / "index/catalog.sqlite-wal"),
        lambda: os.unlink(home / "index/catalog.sqlite-shm"),
    ]
    with daemon(home) as process:
        for number, harm in enumerate(harms, 1):
            run(home, "sync")
            eventually(lambda harm=harm: strikes(harm))
            write(home / f"inbox/{number}.txt", f"arrival {number}")
            eventually(lambda n=number: run_json(home, "search", "arrival")["total"] == n, 30)
        assert process.poll() is None
        assert run_json(home, "verify") == {"checked": 5 + number, "findings": [], "repaired": []}
