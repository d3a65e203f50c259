import random
import socket
import time
from collections import Counter
from pathlib import Path

import pytest

from memex import Memex
from memex.errors import UsageError
from memex.flow.loader import cmwell as client
from tests.support.cmwell import DROP, cmwell
from tests.support.loading import EX, triples


@pytest.fixture
def memex(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE", 0.002)
    with Memex(tmp_path / "home") as opened:
        yield opened


def taken(server):
    return sorted(line for lines in server.taken for line in lines)


def test_the_request_is_the_ingesters(memex):
    with cmwell() as server:
        text = b"@prefix : <e:> . :g { :a :p :b }"
        memex.ingest(text, "trig", **server.at, token="secret", replace=True, flags=("priority",))
    ((path, headers, lines),) = server.requests
    assert (path, lines) == (
        "/_in?format=nquads&replace-mode&priority",
        ["<e:a> <e:p> <e:b> <e:g> ."],
    )
    assert headers["Content-Encoding"] == "gzip" and headers["X-CM-WELL-TOKEN"] == "secret"
    assert headers["Content-Type"] == "text/plain; charset=UTF-8"


@pytest.mark.parametrize("limit", [1, 5])
def test_a_slow_busy_server_that_drops_connections_gets_every_subject_whole(memex, limit):
    chance, lines, events = random.Random(1), triples(5000), []

    def answer(request):
        time.sleep(0.01)
        return chance.choice([200, 200, 200, 200, 503, 429, DROP])

    with cmwell(answer) as server:
        indented = (f"  {line}" for line in lines)
        report = memex.ingest(
            indented, "ntriples", **server.at, backpressure=limit, on_event=events.append
        )
    assert (report.ingested, report.failed, len({each.key for each in events})) == (5000, 0, 5000)
    assert taken(server) == sorted(lines) and len(server.requests) > len(server.taken) > 20
    for request in server.requests:
        assert set(Counter(line.split()[0] for line in request.lines).values()) == {3}
        assert len("\n".join(request.lines)) <= 25 * 1024
    assert server.most_in_flight == limit


@pytest.mark.parametrize("refusal", [400, 500, DROP])
def test_a_failed_batch_is_split_to_find_the_bad_subject(memex, refusal, monkeypatch):
    monkeypatch.setattr(client, "_TRIES", 2)
    lines = triples(300)
    bad = [line for line in lines if line.startswith(f"<{EX}s77>")]
    said = DROP if refusal == DROP else (refusal, '{"success":false,"error":"Too long."}', {})
    with cmwell(lambda request: said if bad[0] in request.lines else 200) as server:
        report = memex.ingest(lines, "ntriples", **server.at)
    assert (report.ingested, [each.key for each in report.errors]) == (299, [f"{EX}s77"])
    assert taken(server) == sorted(set(lines) - set(bad)) and len(server.requests) < 30
    note, *saved = Path(*report.rejects).read_text().splitlines()
    assert saved == bad and ("broke" if refusal == DROP else "Too long.") in note


def test_pauses_grow_while_the_server_is_busy_and_heed_retry_after(memex):
    times, answers = [], iter([*[503] * 7, (429, "", {"Retry-After": 1}), 200])
    with cmwell(lambda _: times.append(time.monotonic()) or next(answers)) as server:
        assert memex.ingest(triples(1), "ntriples", **server.at).ingested == 1
    assert times[7] - times[6] >= 0.002 * 2**6 and times[8] - times[7] >= 1


@pytest.mark.parametrize("status", [401, 403, 307, 503])
def test_a_server_that_takes_nothing_ends_the_load_and_all_is_saved(memex, status):
    lines = triples(3000)
    with cmwell(lambda _: (status, "No.", {"Location": "/elsewhere"})) as server:
        report = memex.ingest(lines, "ntriples", **server.at, backpressure=2, patience=0.2)
    assert (report.ingested, report.failed) == (0, 3000) and len(server.requests) < 500
    assert f"{status}: No." in report.errors[0].reason
    assert {request.path for request in server.requests} == {"/_in?format=ntriples"}
    saved = Path(*report.rejects).read_text().splitlines()
    assert sorted(line for line in saved if line[0] != "#") == sorted(lines)


def test_a_port_where_nothing_listens_is_named(memex):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{ours.getsockname()[1]}"
        report = memex.ingest(triples(1), "ntriples", host=host, patience=0.05)
    assert f"{host}/_in cannot be reached: Connection refused" in report.errors[0].reason


@pytest.mark.parametrize(
    ("host", "port", "url"),
    [
        ("well", None, "http://well/_in"),
        ("::1", 9000, "http://[::1]:9000/_in"),
        ("https://well:8/under/_in/", None, "https://well:8/under/_in"),
    ],
)
def test_the_host_may_be_typed_in_any_usual_way(host, port, url):
    assert client.Server(host, port, None, 1, 1).url == url


@pytest.mark.parametrize(("host", "token"), [("", None), ("ftp://x", None), ("x", "a\nb: c")])
def test_a_wrong_host_or_token_is_refused(host, token):
    with pytest.raises(UsageError):
        client.Server(host, None, token, 1, 1)
