"""Mirrors in a local folder, and behind a real sshd on loopback."""

import getpass
import os
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from memex.archive import layout, rsync
from memex.archive.disk import Disk
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.errors import ArchiveError, SettingsError, UnavailableError
from memex.sync.mirror import Mirror
from tests.support.couch import free_port
from tests.support.documents import put
from tests.support.running import eventually

SSHD = "/usr/sbin/sshd"


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    """A folder with an `ssh` that knows the hosts `nas` and, without a key, `stranger`."""
    if not os.path.exists(SSHD):
        pytest.skip("needs openssh-server")
    folder, port = tmp_path_factory.mktemp("ssh"), free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "client").write_text(
        f"Host nas\nIdentityFile {folder}/user\n"
        f"ControlMaster auto\nControlPath {folder}/c\nControlPersist 2\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {folder}/known\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nIdentityFile {folder}/none\n"
    )
    (folder / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nSetEnv HOME={folder}\n"
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/client "$@"\n')
    (folder / "ssh").chmod(0o700)
    if os.getuid() == 0:
        # Run by root, sshd needs the empty folder that its service would make.
        os.makedirs("/run/sshd", exist_ok=True)

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([SSHD, "-D", "-f", folder / "server", "-E", folder / "log"]) as server:
        try:
            eventually(is_listening, 10)
            yield folder
        finally:
            server.terminate()


@pytest.fixture
def over_ssh(sshd, monkeypatch):
    monkeypatch.setenv("PATH", f"{sshd}:{os.environ['PATH']}")


class Mirrored:
    def __init__(self, folder, host="", disk=None):
        self.folder, self.root = folder, folder / "disk" / "it's a $mirror"
        self.root.parent.mkdir()
        self.target = f"{host}{self.root}"
        self.store = Store(Home(folder / "home"), disk)
        self.restart()

    def restart(self):
        self.mirror = Mirror(self.store, self.target)
        self.following = Following(self.store, self.mirror)

    def sync(self):
        self.following.catch_up(retry_refused=True)

    def restored(self):
        """The documents of a new home with nothing but a copy of the mirror."""
        home = self.folder / f"restored-{os.urandom(4).hex()}"
        shutil.copytree(self.root, home / "processed")
        store = Store(Home(home))
        store.refresh()
        assert all(store.archive.is_intact(each.id) for each in store.catalog.all())
        return {each.id: each for each in store.catalog.all()}

    def is_complete(self):
        return self.restored() == {each.id: each for each in self.store.catalog.all()}

    def remove(self, id, purge):
        with self.store.change() as transaction:
            transaction.remove(id, purge=purge)


@pytest.fixture
def local(tmp_path):
    return Mirrored(tmp_path)


@pytest.fixture(params=["local", "ssh"])
def each(request, tmp_path):
    if request.param == "local":
        return Mirrored(tmp_path)
    request.getfixturevalue("over_ssh")
    return Mirrored(tmp_path, f"{getpass.getuser()}@nas:")


def overwrite(path, content):
    """Damage that keeps the file's time."""
    before = path.stat()
    path.chmod(0o600)
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_mirror_alone_restores_everything(each):
    ids = put(each.store, "one", "two", name="#odd\nname")
    each.sync()
    original = each.root / layout.piece(ids[0])
    inode = original.stat().st_ino
    each.store.edit(ids, lambda document: document.retag(["tax"], []))
    each.sync()
    assert each.is_complete()
    assert each.mirror.ids() == set(ids)
    assert original.stat().st_ino == inode
    assert set(os.listdir(each.root)) == {"memex.json", "mirror.json", ids[0][:2], ids[1][:2]}
    assert stat.S_IMODE(original.stat().st_mode) == 0o400
    assert not any(path.stat().st_mode & 0o077 for path in [each.root, *each.root.rglob("*")])


def test_settings_and_couchdb_files_travel_without_a_commit(each):
    each.sync()
    archive = each.store.archive
    (archive.root / "couchdb").mkdir()
    for name in (layout.SETTINGS, "couchdb/a.json"):
        archive.disk.replace(archive.root / name, b"{}")
        each.sync()
        assert (each.root / name).read_bytes() == b"{}"


def test_removed_documents_get_tombstones_and_can_come_back(each):
    purged, dropped, _ = put(each.store, "one", "two", "three")
    each.sync()
    (unseen,) = put(each.store, "short-lived")
    for id in (purged, dropped, unseen):
        each.remove(id, purge=id == purged)
    each.sync()
    assert each.is_complete()
    assert set(os.listdir(each.root / layout.REMOVED)) == {purged, dropped}
    assert each.mirror.holds([purged, dropped, unseen]) == {purged, dropped}
    put(each.store, "one")
    each.sync()
    assert each.is_complete()
    assert purged in each.mirror.ids()


def test_a_document_lost_here_stays_restorable_there(local):
    lost, _ = put(local.store, "one", "two")
    local.sync()
    shutil.rmtree(local.store.archive.original(lost).parent)
    shutil.rmtree(local.store.home.index)
    local.sync()
    assert local.store.catalog.get(lost) is None
    assert lost in local.restored()


@pytest.mark.parametrize("suffix", ["", layout.TEXT, layout.MARK])
def test_damage_does_not_spread(local, suffix):
    damaged, sound = put(local.store, "one", "two")
    local.sync()
    local.store.edit([damaged, sound], lambda document: document.retag(["one"], []))
    name = layout.piece(damaged, suffix)
    path, there = local.store.archive.root / name, (local.root / name).read_bytes()
    good = path.read_bytes()
    overwrite(path, good.replace(b"one", b"0ne"))
    local.sync()
    assert f"{name} is damaged" in local.following.note().refused[damaged]
    assert (local.root / name).read_bytes() == there
    assert local.restored()[sound].tags == ["one"]
    assert local.mirror.audit(set()) == set()

    overwrite(path, good)
    local.sync()
    assert local.following.note().refused == {}
    assert local.is_complete()


def test_damage_there_is_found_by_checksum_and_mended(each, tmp_path):
    rotten, lost, sound = put(each.store, "one", "two", "three")
    each.sync()
    overwrite(each.root / layout.piece(rotten), b"0ne")
    (each.root / layout.piece(lost, layout.TEXT)).unlink()
    overwrite(each.root / layout.IDENTITY, bytes(9))
    asked = [layout.piece(lost, layout.TEXT), layout.piece("0" * 64), layout.piece(sound)]
    each.mirror.fetch(asked, tmp_path / "copy")
    assert [path.read_bytes() for path in (tmp_path / "copy").glob("*/*")] == [b"three"]

    assert each.mirror.audit(set()) == {rotten, lost}
    each.following.resend([rotten, lost])
    assert each.mirror.audit(set()) == set()
    assert each.is_complete()


def test_an_audit_mends_the_files_that_belong_to_no_document(local):
    searches = b'{"format": 1, "searches": []}'
    (local.store.archive.root / layout.SEARCHES).write_bytes(searches)
    local.sync()
    overwrite(local.root / layout.SEARCHES, bytes(len(searches)))
    assert local.mirror.audit(set()) == set()
    assert (local.root / layout.SEARCHES).read_bytes() == searches


def test_commits_during_a_copy_are_no_damage(local, monkeypatch):
    reread, removed = put(local.store, "one", "two")
    changes, copy = local.store.catalog.changes(0, 9)[0], rsync.copy
    position = local.store.catalog.position()
    local.mirror.position()
    with local.store.change() as transaction:
        transaction.put(transaction.get(reread), pieces={layout.TEXT: b"read again"})

    def remove_then_copy(*arguments):
        monkeypatch.setattr(rsync, "copy", copy)
        local.remove(removed, purge=False)
        return copy(*arguments)

    monkeypatch.setattr(rsync, "copy", remove_then_copy)
    assert local.mirror.apply(changes, position) == {}
    assert (local.root / layout.piece(reread, layout.TEXT)).read_bytes() == b"read again"
    assert local.is_complete()


def test_a_missing_disk_is_never_a_new_mirror(each):
    put(each.store, "one")
    each.sync()
    each.root.rename(each.folder / "unplugged")
    shutil.rmtree(each.store.home.index)
    each.restart()
    for _ in ("nothing there", "an empty mount point"):
        with pytest.raises(UnavailableError, match="Is its disk mounted") as raised:
            each.sync()
        each.root.mkdir(exist_ok=True)
        assert os.listdir(each.root) == []

    Path(raised.value.remedy.partition("delete ")[2].removesuffix(".")).unlink()
    each.sync()
    assert each.is_complete()


def test_no_folder_above_a_mirror_is_made(each):
    each.root.parent.rmdir()
    with pytest.raises(UnavailableError, match=r"does not exist|No such file"):
        each.sync()
    assert not each.root.parent.exists()


def test_other_peoples_folders_are_refused(each):
    each.root.mkdir()
    (each.root / "photo.jpg").touch()
    with pytest.raises(ArchiveError, match="no archive"):
        each.sync()
    (each.root / "photo.jpg").unlink()
    each.sync()
    other = Store(Home(each.folder / "other"))
    put(other, "foreign")
    with pytest.raises(ArchiveError, match="another archive"):
        Following(other, Mirror(other, each.target)).catch_up()
    assert each.is_complete()


@pytest.mark.parametrize(
    "target",
    ["inbox/m", "processed", "index/m", ".", "", "-oX=y:m", "a@-b:m", "a::m", "ssh://a/m", "a:m*"],
)
def test_a_wrong_target_is_refused_before_anything_runs(local, target):
    with pytest.raises(SettingsError):
        Mirror(local.store, target)


def test_a_folder_named_like_an_option_is_a_folder(local):
    (id,) = put(local.store, "one")
    Following(local.store, Mirror(local.store, "--delete")).catch_up()
    assert (local.store.home.path / "--delete" / layout.piece(id)).read_bytes() == b"one"


def test_ssh_never_asks_for_a_password(over_ssh, tmp_path):
    with pytest.raises(UnavailableError, match="Permission denied"):
        Mirrored(tmp_path, "stranger:").sync()


class Watched(Disk):
    """Checks the order of the durable steps in a mirror, and fails the one it is told to."""

    def __init__(self):
        self.synced, self.unsynced_folders, self.steps_left = set(), {}, -1

    def sync(self, paths):
        if any("$mirror" in str(path) for path in paths):
            self._step()
        for path in map(os.path.normpath, paths):
            self.synced.add(path)
            self.unsynced_folders.pop(path, None)

    def rename(self, source, target):
        if "$mirror" in str(target):
            self._step()
            self.synced.remove(source)
            if target.endswith(layout.MARK):
                assert all(name.endswith(layout.MARK) for name in self.unsynced_folders.values())
            if target.endswith("mirror.json"):
                assert not self.unsynced_folders
            self.unsynced_folders[os.path.dirname(target)] = target
        super().rename(source, target)

    def _step(self):
        self.steps_left -= 1
        if self.steps_left == -1:
            raise OSError(5, "Injected")


def test_marks_come_last_and_all_is_synced_before_the_position_moves(tmp_path):
    disk = Watched()
    mirrored = Mirrored(tmp_path, disk=disk)
    mirrored.sync()
    for step in range(100):
        put(mirrored.store, f"document {step}")
        disk.steps_left = step
        try:
            mirrored.sync()
        except OSError:
            mirrored.restored()
            mirrored.sync()
            assert mirrored.is_complete()
        else:
            break
    assert 8 < step < 99
