import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from tests.support.inbox import files_in, id_of, write
from tests.support.running import MEMEX, daemon, eventually, run, run_json
from tests.support.shared import shared

MINUTES = "---\ntitle: Club minutes\ndate: 2017-11-27\ntags: [club]\n---\nWe meet on Saturday.\n"
HOSTILE = "Saturday \x1b]0;owned\x07 [bold]markup[/bold]"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    write(folder / "in/minutes.md", MINUTES)
    write(folder / "in/draft\x1b[2J.txt", HOSTILE)
    write(folder / "home/memex.toml", '[views]\nby_tag_and_year = ["tags", "year"]\n')
    run(folder / "home", "add", folder / "in")
    return folder / "home"


def on_terminal(*command):
    primary, secondary = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=secondary, stderr=secondary, env=environment):
        os.close(secondary)
        output = b""
        try:
            while chunk := os.read(primary, 4096):
                output += chunk
        except OSError:
            os.close(primary)
    return output.decode()


def test_add_reports_and_fails_partly(tmp_path):
    note = write(tmp_path / "-a.txt", "one")
    report = run_json(tmp_path / "h", "add", "--tag", "x", note, note, tmp_path / "no", status=1)
    assert [report[key] for key in ("added", "duplicates", "failed")] == [1, 1, 1]
    assert report["ids"] == [id_of("one")] * 2
    piped = run_json(tmp_path / "h", "add", "-", "--name", "p.txt", input="two")
    assert run_json(tmp_path / "h", "show", piped["ids"][0][:5])["file_name"] == "p.txt"


def test_search_takes_words_and_exclusions_unquoted(home):
    (hit,) = run_json(home, "search", "caturday", "-markup", "--limit", "5")["hits"]
    assert [hit[key] for key in ("id", "file_name", "title", "page")] == [
        *(id_of(MINUTES), "minutes.md", "Club minutes", 1)
    ]
    assert "We meet on Saturday" in hit["snippet"]
    assert run_json(home, "search", "nothingatall")["total"] == 0


def test_a_terminal_gets_highlights_and_no_foreign_escapes(home):
    output = on_terminal(MEMEX, "--home", home, "search", "caturday")
    assert "\x1b[33m\x1b[1mSaturday" in output and "[bold]markup[/bold]" in output
    output += on_terminal(MEMEX, "--home", home, "show", id_of(HOSTILE), "--text")
    output += on_terminal(MEMEX, "--home", home, "view", "by_name", "--no-reduce")
    assert "\x1b]" not in output and "\x1b[2J" not in output


def test_a_snippet_is_wrapped_to_the_terminal(home, monkeypatch):
    monkeypatch.setenv("COLUMNS", "16")
    output = on_terminal(MEMEX, "--home", home, "search", "meet")
    assert "\n    on Saturday." in output


def test_doctor_names_wrong_rules_and_language_names(tmp_path):
    write(tmp_path / "rules.fix", 'add_feild("a", "b")')
    write(tmp_path / "memex.toml", '[ocr]\nlanguages = ["german"]')
    output = run(tmp_path, "doctor", status=1).stdout
    assert "Did you mean add_field?" in output and "codes of three letters" in output


def test_a_terminal_gets_a_progress_bar(tmp_path):
    note = write(tmp_path / "a.txt", "one")
    assert "Archiving" in on_terminal(MEMEX, "--home", tmp_path / "h", "add", note)


def test_views_take_json_keys_and_bare_words(home):
    ranged = ("--start-key", "[2017]", "--end-key", "[2017,{}]", "--group-level", "2")
    assert run_json(home, "view", "by_date", *ranged) == {"rows": [{"key": [2017, 11], "value": 1}]}
    (row,) = run_json(home, "view", "by_tag", "--key", "club", "--include-docs")["rows"]
    assert (row["id"], row["doc"]["title"]) == (id_of(MINUTES), "Club minutes")
    assert re.search(r'\["club",2017\] +1', run(home, "view", "by_tag_and_year", "--group").stdout)


