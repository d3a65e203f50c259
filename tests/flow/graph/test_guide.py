"""The two graphs of the MixDEM guide, and the command."""

import os
import re
from pathlib import Path

import pytest

from memex import Graph
from tests.support.feed_server import item, rss
from tests.support.graphs import csv_rows
from tests.support.running import run, run_json
from tests.support.shared import CHECKOUT, shared

LONG_TITLE, LONG_LINK = "Größe " * 50, f"https://news.example/{'x' * 200}"


@pytest.fixture
def guide(server):
    server.pages["/rss"] = rss(
        item(1, title='Says "no"; #1', description="<p>Two\nlines</p>"),
        item(2, title=LONG_TITLE, link=LONG_LINK),
        item(3, title='=HYPERLINK("x")', description="@SUM(A1)"),
        item(4),
    )
    text = shared("sources/mixdem-graphs.txt").read_text()
    # With the blank line that comes along when it is copied.
    xml = text[text.index("<?xml") - 2 :]
    xml, replaced = re.subn(r'url="http://[^"]*"', f'url="{server.url}/rss?token=hush"', xml)
    assert replaced == 1
    Path("graph.xml").write_text(xml)


def test_the_xml_graph_writes_both_files(guide, tmp_path, server):
    done = run(tmp_path / "home", "graph", "graph.xml")
    assert "wrote 4 records to news1.csv" in done.stderr
    title, formula = LONG_TITLE.strip(), '\'=HYPERLINK("x")'
    assert csv_rows("news1.csv", ";") == [
        ["title", "description", "link", "content"],
        ['Says "no"; #1', 'Says "no"; #1', "https://news.example/1", "<p>Two\nlines</p>"],
        [title, title, LONG_LINK, "What happened on day 2"],
        [formula, formula, "https://news.example/3", "'@SUM(A1)"],
        ["Story 4", "Story 4", "https://news.example/4", "What happened on day 4"],
    ]
    assert Path("news1.csv").read_bytes().startswith(b'"title";"description";"link";"content"\n"')
    assert csv_rows("news2.csv", "#")[:3] == [
        ["title", "link"],
        ['Says "no"; #1', "https://news.example/1"],
        [title[:200], LONG_LINK[:100]],
    ]
    assert Path("news2.csv").read_bytes().endswith(b"\nStory 4#https://news.example/4\n")
    assert server.answers == [200]
    assert not (tmp_path / "home").exists()


def test_the_graph_in_code_previews_two_entries_after_the_first(server):
    server.pages["/rss"] = rss(*map(item, range(1, 6)))
    graph = Graph("Graph test")
    graph.new_node("Read news RSS", "FEED_READER", url=f"{server.url}/rss")
    graph.set_break_node("Read news RSS", 1, 2)
    assert [entry["title"] for entry in graph.run().preview] == ["Story 2", "Story 3"]


def test_a_break_at_a_writer_shows_its_edge_and_writes_nothing(guide, tmp_path):
    arguments = ("graph.xml", "--break", "WRITE CVS FILE 2", "--offset", "3", "--rows", "5")
    preview = run_json(tmp_path, "graph", *arguments)["preview"]
    assert preview == [{"title": "Story 4", "link": "https://news.example/4"}]
    assert "Record 4\n  title  Story 4" in run(tmp_path, "graph", *arguments).stdout
    assert os.listdir() == ["graph.xml"]


def test_a_dump_describes_without_running_or_telling_secrets(guide, tmp_path, server):
    dump = run(tmp_path, "graph", "graph.xml", "--dump").stdout
    assert "Node READ GOOGLE FEED (FEED_READER)" in dump
    assert "-> WRITE CVS FILE 2 (rss.news.2)" in dump
    assert 'name="title" rename="description"' in dump
    assert "hush" not in dump
    assert (server.answers, os.listdir()) == ([], ["graph.xml"])


def test_a_failing_feed_is_named_and_leaves_old_files(guide, tmp_path, server):
    server.pages["/rss"] = 500
    Path("news1.csv").write_text("old")
    error = run(tmp_path, "graph", "graph.xml", status=1).stderr
    assert re.search(r"graph.xml:5: Node `READ GOOGLE FEED`: .* answered 500", error)
    assert "hush" not in error
    assert Path("news1.csv").read_text() == "old"


def test_the_examples_of_the_manual_run(server):
    server.pages["/rss"] = rss(item(1, title="A memex"), item(2), item(3, title="A memex"))
    page = (CHECKOUT / "docs/graphs.md").read_text()
    page = page.replace("https://example.org/feed.xml", f"{server.url}/rss")
    Path("news.xml").write_text(re.search(r"```xml\n(.*?)```", page, re.DOTALL)[1])
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert [row[0] for row in csv_rows("news.csv", ";")] == ["headline", "A memex", "A memex"]
    assert len(csv_rows("titles.csv")) == 4
