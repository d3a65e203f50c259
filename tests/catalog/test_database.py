import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from memex.catalog.database import Database


def test_a_connection_closes_when_its_thread_ends(tmp_path):
    database = Database(tmp_path / "odd ?#% name.sqlite")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(database.create).result()
        connection = thread.submit(lambda: database.connection).result()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")
    assert list(tmp_path.iterdir()) == [database.path]
