"""The search API against Meilisearch's own, on 20,000 documents: `python -m benchmarks.web`.

The documents are real manuals, cut into pieces. A query is two or three words of one document,
one of them with a typo of a kind that Meilisearch forgives. Both servers give 20 hits with marked
snippets and five facets over a kept loopback connection, and take turns query by query.
The indexes are built once, and kept.
"""

import argparse
import json
import os
import random
import re
import shutil
import socket
import statistics
import string
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import psutil

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, verdict
from memex import Memex
from memex.search.model import FACETS

DOCUMENTS = 20_000
CHARACTERS = 1_600
QUERIES = 500
WORK = corpus.WORK / "web"
_WORD = re.compile(r"\b[a-z]{5,}\b")


class Query(NamedTuple):
    text: str
    id: str


class Client:
    def __init__(self, port: int, token: str) -> None:
        self._connection = HTTPConnection("127.0.0.1", port)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def fetch(self, method: str, path: str, body: object = None) -> tuple[float, bytes]:
        """The milliseconds until the whole answer is there, and the answer."""
        content = None if body is None else json.dumps(body).encode()
        start = time.perf_counter()
        self._connection.request(method, path, content, self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        milliseconds = 1000 * (time.perf_counter() - start)
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {answer[:300]!r}")
        return milliseconds, answer


Search = Callable[[str], tuple[float, bytes]]


def pieces() -> Iterator[tuple[Path, int, str]]:
    seen = set()
    for path in corpus.documents("txt"):
        piece, number = "", 0
        for line in path.read_text(errors="replace").splitlines(keepends=True):
            piece += line
            if len(piece) >= CHARACTERS - 150:
                if piece not in seen:
                    seen.add(piece)
                    yield path, (number := number + 1), piece
                piece = ""


def build_memex() -> None:
    """Each piece is tagged with its manual's section, and has a seeded file time."""
    texts, chance = corpus.fresh("web/texts"), random.Random(1)
    for index, (path, number, piece) in enumerate(chance.sample(list(pieces()), DOCUMENTS)):
        file = texts / path.parent.name / f"{path.name.split('.')[0]}-{number}-{index}.txt"
        file.parent.mkdir(exist_ok=True)
        file.write_text(piece)
        os.utime(file, (mtime := chance.uniform(1.1e9, 1.75e9), mtime))
    with Memex(corpus.fresh("web/home")) as memex:
        memex.add(texts)
        sections: dict[str, list[str]] = {}
        for document in memex.with_status("ok"):
            section = Path(document["sources"][0]["path"]).parent.name
            sections.setdefault(section, []).append(document["_id"])
        for section, ids in sections.items():
            memex.tag(ids, add=[section])
    shutil.rmtree(texts)


def records() -> list[dict[str, Any]]:
    with Memex(WORK / "home") as memex:
        return [
            {"id": each["_id"], "title": each["title"], "text": memex.text(each["_id"])}
            | {"type": each["content_type"], "tag": each["tags"], "year": each["year"]}
            | {"author": each["authors"], "language": each["language"]}
            for each in sorted(memex.with_status("ok"), key=lambda each: each["_id"])
        ]


def build_meilisearch(client: Client, documents: list[dict[str, Any]]) -> None:
    settings = {"searchableAttributes": ["title", "text"], "filterableAttributes": FACETS}
    client.fetch("PATCH", "/indexes/texts/settings", settings)
    _, task = client.fetch("POST", "/indexes/texts/documents?primaryKey=id", documents)
    path = f"/tasks/{json.loads(task)['taskUid']}"
    while (state := json.loads(client.fetch("GET", path)[1]))["status"] != "succeeded":
        if state["status"] == "failed":
            raise RuntimeError(state["error"])
        time.sleep(1)


def queries(documents: list[dict[str, Any]], seed: int) -> list[Query]:
    """One of a document's five rarest words, and one or two others of it at random."""
    words = {each["id"]: sorted(set(_WORD.findall(each["text"]))) for each in documents}
    frequency = Counter(word for some in words.values() for word in some)
    chance, found = random.Random(seed), []
    for id in chance.sample([id for id, some in words.items() if len(some) >= 10], QUERIES):
        ranked = sorted(words[id], key=frequency.__getitem__)
        chosen = [chance.choice(ranked[:5]), *chance.sample(ranked[5:], chance.randint(1, 2))]
        chance.shuffle(chosen)
        at = chance.randrange(len(chosen))
        chosen[at] = mistyped(chosen[at], chance)
        found.append(Query(" ".join(chosen), id))
    return found


def mistyped(word: str, chance: random.Random) -> str:
    """Meilisearch needs five letters, and the first one right."""
    at, letter = chance.randrange(1, len(word) - 1), chance.choice(string.ascii_lowercase)
    head, this, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    middles = [letter + following, letter + this + following, following + this, following]
    typos = [head + middle + tail for middle in middles]
    return chance.choice([typo for typo in typos if typo != word and len(typo) >= 5])


@contextmanager
def running(command: list[object], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def meilisearch(program: str) -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--no-analytics", "--log-level", "OFF", "--http-addr", f"127.0.0.1:{port}"]
    key = os.urandom(16).hex()
    options = {"cwd": WORK / "meilisearch", "env": os.environ | {"MEILI_MASTER_KEY": key}}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running([*command, "--env", "production"], **options, **quiet) as process:
        while process.poll() is None and not psutil.Process(process.pid).net_connections():
            time.sleep(0.1)
        yield Client(port, key)


@contextmanager
def memex_serving(home: Path) -> Iterator[tuple[Client, psutil.Process]]:
    command = [MEMEX, "--home", home, "serve", "--port", 0]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        link = re.search(r":(\d+)/\?token=(\S+)", process.stdout.readline())
        yield Client(int(link[1]), link[2]), psutil.Process(process.pid)


def through_memex(client: Client) -> Search:
    return lambda text: client.fetch("GET", f"/api/search?{urlencode({'q': text})}&facets=true")


def through_meilisearch(client: Client, strategy: str) -> Search:
    request = {
        "limit": 20,
        "facets": FACETS,
        "matchingStrategy": strategy,
        "attributesToRetrieve": ["id", "title"],
        "attributesToCrop": ["text:30"],
        "attributesToHighlight": ["text"],
    }
    return lambda text: client.fetch("POST", "/indexes/texts/search", request | {"q": text})


def percentile(times: list[float], percent: int) -> float:
    return statistics.quantiles(times, n=100)[percent - 1]


def spread(times: list[float]) -> list[str]:
    return [
        f"{figure:.1f}" for figure in (percentile(times, 50), percentile(times, 95), max(times))
    ]


def compare(searches: dict[str, Search], warm_up: list[Query], asked: list[Query]) -> None:
    times: dict[str, list[float]] = {name: [] for name in searches}
    right: Counter[str] = Counter()
    for query in warm_up:
        for search in searches.values():
            search(query.text)
    for query in asked:
        for name, search in searches.items():
            milliseconds, answer = search(query.text)
            times[name].append(milliseconds)
            right[name] += query.id in [hit["id"] for hit in json.loads(answer)["hits"][:5]]
    print_table(
        f"{len(asked)} typo queries on {DOCUMENTS:,} documents",
        ("", "median, ms", "95th percentile, ms", "slowest, ms", "right in the top five"),
        ((name, *spread(times[name]), f"{right[name] / len(asked):.1%}") for name in searches),
    )
    ours, *others = searches
    print()
    for other in others:
        ratio = percentile(times[ours], 95) / percentile(times[other], 95)
        print(f"Against {other}: {ratio:.2f} of its 95th percentile ({verdict(ratio <= 0.5)}),")
        print(f"right at least as often ({verdict(right[ours] >= right[other])}).")


def while_ingesting(client: Client, home: Path, asked: list[Query]) -> None:
    """Ten searches a second or so, as from someone typing, until all that was dropped is in."""

    def documents() -> int:
        return int(json.loads(client.fetch("GET", "/api/status")[1])["documents"])

    rows, search, chance = [], through_memex(client), random.Random(1)
    for extension, number in (("txt", 3000), ("html", 1000), ("pdf", 100)):
        drop = shutil.copytree(corpus.sample(extension, number), home / f"drop-{extension}")
        distinct = len({path.read_bytes() for path in drop.iterdir()})
        goal, times = documents() + 0.97 * distinct, []
        drop.rename(home / "inbox" / extension)
        while len(times) % 10 or documents() < goal:
            times.append(search(chance.choice(asked).text)[0])
            time.sleep(0.05)
        is_met = percentile(times, 95) < 100
        rows.append((f"{number:,} .{extension} files", len(times), *spread(times), verdict(is_met)))
    headers = (
        "dropped",
        "queries",
        "median, ms",
        "95th percentile, ms",
        "slowest, ms",
        "under 100",
    )
    print_table("The same queries while an ingest runs", headers, rows)


def report_idle(process: psutil.Process, when: str) -> None:
    before = sum(process.cpu_times()[:2])
    time.sleep(10)
    share = (sum(process.cpu_times()[:2]) - before) / 10
    print(f"\nIdle {when}: {process.memory_info().rss / 1e6:.0f} MB, {share:.1%} of a core.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meilisearch", default="meilisearch", help="the program")
    parser.add_argument("--seed", type=int, default=1, help="of the queries")
    parser.add_argument("--only", choices=("build", "compare", "ingest"))
    options = parser.parse_args()
    built = WORK / "built"
    if not built.exists():
        build_memex()
        corpus.fresh("web/meilisearch")
        with meilisearch(options.meilisearch) as peer:
            build_meilisearch(peer, records())
        built.touch()
    documents = records()
    asked, warm_up = queries(documents, options.seed), queries(documents, -1000)[:100]
    if options.only in (None, "compare"):
        with (
            meilisearch(options.meilisearch) as peer,
            memex_serving(WORK / "home") as (own, daemon),
        ):
            searches = {
                "memex": through_memex(own),
                "Meilisearch": through_meilisearch(peer, "last"),
                "Meilisearch, all words required": through_meilisearch(peer, "all"),
            }
            compare(searches, warm_up, asked)
            report_idle(daemon, "after those searches")
    if options.only in (None, "ingest"):
        home = shutil.copytree(WORK / "home", corpus.fresh("web/copy") / "home")
        os.sync()
        with memex_serving(home) as (own, _):
            while_ingesting(own, home, asked)
        shutil.rmtree(home)


if __name__ == "__main__":
    main()
