import gzip

import pytest

from memex import Memex
from memex.web.api.loading import REQUEST_BYTES
from tests.support.loading import EX, triples
from tests.support.web import serving

GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as running:
        yield running


def test_one_memex_loads_another(site, tmp_path):
    lines = [*triples(1500), f"<{EX}s1> <e:home> _:b <e:g> .", '_:b <e:town> "Ockham"@en .']
    keys = []
    with Memex(tmp_path) as memex, Memex(site.home) as other:
        wrong = memex.ingest(lines, "nquads", host=site.url, token="wrong")
        assert wrong.failed == 1501 and "401" in wrong.errors[0].reason
        report = memex.ingest(lines, "nquads", host=site.url, token=site.token)
        assert (report.ingested, report.failed) == (1501, 0)
        assert len(site.found("ockham")) == 1
        memex.ingest(lines, "nquads", on_event=lambda event: keys.append(event.key))
        assert [other.record("rdf", key) for key in keys] == [memex.record("rdf", k) for k in keys]
        there = {"host": site.url, "token": site.token, "key": "isbn", "collection": "books"}
        memex.ingest([{"isbn": "1", "old": 1}], "jsonl", **there)
        memex.ingest([{"isbn": "1", "new": 1}], "jsonl", **there, replace=True)
        assert other.record("books", "1").fields == {"isbn": "1", "new": 1}


@pytest.mark.parametrize(
    ("query", "body", "headers", "status", "said"),
    [
        ("ntriples", b'<e:a> <e:p> "quokka" .\n<e:b> oops', {}, 400, "Line 2"),
        ("n4", b"", {}, 400, "no format"),
        ("nt", b"not gzip", GZIP, 400, "gzip"),
        ("nt", b"", {"Content-Encoding": "br"}, 415, "gzip"),
        ("nt", gzip.compress(b" " * (REQUEST_BYTES + 1), 1), GZIP, 413, "32 MB"),
        ("nt", iter([b" " * (1 << 20)] * 33), {}, 413, "32 MB"),
        ("jsonld", b'{"@context": "urn:x", "name": "quokka"}', {}, 400, "remote context"),
        ("jsonl&collection=%00", b"{}", {}, 400, "collection"),
        ("nt&dry-run", b'<e:a> <e:p> "quokka" .', {}, 200, "ingested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refused_request_changes_nothing(site, query, body, headers, status, said):
    reply = site.api.post(f"/_in?format={query}", content=body, headers=headers)
    assert (reply.status_code, reply.json()["success"]) == (status, status == 200)
    assert said in reply.text and site.found("quokka") == []
