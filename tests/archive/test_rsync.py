import errno
import hashlib
import os
import stat
import subprocess
import sys
import time

import psutil
import pytest

from memex.archive import rsync
from memex.catalog.store import Store
from memex.config import Home
from memex.errors import UnavailableError
from tests.support.documents import put


@pytest.fixture
def staged(tmp_path):
    folder = tmp_path / "odd: [name]*"
    folder.mkdir(mode=0o700)
    digests = {}
    for name, mode in (("original", 0o400), ("#text", 0o600), ("-mark", 0o600)):
        (folder / name).write_bytes(name.encode() * 1000)
        (folder / name).chmod(mode)
        digests[name] = hashlib.sha256(name.encode() * 1000).hexdigest()
    return folder, digests


def test_deliver_copies_bytes_and_modes(staged, tmp_path):
    source, digests = staged
    target = tmp_path / "to: here"
    rsync.deliver(source, target, digests)
    assert sorted(os.listdir(target)) == sorted(digests)
    assert (target / "#text").read_bytes() == b"#text" * 1000
    modes = [stat.S_IMODE((target / name).stat().st_mode) for name in (".", "original", "#text")]
    assert modes == [0o700, 0o400, 0o600]


def test_deliver_notices_a_wrong_copy(staged, tmp_path):
    source, digests = staged
    (source / "#text").write_bytes(b"rotten")
    with pytest.raises(UnavailableError, match=r"#text .* differs"):
        rsync.deliver(source, tmp_path / "target", digests)


def test_deliver_makes_no_parent(staged, tmp_path):
    with pytest.raises(UnavailableError, match="No such file"):
        rsync.deliver(staged[0], tmp_path / "unmounted" / "target", staged[1])
    assert not (tmp_path / "unmounted").exists()


def test_a_missing_rsync_is_named(staged, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="rsync is not installed"):
        rsync.deliver(staged[0], tmp_path / "target", staged[1])


def test_a_full_disk_is_told_apart(staged, tmp_path, monkeypatch):
    full = tmp_path / "rsync"
    full.write_text(
        "#!/bin/sh\n"
        "echo 'rsync: [receiver] write failed on \"x\": No space left on device (28)' >&2\n"
        "echo 'rsync error: error in file IO (code 11)' >&2; exit 11\n"
    )
    full.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match="No space left") as raised:
        rsync.deliver(staged[0], tmp_path / "target", staged[1])
    assert raised.value.errno == errno.ENOSPC


def test_copy_goes_by_checksum(staged, tmp_path):
    source, digests = staged
    target = tmp_path / "target"
    assert sorted(rsync.copy(str(source), str(target), digests)) == sorted(digests)
    (target / "#text").write_bytes(b"x" * 5000)
    os.utime(target / "#text", ns=(0, (source / "#text").stat().st_mtime_ns))
    assert rsync.copy(str(source), str(target), digests) == ["#text"]
    assert (target / "#text").read_bytes() == b"#text" * 1000


def test_a_store_can_commit_through_rsync(tmp_path):
    store = Store(Home(tmp_path / "home", {"rsync": {"always": True}}))
    (id,) = put(store, "carried over")
    assert store.archive.is_intact(id)
    assert store.archive.text(id) == "carried over"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ties a child to its parent")
def test_rsync_dies_with_memex(staged, tmp_path):
    source, _ = staged
    (source / "big").write_bytes(bytes(5_000_000))
    script = "import sys, memex.archive.rsync as r; r.copy(*sys.argv[1:], ['big'], '--bwlimit=10')"
    with subprocess.Popen([sys.executable, "-c", script, source, tmp_path / "slow"]) as memex:
        try:
            while len(copiers := psutil.Process(memex.pid).children(recursive=True)) < 3:
                assert memex.poll() is None
                time.sleep(0.02)
        finally:
            memex.kill()
    _, left = psutil.wait_procs(copiers, timeout=1)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []
