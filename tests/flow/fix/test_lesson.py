"""The examples and exercises of Metafacture's first lesson on Fix."""

import io
import re
import threading
from datetime import datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zoneinfo import ZoneInfo

import pytest

from memex.flow.context import Context
from memex.flow.flux import run_text
from tests.support.shared import shared

START = '---\ntitle: "Ordinary vices"\npublish_date: "1984"\n'
MOVE = '# Make it a top level element.\nmove_field("type.key","pub_type")\n\n'
CLEAN = 'replace_all("pub_type","/type/","")\n'
RETAIN = 'retain("title", "publish_date", "pub_type")'


@pytest.fixture(scope="module")
def run_fix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    lesson = shared("sources/flux-lesson.txt").read_text()
    (folder / "book.json").write_text(re.search(r'^\{"publishers".*', lesson, re.M)[0])
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def run(fix, inline=False):
        (folder / "a.fix").write_text(fix)
        argument = f'"{fix}"' if inline else "transformationFile"
        context = Context(folder, {"transformationFile": "a.fix"}, out=io.StringIO())
        run_text(
            f'"http://127.0.0.1:{server.server_port}/book.json" | open-http | as-lines '
            f"| decode-json | fix ({argument}) | encode-yaml | print ;",
            context,
        )
        return context.out.getvalue().removesuffix("\n")

    yield run
    server.shutdown()
    server.server_close()


def test_the_examples(run_fix):
    nested = START + 'type:\n  key: "/type/edition"\n'
    assert run_fix("retain('title')", inline=True) == '---\ntitle: "Ordinary vices"\n'
    assert run_fix("retain('title', 'publish_date', 'type.key')", inline=True) == nested
    assert run_fix('retain("title", "publish_date", "type.key")') == nested
    assert run_fix(MOVE + RETAIN) == START + 'pub_type: "/type/edition"\n'
    assert run_fix(MOVE + CLEAN + RETAIN) == START + 'pub_type: "edition"\n'


def test_the_exercises(run_fix):
    retain = 'retain("title", "publish_date", "by_statement", "pub_type", "map_date")'
    start = START + 'by_statement: "Judith N. Shklar."\npub_type: "edition"\nmap_date: '
    added = run_fix(MOVE + CLEAN + 'add_field("map_date","2025-11-11")' + retain)
    assert added == start + '"2025-11-11"\n'
    stamp = """timestamp("map_date",format:"yyyy-MM-dd'T'HH:mm:ss", timezone:"Europe/Berlin")"""
    stamped = run_fix(MOVE + CLEAN + stamp + retain).removeprefix(start).strip('"\n')
    now = datetime.now(ZoneInfo("Europe/Berlin")).replace(tzinfo=None)
    assert abs((now - datetime.fromisoformat(stamped)).total_seconds()) < 60
