"""`memex stack` and `memex serve --stack`, with real servers."""

import json
import os
import select
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import requests

from memex.config import Home
from tests.support.running import daemon, eventually, run, run_json
from tests.support.servers import kill, servers_of, stack


def pids(home):
    return {name: [p.pid for p in each.processes()[:1]] for name, each in servers_of(home).items()}


def running(home):
    return {name for name, state in stack(home, "status").items() if state["running"]}


def test_up_is_repeatable_and_a_restart_keeps_ports_secrets_and_data(new_home):
    home = new_home("Mein Büro 文")
    assert stack(home, "status") == {}
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(stack, [home] * 2, ["up"] * 2)
    assert first == second
    state, before = stack(home, "status"), pids(home)
    stack(home, "up")
    assert pids(home) == before
    database = f"{state['couchdb']['url']}/mine"
    assert requests.put(database).ok
    # This is garbled under the default compression.
    assert requests.put(f"{database}/a", json={"text": "hello " * 12}).ok
    assert requests.get(f"{first['couchdb']['url']}/mine").status_code == 401
    assert requests.get(f"{first['meilisearch']['url']}/indexes").status_code == 401

    processes = [process for each in servers_of(home).values() for process in each.processes()]
    stack(home, "down")
    assert not running(home)
    assert not any(each.is_running() and each.status() != "zombie" for each in processes)
    stack(home, "up")
    assert stack(home, "status") == state
    assert requests.get(f"{database}/a").json()["text"] == "hello " * 12
    assert list((home / "stack/couchdb/data").rglob("mine.*.couch"))
    assert Home(home).settings.meilisearch.key == state["meilisearch"]["key"]
    files = [path for path in (home / "stack").rglob("*") if path.is_file()]
    assert {path.stat().st_mode & 0o077 for path in files} == {0}

    run(home, "stack", "remove", input="n", status=1)
    assert running(home)
    (id,) = run_json(home, "add", "-", input="a note")["ids"]
    there = f"{state['couchdb']['url']}/memex/{id}"
    assert requests.put(there, json=requests.get(there).json() | {"note": "last"}).ok
    run(home, "stack", "remove", "--yes")
    assert run_json(home, "show", id)["note"] == "last"
    assert stack(home, "status") == {} and not list((home / "stack").rglob("*.couch"))
    assert "no problems" in run(home, "verify").stdout


def test_a_copied_home_gets_servers_of_its_own(new_home):
    home, copy = new_home(), new_home("copy")
    first = stack(home, "up")
    shutil.copytree(home / "stack", copy / "stack", ignore=shutil.ignore_patterns("data"))
    assert not running(copy)
    second = stack(copy, "up")
    assert not {each["url"] for each in first.values()} & {each["url"] for each in second.values()}
    assert Home(copy).settings.couchdb.url == second["couchdb"]["url"]
    stack(copy, "down")
    assert running(home) == {"couchdb", "meilisearch"}


def test_down_spares_a_process_that_has_a_servers_old_number(new_home):
    home = new_home()
    state = home / "stack/couchdb/state.json"
    state.parent.mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        state.write_text(json.dumps({"port": 20000, "pid": bystander.pid}))
        assert not running(home)
        stack(home, "down")
        assert bystander.poll() is None


def test_a_program_on_a_stopped_servers_port_is_sent_nothing(new_home):
    home = new_home()
    stack(home, "up")
    stack(home, "down")
    run(home, "add", "-", input="a private note")
    with ExitStack() as listeners:
        ports = [each.port for each in servers_of(home).values() if each.port]
        others = [listeners.enter_context(socket.create_server(("127.0.0.1", p))) for p in ports]
        followers = json.loads(run(home, "sync", "--json", status=1).stdout)["followers"]
        assert len(others) == 2 and select.select(others, [], [], 0)[0] == []
    for name in ("couchdb", "meilisearch"):
        assert "is not running. `memex stack up`" in followers[name]["error"]


def test_a_server_that_the_user_has_set_is_left_alone(new_home):
    with socket.create_server(("127.0.0.1", 0)) as theirs:
        url = f"http://127.0.0.1:{theirs.getsockname()[1]}"
        home = new_home(settings=f'[couchdb]\nurl = "{url}"')
        assert set(stack(home, "up")) == {"meilisearch"}
    assert (Home(home).settings.couchdb.url, Home(home).settings.couchdb.password) == (url, "")


def test_when_one_server_fails_to_start_none_is_left(new_home, tmp_path):
    home, broken = new_home(), tmp_path / "meilisearch"
    broken.write_text("#!/bin/sh\necho it broke; exit 1")
    broken.chmod(0o700)
    path = f"{tmp_path}:{os.environ['PATH']}"
    failed = run(home, "stack", "up", status=1, env=os.environ | {"PATH": path})
    log = home / "stack/meilisearch/server.log"
    assert f"Meilisearch did not start. See {log}" in failed.stderr
    assert log.read_text() == "it broke\n"
    assert not running(home) and not Home(home).settings.couchdb.url


def test_meilisearch_starts_on_the_data_of_another_version(new_home):
    home = new_home()
    stack(home, "up")
    server = servers_of(home)["meilisearch"]
    for version, is_kept in (((server.data / "VERSION").read_text(), True), ("0.30.0", False)):
        kill(server)
        (server.data / "VERSION").write_text(version)
        (server.data / "witness").touch()
        server.start()
        assert (server.data / "witness").exists() == is_kept


def test_serve_restarts_and_stops_only_the_servers_that_it_started(new_home):
    home = new_home()
    stack(home, "up")
    kill(servers_of(home)["couchdb"])
    with daemon(home, "serve", "--stack", "--port", "0") as process:
        assert running(home) == {"couchdb", "meilisearch"}
        before = pids(home)
        servers_of(home)["couchdb"].processes()[0].kill()
        eventually(lambda: pids(home)["couchdb"] not in ([], before["couchdb"]))
    assert process.returncode == 0
    assert running(home) == {"meilisearch"}
