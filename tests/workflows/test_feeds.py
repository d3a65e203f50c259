import hashlib
import json
import shutil

import msgspec
import pytest

from memex import Memex, MemexError
from tests.support.feed_server import feed_server, item, rss
from tests.support.running import run


@pytest.fixture
def server():
    with feed_server() as running:
        running.pages["/rss"] = rss(item(1), item(2), item(3))
        running.feed = f"{running.url}/rss"
        yield running


@pytest.fixture
def memex(tmp_path):
    with Memex(tmp_path / "home") as opened:
        yield opened


def titles(memex):
    return sorted(memex.get(id)["title"] for id in memex.select("collection:daily-news"))


def fetched(memex):
    (last,) = memex.fetch_feeds().values()
    return last.message


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_requests_are_conditional_and_no_entry_comes_twice(memex, server, validator):
    server.validator = validator
    assert memex.add_feed(server.feed)[1].message == "3 new entries"
    assert fetched(memex) == "not modified"
    server.pages["/rss"] = rss(item(4), item(4), item(3, title="Story 3, corrected"))
    assert fetched(memex) == "1 new entry, 1 changed"
    assert server.answers == [200, 304, 200]
    assert titles(memex) == ["Story 1", "Story 2", "Story 3, corrected", "Story 4"]


def test_an_entry_is_a_document_with_plain_text(memex, server):
    body = {"description": "<p>A <b>zep</b>pelin</p><script>evil()</script>", "author": "Ann"}
    server.pages["/rss"] = rss(item(1, pubDate="Tue, 05 Mar 2024 10:00:00 GMT", **body))
    memex.add_feed(server.feed, tags=["news"])
    (id,) = memex.select("zeppelin tag:news")
    assert (memex.get(id)["date"], memex.get(id)["authors"]) == ("2024-03-05", ["Ann"])
    assert "evil" not in memex.text(id)


def test_removed_entries_stay_away_and_the_list_survives_a_restore(tmp_path, server):
    with Memex(tmp_path / "home") as memex:
        memex.add_feed(server.feed, every="2h")
        ids = {memex.get(id)["title"]: id for id in memex.select("collection:daily-news")}
        memex.rm([ids["Story 1"], ids["Story 2"]])
        memex.purge([ids["Story 2"]])
    shutil.rmtree(tmp_path / "home/index")
    shutil.copytree(tmp_path / "home/processed", tmp_path / "restored/processed")
    for home in ("home", "restored"):
        with Memex(tmp_path / home) as memex:
            assert [(each.url, each.every) for each in memex.feeds()] == [(server.feed, "2h")]
            assert (fetched(memex), titles(memex)) == ("0 new entries", ["Story 3"])
    assert server.answers == [200] * 3


def test_adding_a_feed_again_repeats_nothing(memex, server):
    memex.add_feed(server.feed)
    memex.add_feed(f" feed:{server.feed} ", every="1d")
    assert [each.every for each in memex.feeds()] == ["1d"]
    memex.remove_feed("Daily-News")
    memex.add_feed(server.feed, name="other")
    memex.remove_feed(server.feed)
    memex.add_feed(f"{server.feed}?token=new")
    assert memex.status().documents == 3


def test_feeds_of_one_title_are_kept_apart(memex, server):
    server.pages = {f"/{n}": rss(item(n, guid="1")) for n in (1, 2)}
    names = [memex.add_feed(f"{server.url}/{n}")[0].name for n in (1, 2)]
    assert (names, memex.status().documents) == (["daily-news", "daily-news-2"], 2)


def test_a_page_leads_to_its_feed_and_anything_else_is_not_added(memex, server):
    link = b'<link rel="alternate" type="application/rss+xml" href="/rss">'
    server.pages |= {"/blog": b"<html><head>%b</head></html>" % link, "/page": b"<html></html>"}
    for path, message in (("/page", "not an RSS or Atom feed"), ("/gone", "404")):
        with pytest.raises(MemexError, match=message):
            memex.add_feed(server.url + path)
    memex.add_feed(f"{server.url}/blog")
    assert [each.url for each in memex.feeds()] == [server.feed]


def test_a_damaged_list_is_named_and_not_overwritten(memex, server):
    (file := memex.home.processed / "feeds.json").write_text("{")
    assert "feeds.json is damaged" in memex.status().feeds_error
    with pytest.raises(MemexError, match="damaged"):
        memex.add_feed(server.feed)
    assert file.read_text() == "{"


