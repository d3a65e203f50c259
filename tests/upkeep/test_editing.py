"""`tag`, `edit`, `rm`, `restore` and `purge`, by ids and by query."""

import json
import logging
import shutil

import pytest
from click.testing import CliRunner

from memex import Memex
from memex.cli import cli
from memex.document import Record, record_id
from memex.errors import NotFoundError, UsageError
from tests.support.files import message, zip_file
from tests.support.inbox import found, id_of, write
from tests.support.papers import BILL, BOX, LETTER, MEMBER, RECIPE, TEXTS, path_of
from tests.support.running import daemon, eventually, run, run_json
from tests.support.search import files_holding

by_ids_or_query = pytest.mark.parametrize(
    "choice", [[LETTER[:8], BILL.upper()], ["--query", "harbour"]], ids=["ids", "query"]
)
BOTH = sorted([LETTER, BILL])


@pytest.fixture
def command(home, monkeypatch):
    """Runs in this process, which spares the start."""
    for name in ("handlers", "propagate", "level"):
        logger = logging.getLogger("memex")
        monkeypatch.setattr(logger, name, getattr(logger, name))

    def invoke(*arguments, **options):
        arguments = ["--home", str(home), *arguments]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False, **options)

    return invoke


def changed(result):
    return sorted(each["_id"] for each in json.loads(result.stdout)["documents"])


@by_ids_or_query
def test_tags_come_and_go(memex, command, choice):
    assert changed(command("tag", *choice, "Port", "2024", "--remove", "SEA", "--json")) == BOTH
    assert memex.get(LETTER)["tags"] == ["2024", "Port", "money/dues"]
    assert sorted(found(memex, "tag:port")) == BOTH and found(memex, "tag:sea") == []


@by_ids_or_query
def test_edits_show_in_searches_and_views_and_can_be_undone(memex, command, choice):
    command("edit", *choice, "--title", "Quay", "--date", "27 Nov 2011", "--note", "Ask again")
    assert sorted(found(memex, "quay again date:2011-11-27")) == BOTH
    assert memex.view("by_date", key=[2011, 11, 27])[0]["value"] == 2
    command("edit", *choice, "--title", "", "--date", "")
    bill = memex.get(BILL)
    assert (bill["title"], bill["date"][:7], bill["note"]) == ("bill", "2017-07", "Ask again")


@by_ids_or_query
def test_the_trash_hides_and_gives_back(memex, command, choice):
    before = memex.get(LETTER)
    command("rm", *choice)
    assert changed(command("trash", "--json")) == BOTH
    assert found(memex, "harbour") == [] and memex.view("by_tag", reduce=False) == []
    assert changed(command("restore", *choice, "--json")) == BOTH
    assert memex.get(LETTER) == before and sorted(found(memex, "harbour")) == BOTH


@by_ids_or_query
def test_purge_asks_first_and_reaches_into_the_trash(memex, command, choice):
    memex.rm(BILL)
    for answer in ("n\n", "\n", ""):
        refused = command("purge", *choice, input=answer)
        assert refused.exit_code == 1 and "bill.txt" in refused.stderr
    assert memex.verify().checked == 5
    assert "Purged 2 documents" in command("purge", *choice, input="y\n").stdout
    assert memex.store.catalog.ids("purged") == {LETTER, BILL} and memex.trash() == []


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["rm"], UsageError),
        (["rm", "--query", " "], UsageError),
        (["rm", LETTER, "--query", "harbour"], UsageError),
        (["rm", "--query", "harbuor"], NotFoundError),
        (["rm", LETTER, "0" * 12], NotFoundError),
        (["purge", "--yes", "harbour"], NotFoundError),
        (["purge", "--yes", "--trash", LETTER], UsageError),
        (["edit", LETTER, "--title", "x", "--date", "31 February 2020"], UsageError),
        (["tag", LETTER], UsageError),
    ],
)
def test_a_doubtful_command_changes_nothing(memex, command, arguments, error):
    before = memex.store.archive.journal.head()
    with pytest.raises(error):
        command(*arguments)
    assert memex.store.archive.journal.head() == before


