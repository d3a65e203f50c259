"""What users do in a real CouchDB comes back into the archive."""

import random
import shutil

import pytest

from memex.sync.couchdb_upkeep import scrub
from tests.support.couch import Couch
from tests.support.documents import put


@pytest.fixture
def couch(tmp_path):
    return Couch(tmp_path / "home")


@pytest.fixture
def id(couch):
    (id,) = put(couch.store, "a", title="Found", tags=["auto"], date="2020-01-02", doi="10.1/x")
    couch.sync()
    return id


def test_edits_reach_the_user_layer(couch, id):
    couch.edit_there(id, tags=["tax"], note="paid", title="Mine", date="2017-11-27", box={"n": 3})
    couch.sync()
    assert couch.store.archive.document(id).layers.user == {
        "tags": ["tax"],
        "removed_tags": ["auto"],
        "note": "paid",
        "title": "Mine",
        "date": "2017-11-27",
        "box": {"n": 3},
    }
    assert couch.db[id]["year"] == 2017

    couch.edit_there(id, "box", "title", "doi", note="")
    couch.sync()
    fields = couch.fields(id)
    assert (fields["title"], fields["note"], fields["doi"]) == ("Found", "", "10.1/x")
    assert "box" not in fields
    assert couch.agrees()


def test_a_field_from_the_rules_can_be_cleared(couch, id):
    couch.store.edit([id], lambda document: document.layers.rules.update(shelf="top"))
    couch.sync()
    couch.edit_there(id, "shelf")
    couch.sync()
    assert couch.fields(id)["shelf"] is None


def test_an_edit_adds_no_revision_so_a_script_can_go_on(couch, id):
    mine = couch.db[id]
    for note in ("one", "two", ""):
        mine["note"] = note
        couch.db.save(mine)
        couch.sync()
        assert couch.fields(id)["note"] == note
    assert couch.db[id].rev == mine.rev


def test_edits_on_both_sides_lose_neither(couch, id):
    couch.edit_there(id, tags=["auto", "there"], note="there", title="There", shelf=1)
    couch.tag_here(id, add=["here"], remove=["auto"])
    couch.edit_here(id, note="here", title="Here", date="2001-02-03")
    couch.sync()
    fields = couch.fields(id)
    assert (fields["tags"], fields["note"]) == (["here", "there"], "here\n\nthere")
    assert (fields["title"], fields["shelf"], fields["date"]) == ("Here", 1, "2001-02-03")
    assert fields["conflicts"] == [{"field": "title", "value": "There"}]
    assert couch.agrees()


def test_an_edit_just_before_our_write_is_kept(couch, id):
    client = couch.follower._client

    def late(documents):
        del client.write
        couch.edit_there(id, note="quick")
        return client.write(documents)

    client.write = late
    couch.edit_here(id, title="Here")
    couch.sync()
    assert (couch.db[id]["note"], couch.db[id]["title"]) == ("quick", "Here")
    assert couch.agrees()


@pytest.mark.parametrize(
    "bad",
    [
        {"tags": 7},
        {"tags": ["auto", 7]},
        {"date": "2021-02-30"},
        {"date": "soon"},
        {"title": ["a"], "authors": "me", "pages": -1, "doi": 5, "content_type": {}},
        {"size": 1, "sources": 3, "status": "failed", "year": 1, "layers": {}, "added": None},
        {"removed_tags": 7, "date_source": 1, "pulled": 1, "trashed": True},
        {"deep": [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]},
        {"memex_base": 7, "tags": 7},
    ],
    ids=lambda bad: next(iter(bad)),
)
def test_bad_values_are_undone_and_good_ones_beside_them_kept(couch, id, bad):
    before = couch.fields(id)
    couch.edit_there(id, note="good", **bad)
    couch.sync()
    assert couch.fields(id) == before | {"note": "good"}
    assert couch.agrees()


def test_a_document_nested_past_parsing_holds_up_no_other(couch, id):
    deep = "[" * 20_000 + "]" * 20_000
    couch.db.resource.put("theirs", f'{{"a": {deep}}}')
    couch.db.resource.put(id, f'{{"a": {deep}}}', rev=couch.db[id].rev)
    (other,) = put(couch.store, "b")
    couch.sync()
    assert couch.db[id]["title"] == "Found"
    assert other in couch.db


def test_replacing_a_whole_document_removes_nothing(couch, id):
    couch.edit_here(id, note="mine")
    couch.sync()
    couch.db[id] = {"_rev": couch.db[id].rev, "title": "Bare"}
    couch.sync()
    fields = couch.fields(id)
    assert (fields["title"], fields["note"], fields["tags"]) == ("Bare", "mine", ["auto"])
    assert couch.agrees()


def test_deleting_only_trashes(couch, id):
    del couch.db[id]
    couch.sync()
    assert couch.fields(id)["trashed"]
    assert couch.store.archive.is_intact(id)
    assert len(couch.db.view("memex/by_name", reduce=False)) == 0

    couch.store.edit([id], lambda document: setattr(document, "trashed", False))
    couch.restart()
    couch.sync()
    assert len(couch.db.view("memex/by_name", reduce=False)) == 1


