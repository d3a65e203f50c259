import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memex.catalog.follower import Change, Position
from memex.errors import UnavailableError
from memex.search.embedded import EmbeddedSearch
from memex.search.embedded.folder import Folder
from memex.search.embedded.schema import LONG_TEXT
from memex.search.model import DamagedIndexError, Request
from tests.support.search import Shelf, files_holding, marked

SECRET = "qzjxkvwyfb"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "index"


@pytest.fixture
def shelf(folder):
    return Shelf(lambda text: EmbeddedSearch(folder, text))


def traces(folder):
    """The term dictionary is compressed, so a search of the bytes alone would miss it."""
    searcher = Folder(folder).open().searcher()
    fields = [field for field in ("text", "passage") if searcher.doc_freq(field, SECRET)]
    return fields + files_holding(folder, SECRET)


def overwrite(path, data):
    """As a new file: cutting one that Tantivy has mapped would end this process."""
    path.unlink()
    path.write_bytes(data)


def largest(folder, suffix):
    return max(folder.glob(f"*.{suffix}"), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "meta.json").write_text("{"),
        lambda folder: (folder / "meta.json").unlink(),
        lambda folder: (folder / "position.json").write_bytes(b"\xff"),
        lambda folder: overwrite(largest(folder, "term"), b"rubbish"),
        lambda folder: largest(folder, "idx").unlink(),
        lambda folder: (folder / "position.json").write_text(
            json.dumps(json.loads((folder / "position.json").read_text()) | {"version": "0"})
        ),
    ],
)
def test_a_damaged_or_outdated_index_says_so_and_starts_afresh(shelf, folder, damage):
    document = shelf.add("a.txt", "walrus")
    damage(folder)
    shelf.engine = EmbeddedSearch(folder, shelf.text)
    assert not shelf.engine.check()
    with pytest.raises(DamagedIndexError):
        shelf.search("walrus")
    assert shelf.engine.position() is None
    assert shelf.names("walrus") == []
    shelf.put(document)
    assert shelf.names("walrus") == ["a.txt"]


@pytest.mark.parametrize("suffix", ["term", "idx", "pos", "store", "fast"])
def test_check_notices_one_flipped_bit(shelf, folder, suffix):
    shelf.add("a.txt", "walrus and carpenter")
    assert shelf.engine.check()
    path = largest(folder, suffix)
    data = bytearray(path.read_bytes())
    data[5] ^= 1
    overwrite(path, data)
    assert not shelf.engine.check()


def test_a_position_ahead_of_the_commit_is_not_believed(shelf, folder):
    shelf.put(*(shelf.make(f"{n}.txt", "walrus") for n in range(40)))
    earlier = (folder / "meta.json").read_bytes()
    shelf.add("late.txt", "walrus")
    (folder / "meta.json").write_bytes(earlier)
    assert shelf.engine.position() is None


def test_a_failed_batch_leaves_nothing_behind(shelf):
    shelf.add("first.txt", "walrus")
    before = shelf.engine.position()
    good, bad = shelf.make("good.txt", "walrus"), shelf.make("bad.txt")
    shelf.texts[bad.id] = None
    with pytest.raises(TypeError):
        shelf.put(good, bad)
    assert shelf.engine.position() == before
    shelf.add("last.txt", "walrus")
    assert sorted(shelf.names("walrus")) == ["first.txt", "last.txt"]


def test_a_full_disk_is_not_taken_for_damage(shelf, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Folder, "set_position", fail)
    with pytest.raises(UnavailableError, match="No space left"):
        shelf.add("a.txt", "walrus")


