import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex import Memex
from memex.catalog.ties import is_trail
from memex.document import Document, Layers, Source, timestamp
from memex.errors import UsageError
from memex.upkeep.export_names import paths_for
from tests.support.documents import put
from tests.support.inbox import found, write
from tests.support.papers import (
    BILL,
    FILE_TIME,
    LETTER,
    RECIPE,
    TEXTS,
    contents,
    flip_a_bit,
    path_of,
)
from tests.support.running import run, run_json

MANIFEST = "memex-manifest.jsonl"


def names_in(folder):
    return sorted(contents(folder).keys() - {MANIFEST})


def documents(memex):
    files = (each for each in memex.store.catalog.all() if each.visible and not is_trail(each))
    return {each.id: each.fields() for each in files}


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("date", ["2017/07/bill.txt", "2019/03/letter.txt"]),
        ("tag", ["money/dues/letter.txt", "sea/letter.txt", "untagged/bill.txt"]),
        ("type", ["text-plain/bill.txt", "text-plain/letter.txt"]),
        ("folder", ["files/tax/bill.txt", "files/tax/letter.txt"]),
        ("{year}", ["2017/bill.txt", "2019/letter.txt"]),
        ("{year} {title}{ext}", ["2017 bill.txt", "2019 Harbour dues.txt"]),
    ],
)
def test_layouts_keep_the_bytes_and_the_times(memex, tmp_path, layout, expected):
    out = tmp_path / "out"
    assert memex.export(out, "harbour", layout=layout).exported == 2
    assert names_in(out) == expected
    for path in (out / name for name in expected):
        assert (
            path.read_text() == TEXTS["tax/bill.txt" if "bill" in path.name else "tax/letter.txt"]
        )
        assert path.stat().st_mtime == FILE_TIME


@pytest.mark.parametrize("layout", ["dates", "{yaer}", "{name", "{}", "{name.x}", "{name:{title}}"])
def test_a_wrong_layout_is_refused_before_anything_is_written(memex, tmp_path, layout):
    with pytest.raises(UsageError):
        memex.export(tmp_path / "out", layout=layout)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("inside", ["", "inbox/out", "processed", "index/out"])
def test_the_homes_own_folders_are_refused(memex, inside):
    with pytest.raises(UsageError, match="part of this memex"):
        memex.export(memex.home.path / inside)


awkward = st.lists(st.sampled_from(["..", ".", "/", "a", "\0", "\n", "é" * 200, "{id}"])).map(
    "".join
)


@given(awkward, awkward, awkward)
def test_no_name_title_or_tag_leads_out_of_the_folder(name, title, tag):
    source = Source(name=name, path=name, mtime=timestamp(), via="container", seen=timestamp())
    layers = Layers(user={"title": title, "tags": [tag], "authors": [tag]})
    document = Document(id=LETTER, size=0, added=timestamp(), sources=[source], layers=layers)
    for pattern in ("{tag}/{name}", "{folder}/{author}/{title}{ext}"):
        for path in paths_for(document, pattern):
            parts = os.fsencode(path).split(b"/")
            assert all(p not in (b"", b".", b"..") and len(p) < 256 and 0 not in p for p in parts)


def test_nothing_is_overwritten_and_a_second_export_adds_only_what_is_new(memex, tmp_path):
    out = tmp_path / "out"
    write(out / "scan.txt", "not from memex")
    put(memex.store, "first scan", name="scan.txt")
    memex.export(out, "scan", layout="{name}")
    put(memex.store, "second scan", name="scan.txt")
    memex.export(out, "scan", layout="{name}")
    assert contents(out, "*.txt") == {
        "scan.txt": b"not from memex",
        "scan (2).txt": b"first scan",
        "scan (3).txt": b"second scan",
    }


def test_damage_and_the_trash_stay_out(memex, home, tmp_path):
    flip_a_bit(path_of(home / "processed", BILL))
    memex.rm(RECIPE)
    done = run(home, "export", tmp_path / "out", "--by", "{name}", status=1)
    assert "bill.txt: Its original is damaged" in done.stderr
    assert names_in(tmp_path / "out") == ["box.tar", "ferry.txt", "letter.txt"]


@pytest.mark.parametrize("layout", ["date", "tag"])
def test_adding_an_export_to_an_empty_home_brings_all_back(memex, tmp_path, layout):
    odd = [os.fsdecode(b"caf\xe9.txt"), "two\nlines.txt", "-" + "x" * 254, ".hidden", MANIFEST]
    memex.add([write(tmp_path / "odd" / name, f"odd {n}") for n, name in enumerate(odd)])
    memex.new_trail("Dues", note="What the port costs")
    memex.add_step("Dues", LETTER, quote="harbour dues")
    memex.export(tmp_path / "out", layout=layout)
    assert set(odd[:-1]) <= set(map(os.path.basename, names_in(tmp_path / "out")))
    with Memex(tmp_path / "new") as new:
        assert new.add(tmp_path / "out").failed == 0
        assert documents(new) == documents(memex)
        assert new.trail("Dues") == memex.trail("Dues")
        assert found(new, "tag:sea march date:2019") == [LETTER]


def test_a_copy_of_the_archive_restores_the_settings_but_takes_over_no_mirror(home, tmp_path):
    mirror = tmp_path / "mirror"
    settings = f'[views]\nby_title = "title"\n[rsync]\nmirrors = ["{mirror}"]\n'
    write(home / "memex.toml", settings + '[couchdb]\npassword = "hunter2"\n')
    run(home, "sync")
    shutil.copytree(mirror, tmp_path / "new/processed")
    rows = run_json(tmp_path / "new", "view", "by_title", "--no-reduce")["rows"]
    assert len(rows) == 5
    restored = (tmp_path / "new/memex.toml").read_text()
    assert str(mirror) in restored and "hunter2" not in restored
    with Memex(tmp_path / "new") as new, Memex(home) as old:
        assert documents(new) == documents(old) and new.saved_searches() == old.saved_searches()
        assert new.followers.mirrors == [] and new.verify().findings == []


def test_a_damaged_copy_of_the_settings_does_not_stop_a_restore(home, tmp_path):
    shutil.copytree(home / "processed", tmp_path / "new/processed")
    write(tmp_path / "new/processed/settings.toml", b"[views\xff")
    with Memex(tmp_path / "new") as new:
        assert found(new, "quinces") == [RECIPE]
