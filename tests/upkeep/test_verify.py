"""Each kind of damage is found, and its remedy works."""

import os
import shutil

import pytest

from memex import Memex
from memex.catalog.follower import Change
from memex.upkeep.verify import Verifier
from tests.support.inbox import found, write
from tests.support.papers import BILL, LETTER, RECIPE, TEXTS, contents, flip_a_bit, path_of
from tests.support.running import run, run_json

MARK = ".couchdb.json"
KINDS = {"": "original", ".txt": "piece", ".metadata": "piece", MARK: "mark"}
any_harm = pytest.mark.parametrize("harm", [flip_a_bit, os.unlink])


def kinds(findings):
    return [(each.kind, each.id) for each in findings]


def documents_in(archive):
    return contents(archive, "[0-9a-f][0-9a-f]/*")


def test_a_sound_archive_has_no_findings_and_is_left_alone(memex):
    before = contents(memex.home.processed)
    result = memex.verify(repair=True)
    assert (result.checked, result.findings, result.repaired) == (5, [], [])
    assert contents(memex.home.processed) == before


@any_harm
@pytest.mark.parametrize("suffix", KINDS)
def test_any_file_is_fetched_from_a_mirror_which_the_damage_never_reaches(
    mirrored, tmp_path, suffix, harm
):
    archive = mirrored.home.processed
    sound = documents_in(archive)
    harm(path := path_of(archive, LETTER, suffix))
    # A new build of the catalog has every document sent again.
    mirrored.reindex()
    (finding,) = mirrored.verify().findings
    assert (finding.kind, finding.id, finding.where) == (KINDS[suffix], LETTER, str(path))
    assert "letter.txt" in finding.problem and "memex verify --repair" in finding.remedy
    assert documents_in(tmp_path / "mirror") == sound
    result = mirrored.verify(repair=True)
    assert (result.findings, result.repaired) == ([], [finding])
    assert documents_in(archive) == documents_in(tmp_path / "mirror") == sound
    assert found(mirrored, "about") == [LETTER]


def test_damage_to_the_format_of_a_mark_is_no_newer_archive(memex):
    mark = path_of(memex.home.processed, LETTER, MARK)
    sound = mark.read_bytes()
    mark.unlink()
    mark.write_bytes(sound.replace(b'"format": 1', b'"format": 3'))
    memex.reindex()
    assert kinds(memex.verify(repair=True).repaired) == [("mark", LETTER)]
    assert mark.read_bytes() == sound


def test_without_a_mirror_pieces_and_marks_are_made_again(memex):
    archive = memex.home.processed
    sound = documents_in(archive)
    flip_a_bit(path_of(archive, LETTER, ".txt"))
    flip_a_bit(path_of(archive, LETTER, MARK))
    os.unlink(path_of(archive, BILL, ".metadata"))
    os.unlink(path_of(archive, RECIPE, MARK))
    result = memex.verify(repair=True)
    assert (result.findings, len(result.repaired)) == ([], 4)
    assert documents_in(archive) == sound


@any_harm
def test_without_a_mirror_a_good_copy_mends_an_original(memex, tmp_path, harm):
    harm(path_of(memex.home.processed, LETTER))
    (finding,) = memex.verify(repair=True).findings
    assert finding.kind == "original" and "`memex add` a good copy" in finding.remedy
    memex.add(write(tmp_path / "copy.txt", TEXTS["tax/letter.txt"]))
    assert memex.verify().findings == [] and memex.get(LETTER)["title"] == "Harbour dues"


def test_a_damaged_copy_on_one_mirror_is_passed_over_and_mended(home, tmp_path):
    mirrors = [tmp_path / "first", tmp_path / "second"]
    with Memex(home, {"rsync": {"mirrors": list(map(str, mirrors))}}) as memex:
        memex.sync()
        sound = documents_in(home / "processed")
        os.unlink(path_of(home / "processed", LETTER))
        flip_a_bit(path_of(mirrors[0], LETTER))
        assert memex.verify(repair=True).findings == []
    assert [documents_in(each) for each in (home / "processed", *mirrors)] == [sound] * 3


