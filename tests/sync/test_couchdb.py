"""What memex sends to a real CouchDB."""

import shutil
import socket
import time

import pytest

from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.catalog.views import ViewQuery
from memex.config import Home
from memex.errors import ArchiveError, NotFoundError, SettingsError, UnavailableError, UsageError
from memex.sync.couchdb import CouchDB
from memex.sync.couchdb_views import CouchViews
from tests.support.couch import PASSWORD, Couch, CouchServer, free_port
from tests.support.documents import put
from tests.support.running import eventually

BY_TITLE = {"views": {"titles": {"map": "function (d) { if (d.title) emit(d.title, d.note) }"}}}


@pytest.fixture
def couch(tmp_path):
    return Couch(tmp_path / "home")


def remove(store, id, purge):
    with store.change() as transaction:
        transaction.remove(id, purge=purge)


def test_documents_arrive_and_nothing_is_written_twice(couch):
    ids = put(couch.store, "a", "b", "c", title="hello " * 12 + "\0 東京", place={"lat": 1.0})
    couch.sync()
    assert couch.agrees()
    assert couch.db[ids[0]]["title"].endswith("\0 東京")
    here, there = couch.store.catalog.position(), couch.db.info()["update_seq"]
    couch.sync()
    couch.restart()
    couch.sync()
    assert (couch.store.catalog.position(), couch.db.info()["update_seq"]) == (here, there)

    couch.store.rebuild()
    couch.sync()
    assert [couch.db[id].rev[:2] for id in [*ids, "_design/memex"]] == ["1-"] * 4


def test_a_refused_document_blocks_no_other(couch):
    couch.sync()
    check = "function (d) { if (d.title === 'no') throw {forbidden: 'not this one'} }"
    couch.db["_design/strict"] = {"validate_doc_update": check}
    good = put(couch.store, "a", "b", _odd="reserved")
    (huge,) = put(couch.store, "huge", note="x" * 8_000_001)
    (unwanted,) = put(couch.store, "unwanted", title="no")
    good += put(couch.store, "c")
    couch.sync()
    refused = couch.following.note().refused
    assert set(refused) == {huge, unwanted}
    assert "413" in refused[huge]
    assert "not this one" in refused[unwanted]
    assert sorted(couch.follower.ids()) == sorted(good)
    assert couch.following.lag() == 0


def test_a_wiped_server_is_refilled_with_the_users_documents_too(couch):
    put(couch.store, "a", "b")
    couch.sync()
    hashed = "f" * 64
    couch.db.update([{"_id": "_design/mine", **BY_TITLE}, {"_id": "a/b ü"}, {"_id": "old", "n": 7}])
    couch.db[hashed] = {"mine": True}
    couch.db.put_attachment(couch.db["a/b ü"], b"\0bytes", "file.bin")
    couch.sync()
    couch.edit_there("old", n=8)
    del couch.db["old"]
    couch.sync()
    revision = couch.db["a/b ü"].rev

    couch.wipe()
    couch.sync()
    assert couch.db["_design/mine"]["views"] == BY_TITLE["views"]
    assert couch.db["a/b ü"].rev == revision
    assert couch.db.get_attachment("a/b ü", "file.bin").read() == b"\0bytes"
    assert "old" not in couch.db
    kept = b"".join(path.read_bytes() for path in couch.store.archive.root.glob("couchdb/*"))
    assert b'"n": 8' in kept
    couch.db.delete(couch.db[hashed])
    assert couch.agrees()


def test_a_wipe_in_mid_turn_is_not_taken_for_progress(couch):
    put(couch.store, "a")
    couch.sync()
    put(couch.store, "b")
    couch.follower.pull = lambda: (couch.wipe(), couch.server.api.create(couch.name))
    with pytest.raises(UnavailableError, match="replaced"):
        couch.sync()
    del couch.follower.pull
    couch.sync()
    assert couch.agrees()


