"""Finding and installing the servers' programs."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memex.errors import UnavailableError
from memex.stack.programs import find_program, installed


@pytest.fixture(autouse=True)
def add_program(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def add(name, script=""):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
        return tmp_path / name

    return add


def test_a_program_on_path_comes_first(add_program):
    assert add_program("couchdb") == find_program("couchdb")


def test_a_failed_install_points_to_its_output(add_program, monkeypatch):
    python = add_program("python", "echo nothing provides it; exit 1")
    monkeypatch.setattr("sys.executable", str(python))
    with pytest.raises(UnavailableError, match="Could not install couchdb") as raised:
        find_program("couchdb")
    with open(raised.value.remedy.partition(" is in ")[2].rstrip(".")) as output:
        assert output.read() == "nothing provides it\n"


def test_an_interrupted_install_is_begun_again_and_concurrent_ones_run_once():
    begun = []

    def install(folder):
        begun.append(folder)
        folder.mkdir()
        if len(begun) == 1:
            raise KeyboardInterrupt
        time.sleep(0.1)
        (folder / "last file").touch()

    with pytest.raises(KeyboardInterrupt):
        installed("server", install)
    with ThreadPoolExecutor(4) as threads:
        folders = set(threads.map(lambda _: installed("server", install), range(4)))
    assert folders == {begun[1]} and len(begun) == 2
    assert (begun[1] / "last file").exists() and not begun[0].exists()
