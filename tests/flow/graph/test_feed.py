import pytest

from memex import MemexError
from memex.flow.graph.feed import read_feed
from tests.support.feed_server import item, rss
from tests.support.running import run

ATOM = b"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title>
<entry><id>tag:notes.example,2024:1</id>
<title type="html">R&amp;amp;D &lt;b&gt;now&lt;/b&gt;</title>
<link href="/1"/><link rel="enclosure" href="1.mp3"/><author><name>Ann</name></author>
<updated>2024-03-01T01:00:00+02:00</updated><category term="work"/>
<summary>Short</summary><content type="html">&lt;p&gt;Long&lt;/p&gt;</content></entry></feed>"""


def test_an_atom_entry_has_the_fields_of_any_entry_and_no_secret():
    assert read_feed(ATOM, "https://me:hush@notes.example/a/feed?key=hush").entries == [
        {
            "id": "tag:notes.example,2024:1",
            "title": "R&D now",
            "link": "https://notes.example/1",
            "description": "Short",
            "content": "<p>Long</p>",
            "author": "Ann",
            "published": "2024-02-29T23:00:00Z",
            "updated": "2024-02-29T23:00:00Z",
            "categories": ["work"],
            "enclosures": ["https://notes.example/a/1.mp3"],
            "feed": "Notes",
        }
    ]


def test_entries_without_ids_get_lasting_ones():
    shared_link = {"link": "https://news.example/all"}
    items = [{"title": "a", **shared_link}, {"title": "b", **shared_link}, {"description": "c"}]
    items += [{"guid": "17"}, {"title": "e", "link": "https://news.example/e"}]
    ids = [entry["id"] for entry in read_feed(rss(*items), "https://a.example/1").entries]
    assert len(set(ids)) == 5
    again = read_feed(rss(*items[::-1]), "https://b.example/2").entries
    assert [entry["id"] for entry in again] == ids[::-1]


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_an_ill_formed_feed_is_read_in_its_own_encoding(encoding):
    text = rss(item(1, title="Köln and Bonn")).decode().replace(" and ", " & ")
    data = text.replace("UTF-8", encoding).encode(encoding)
    assert read_feed(data).entries[0]["title"] == "Köln & Bonn"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"<html><body>Please log in</body></html>", "not an RSS or Atom feed"),
        (rss(item(1), item(2))[:-50], "cut off"),
        (
            b'<!DOCTYPE rss [<!ENTITY a "%b">]><rss>%b</rss>' % (b"x" * 9999, b"&a;" * 9999),
            "expand",
        ),
    ],
    ids=["empty", "page", "cut", "entities"],
)
def test_what_is_no_whole_feed_is_refused(data, message):
    with pytest.raises(MemexError, match=message):
        read_feed(data)


def test_flux_has_the_reader_too(server, tmp_path):
    server.pages["/rss"] = rss(item(1))
    script = tmp_path / "feed.flux"
    script.write_text(f'"{server.url}/rss" | open-http | decode-feed | encode-json | print;')
    assert '"title":"Story 1"' in run(tmp_path, "flux", script).stdout
