"""The search API against Meilisearch's own, on 20,000 documents: `python -m benchmarks.web`.

The documents are cut from real manuals, in two sizes. A short one is a piece of about 1,500
characters. A long one, nearer to real papers, also has the next three pieces of its manual, so
long ones overlap. A query is two or three words of one document, one of them with a typo of a kind
that Meilisearch forgives. Both servers give 20 hits with marked snippets and five facets over a
kept loopback connection, and take turns query by query. The indexes are built once, and kept.
"""

import argparse
import json
import os
import random
import re
import shutil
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
from memex.stack.meilisearch import MeilisearchServer

DOCUMENTS = 20_000
PIECES = {"short": 1, "long": 4}
QUERIES = 500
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
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        start = time.perf_counter()
        self._connection.request(method, path, content, self._headers)
        response = self._connection.getresponse()
        answer = response.read()
        milliseconds = 1000 * (time.perf_counter() - start)
        if response.status >= 300:
            raise RuntimeError(f"{path}: {response.status} {answer[:300]!r}")
        return milliseconds, answer


Search = Callable[[str], tuple[float, bytes]]


def build_memex(size: str) -> None:
    """Each document is tagged with its manual's section, and has a seeded file time."""
    texts = corpus.cut(f"web-{size}/texts", DOCUMENTS, PIECES[size])
    with Memex(corpus.fresh(f"web-{size}/home")) as memex:
        memex.add(texts)
        sections: dict[str, list[str]] = {}
        for document in memex.with_status("ok"):
            section = Path(document["sources"][0]["path"]).parent.name
            sections.setdefault(section, []).append(document["_id"])
        for section, ids in sections.items():
            memex.tag(ids, add=[section])
    shutil.rmtree(texts)


def records(home: Path) -> list[dict[str, Any]]:
    with Memex(home) as memex:
        return [
            {"id": each["_id"], "title": each["title"], "text": memex.text(each["_id"])}
            | {"type": each["content_type"], "tag": each["tags"], "year": each["year"]}
            | {"author": each["authors"], "language": each["language"]}
            for each in sorted(memex.with_status("ok"), key=lambda each: each["_id"])
        ]


def build_meilisearch(client: Client, documents: list[dict[str, Any]]) -> None:
    settings = {"searchableAttributes": ["title", "text"], "filterableAttributes": FACETS}
    client.fetch("PATCH", "/indexes/texts/settings", settings)
    for start in range(0, len(documents), 5000):
        batch = documents[start : start + 5000]
        _, task = client.fetch("POST", "/indexes/texts/documents?primaryKey=id", batch)
    path = f"/tasks/{json.loads(task)['taskUid']}"
    while (state := json.loads(client.fetch("GET", path)[1]))["status"] != "succeeded":
        if state["status"] == "failed":
            raise RuntimeError(state["error"])
        time.sleep(1)
    stats = json.loads(client.fetch("GET", "/indexes/texts/stats")[1])
    if stats["numberOfDocuments"] != len(documents):
        raise RuntimeError(f"Meilisearch lost documents: {stats}")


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
def meilisearch(folder: Path) -> Iterator[Client]:
    server = MeilisearchServer(folder)
    server.start()
    try:
        yield Client(server.port, server.secret)
    finally:
        server.stop()


@contextmanager
def memex_serving(home: Path) -> Iterator[tuple[Client, psutil.Process]]:
    command = [MEMEX, "--home", home, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            link = re.search(r":(\d+)/\?token=(\S+)", process.stdout.readline().decode())
            yield Client(int(link[1]), link[2]), psutil.Process(process.pid)
        finally:
            process.terminate()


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
        f"{len(asked)} typo queries",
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
    """Searches, with 20 ms between them, until all that was dropped is in."""

    def status() -> dict[str, Any]:
        return dict(json.loads(client.fetch("GET", "/api/status")[1]))

    def is_done(expected: float) -> bool:
        now = status()
        is_busy = now["backlog"]["files"] or now["followers"]["embedded"]["lag"]
        return now["documents"] > expected and not is_busy

    rows, search, chance = [], through_memex(client), random.Random(1)
    search("warm up")
    for extension, number in (("txt", 3000), ("html", 1000), ("pdf", 100)):
        drop = shutil.copytree(corpus.sample(extension, number), home / f"drop-{extension}")
        before, times = status()["documents"], []
        drop.rename(home / "inbox" / extension)
        while len(times) % 10 or not is_done(before + number / 2):
            times.append(search(chance.choice(asked).text)[0])
            time.sleep(0.02)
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


def report_idle(process: psutil.Process) -> None:
    before = sum(process.cpu_times()[:2])
    time.sleep(10)
    share = (sum(process.cpu_times()[:2]) - before) / 10
    memory = process.memory_info()
    print(f"\nIdle afterwards: {share:.1%} of a core and {memory.rss / 1e6:.0f} MB,", end=" ")
    print(f"of which {memory.shared / 1e6:.0f} MB are mapped files.")


def measure(size: str, seed: int, only: str | None) -> None:
    folder = corpus.WORK / f"web-{size}"
    home = folder / "home"
    if not (folder / "built").exists():
        build_memex(size)
        with meilisearch(corpus.fresh(f"web-{size}/meilisearch")) as peer:
            build_meilisearch(peer, records(home))
        (folder / "built").touch()
    documents = records(home)
    asked, warm_up = queries(documents, seed), queries(documents, 0)[:100]
    mean = statistics.mean(len(each["text"]) for each in documents)
    print(f"\n## {len(documents):,} {size} documents, of {mean:,.0f} characters on average")
    if only in (None, "compare"):
        with meilisearch(folder / "meilisearch") as peer, memex_serving(home) as (own, daemon):
            searches = {
                "memex": through_memex(own),
                "Meilisearch": through_meilisearch(peer, "last"),
                "Meilisearch, all words required": through_meilisearch(peer, "all"),
            }
            compare(searches, warm_up, asked)
            report_idle(daemon)
    if only in (None, "ingest"):
        copy = shutil.copytree(home, corpus.fresh("web-copy") / "home")
        os.sync()
        with memex_serving(copy) as (own, _):
            while_ingesting(own, copy, asked)
        shutil.rmtree(copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=PIECES)
    parser.add_argument("--seed", type=int, default=1, help="of the queries")
    parser.add_argument("--only", choices=("build", "compare", "ingest"))
    options = parser.parse_args()
    for size in [options.size] if options.size else PIECES:
        measure(size, options.seed, options.only)


if __name__ == "__main__":
    main()
