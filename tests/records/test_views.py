"""The view rows of records, which are listed a portion at a time when first asked for."""

import random
from collections import Counter

import pytest

from memex.catalog import view_table
from memex.catalog.store import Store
from memex.catalog.views import ViewQuery
from memex.config import Home
from memex.document import Record, record_id, timestamp
from memex.workflows.sealing import seal
from tests.support.faults import QuickDisk


@pytest.fixture
def store(tmp_path):
    return Store(Home(tmp_path / "home", {"views": {"by_shelf": "shelf"}}), QuickDisk())


def shelve(store, shelves):
    sealed = [seal("rows", key, Record(key, {"shelf": to}), "") for key, to in shelves.items()]
    with store.change() as transaction:
        transaction.put_all([s.document(record_id("rows", s.key), timestamp()) for s in sealed])


def counts(store):
    return {row["key"]: row["value"] for row in store.view("by_shelf", ViewQuery(group=True))}


@pytest.mark.parametrize("seed", range(4))
def test_writers_go_on_while_a_view_is_listed(store, monkeypatch, seed):
    luck, portion = random.Random(seed), view_table.ViewTable.portion
    shelves, writes = {str(number): "oak" for number in range(100)}, []
    shelve(store, shelves)

    def write_meanwhile(self, view, gap):
        made = portion(self, view, gap)
        with store.archive.lock(wait=False) as is_free:
            pass
        if is_free and len(writes) < 6:
            keys = luck.sample(sorted(shelves), luck.choice([1, 3, 25]))
            writes.append(dict.fromkeys(keys, f"elm{len(writes)}"))
            shelves.update(writes[-1])
            shelve(store, writes[-1])
            if seed == len(writes):
                store.rebuild()
        return made

    monkeypatch.setattr(view_table, "_PORTION", 30)
    monkeypatch.setattr(view_table.ViewTable, "portion", write_meanwhile)
    assert counts(store) == Counter(shelves.values())
    assert len(writes) > 2
    monkeypatch.undo()
    shelve(store, dict.fromkeys(shelves, "ash"))
    assert counts(store) == {"ash": 100}


def test_an_integer_beyond_all_floats_is_a_key(store):
    shelve(store, {"a": 10**400, "b": 1})
    assert list(counts(store)) == [1, 10**400]
