"""Several processes on one home, and stopping one."""

import glob
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from memex import Memex
from tests.support.documents import put
from tests.support.inbox import files_in, found, write
from tests.support.running import MEMEX, daemon, eventually, run, run_json
from tests.support.scans import ENGLISH, scanned_pdf

stopping = pytest.mark.parametrize(
    ("command", "number"), [("watch", signal.SIGTERM), ("add", signal.SIGINT)]
)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def test_a_second_daemon_is_refused(home):
    with daemon(home) as first:
        for command in (["watch"], ["watch", "--once"]):
            assert "Another memex daemon is already running" in run(home, *command, status=1).stderr
        assert first.poll() is None


def test_ten_commands_make_a_home_and_write_to_it_at_once(home, tmp_path):
    shared = write(tmp_path / "shared.txt", "the same in each")
    notes = [write(tmp_path / f"{n}.txt", f"note number{n}x") for n in range(10)]
    with ThreadPoolExecutor(10) as threads:
        reports = list(threads.map(lambda note: run_json(home, "add", shared, note), notes))
        (id,) = {report["ids"][0] for report in reports}
        with daemon(home):
            list(threads.map(lambda n: run(home, "tag", id, f"tag{n}"), range(10)))
    assert sum(report["added"] for report in reports) == 11
    with Memex(home) as memex:
        assert memex.get(id)["tags"] == [f"tag{n}" for n in range(10)]
        assert len(found(memex, "note")) == 10 and found(memex, "tag:tag9") == [id]
        assert memex.verify().findings == []


def test_two_homes_write_to_one_archive_in_turn(tmp_path):
    settings = {"processed": str(tmp_path / "archive")}
    homes = [Memex(tmp_path / name, settings) for name in "ab"]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda m: [put(m.store, f"{m.home.path} {n}") for n in range(15)], homes))
    assert [(each.verify().checked, each.verify().findings) for each in homes] == [(30, [])] * 2


def stop_when(home, command, path, number, is_at_work):
    """Start on a file, send the signal in the midst of it, and check that nothing stays behind."""
    arguments = [MEMEX, "--home", home, command, *([path] if command == "add" else [])]
    # A shell starts background jobs, such as a test run, with Ctrl-C ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(arguments, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            eventually(lambda: is_at_work(process))
            workers, start = process.children(), time.monotonic()
            process.send_signal(number)
            assert process.wait(30) == (command == "add")
            assert time.monotonic() - start < 5
        finally:
            if process.is_running():
                process.kill()
        assert "Traceback" not in process.stderr.read()
    assert not any(worker.is_running() for worker in workers)
    assert os.listdir(home / "staging") == [] and not (home / "processed/.incoming").exists()


@stopping
def test_a_stop_in_mid_ocr_is_quick_and_the_next_run_reads_on(home, command, number):
    path = home / "inbox/scan.pdf" if command == "watch" else home.parent / "scan.pdf"
    # Enough pages that the signal comes long before the last.
    write(path, scanned_pdf(*[ENGLISH] * 39, "The last page tells of a lighthouse."))

    def is_reading(process):
        try:
            return any("tesser" in m.path for c in process.children() for m in c.memory_maps())
        except psutil.Error:
            return False

    stop_when(home, command, path, number, is_reading)
    assert run_json(home, "status")["pending"] == 1
    run(home, "watch", "--once")
    assert [hit["page"] for hit in run_json(home, "search", "lighthouse")["hits"]] == [40]


@stopping
def test_a_stop_in_mid_copy_is_quick_and_leaves_the_source(home, command, number):
    path = write(home / "inbox/film.bin" if command == "watch" else home.parent / "film.bin", b"")
    # Sparse, and too large to be done before the signal.
    os.truncate(path, 4 << 30)
    # Unlike pathlib's, this glob passes over a folder that goes while it looks.
    stop_when(home, command, path, number, lambda _: glob.glob("staging/*/large.*", root_dir=home))
    assert path.stat().st_size == 4 << 30 and run_json(home, "status")["documents"] == 0
    os.truncate(path, 20 << 20)
    run(home, *(["watch", "--once"] if command == "watch" else ["add", path]))
    assert run_json(home, "status")["bytes"] == 20 << 20 and not files_in(home / "inbox")
