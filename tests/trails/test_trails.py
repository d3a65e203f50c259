import io
import shutil
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memex import Memex, MemexError
from memex.trails.passages import locate
from tests.support.inbox import files_in, found, id_of, write
from tests.support.running import run, run_json
from tests.support.scans import text_pdf

BOWS = text_pdf("A history of archery", "The Turkish short bow outranged the English long bow.")
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def bows(memex, add):
    """A trail of two steps, with a side trail."""
    book, note = add(
        {"bows.pdf": BOWS, "elastic <b>.md": "# Elasticity\nHorn and sinew store energy."}
    )
    memex.tag(book, ["private"])
    memex.edit(book, title="On bows", date="1945-07-01")
    memex.new_trail("Materials")
    memex.add_step("materials", note, quote="horn and  sinew")
    memex.new_trail("Bows", note="Why the short bow won")
    memex.add_step("Bows", book, quote="Turkish short bow outranged", note=HOSTILE)
    memex.add_step("Bows", note, note="the quiverful")
    return memex.edit_step("Bows", 1, branch="Materials")


def exported(memex, name):
    bundle = io.BytesIO()
    memex.export_trail(name, bundle)
    return bundle


def test_a_quote_finds_its_page_and_the_trail_is_searchable(memex, bows):
    assert [(s.title, s.page, s.branch_name) for s in bows.steps] == [
        *(("On bows", 2, "Materials"), ("Elasticity", None, None))
    ]
    (hit,) = memex.search("quiverfull").hits
    assert (hit.id, hit.title) == (bows.id, "Bows") and "quiverful" in hit.snippet
    assert [each.name for each in memex.trails(through=bows.steps[1].id)] == ["Bows", "Materials"]
    assert not memex.verify().findings


def test_steps_move_and_go(memex, bows):
    first, second = (step.id for step in bows.steps)
    assert [step.id for step in memex.edit_step("Bows", 2, to=1).steps] == [second, first]
    assert [step.id for step in memex.remove_step("Bows", 1).steps] == [first]
    assert memex.edit_trail("bows", rename="Archery").name == "Archery"
    assert not found(memex, "quiverful")


def test_a_key_keeps_to_its_step_whatever_else_changes(memex, bows):
    twins = [memex.add_step("Bows", bows.steps[1].id, note=n).steps[-1] for n in ("one", "two")]
    memex.remove_step("Bows", 2)
    memex.edit_step("Bows", twins[1].key, to=1, note="first now")
    notes = [step.note for step in memex.remove_step("Bows", twins[0].key).steps]
    assert notes == ["first now", HOSTILE]
    for gone in (twins[0].key, bows.steps[1].key):
        with pytest.raises(MemexError, match="no longer on the trail"):
            memex.remove_step("Bows", gone)


def test_steps_that_were_stored_without_keys_get_lasting_ones(memex, bows):
    def store_bare(trail):
        trail.layers.user["steps"] = [{"document": bows.steps[0].id, "note": n} for n in "abc"]

    memex.store.edit([bows.id], store_bare)
    first, second, _ = memex.trail("Bows").steps
    memex.remove_step("Bows", first.key)
    assert [step.note for step in memex.remove_step("Bows", second.key).steps] == ["c"]


def test_of_two_trails_of_one_name_neither_is_guessed(memex, bows):
    memex.rm(bows.id)
    second = memex.new_trail("Bows")
    memex.restore(bows.id)
    with pytest.raises(MemexError, match=f"2 trails .*{second.id[:12]}"):
        memex.remove_step("Bows", 1)
    assert memex.edit_trail(second.id, rename=" More  bows").name == "More bows"
    assert memex.edit_trail("Bows", rename="bows ").steps == bows.steps


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, id: m.new_trail(" bows "), "already is a trail"),
        (lambda m, id: m.new_trail(""), "from 1 to 200"),
        (lambda m, id: m.trail("Bwos"), "Did you mean “Bows”"),
        (lambda m, id: m.add_step("Bows", id, quote="never said at all"), "not in bows.pdf"),
        (lambda m, id: m.add_step("Bows", id, page=3), "no page 3"),
        (lambda m, id: m.edit_step("Bows", 1, to=9), "no step 9"),
        (lambda m, id: m.edit_step("Bows", 1, branch="Bows"), "its own side trail"),
    ],
)
def test_a_wrong_change_is_refused_and_alters_nothing(memex, bows, call, message):
    with pytest.raises(MemexError, match=message):
        call(memex, bows.steps[0].id)
    assert memex.trail("Bows") == bows


def test_it_outlasts_the_index_a_new_extraction_and_an_export(memex, bows, tmp_path):
    shutil.rmtree(memex.home.index)
    assert memex.trail("Bows") == bows
    memex.reindex(extract=True)
    assert memex.trail("Bows") == bows and "quiverful" in memex.text(bows.id)
    memex.export(tmp_path / "out")
    with Memex(tmp_path / "second") as second:
        second.add(tmp_path / "out")
        assert second.trail("Bows") == bows