def test_damage_on_a_mirror_is_found_and_mended(mirrored, tmp_path):
    flip_a_bit(path_of(tmp_path / "mirror", BILL))
    result = mirrored.verify(repair=True)
    assert (result.findings, kinds(result.repaired)) == ([], [("follower", BILL)])
    assert documents_in(tmp_path / "mirror") == documents_in(mirrored.home.processed)


def test_a_folder_lost_with_the_index_comes_back_from_the_mirror(mirrored):
    archive = mirrored.home.processed
    sound = documents_in(archive)
    shutil.rmtree(archive / LETTER[:2])
    shutil.rmtree(mirrored.home.index)
    result = mirrored.verify(repair=True)
    assert (result.findings, kinds(result.repaired)) == ([], [("mark", LETTER)])
    assert documents_in(archive) == sound and found(mirrored, "tag:sea") == [LETTER]


def test_an_original_with_nothing_else_left_is_recovered(memex):
    os.unlink(path_of(memex.home.processed, LETTER, MARK))
    shutil.rmtree(memex.home.index)
    assert memex.verify(repair=True).findings == []
    assert found(memex, "dues") == [LETTER]
    assert memex.get(LETTER)["file_name"] == f"recovered-{LETTER[:12]}"


def test_nothing_is_made_up_while_a_mirror_is_away(mirrored, tmp_path):
    os.unlink(path_of(mirrored.home.processed, LETTER, MARK))
    shutil.rmtree(mirrored.home.index)
    (tmp_path / "mirror").rename(tmp_path / "away")
    assert kinds(mirrored.verify(repair=True).findings) == [("mark", LETTER), ("follower", None)]
    (tmp_path / "away").rename(tmp_path / "mirror")
    assert mirrored.verify(repair=True).findings == []
    assert mirrored.get(LETTER)["note"] == "Paid in March"


def test_the_archive_wins_over_the_catalog(memex):
    mark = path_of(memex.home.processed, LETTER, MARK)
    edited = mark.read_text().replace("March", "April").rpartition(",\n")[0] + "}"
    mark.write_text(edited)
    result = memex.verify(repair=True)
    assert (result.findings, kinds(result.repaired)) == ([], [("catalog", LETTER)])
    assert found(memex, "april") == [LETTER]


def test_a_document_that_the_search_index_lacks_is_sent_again(memex):
    engine = memex.followers.embedded_search
    with memex.followers.embedded.turn():
        engine.apply([Change(RECIPE, None)], engine.position())
    assert found(memex, "quinces") == []
    result = memex.verify(repair=True)
    assert (result.findings, kinds(result.repaired)) == ([], [("follower", RECIPE)])
    assert found(memex, "quinces") == [RECIPE]


def test_leftovers_go_but_other_peoples_files_stay(memex):
    memex.purge(RECIPE)
    leftover = write(path_of(memex.home.processed, RECIPE), TEXTS["recipe.txt"])
    stray = write(leftover.with_name("holiday.jpg"), "not memex's")
    write(leftover.with_name(".DS_Store"), "litter")
    result = memex.verify(repair=True)
    assert kinds(result.repaired) == [("leftover", RECIPE)] and not leftover.exists()
    assert [(each.kind, each.where) for each in result.findings] == [("stray", str(stray))]
    assert stray.exists()


def test_damaged_saved_searches_do_not_spread_and_are_fetched(mirrored):
    os.truncate(mirrored.home.processed / "searches.json", 20)
    assert kinds(mirrored.verify().findings) == [("file", None)]
    assert mirrored.verify(repair=True).findings == []
    assert [each.name for each in mirrored.saved_searches()] == ["Sea"]


def test_the_command_names_the_file_and_the_remedy(home):
    os.unlink(path := path_of(home / "processed", BILL, ".txt"))
    assert run(home, "verify", status=1).stdout.splitlines() == [
        f"{path}: This piece of bill.txt is missing. Run `memex verify --repair`.",
        "Checked 5 documents: 1 problem.",
    ]
    assert [each["id"] for each in run_json(home, "verify", "--repair")["repaired"]] == [BILL]


def test_a_commit_in_flight_is_no_damaged_file(memex, monkeypatch):
    check = Verifier._check_other_files

    def beside_a_writer(self):
        write(memex.home.processed / f".incoming/{RECIPE}.couchdb.json", '{"half')
        return check(self)

    monkeypatch.setattr(Verifier, "_check_other_files", beside_a_writer)
    assert memex.verify().findings == []