@pytest.mark.parametrize("length", [10, LONG_TEXT])
@pytest.mark.parametrize("trashed_first", [False, True])
def test_purge_leaves_no_trace_of_any_version(shelf, folder, length, trashed_first):
    text = "pad " * (length // 4) + SECRET
    shelf.put(shelf.make(f"{SECRET}.txt", text), *(shelf.make(f"a{n}", "kept") for n in range(40)))
    secret = shelf.make(f"{SECRET}.txt", text, tags=[SECRET], authors=[SECRET])
    shelf.put(secret, *(shelf.make(f"b{n}", "kept") for n in range(40)))
    if trashed_first:
        secret.trashed = True
        shelf.put(secret)
    assert traces(folder)
    shelf.purge(f"{SECRET}.txt")
    assert traces(folder) == []
    assert shelf.search("kept").total == 80


def test_single_notes_do_not_pile_up_segments_or_rewrite_the_rest(shelf, folder):
    shelf.put(*(shelf.make(f"old{n}.txt", "walrus") for n in range(50)))
    (bulk,) = Folder(folder).commit().segments
    for n in range(20):
        shelf.add(f"new{n}.txt", "walrus")
    segments = Folder(folder).commit().segments
    assert len(segments) == 2
    assert bulk in segments
    assert shelf.search("walrus").total == 70


def test_a_long_text_is_not_read_for_its_snippet(shelf):
    document = shelf.add("long.txt", "filler text\f" * 30_000 + "the Walrus \ud800said")
    shelf.texts[document.id] = None
    (hit,) = shelf.search("walrsu").hits
    assert (hit.page, marked(hit)) == (30_001, ["Walrus"])


def test_sees_what_another_process_commits(shelf, folder):
    shelf.add("mine.txt", "walrus")
    assert shelf.search("walrus").total == 1
    script = (
        "import pathlib, sys; from memex.search.embedded import EmbeddedSearch;"
        "from tests.support.search import Shelf;"
        "Shelf(lambda text: EmbeddedSearch(pathlib.Path(sys.argv[1]), text)).add('b', 'walrus')"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True)
    assert shelf.search("walrus").total == 2


def test_threads_search_while_another_writes(shelf):
    def write():
        for batch in range(12):
            documents = [shelf.make(f"{batch}-{n}", "running walrus") for n in range(40)]
            shelf.engine.apply([Change(d.id, d) for d in documents], Position("a", "e", batch))
        shelf.engine.release()

    def read(writer):
        totals = []
        while not totals or not writer.done():
            totals.append(shelf.engine.search(Request("runs walrsu", facets=True)).total)
        return totals

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        for totals in pool.map(read, [writer] * 3):
            assert totals == sorted(totals)
            assert {total % 40 for total in totals} == {0}
    writer.result()
    assert shelf.search("walrus").total == 480


def test_a_note_may_follow_a_long_text_that_takes_little_room(shelf):
    shelf.add("long.txt", "walrus " * LONG_TEXT)
    shelf.add("short.txt", "walrus")
    shelf.purge("short.txt")
    assert [marked(hit)[0] for hit in shelf.search("walrus").hits] == ["walrus"]


def test_purge_also_erases_what_was_deleted_earlier(shelf, folder):
    earlier = shelf.make("draft.txt", SECRET)
    shelf.put(earlier, *(shelf.make(f"a{n}", "kept") for n in range(40)))
    shelf.apply([Change(earlier.id, None)])
    shelf.add("final.txt", "other")
    assert traces(folder)
    shelf.purge("final.txt")
    assert traces(folder) == []


@pytest.mark.parametrize("later_segments", [0, 3, 6])
def test_purge_from_a_large_segment_reads_few_texts_again(shelf, folder, later_segments):
    shelf.put(shelf.make("secret.txt", SECRET), *(shelf.make(f"a{n}", "kept") for n in range(600)))
    for segment in range(later_segments):
        shelf.put(*(shelf.make(f"b{segment}-{n}", "kept") for n in range(40)))
    read = []
    shelf.engine = EmbeddedSearch(folder, lambda id: read.append(id) or shelf.text(id))
    shelf.purge("secret.txt")
    assert traces(folder) == [] and len(read) < 8
    assert shelf.search("kept").total == len(shelf.engine.ids()) == 600 + 40 * later_segments
    assert Folder(folder).open().searcher().num_docs == 600 + 40 * later_segments


@pytest.mark.parametrize("matches", [0, 1, 4, 5, 6, 100])
def test_selecting_few_and_many_gives_just_the_matches(shelf, matches):
    documents = [shelf.make(f"a{n}", "walrus" if n < matches else "seal") for n in range(100)]
    shelf.put(*documents)
    assert shelf.engine.matching("walrus") == sorted(each.id for each in documents[:matches])
