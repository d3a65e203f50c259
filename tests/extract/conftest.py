import pytest

from memex.config import Settings
from memex.workers.pool import Pool
from tests.support.reading import Reader


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


@pytest.fixture(scope="session")
def workers(tmp_path_factory):
    with Pool(Settings().limits, tmp_path_factory.mktemp("workers"), size=2) as pool:
        yield pool
