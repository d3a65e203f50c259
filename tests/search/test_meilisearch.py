import socket
import time

import pytest
from msgspec.structs import replace

from memex.catalog.follower import Position
from memex.config.settings import Meilisearch
from memex.errors import ArchiveError, UnavailableError
from memex.search.meilisearch import MeilisearchSearch, writing
from memex.search.meilisearch.index import Index, Mark
from memex.search.meilisearch.server import Server
from memex.search.model import Request
from tests.support.search import Shelf, files_holding


@pytest.fixture
def settings(meilisearch_settings):
    return meilisearch_settings()


@pytest.fixture
def index(settings):
    return Index(Server(settings), settings.index)


@pytest.fixture
def shelf(settings):
    return Shelf(lambda text: MeilisearchSearch(settings, text))


def tasks(index):
    return len(index.server.call("get", f"tasks?indexUids={index.name}&limit=999")["results"])


def assert_unavailable_and_discreet(settings, match):
    engine = MeilisearchSearch(settings, str)
    for call in (engine.position, lambda: engine.search(Request("word"))):
        with pytest.raises(UnavailableError, match=match) as caught:
            call()
        assert "hunter2" not in str(caught.value)
        assert caught.value.__cause__ is None


@pytest.mark.parametrize("listens", [False, True])
def test_a_server_that_is_down_or_hangs_is_soon_given_up(listens):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        url = f"http://me:hunter2@127.0.0.1:{own.getsockname()[1]}"
        start = time.monotonic()
        assert_unavailable_and_discreet(Meilisearch(url=url, key="hunter2"), "cannot be reached")
        assert time.monotonic() - start < 30


def test_a_wrong_or_malformed_key_is_not_repeated(settings):
    assert_unavailable_and_discreet(replace(settings, key="hunter2"), "refuses the key")
    assert_unavailable_and_discreet(replace(settings, key="hunter2\n"), "settings")


def test_a_batch_is_one_task(shelf, index):
    before = tasks(index)
    shelf.put(*(shelf.make(f"{n}.txt", "walrus") for n in range(300)))
    assert tasks(index) == before + 1


def test_a_batch_past_the_payload_limit_is_split(shelf, index, monkeypatch):
    monkeypatch.setattr(writing, "_PAYLOAD", 3000)
    before = tasks(index)
    shelf.put(*(shelf.make(f"{n}.txt", "walrus") for n in range(12)))
    assert tasks(index) > before + 1
    assert shelf.search("walrus").total == 12


def test_a_refused_document_blocks_no_other(shelf):
    documents = [shelf.make(f"{n}.txt", "walrus") for n in range(5)]
    documents[2].id = "not.valid"
    refused = shelf.put(*documents)
    assert list(refused) == ["not.valid"]
    assert "invalid_document_id" in refused["not.valid"]
    assert shelf.search("walrus").total == 4
    assert shelf.engine.position() == Position("archive", "epoch", 0)


def test_a_wiped_server_is_noticed_even_between_batches(shelf, index):
    shelf.add("a.txt", "walrus")
    index.drop()
    with pytest.raises(UnavailableError):
        shelf.add("b.txt", "walrus")
    with pytest.raises(UnavailableError, match="no index"):
        shelf.search("walrus")
    assert shelf.engine.position() is None


def test_records_of_another_version_are_sent_again(shelf, index):
    index.add([Mark(Position("archive", "epoch", 9), version="0")])
    assert shelf.engine.position() == Position("archive", "", 0)
    with pytest.raises(UnavailableError, match="outdated"):
        shelf.search("walrus")


def test_another_programs_index_is_left_alone(settings, index):
    index.add([{"id": 1, "film": "Alien"}])
    with pytest.raises(ArchiveError, match="another program"):
        MeilisearchSearch(settings, str).position()
    assert list(index.fetch()) == [[{"id": 1, "film": "Alien"}]]


def test_the_server_itself_answers_a_misspelt_word(shelf, index):
    shelf.add("a.txt", "The walrus spoke.")
    answer = index.server.call("post", f"indexes/{index.name}/search", {"q": "walrsu"})
    assert [hit["file_name"] for hit in answer["hits"]] == ["a.txt"]


@pytest.mark.parametrize("trashed_first", [False, True])
def test_purge_leaves_no_trace_in_the_servers_files(shelf, meilisearch_folder, trashed_first):
    word = f"qzjxkvwy{int(trashed_first)}"
    secret = shelf.make("secret.txt", word)
    shelf.put(secret, shelf.make("kept.txt", "walrus", tags=["sea"]))
    if trashed_first:
        secret.trashed = True
        shelf.put(secret)
    assert files_holding(meilisearch_folder, word)
    shelf.purge("secret.txt")
    assert files_holding(meilisearch_folder, word) == []
    assert shelf.names("walrsu tag:sea") == ["kept.txt"]
    assert shelf.engine.position().seq == shelf.seq - 1