def test_another_archives_database_and_its_replica_are_left_alone(couch, tmp_path):
    (id,) = put(couch.store, "a")
    couch.sync()
    couch.copy(couch.name, f"{couch.name}-replica")
    for database in (couch.name, f"{couch.name}-replica"):
        other = Couch(tmp_path / "other", database=database)
        before = other.db.info()["update_seq"]
        with pytest.raises(ArchiveError, match="another archive"):
            other.sync()
        assert other.db.info()["update_seq"] == before
        assert id in other.db


def test_a_new_epoch_removes_what_went_meanwhile(couch):
    gone, _ = put(couch.store, "a", "b")
    couch.sync()
    remove(couch.store, gone, purge=False)
    couch.store.rebuild()
    couch.sync()
    assert gone not in couch.db
    put(couch.store, "a")
    couch.restart()
    couch.sync()
    assert couch.agrees()
    assert not couch.fields(gone)["trashed"]


def test_declared_views_follow_the_settings(couch, tmp_path):
    put(couch.store, "a", shelf="top")
    couch.sync()
    design = couch.db["_design/memex"]
    design["views"] |= BY_TITLE["views"] | {"by_date": {"map": "function () {}"}}
    couch.db.save(design)
    couch.sync()
    assert CouchViews(couch.store).query("by_date", ViewQuery()) == [{"key": None, "value": 1}]

    more = Couch(tmp_path / "home", database=couch.name, views={"by_shelf": "shelf"})
    with pytest.raises(UnavailableError, match="lacks the view"):
        CouchViews(more.store).query("by_shelf", ViewQuery())
    more.sync()
    assert more.db.view("memex/by_shelf", group=True).rows[0].key == "top"
    couch.restart()
    couch.sync()
    assert set(couch.db["_design/memex"]["views"]) == {*couch.store.views, "titles"}


def test_users_own_views_are_answered(couch):
    (id,) = put(couch.store, "a", title="Rent", note="due")
    couch.sync()
    couch.db["_design/mine"] = dict(BY_TITLE)
    views = CouchViews(couch.store)
    assert views.query("mine/titles", ViewQuery()) == [{"id": id, "key": "Rent", "value": "due"}]
    with pytest.raises(UsageError, match="group"):
        views.query("mine/titles", ViewQuery(group=True))
    for name, meant in (("mine/title", "mine/titles"), ("by_dat", "by_date"), ("/", "")):
        with pytest.raises(NotFoundError, match=f"Did you mean `{meant}"):
            views.query(name, ViewQuery())


def test_audit_finds_what_resending_mends(couch):
    lost, trashed, _ = put(couch.store, "a", "b", "c")
    couch.store.edit([trashed], lambda document: setattr(document, "trashed", True))
    couch.sync()
    assert couch.follower.audit(set()) == set()
    couch.db.purge([couch.db[lost]])
    couch.edit_there(trashed, size=99)
    assert couch.follower.audit(set()) == {lost, trashed}
    couch.following.resend([lost, trashed])
    assert couch.agrees()


def test_replication_carries_documents_and_views_to_a_second_server(couch, own_server, tmp_path):
    put(couch.store, "a", "b", date="2020-03-04")
    couch.sync()
    second = Couch(tmp_path / "home", own_server(CouchServer), "memex")
    couch.server.api.replicate(
        couch.endpoint(couch.name), second.endpoint("memex"), create_target=True
    )
    assert second.agrees()
    rows = CouchViews(second.store).query("by_date", ViewQuery(group_level=2))
    assert rows == [{"key": [2020, 3], "value": 2}]

    # It can take the first one's place, although the position stayed behind.
    second.sync()
    assert {second.db[id].rev[:2] for id in second.follower.ids()} == {"1-"}


