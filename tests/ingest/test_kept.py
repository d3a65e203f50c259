import os
import random

import pytest

from memex import Memex
from memex.ingest.copying import Copier
from tests.support.inbox import QUICK, files_in, found, id_of, watching, write
from tests.support.running import eventually

HOUR = 3600


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


@pytest.fixture
def memex(tmp_path, vault):
    with Memex(tmp_path / "home", {"keep": [str(vault)], "watch": QUICK}) as memex:
        yield memex


def save(memex, path, content, age=HOUR):
    write(path, content, age)
    memex.watch_once()
    return id_of(content)


def test_a_kept_folder_is_watched_and_never_changed(tmp_path, vault):
    note = write(vault / "ideas/note.md", "a kept thought")
    before = note.stat()
    with watching(tmp_path / "home", keep=[str(vault)]) as memex:
        eventually(lambda: found(memex, "thought ideas"))
        write(vault / "later.md", "a later whim")
        eventually(lambda: found(memex, "whim"))
    memex.watch_once()
    assert len(files_in(vault)) == 2
    assert (note.stat().st_mtime_ns, note.stat().st_ctime_ns) == (
        before.st_mtime_ns,
        before.st_ctime_ns,
    )


def test_an_unchanged_file_is_not_read_again(memex, vault, monkeypatch):
    save(memex, vault / "a.md", "steady")
    read, take = [], Copier._take
    monkeypatch.setattr(
        Copier, "_take", lambda self, item: read.append(item.arrival.path) or take(self, item)
    )
    save(memex, vault / "b.md", "new")
    assert read == [str(vault / "b.md")]


def test_an_edit_that_keeps_size_and_time_is_noticed(memex, vault):
    save(memex, vault / "a.md", "aaaa")
    before = (vault / "a.md").stat()
    write(vault / "a.md", "bbbb")
    os.utime(vault / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    memex.watch_once()
    assert found(memex, "") == [id_of("bbbb")]


def test_edits_are_versions_and_the_users_changes_follow(memex, vault):
    first = save(memex, vault / "plan.md", "the plan, draft")
    memex.tag(first, ["work"])
    memex.edit(first, note="ask about it")
    second = save(memex, vault / "plan.md", "the plan, final")
    assert found(memex, "plan") == found(memex, "tag:work") == [second]
    assert memex.get(second)["note"] == "ask about it"
    assert [each["_id"] for each in memex.versions(second)] == [first]
    assert memex.original(first).read_text() == "the plan, draft"

    memex.tag(second, ["done"], remove=["work"])
    save(memex, vault / "plan.md", "the plan, draft")
    assert found(memex, "plan") == [first]
    assert memex.get(first)["tags"] == ["done"]


def test_a_version_that_lasted_minutes_is_not_retained(memex, vault):
    old = save(memex, vault / "a.md", "from last week")
    fleeting = save(memex, vault / "a.md", "half a sent", age=0)
    final = save(memex, vault / "a.md", "half a sentence, finished", age=0)
    assert [each["_id"] for each in memex.versions(final)] == [old]
    assert not list(memex.home.processed.glob(f"??/{fleeting}*"))
    assert not memex.verify().findings


def test_a_rename_moves_the_source(memex, vault):
    first = save(memex, vault / "untitled.md", "wandering note")
    memex.tag(first, ["mine"])
    (vault / "untitled.md").rename(vault / "travels.md")
    memex.watch_once()
    assert [source["name"] for source in memex.get(first)["sources"]] == ["travels.md"]
    second = save(memex, vault / "travels.md", "wandering note, longer")
    assert found(memex, "wandering") == found(memex, "tag:mine") == [second]


def test_a_file_that_vanishes_stays(memex, vault):
    id = save(memex, vault / "a.md", "gone but not forgotten", age=0)
    (vault / "a.md").unlink()
    memex.watch_once()
    assert found(memex, "forgotten") == [id]


@pytest.mark.parametrize("age", [0, HOUR])
def test_a_version_stays_visible_while_another_source_holds_it(memex, vault, age):
    write(vault / "copy.md", "shared template", age)
    shared = save(memex, vault / "a.md", "shared template", age)
    edited = save(memex, vault / "a.md", "shared template, filled in")
    assert set(found(memex, "template")) == {shared, edited}
    assert memex.get(shared)["file_name"] == "copy.md"


@pytest.mark.parametrize("removal", ["rm", "purge"])
def test_a_rescan_never_brings_back_what_was_removed(memex, vault, removal):
    id = save(memex, vault / "a.md", "unwanted")
    getattr(memex, removal)(id)
    memex.reindex()
    write(vault / "copy.md", "unwanted")
    save(memex, vault / "a.md", "unwanted")
    assert not found(memex, "unwanted")
    memex.add(vault / "a.md")
    assert found(memex, "unwanted") == [id]


def test_keeping_the_folder_above_the_home_takes_nothing_of_memex(tmp_path):
    write(tmp_path / "mine.txt", "only this")
    with Memex(tmp_path / "home", {"keep": [str(tmp_path)], "watch": QUICK}) as memex:
        write(memex.home.token, "secret")
        for _ in range(2):
            memex.watch_once()
        assert found(memex, "") == [id_of("only this")]


def test_after_any_edits_each_file_shows_exactly_its_current_content(memex, vault):
    choose = random.Random(7)
    for _ in range(14):
        for name in choose.sample("abc", 2):
            write(vault / f"{name}.md", f"text {choose.randrange(5)}", choose.choice([0, HOUR]))
        memex.watch_once()
        assert set(found(memex, "")) == {id_of(path.read_text()) for path in vault.iterdir()}
    assert not memex.verify().findings
