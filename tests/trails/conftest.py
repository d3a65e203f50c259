import pytest

from memex import Memex
from tests.support.inbox import QUICK, write

FILLER = {
    "garden.txt": "Tomatoes, basil and courgettes grow well in compost.",
    "bicycle.txt": "Oil the chain, pump both tyres and check brake pads.",
    "piano.txt": "Practise scales slowly, with a metronome, every morning.",
    "soup.txt": "Simmer lentils with cumin until they fall apart.",
}


@pytest.fixture
def memex(tmp_path):
    (tmp_path / "vault").mkdir()
    with Memex(tmp_path / "home", {"keep": [str(tmp_path / "vault")], "watch": QUICK}) as memex:
        yield memex


@pytest.fixture
def add(memex, tmp_path):
    """Add files by name and content, among some unrelated ones, and return their ids."""

    def add(files):
        paths = [
            write(tmp_path / "in" / name, content) for name, content in (files | FILLER).items()
        ]
        return memex.add(paths).ids[: len(files)]

    return add
