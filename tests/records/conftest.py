import pytest

from memex import Memex
from tests.support.faults import QuickDisk


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home", disk=QuickDisk()) as opened:
        yield opened