def test_a_step_follows_the_current_version(memex, tmp_path):
    write(tmp_path / "vault/a.md", "The tide turns at noon today.")
    memex.watch_once()
    memex.new_trail("Tides")
    memex.add_step("Tides", id_of("The tide turns at noon today."), quote="tide turns at noon")
    for text, phrase in (("Note: the tides turn at noon.", "tides turn at noon"), ("Gone.", None)):
        write(tmp_path / "vault/a.md", text)
        memex.watch_once()
        (step,) = memex.trail("Tides").steps
        assert (step.id, step.phrase) == (id_of(text), phrase)
        assert memex.trails(through=step.id)


def test_a_purge_takes_the_quotes_out_of_trails(memex, bows):
    memex.purge(bows.steps[0].id)
    assert [step.title for step in memex.trail("Bows").steps] == ["Elasticity"]
    assert not any(b"outranged" in Path(path).read_bytes() for path in files_in(memex.home.path))


def test_another_home_imports_it_whole_and_only_once(memex, bows, tmp_path):
    bundle = exported(memex, "Bows")
    with zipfile.ZipFile(bundle) as packed:
        page = packed.read("index.html").decode()
        assert packed.read("originals/01-bows.pdf") == BOWS
        assert b"private" not in packed.read("trail.json")
        assert str(tmp_path).encode() not in packed.read("trail.json")
    assert "Turkish short bow outranged" in page and "Side trail: Materials" in page
    assert 'href="originals/01-bows.pdf#page=2"' in page and "<script>" not in page
    with Memex(tmp_path / "other") as other:
        assert other.import_trail(bundle) == other.import_trail(bundle) == bows
        assert other.trail("Materials") == memex.trail("Materials")
        assert other.get(id_of(BOWS))["date"] == "1945-07-01"

        theirs = other.remove_step("Bows", 2)
        copy = other.import_trail(bundle)
        assert (copy.name, len(copy.steps), other.trail("Bows")) == ("Bows (2)", 2, theirs)
        assert copy.steps[0].branch_name == "Materials (2)"


def test_a_bundle_that_was_unpacked_and_packed_again_is_imported(memex, bows, tmp_path):
    zipfile.ZipFile(exported(memex, "Bows")).extractall(tmp_path / "Bows")
    again = shutil.make_archive(tmp_path / "again", "zip", tmp_path, "Bows")
    with Memex(tmp_path / "other") as other:
        assert other.import_trail(again) == bows


def test_a_damaged_bundle_adds_nothing(memex, bows, tmp_path):
    changed = io.BytesIO()
    with zipfile.ZipFile(exported(memex, "Bows")) as good, zipfile.ZipFile(changed, "w") as bad:
        for name in good.namelist():
            bad.writestr(name, good.read(name).replace(b"%PDF", b"%FDP"))
    with Memex(tmp_path / "other") as other:
        for bundle in (changed, io.BytesIO(b"no zip"), io.BytesIO(b"PK\5\6" + bytes(18))):
            with pytest.raises(MemexError, match="not an exported trail"):
                other.import_trail(bundle)
        assert other.status().documents == 0


def test_a_trail_with_a_long_name_is_exported(memex, tmp_path):
    run(memex.home.path, "trail", "export", memex.new_trail("弓" * 200).id, cwd=tmp_path)
    assert zipfile.is_zipfile(tmp_path / f"{'弓' * 80}.zip")


def test_the_commands(tmp_path):
    home = tmp_path / "home"
    files = [write(tmp_path / "a.md", "see [[b]] for more"), write(tmp_path / "b.md", "the end")]
    a, b = run_json(home, "add", *files)["ids"]
    assert run_json(home, "related", a)["hits"][0]["reasons"] == ["a.md links to b.md"]
    assert "a.md links to b.md" in run(home, "trail", "between", a, b, "--save", "Way").stdout
    run(home, "trail", "new", "Side")
    run(home, "trail", "add", "Way", a[:6], "--quote", "for more", "--note", "again")
    run(home, "trail", "move", "Way", "3", "1")
    run(home, "trail", "remove", "Way", "2")
    run(home, "trail", "edit", "Way", "2", "--branch", "Side")
    run(home, "trail", "export", "Way", cwd=tmp_path)
    assert "exists" in run(home, "trail", "export", "Way", cwd=tmp_path, status=2).stderr
    run(tmp_path / "other", "trail", "import", tmp_path / "Way.zip")
    shown = run(tmp_path / "other", "trail", "show", "Way").stdout
    assert shown.index("“for more”") < shown.index("again") < shown.index("Side trail: Side")
    run(home, "trail", "delete", "Way")
    assert "Way" not in run(home, "trail", "list").stdout


def test_a_passage_is_found_after_a_different_reading():
    reread = "Contents\fsome words. The Turk1sh short-\nbow out ranged the English\f long bow."
    assert locate(reread, "The Turkish short bow outranged the English long bow").page == 2
    assert locate("same words\fother\fsame words", "same words", page=3).page == 3
    assert locate(reread, "nothing of the kind is here") is None


@given(st.lists(st.text("abcé -\n", min_size=1), min_size=1), st.text())
def test_a_located_phrase_is_on_its_page(pages, quote):
    from memex.text.normalise import words

    for each in (quote, pages[-1]):
        if passage := locate("\f".join(pages), each):
            assert f" {passage.phrase} " in f" {' '.join(words(pages[passage.page - 1]))} "


def test_trails_are_found_by_their_type(memex, bows):
    assert set(memex.select("type:trail")) == {each.id for each in memex.trails()}
    assert bows.id in memex.select("type:trail")