def test_show_and_status(home):
    assert re.search(r"title +Club minutes", run(home, "show", id_of(MINUTES)[:6].upper()).stdout)
    assert "We meet on Saturday." in run(home, "show", id_of(MINUTES), "--text").stdout
    status = run_json(home, "status")
    assert [status[key] for key in ("documents", "pending", "failed")] == [2, 0, 0]
    assert status["followers"]["embedded"]["lag"] == 0
    assert run_json(home, "doctor")["ok"]


def test_open_hands_the_desktop_a_copy_under_its_own_name(home, tmp_path):
    opener = write(tmp_path / "xdg-open", f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o700)
    path = f"{tmp_path}:{os.environ['PATH']}"
    printed = run(home, "open", id_of(MINUTES), env=os.environ | {"PATH": path}).stdout
    eventually(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
    assert (tmp_path / "opened").read_text() == printed and printed.endswith("/minutes.md\n")
    with open(printed.strip()) as copy:
        assert copy.read() == MINUTES


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["serch", "x"], 2, "Did you mean `search`"),
        (["search", "x", "--limt", "3"], 2, "--limt"),
        (["show", "ffffffff"], 1, "No document has an id that starts with"),
        (["view", "by_dat"], 1, "Did you mean `by_date`"),
        (["view", "by_date", "--key", "[2017"], 2, "not valid JSON"),
        (["view", "by_date", "--group-level", "1", "--no-reduce"], 2, "Grouping"),
        (["ingest", "people.csv"], 2, "The ending of people.csv tells no format"),
        (["tag", "tax", "abcdef123456"], 2, "The ids come first"),
        (["export", "/nowhere", "--query", "tag:none"], 1, "No document matches"),
        (["graph", "books.flux"], 2, "`memex flux` runs it"),
        (["view", "mine/all"], 2, "CouchDB is not set up"),
        (["search", "x", "--engine", "meilisearch"], 2, "Meilisearch is not set up"),
    ],
)
def test_an_error_names_its_cause(home, arguments, status, message):
    assert message in run(home, *arguments, status=status).stderr


def test_the_shell_completes_commands_and_ids(home):
    assert "_MEMEX_COMPLETE" in run(home, "completion", "bash").stdout

    def complete(*words):
        asked = {"COMP_WORDS": " ".join(("memex", *words)), "COMP_CWORD": str(len(words))}
        environment = os.environ | asked | {"_MEMEX_COMPLETE": "bash_complete"}
        return subprocess.check_output([MEMEX], env=environment, text=True).split()

    assert complete("sea") == ["plain,search"]
    id = id_of(MINUTES)
    assert complete("--home", str(home), "show", id[:4]) == [f"plain,{id[:12]}"]


def test_the_daemon_says_where_to_drop_and_follows_its_settings(tmp_path):
    home = tmp_path / "home"
    write(tmp_path / "vault/a.md", "a kept heron")
    with daemon(home) as process:
        assert str(home / "inbox") in process.greeting
        write(home / "memex.toml", "kepe = 1\n")
        eventually(lambda: "Did you mean `keep`" in (home / "memex.log").read_text())
        write(home / "memex.toml", f"keep = {json.dumps([str(tmp_path / 'vault')])}\n")
        eventually(lambda: run_json(home, "search", "heron")["total"])
    assert process.returncode == 0


def test_tikas_samples_leave_the_inbox_empty_and_are_found(tmp_path):
    samples = shared("samples/tika")
    shutil.copytree(samples, tmp_path / "inbox", copy_function=shutil.copyfile)
    (tmp_path / "inbox").chmod(0o700)
    report = run_json(tmp_path, "watch", "--once")
    assert not files_in(tmp_path / "inbox")
    assert set(report["ids"]) == {id_of(path.read_bytes()) for path in samples.iterdir()}
    assert not report["unread"]
    hits = run_json(tmp_path, "search", "apachee testnig")["hits"]
    assert "testOCR.jpg" in [hit["file_name"] for hit in hits]
    run(tmp_path, "verify")
