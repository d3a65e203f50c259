import shutil

import pytest

from memex import Memex
from tests.support.faults import QuickDisk
from tests.support.papers import stock


@pytest.fixture(scope="session")
def stocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stocked")
    with Memex(folder / "home", disk=QuickDisk()) as memex:
        stock(memex, folder / "files")
    return folder / "home"


@pytest.fixture
def home(stocked, tmp_path):
    return shutil.copytree(stocked, tmp_path / "home")


@pytest.fixture
def memex(home):
    with Memex(home, disk=QuickDisk()) as memex:
        yield memex


@pytest.fixture
def mirrored(home, tmp_path):
    """The same memex, with a mirror in `tmp_path / "mirror"` that is up to date."""
    settings = {"rsync": {"mirrors": [str(tmp_path / "mirror")]}}
    with Memex(home, settings, disk=QuickDisk()) as memex:
        memex.sync()
        yield memex