@pytest.mark.parametrize("steps", ["delete", "mark", "replace", "replace delete", "delete make"])
def test_an_edit_outlasts_what_follows_it_before_one_pull(couch, id, steps):
    couch.edit_there(id, note="first")
    couch.edit_there(id, tags=["second"])
    for step in steps.split():
        if step == "delete":
            del couch.db[id]
        elif step == "mark":
            couch.edit_there(id, title="Last", _deleted=True)
        else:
            couch.db[id] = {"title": "Last"} | (
                {} if step == "make" else {"_rev": couch.db[id].rev}
            )
    couch.sync()
    fields = couch.fields(id)
    assert (fields["note"], fields["tags"]) == ("first", ["second"])
    assert fields["title"] == ("Found" if steps == "delete" else "Last")
    assert fields["trashed"] == steps.endswith(("delete", "mark"))
    assert couch.agrees()


def test_a_deletion_replays_no_edit_and_needs_no_earlier_revision(couch, id):
    couch.edit_there(id, note="there")
    couch.sync()
    couch.edit_here(id, note="here")
    del couch.db[id]
    couch.sync()
    assert (couch.fields(id)["note"], couch.fields(id)["trashed"]) == ("here", True)

    (other,) = put(couch.store, "b")
    couch.sync()
    del couch.db[other]
    scrub(couch.follower._client)
    couch.sync()
    assert couch.fields(other)["trashed"]


def test_an_attachment_outlasts_our_writes(couch, id):
    couch.db.put_attachment(couch.db[id], b"mine", "extra.txt")
    couch.edit_here(id, note="new")
    couch.sync()
    assert couch.db[id]["note"] == "new"
    assert couch.db.get_attachment(id, "extra.txt").read() == b"mine"


def test_an_edit_in_a_replica_is_merged_even_if_it_loses(couch, id):
    couch.copy(couch.name, f"{couch.name}-laptop")
    laptop = couch.server.api[f"{couch.name}-laptop"]
    laptop.save({**laptop[id], "tags": ["auto", "laptop"]})
    for note in ("one", "two"):
        couch.edit_here(id, note=note)
        couch.sync()
    couch.copy(laptop.name, couch.name)
    assert couch.db[id]["tags"] == ["auto"]
    couch.sync()
    assert (couch.fields(id)["tags"], couch.fields(id)["note"]) == (["auto", "laptop"], "two")
    assert couch.agrees()


def test_a_deleted_index_neither_loses_nor_replays_an_edit(couch, id):
    couch.edit_there(id, tags=["auto", "old"])
    couch.sync()
    couch.tag_here(id, remove=["old"])
    couch.edit_there(id, note="unseen")
    shutil.rmtree(couch.store.home.index)
    couch.restart()
    couch.sync()
    assert (couch.fields(id)["tags"], couch.fields(id)["note"]) == (["auto"], "unseen")
    assert couch.agrees()


class Crash(BaseException):
    pass


def crash_after(couch, requests):
    """Sync in a process that dies when so many requests have been answered."""
    couch.restart()
    client = couch.follower._client
    request, left = client.request, iter(range(requests, -1, -1))

    def counted(*arguments, **options):
        reply = request(*arguments, **options)
        if next(left) == 0:
            raise Crash
        return reply

    client.request = counted
    try:
        couch.sync()
    except Crash:
        return True
    finally:
        couch.restart()
    return False


def test_a_crash_after_any_request_neither_loses_nor_doubles_an_edit(couch, id):
    for requests in range(100):
        couch.edit_there(id, note="there", tags=[*couch.db[id]["tags"], f"t{requests}"])
        couch.edit_here(id, note="here")
        crashed = crash_after(couch, requests)
        couch.sync()
        assert couch.fields(id)["note"] == "here\n\nthere"
        assert len(couch.fields(id)["tags"]) == requests + 2
        assert couch.agrees()
        if not crashed:
            break
    assert 8 < requests < 99


def test_random_edits_crashes_and_rebuilds_converge(couch, id):
    chance, expected = random.Random(3), {"auto"}
    for step in range(120):
        action = chance.choice(["add there", "add here", "drop there", "drop here", "sync", "new"])
        there, here = couch.db[id]["tags"], couch.fields(id)["tags"]
        if action == "add there":
            couch.edit_there(id, tags=[*there, f"t{step}"])
            expected.add(f"t{step}")
        elif action == "add here":
            couch.tag_here(id, add=[f"t{step}"])
            expected.add(f"t{step}")
        elif action == "drop there" and there:
            couch.edit_there(id, tags=there[:-1])
            expected.discard(there[-1])
        elif action == "drop here" and here:
            couch.tag_here(id, remove=[tag := chance.choice(here)])
            expected.discard(tag)
        elif action == "sync":
            crash_after(couch, chance.randrange(20))
        else:
            couch.store.rebuild()
    couch.sync()
    assert couch.fields(id)["tags"] == sorted(expected)
    assert couch.agrees()