def test_the_commands_tell_no_secret(tmp_path, server):
    server.pages["/hush1"] = server.pages["/rss"]
    url = f"{server.url}/hush1?key=hush2".replace("://", "://me:hush3@")
    said = [run(tmp_path, "feed", "add", url)]
    assert server.authorization.startswith("Basic ")
    server.pages["/hush1"] = 503
    said += [run(tmp_path, "--verbose", "feed", "fetch", status=1), run(tmp_path, "status")]
    assert "FAILED" in said[-1].stdout and "503" in said[-1].stdout
    said += [run(tmp_path, "feed", "list", "--json"), run(tmp_path, "feed", "remove", "daily-news")]
    assert not [done for done in said if "hush" in done.stdout + done.stderr]
    assert not holding(tmp_path)


def holding(folder, secret=b"hush"):
    return [f.name for f in folder.rglob("*") if f.is_file() and secret in f.read_bytes()]


@pytest.mark.parametrize(
    ("login", "path"), [("me:hush@", "/rss"), ("", "/rss?t=hush"), ("", "/hush4x9/rss")]
)
def test_a_secret_reaches_neither_archive_nor_mirror(tmp_path, server, login, path):
    url = (server.url + path).replace("://", f"://{login}")
    server.pages[path.partition("?")[0]] = rss(item(1, link="one.html"), title=url)
    with Memex(tmp_path / "home", {"rsync": {"mirrors": [str(tmp_path / "mirror")]}}) as memex:
        memex.add_feed(url)
        memex.sync()
        assert (fetched(memex), memex.feeds()[0].url) == ("not modified", url)
        assert memex.home.feed_addresses in memex.home.own_paths
        assert holding(tmp_path) == ["feed-addresses.json"]
        assert (tmp_path / "mirror/feeds.json").exists()


def test_a_token_that_entries_repeat_is_not_stored(memex, server):
    link = "https://news.example/hush%2Bhush/1?keywords=zeppelins"
    server.pages["/rss"] = rss(item(1, link=link, guid=link))
    memex.add_feed(f"{server.feed}?api_key=hush%2Bhush&keywords=zeppelins")
    assert holding(memex.home.path) == ["feed-addresses.json"]
    assert holding(memex.home.processed, "…/1?keywords=zeppelins".encode())


@pytest.mark.parametrize("token", ["old", "new"])
def test_a_restored_memex_asks_for_a_private_address_and_goes_on(tmp_path, server, token):
    with Memex(tmp_path / "home") as memex:
        memex.add_feed(f"{server.feed}?t=old", every="2h", tags=["news"])
    shutil.copytree(tmp_path / "home/processed", tmp_path / "restored/processed")
    with Memex(tmp_path / "restored") as memex:
        assert "memex feed add URL" in fetched(memex)
        assert memex.add_feed(f"{server.feed}?t={token}")[1].message == "0 new entries"
        assert [(f.name, f.every, f.tags) for f in memex.feeds()] == [
            ("daily-news", "2h", ["news"])
        ]


def test_a_list_with_whole_addresses_opens_whole_and_gives_up_its_secrets(tmp_path, server):
    private, gone = (f"{server.feed}?n={n}".replace("://", "://me:hush@") for n in (1, 2))
    feeds = [
        {"name": "a", "url": private, "collection": "first", "every": "2h", "tags": ["x"]},
        {"name": "b", "url": server.feed, "collection": "b", "every": "1h", "tags": []},
        {"name": "c", "url": "https://[hush", "collection": "c", "every": "1h", "tags": []},
    ]
    removed = {hashlib.sha256(gone.encode()).hexdigest(): "earlier"}
    Memex(tmp_path).close()
    stored = json.dumps({"format": 1, "feeds": feeds, "removed": removed})
    (tmp_path / "processed/feeds.json").write_text(stored)
    for _ in range(2):
        with Memex(tmp_path) as memex:
            assert holding(tmp_path) == ["feed-addresses.json"]
            assert msgspec.to_builtins(memex.feeds()) == [f | {"withheld": ""} for f in feeds]
    with Memex(tmp_path) as memex:
        assert memex.add_feed(gone, fetch=False)[0].collection == "earlier"


def test_a_password_that_breaks_the_address_is_refused(memex):
    with pytest.raises(MemexError, match="%2F"):
        memex.add_feed("https://me:hush/hush@news.example/feed", fetch=False)
