"""The follower loop, against a target that keeps its state in a file."""

import copy
import json
import multiprocessing
import os
import shutil
import signal
import threading

import msgspec
import pytest

from memex import Memex
from memex.catalog.follower import Follower, Position
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.errors import ArchiveError, UnavailableError
from memex.facade.followers import Followers
from tests.support.documents import put


class FileTarget(Follower):
    name = "file a/b"
    batch_size = 2

    def __init__(self, path):
        self.path, self.unwanted, self.seen = path, set(), []
        self.after_each = lambda: None

    def load(self):
        empty = {"position": None, "tags": {}}
        return json.loads(self.path.read_text()) if self.path.exists() else empty

    def position(self):
        return msgspec.convert(self.load()["position"], Position | None)

    def ids(self):
        return list(self.load()["tags"])

    def apply(self, changes, position):
        state = self.load()
        for change in changes:
            self.seen.append(change)
            if change.document is None:
                state["tags"].pop(change.id, None)
            elif change.id not in self.unwanted:
                state["tags"][change.id] = change.document.tags
            self.path.write_text(json.dumps(state))
            self.after_each()
        self.path.write_text(json.dumps(state | {"position": msgspec.to_builtins(position)}))
        return {change.id: "unwanted" for change in changes if change.id in self.unwanted}


@pytest.fixture
def store(tmp_path):
    return Store(Home(tmp_path / "home"))


@pytest.fixture
def target(tmp_path):
    return FileTarget(tmp_path / "target.json")


@pytest.fixture
def following(store, target):
    return Following(store, target)


def agrees(store, target):
    return target.load()["tags"] == {each.id: each.tags for each in store.catalog.all()}


def remove(store, ids, purge=False):
    with store.change() as transaction:
        for id in ids:
            transaction.remove(id, purge=purge)


def test_each_change_arrives_once(store, target, following):
    ids = put(store, *"abcdefghijk")
    store.edit(ids[:1], lambda document: document.retag(["x"], []))
    assert following.lag() == 11
    following.catch_up()
    following.catch_up()
    assert sorted(change.id for change in target.seen) == sorted(ids)
    assert agrees(store, target)
    assert following.lag() == 0


def test_a_target_that_is_filled_again_has_no_lag_afterwards(store, target, following):
    put(store, *"abcde")
    following.catch_up()
    target.path.unlink()
    following.catch_up()
    assert agrees(store, target) and following.lag() == 0


def test_a_purge_is_told_from_other_removals(store, target, following):
    purged, dropped = put(store, "a", "b")
    following.catch_up()
    remove(store, [purged], purge=True)
    remove(store, [dropped])
    following.catch_up()
    told = [(change.id, change.document, change.purged) for change in target.seen[2:]]
    assert told == [(purged, None, True), (dropped, None, False)]


def test_a_wiped_or_rolled_back_target_is_refilled(store, target, following):
    first, _ = put(store, "a", "b")
    following.catch_up()
    backup = target.path.read_text()
    put(store, "c")
    remove(store, [first])
    following.catch_up()
    for accident in (target.path.unlink, lambda: target.path.write_text(backup)):
        accident()
        following.catch_up()
        assert agrees(store, target)


def test_a_target_ahead_of_a_restored_home_is_compared(store, target, following, tmp_path):
    put(store, "a")
    store.close()
    shutil.copytree(store.home.path, tmp_path / "backup")
    put(store, "b", "c")
    following.catch_up()
    restored = Store(Home(tmp_path / "backup"))
    put(restored, "d")
    Following(restored, target).catch_up()
    assert agrees(restored, target)


def test_another_archives_target_is_refused(store, target, following, tmp_path):
    other = Store(Home(tmp_path / "other"))
    put(other, "theirs")
    Following(other, target).catch_up()
    before = copy.deepcopy(target.load())
    put(store, "ours")
    with pytest.raises(ArchiveError, match="another archive"):
        following.catch_up()
    assert target.load() == before
    assert "another archive" in following.note().error


def test_a_new_epoch_brings_deletions_that_the_feed_has_lost(store, target, following):
    ids = put(store, *"abcde")
    following.catch_up()
    remove(store, ids[:3])
    shutil.rmtree(store.home.index)
    following.catch_up()
    assert sorted(target.ids()) == sorted(ids[3:])


@pytest.mark.parametrize("kill_at", range(7))
def test_a_kill_in_mid_batch_loses_nothing(store, target, following, kill_at):
    ids = put(store, *"abcde")
    following.catch_up()
    remove(store, ids[:3])
    put(store, "f", "g")
    store.rebuild()
    store.close()

    def follow_and_die():
        target.seen = []
        target.after_each = lambda: len(target.seen) > kill_at and os.kill(os.getpid(), 9)
        following.catch_up()

    process = multiprocessing.get_context("fork").Process(target=follow_and_die)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    following.catch_up()
    assert agrees(store, target)


def test_an_error_is_noted_until_the_target_is_back(store, target, following):
    put(store, *"abc")

    def fail_on_third():
        if len(target.seen) == 3:
            raise UnavailableError("It is down.")

    target.after_each = fail_on_third
    with pytest.raises(UnavailableError):
        following.catch_up()
    assert (following.note().error, following.lag()) == ("It is down.", 1)
    following.catch_up()
    assert (following.note().error, following.lag()) == (None, 0)


def test_a_refused_document_is_noted_and_tried_again_on_request(store, target, following):
    bad, good = put(store, "a", "b")
    target.unwanted = {bad}
    following.catch_up()
    assert (following.note().refused, target.ids()) == ({bad: "unwanted"}, [good])
    target.unwanted = set()
    following.catch_up(retry_refused=True)
    assert following.note().refused == {}
    assert agrees(store, target)


def test_a_stop_ends_it_after_the_batch(store, target, following):
    put(store, *"abcde")
    stop = threading.Event()
    target.after_each = stop.set
    following.catch_up(stop)
    assert following.lag() == 3


def test_one_registration_gives_a_follower_to_every_command(tmp_path, target, monkeypatch):
    target.name = "file " + "\N{SNOWMAN}" * 200
    with Memex(tmp_path / "home") as memex:
        monkeypatch.setattr(Followers, "outside", [Following(memex.store, target)])
        kept, purged = put(memex.store, "a", "b")
        assert memex.status().followers[target.name].lag == 2
        memex.tag(kept, ["sea"])
        memex.purge(purged)
        assert target.load()["tags"] == {kept: ["sea"]}
        target.path.write_text(json.dumps(target.load() | {"tags": {}}))
        assert [each.id for each in memex.verify(repair=True).repaired] == [kept]
