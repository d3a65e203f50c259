"""The whole chain of config/full-stack.toml, through the installed command and real servers."""

import hashlib
import json
import os
import shutil
import subprocess

import psutil
import pytest
import requests

from memex.stack.tika import TikaServer
from tests.support import scans
from tests.support.couch import free_port
from tests.support.inbox import files_in
from tests.support.running import MEMEX, daemon, eventually, run, run_json
from tests.support.servers import kill, need, servers_of, stack, wipe
from tests.support.shared import CHECKOUT

BY_DATE = "_design/memex/_view/by_date"
LETTER = f"27 November 2017\n\n{scans.ENGLISH}"


class Chain:
    """A home with its three servers, as a user sees them."""

    def __init__(self, home):
        self.home, self.state = home, stack(home, "status")
        self.dropped = set()

    def couchdb(self, path, **query):
        return requests.get(f"{self.state['couchdb']['url']}/memex/{path}", query).json()

    def meilisearch(self, **query):
        server = self.state["meilisearch"]
        login = {"Authorization": f"Bearer {server['key']}"}
        return requests.post(
            f"{server['url']}/indexes/memex/search", json=query, headers=login
        ).json()

    def status(self):
        return run_json(self.home, "status")

    def drop(self, name, data):
        (self.home / "inbox" / name).write_bytes(data)
        self.dropped.add(id := hashlib.sha256(data).hexdigest())
        return id

    def drop_notes(self, count):
        for number in range(len(self.dropped), len(self.dropped) + count):
            self.drop(f"{number}.txt", f"A note about marmalade, number {number}".encode())

    def has_archived_all(self):
        return self.status()["documents"] == len(self.dropped)

    def has_caught_up(self):
        status = self.status()
        is_behind = any(each["lag"] or each["error"] for each in status["followers"].values())
        return status["documents"] == len(self.dropped) and not (is_behind or status["pending"])

    def holds_each_note_once(self):
        in_view = [row["id"] for row in self.couchdb(BY_DATE, reduce="false").get("rows", ())]
        found = run_json(self.home, "search", "marmalade", "--limit", "1000")
        counted = self.meilisearch(q="marmalade", page=1).get("totalHits")
        hits = [hit["id"] for hit in found["hits"]]
        return sorted(in_view) == sorted(hits) == sorted(self.dropped) and counted == len(hits)


@pytest.fixture
def home(new_home):
    need(TikaServer)
    settings = (CHECKOUT / "config/full-stack.toml").read_text()
    return new_home(settings=f"{settings}\n[watch]\ngrace = 0\n[web]\nport = 0\n")


def spying_on(folder, *programs):
    """A PATH on which these programs note each call in a file."""
    folder.mkdir()
    for name in programs:
        spy = folder / name
        spy.write_text(f'#!/bin/sh\necho "$@" >>"$0.calls"\nexec {shutil.which(name)} "$@"\n')
        spy.chmod(0o700)
    return f"{folder}:{os.environ['PATH']}"


def test_a_scan_makes_every_hop(home, tmp_path):
    spies, scan = tmp_path / "spies", scans.scanned_pdf(LETTER, scans.CHINESE)
    variables = os.environ | {"PATH": spying_on(spies, "rsync", "tesseract")}
    with daemon(home, "serve", "--stack", env=variables):
        chain = Chain(home)
        id = chain.drop("scan.pdf", scan)
        eventually(lambda: chain.has_caught_up() and not (home / "inbox/scan.pdf").exists())

        original = home / "processed" / id[:2] / id
        assert original.read_bytes() == scan
        assert str(home / "processed") in (spies / "rsync.calls").read_text()
        assert not [path for path in files_in(home / "staging") if f"/{id}" in path]
        first, second = original.with_suffix(".txt").read_text().split("\f")
        assert "garden wall" in first and "工作人员" in second
        assert (spies / "tesseract.calls").read_text().count("apache-tika-") >= 2
        metadata = json.loads(original.with_suffix(".metadata").read_text())
        assert "org.apache.tika.parser.pdf.PDFParser" in metadata["X-TIKA:Parsed-By"]

        stored = chain.couchdb(id)
        assert (stored["file_name"], stored["content_type"]) == ("scan.pdf", "application/pdf")
        rows = chain.couchdb(BY_DATE, group_level=2)["rows"]
        assert rows == [{"key": [2017, 11], "value": 1}]
        assert run_json(home, "view", "by_date", "--group-level", "2")["rows"] == rows

        assert len(chain.meilisearch(q="thursdy masson")["hits"]) == 1
        for query, page in (("thursdy masson", 1), ("工作人员", 2)):
            found = run_json(home, "search", query)
            assert [(hit["id"], hit["page"]) for hit in found["hits"]] == [(id, page)]
            assert not found.get("notice")
        assert "Apache Tika 3.3" in run(home, "doctor").stdout
    assert not any(each["running"] for each in stack(home, "status").values())
    assert "embedded index answered" in run_json(home, "search", "mason")["notice"]


def test_killed_and_wiped_servers_catch_up(home):
    stack(home, "up")
    chain = Chain(home)
    with daemon(home):
        for name in ("couchdb", "meilisearch", "tika"):
            before = set((home / "processed").glob("??/*.couchdb.json"))
            chain.drop_notes(60)
            eventually(lambda old=before: set((home / "processed").glob("??/*.couchdb.json")) - old)
            kill(servers_of(home)[name])
            chain.drop_notes(20)
            eventually(chain.has_archived_all)
            status = chain.status()
            assert (status["pending"] if name == "tika" else status["followers"][name]["lag"]) >= 20
            stack(home, "up")
            eventually(chain.has_caught_up)
            assert chain.holds_each_note_once()
        for name in ("couchdb", "meilisearch"):
            wipe(servers_of(home)[name])
        eventually(chain.holds_each_note_once)
    assert chain.status()["failed"] == 0
    run(home, "verify")


def test_secrets_and_ports_stay_private(home, tmp_path):
    # Nothing may go through a proxy, and this one would refuse.
    variables = os.environ | {"http_proxy": f"http://127.0.0.1:{free_port()}", "no_proxy": ""}
    said = []

    def say(*arguments):
        command = [MEMEX, "--verbose", "--home", home, *arguments]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        said.append(done.stdout + done.stderr)

    say("stack", "up", "--json")
    chain, servers = Chain(home), servers_of(home).values()
    with (
        open(tmp_path / "errors", "w") as errors,
        daemon(home, "--verbose", "serve", stderr=errors, env=variables) as process,
    ):
        chain.drop_notes(3)
        eventually(chain.has_caught_up)
        ours = [psutil.Process(process.pid), *(p for s in servers for p in s.processes())]
        sockets = [each for p in ours for each in p.net_connections() if not each.raddr]
        assert len(sockets) == 4
        assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}
        said += [" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])]
        say("stack", "status")
        for server in servers:
            kill(server)
        chain.drop_notes(3)
        eventually(lambda: chain.status()["followers"]["couchdb"]["error"])
    for command in ("status --json", "doctor", "sync", "search note", "view by_date", "stack down"):
        say(*command.split())
    assert "is not running" in "".join(said)

    files = [tmp_path / "errors", *(path for path in home.rglob("*") if path.is_file())]
    for server in servers:
        assert server.secret not in "".join(said)
        holders = {path for path in files if server.secret.encode() in path.read_bytes()}
        assert {path.name for path in holders} <= {"settings.toml", "state.json", "memex.ini"}
        assert all(path.stat().st_mode & 0o777 == 0o600 for path in holders)
