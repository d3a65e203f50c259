"""Ingest into the full stack, until searchable in Meilisearch, against a plain loop.

The loop is that of the article that memex grew from. For each file it hashes and stages it, asks
Tika for the metadata and for the text, runs `file` and rsync, and writes to CouchDB with curl. At
its end it loads all texts into Meilisearch at once.
"""

import hashlib
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
import uuid
from datetime import date
from pathlib import Path

import requests
import tomli_w
from PIL import ImageFont

from benchmarks import corpus, ocr
from benchmarks.report import MEMEX, print_table, timed, verdict
from memex.config import Home
from memex.stack import Stack

ROUNDS = 3
# How many real files of each kind. The PDFs are those below 500 kB.
MIX = {"txt": 100, "html": 60, "pdf": 15}
SCANS = 2
FULL_STACK = Path(__file__).resolve().parents[1] / "config/full-stack.toml"


def mixed_files(seed: int) -> Path:
    folder, chance = corpus.fresh("stack-files"), random.Random(seed)
    for extension, count in MIX.items():
        files = [path for path in corpus.documents(extension) if path.stat().st_size < 500_000]
        distinct = {hashlib.sha256(path.read_bytes()).digest(): path for path in files}
        for number, path in enumerate(chance.sample(list(distinct.values()), count)):
            shutil.copyfile(path, folder / f"{number}-{path.name}")
    prose = ocr.paragraphs(corpus.root() / "usr/share/debian-reference", "eng")
    font = ImageFont.truetype("DejaVuSans.ttf", 11 * ocr.DPI / 72)
    for number in range(SCANS):
        page = ocr.scanned(ocr.typeset(chance.sample(prose, 100), font)[0], chance)
        page.save(folder / f"scan-{number}.jpg", quality=85, dpi=(ocr.DPI, ocr.DPI))
    return folder


class Servers:
    """One database and one index on the running servers."""

    def __init__(self, stack: Stack) -> None:
        self.name = f"run-{uuid.uuid4().hex}"
        self.folders = [server.folder for server in stack.servers()]
        self.settings = {server.name: server.settings() for server in stack.servers()}
        self.database = f"{stack.status(secrets=True)['couchdb']['url']}/{self.name}"

    def meilisearch(self, method: str, path: str, body: object = None) -> dict:
        server = self.settings["meilisearch"]
        login = {"Authorization": f"Bearer {server['key']}"}
        reply = requests.request(method, f"{server['url']}/{path}", json=body, headers=login)
        reply.raise_for_status()
        return reply.json()

    def check(self, count: int) -> None:
        """Every file has arrived in both."""
        ids = [row["id"] for row in requests.get(f"{self.database}/_all_docs").json()["rows"]]
        assert sum(len(id) == 64 for id in ids) == count
        assert self.meilisearch("GET", f"indexes/{self.name}/stats")["numberOfDocuments"] >= count
        assert self.meilisearch("POST", f"indexes/{self.name}/search", {"q": "kernal"})["hits"]


def output_of(*command: object) -> bytes:
    return subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout


def amplify(file: Path, servers: Servers, processed: Path) -> dict[str, object]:
    """One turn of the loop. Gives the document with its text."""
    id, tika = hashlib.sha256(file.read_bytes()).hexdigest(), servers.settings["tika"]["url"]
    with tempfile.TemporaryDirectory(dir=processed.parent) as staging:
        staged = Path(shutil.copyfile(file, Path(staging, id)))
        upload = ("curl", "-s", "-T", staged, "-H")
        metadata = output_of(*upload, "Accept: application/json", f"{tika}/meta")
        text = output_of(*upload, "Accept: text/plain", f"{tika}/tika")
        day = date.fromtimestamp(file.stat().st_ctime)
        document = {
            "year": day.year,
            "month": day.month,
            "day": day.day,
            "content_type": json.loads(metadata)["Content-Type"],
            "file_name": file.name,
            "file_type": output_of("file", "-b", staged).decode().strip(),
        }
        staged.with_suffix(".metadata").write_bytes(metadata)
        staged.with_suffix(".txt").write_bytes(text)
        (stored := staged.with_suffix(".couchdb.json")).write_text(json.dumps(document))
        output_of("rsync", "-rtza", f"{staging}/", processed)
        output_of("curl", "-sf", "-X", "PUT", f"{servers.database}/{id}", "--data", f"@{stored}")
    file.unlink()
    return {"id": id, **document, "text": text.decode()}


def time_loop(files: Path, servers: Servers) -> float:
    home = corpus.fresh("stack-home")
    shutil.copytree(files, home / "inbox")
    requests.put(servers.database).raise_for_status()
    os.sync()
    start = time.perf_counter()
    documents = [amplify(file, servers, home / "processed") for file in (home / "inbox").iterdir()]
    path = f"indexes/{servers.name}/documents?primaryKey=id"
    task = f"tasks/{servers.meilisearch('POST', path, documents)['taskUid']}"
    while (status := servers.meilisearch("GET", task)["status"]) in ("enqueued", "processing"):
        time.sleep(0.02)
    assert status == "succeeded"
    return time.perf_counter() - start


def time_memex(files: Path, servers: Servers, full_stack: bool) -> float:
    home = Home(corpus.fresh("stack-home"))
    if full_stack:
        shutil.copyfile(FULL_STACK, home.settings_file)
    settings = servers.settings
    settings["couchdb"]["database"] = settings["meilisearch"]["index"] = servers.name
    home.stack.mkdir()
    for folder in servers.folders:
        (home.stack / folder.name).symlink_to(folder)
    home.stack_settings_file.write_text(tomli_w.dumps(settings))
    shutil.copytree(files, home.inbox, dirs_exist_ok=True)
    seconds, _ = timed([MEMEX, "--home", home.path, "watch", "--once"])
    status = json.loads(timed([MEMEX, "--home", home.path, "status", "--json"])[1])
    assert not (status["pending"] or status["failed"] or any(home.inbox.iterdir())), status
    assert not any(each["lag"] for each in status["followers"].values()), status
    return seconds


def main() -> None:
    ways = {
        "The loop": time_loop,
        "memex, default readers": lambda *given: time_memex(*given, full_stack=False),
        "memex, `full-stack.toml`": lambda *given: time_memex(*given, full_stack=True),
    }
    files = mixed_files(seed=1)
    sizes = [path.stat().st_size for path in files.iterdir()]
    times: dict[str, list[float]] = {name: [] for name in ways}
    stack = Stack(Home(corpus.fresh("stack-servers")))
    with stack.running(with_tika=True):
        # Java is slow until it has warmed up, which no contender should pay for.
        time_memex(files, Servers(stack), full_stack=True)
        for _ in range(ROUNDS):
            for name, way in ways.items():
                times[name].append(way(files, servers := Servers(stack)))
                servers.check(len(sizes))
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    loop = medians.pop("The loop")
    rows = [
        (name, f"{ours:.1f} s", f"{loop:.1f} s", f"{loop / ours:.1f}x", verdict(loop / ours >= 5))
        for name, ours in medians.items()
    ]
    title = f"{len(sizes)} mixed files, {sum(sizes) / 1e6:.0f} MB, median of {ROUNDS} rounds"
    print_table(title, ("Settings", "memex", "The loop", "Ratio", "Goal of 5x"), rows)


if __name__ == "__main__":
    main()
