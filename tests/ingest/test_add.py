import io
import json
import os
import shutil
import stat

import pytest

from memex import Memex, MemexError
from memex.facade import taking
from memex.ingest import copying
from memex.search.embedded.writing import Writing
from tests.support.inbox import files_in, found, id_of, write


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as memex:
        yield memex


def test_a_large_add_is_indexed_by_another_process(tmp_path, monkeypatch):
    monkeypatch.setattr(taking, "_MANY_FILES", 3)
    monkeypatch.setattr(Writing, "apply", lambda *_: pytest.fail("It was indexed here."))
    for number in range(3):
        write(tmp_path / f"notes/{number}.txt", f"marmalade {number}")
    with Memex(tmp_path / "home", {"limits": {"workers": 2}}) as memex:
        memex.add(tmp_path / "notes")
        assert memex.search("marmalade").total == 3


def test_a_file_becomes_the_original_and_three_pieces(memex, tmp_path):
    source = write(tmp_path / "letters/Dear aunt.txt", "Thank you for the marmalade.")
    (id,) = memex.add(source, tags=["family"]).ids
    original = memex.home.processed / id[:2] / id
    assert id == id_of(source.read_bytes()) == id_of(original.read_bytes())
    assert stat.S_IMODE(original.stat().st_mode) == 0o400
    suffixes = sorted(name[64:] for name in os.listdir(original.parent))
    assert suffixes == ["", ".couchdb.json", ".metadata", ".txt"]
    assert original.with_suffix(".txt").read_text() == "Thank you for the marmalade."
    assert json.loads(original.with_suffix(".metadata").read_text())["Content-Type"]
    stored = json.loads(original.with_suffix(".couchdb.json").read_text())
    assert stored.items() >= memex.get(id).items()
    assert (stored["file_name"], stored["content_type"]) == ("Dear aunt.txt", "text/plain")
    assert (stored["tags"], stored["layers"]["user"]) == (["family"], {"tags": ["family"]})
    assert found(memex, "letters marmalade") == [id]
    assert not files_in(memex.home.staging)
    assert stat.S_IMODE(memex.home.path.stat().st_mode) == 0o700


def test_adding_again_changes_nothing(memex, tmp_path):
    for number in range(150):
        write(tmp_path / f"notes/{number:03}.txt", f"note {number}")
    first = memex.add(tmp_path / "notes")
    position = memex.store.catalog.position()
    again = memex.add(tmp_path / "notes")
    assert (first.added, again.added, again.duplicates) == (150, 0, 150)
    assert first.ids == again.ids == [id_of(f"note {number}") for number in range(150)]
    assert memex.store.catalog.position() == position


@pytest.mark.parametrize(
    ("pattern", "left_out"),
    [
        ("*.LOG", {"a.log", "sub/b.log"}),
        ("sub", {"sub/b.log", "sub/deep/c.txt"}),
        ("sub/", {"sub/b.log", "sub/deep/c.txt"}),
        ("sub/*.log", {"sub/b.log"}),
        ("**/deep/**", {"sub/deep/c.txt"}),
        ("*/deep/*", {"sub/deep/c.txt"}),
        ("{top}/a.log", {"a.log"}),
    ],
)
def test_exclusions(memex, tmp_path, pattern, left_out):
    names = {"a.log", "sub/b.log", "sub/deep/c.txt", "keep.txt"}
    for name in names:
        write(tmp_path / "top" / name, name)
    exclude = [pattern.format(top=tmp_path / "top")]
    report = memex.add(tmp_path / "top", exclude=exclude, dry_run=True)
    assert set(report.ids) == {id_of(name) for name in names - left_out}
    assert memex.status().documents == 0


def test_adding_the_users_home_swallows_neither_the_archive_nor_secrets(memex, tmp_path):
    write(tmp_path / "diary.txt", "dear diary")
    write(tmp_path / ".ssh/id_ed25519", "private")
    write(memex.home.token, "secret")
    os.symlink(tmp_path / ".ssh", tmp_path / "keys")
    for folder in (tmp_path, tmp_path, memex.home.path):
        memex.add(folder)
    assert found(memex, "") == [id_of("dear diary")]
    assert "part of this memex" in memex.add(memex.home.token).errors[0].reason


def test_a_named_link_or_hidden_file_is_taken(memex, tmp_path):
    os.symlink(write(tmp_path / ".hidden", "shy"), tmp_path / "link.txt")
    report = memex.add([tmp_path / "link.txt", tmp_path / ".hidden"])
    assert {each["name"] for each in memex.get(report.ids[0])["sources"]} == {"link.txt", ".hidden"}


def test_one_bad_path_does_not_stop_the_others(memex, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    report = memex.add([tmp_path / "nowhere", tmp_path / "pipe", write(tmp_path / "a.txt", "fine")])
    assert (report.added, report.failed) == (1, 2)
    assert [e.reason for e in report.errors] == ["No such file or directory.", copying.NOT_REGULAR]


def test_too_little_room_is_refused_before_anything_is_copied(memex, tmp_path, monkeypatch):
    write(tmp_path / "in/big.bin", bytes(6_000_000))
    usage = shutil.disk_usage(tmp_path)._replace(free=8_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(MemexError, match=r"needs about 11 MB .* 8 MB are free"):
        memex.add(tmp_path / "in")
    assert not files_in(memex.home.staging) and memex.status().documents == 0


def test_a_large_file_is_streamed_and_read_in_the_slow_queue(memex, tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "SMALL_BYTES", 1000)
    monkeypatch.setattr("memex.ingest.quick_read.SMALL_BYTES", 1000)
    path = write(tmp_path / "long.txt", "filler " * 400_000 + "zebra")
    assert [memex.add(path).added, memex.add(path).duplicates] == [1, 1]
    assert found(memex, "zebra") == [id_of(path.read_bytes())]


def test_a_stream_is_added_under_a_name(memex):
    (id,) = memex.add_stream(io.BytesIO(b"piped in"), "pipe.md", mtime=1277985600).ids
    assert [memex.get(id)[key] for key in ("file_name", "date")] == ["pipe.md", "2010-07-01"]


def test_a_maildirs_folders_become_tags(memex, tmp_path):
    for folder in ("", ".Receipts"):
        message = (
            f"From: a@example.org\nSubject: hello\nMessage-ID: <{folder}@x>\n\nbody {folder}\n"
        )
        write(tmp_path / "Mail" / folder / "cur/1700000000.M1.host:2,S", message)
        write(tmp_path / "Mail" / folder / "tmp/1700000001.M2.host", "half a message")
        (tmp_path / "Mail" / folder / "new").mkdir()
    report = memex.add(tmp_path / "Mail")
    assert sorted(memex.get(id)["tags"] for id in report.ids) == [["Mail"], ["Receipts"]]
