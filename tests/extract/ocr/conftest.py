import pytest

from memex.config import Settings
from memex.extract.read import read_fully
from memex.workers.pool import Pool
from tests.support.scans import job_of


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(Settings().limits, tmp_path_factory.mktemp("workers"), size=2) as pool:
        yield pool


@pytest.fixture
def read(tmp_path, pool):
    """Read a file's bytes as the pipeline does."""
    return lambda data, **options: read_fully(job_of(tmp_path, data, **options), pool)