def test_a_purge_leaves_no_trace_in_the_servers_files(own_server, tmp_path):
    couch = Couch(tmp_path / "home", own_server(CouchServer, compression="none"))

    def traces():
        files = (path for path in couch.server.data.rglob("*") if path.is_file())
        return {path.suffix for path in files if b"zanzibar" in path.read_bytes()}

    ids = put(couch.store, "a", "b", name="zanzibar.txt", title="zanzibar")
    put(couch.store, "c")
    couch.sync()
    couch.db["_design/mine"] = dict(BY_TITLE)
    couch.copy(couch.name, "replica")
    assert len(couch.db.view("memex/by_name", reduce=False)) == len(couch.db.view("mine/titles"))
    couch.edit_there(ids[1], _deleted=True)
    assert traces() == {".couch", ".view"}

    couch.follower.pull = lambda: None
    for id in ids:
        remove(couch.store, id, purge=True)
    couch.sync()
    couch.copy(couch.name, "replica")
    assert ids[0] not in couch.server.api["replica"]
    couch.server.api.delete("replica")
    # CouchDB unlinks replaced files in the background.
    eventually(lambda: not traces(), 5)
    assert couch.agrees()


def test_a_corrupting_server_gets_nothing_until_it_is_mended(own_server, tmp_path):
    couch = Couch(tmp_path / "home", own_server(CouchServer, compression="snappy"))
    (id,) = put(couch.store, "a", note="hello " * 12)
    for _ in range(2):
        with pytest.raises(UnavailableError, match="file_compression"):
            couch.sync()
    assert len(couch.db) == 0
    couch.server.kill()
    couch.server.compression = "deflate_6"
    couch.server.start()
    couch.sync()
    assert couch.db[id]["note"] == "hello " * 12


def test_a_server_killed_in_mid_batch_or_restored_from_a_backup(own_server, tmp_path):
    couch = Couch(tmp_path / "home", own_server(CouchServer))
    server, (id, *_) = couch.server, put(couch.store, *"abcdefg")
    couch.follower.batch_size = 3
    write = couch.follower._client.write

    def write_and_die(documents):
        write(documents[:2])
        server.kill()
        return write(documents[2:])

    couch.follower._client.write = write_and_die
    with pytest.raises(UnavailableError):
        couch.sync()
    assert couch.following.lag() == 7
    del couch.follower._client.write
    server.start()
    couch.sync()
    assert couch.agrees()
    assert {couch.db[id].rev[:2] for id in couch.follower.ids()} == {"1-"}

    couch.db["mine"] = {"n": 1}
    couch.edit_there(id, tags=["old"], note="old")
    shutil.copytree(server.data, tmp_path / "backup")
    couch.edit_there(id, note="newer")
    couch.edit_there("mine", n=2)
    couch.sync()
    couch.tag_here(id, remove=["old"])
    couch.edit_here(id, note="newest")
    put(couch.store, "h")
    couch.sync()
    server.kill()
    shutil.rmtree(server.data)
    shutil.move(tmp_path / "backup", server.data)
    server.start()
    assert couch.db[id]["note"] == "old"
    couch.sync()
    assert (couch.fields(id)["note"], couch.fields(id)["tags"]) == ("newest", [])
    assert couch.db["mine"]["n"] == 2
    assert couch.agrees()


def store_with(tmp_path, **couchdb):
    return Store(Home(tmp_path / "plain", {"couchdb": couchdb}))


def test_a_password_may_stand_raw_in_the_url(couch, tmp_path):
    url = couch.server.url.replace("://", f"://admin:{PASSWORD}@")
    store = store_with(tmp_path, url=url, database=couch.name)
    (id,) = put(store, "a")
    Following(store, CouchDB(store)).catch_up()
    assert id in couch.db


def test_errors_hold_no_secret(couch, tmp_path):
    for address, cause in (
        (f"http://admin:hun@ter2@127.0.0.1:{couch.server.port}", "Check couchdb.user"),
        (f"http://admin:hun@ter2@127.0.0.1:{free_port()}", "does not answer"),
        ("admin:hunter2@127.0.0.1", "not a URL"),
        ("http://admin:hunter2", "not a URL"),
    ):
        store = store_with(tmp_path, url=address)
        with pytest.raises((UnavailableError, SettingsError), match=cause) as raised:
            Following(store, CouchDB(store)).catch_up()
        assert "ter2" not in str(raised.value)


def test_a_view_does_not_wait_long_for_a_silent_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = store_with(tmp_path, url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        started = time.monotonic()
        with pytest.raises(UnavailableError, match="does not answer"):
            CouchViews(store).query("by_date", ViewQuery())
        assert time.monotonic() - started < 30