def test_members_follow_their_container(memex):
    memex.rm(BOX)
    assert found(memex, "dawn") == []
    memex.restore(BOX)
    assert found(memex, "dawn") == [MEMBER]
    assert {each["_id"] for each in memex.purge(BOX).documents} == {BOX, MEMBER}


def test_edits_outlast_a_new_reading(memex):
    before = memex.get(LETTER)
    memex.reindex(extract=True)
    assert memex.get(LETTER) == before


def test_purge_says_where_the_content_still_is(mirrored, tmp_path):
    purged = mirrored.purge(MEMBER)
    assert [each["_id"] for each in purged.containers] == [BOX]
    assert purged.mirrors == [str(tmp_path / "mirror")] and purged.problems == []
    assert path_of(tmp_path / "mirror", MEMBER).exists()


def test_only_a_deliberate_add_brings_back_what_was_purged(memex, tmp_path):
    memex.purge(RECIPE)
    shutil.rmtree(memex.home.index)
    memex.add(write(tmp_path / "more.zip", zip_file({"again.txt": TEXTS["recipe.txt"]})))
    assert found(memex, "quinces") == []
    memex.add(write(tmp_path / "again.txt", TEXTS["recipe.txt"]))
    assert found(memex, "quinces") == [RECIPE] and memex.verify().findings == []


def test_purge_beside_the_daemon_leaves_no_trace_in_the_home(home):
    secret = "zyxwombat"
    mail = message(f"The word is {secret}.", subject=secret)
    mail.add_attachment(f"Attached {secret}", filename=f"{secret}-attached.txt")
    draft, broken = f"A draft on {secret}.\n", f"%PDF-1.7 {secret}"
    note = draft + "And more of it.\n"
    with daemon(home), Memex(home) as memex:
        write(home / f"inbox/{secret}.eml", bytes(mail))
        write(home / f"inbox/{secret}.pdf", broken)
        for text in (draft, note):
            write(home / f"inbox/{secret}.txt", text)
            eventually(lambda text=text: id_of(text) in found(memex, secret))
        eventually(lambda: len(found(memex, secret)) == 4 and not memex.status().pending)
        memex.tag(id_of(note), [f"{secret}-tag"])
        memex.edit(id_of(note), note=f"My {secret}")
        memex.new_trail("Reading")
        memex.add_step("Reading", id_of(note), quote=f"draft on {secret}")
        memex.rm(id_of(broken))
        places = {path.relative_to(home).parts[0] for path in files_holding(home, secret)}
        assert places >= {"inbox", "index", "processed"}
        assert len(run_json(home, "purge", "--query", f"name:{secret}", "--yes")["documents"]) == 5
        assert files_holding(home, secret) == [] and list(home.rglob(f"*{secret}*")) == []
    assert "no problems" in run(home, "verify").stdout


def test_the_trash_lists_only_the_latest_when_asked(tmp_path):
    with Memex(tmp_path / "home") as memex:
        memex.write_records("rows", [Record(key, {"title": key}) for key in "abc"])
        for key in "bca":
            memex.rm(record_id("rows", key))
        assert [each["title"] for each in memex.trash(2)] == ["a", "c"]
        assert [each["title"] for each in memex.trash()] == ["a", "c", "b"]


def test_a_typed_comma_separates_tags(memex, home):
    memex.tag(RECIPE, ["Smith, John"])
    before = set(memex.get(RECIPE)["tags"]) - {"Smith, John"}
    (tagged,) = run_json(home, "tag", RECIPE, "oak, elm,", "--remove", "smith, john")["documents"]
    assert set(tagged["tags"]) == before | {"oak", "elm"}


def test_adding_a_file_again_keeps_the_spelling_of_its_tag(memex, tmp_path):
    memex.tag(RECIPE, ["Oak"])
    before = memex.get(RECIPE)["tags"]
    memex.add(shutil.copy(memex.original(RECIPE), tmp_path / "again"), tags=["OAK"])
    assert memex.get(RECIPE)["tags"] == before
