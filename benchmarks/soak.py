"""Kill the daemon or its workers at random moments, while files arrive and commands write."""

import argparse
import hashlib
import io
import os
import random
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, verdict
from memex import Memex
from tests.support.scans import image_file, text_pdf

SETTINGS = "[watch]\nsettle = 0.05\ngrace = 0.3\nscan_interval = 0.5\n"
FAULTS = ("lost", "doubled", "not read", "lost edits", "failed commands", "orphans", "leftovers")


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._home, self._seed = folder, folder / "home", seed
        # Every process that descends from the run inherits this.
        self._environment = os.environ | {"SOAK_RUN": str(folder)}
        self._stop = threading.Event()
        # The name and the word of each document that has to be there, by id.
        self.expected: dict[str, tuple[str, str]] = {}
        self.tags: list[tuple[str, str]] = []
        self.kills: Counter[str] = Counter()
        self.faults: dict[str, list[str]] = {name: [] for name in (*FAULTS, "verify")}

    def run(self, kills: int) -> None:
        (self._home / "inbox").mkdir(parents=True)
        (self._home / "memex.toml").write_text(SETTINGS)
        with ThreadPoolExecutor() as threads, open(self._folder / "daemon.log", "w") as self._log:
            jobs = [threads.submit(self._drop_files), threads.submit(self._give_commands)]
            try:
                self._kill(kills)
            finally:
                self._stop.set()
            for job in jobs:
                job.result()
        self._command("watch", "--once")
        self._judge()

    def _kill(self, kills: int) -> None:
        luck = random.Random(self._seed)
        while self.kills.total() < kills:
            command, log = [MEMEX, "--home", self._home, "watch"], self._log
            with psutil.Popen(command, env=self._environment, stdout=log, stderr=log) as daemon:
                try:
                    while self.kills.total() < kills - 1:
                        time.sleep(luck.uniform(0.05, 2.0))
                        if daemon.poll() is not None:
                            self.faults["failed commands"].append("The daemon ended by itself.")
                            break
                        if luck.random() < 0.5 or not (workers := daemon.children()):
                            break
                        with suppress(psutil.NoSuchProcess):
                            luck.choice(workers).kill()
                            self.kills["worker"] += 1
                finally:
                    self._end(daemon)
            self.kills["daemon"] += 1

    def _end(self, daemon: psutil.Popen) -> None:
        descendants = []
        with suppress(psutil.NoSuchProcess):
            descendants = daemon.children(recursive=True)
            daemon.kill()
        deadline = time.monotonic() + 5
        while (living := list(filter(_is_alive, descendants))) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.faults["orphans"] += map(str, living)

    def _drop_files(self) -> None:
        luck, number = random.Random(self._seed + 1), 0
        while not self._stop.wait(luck.uniform(0, 0.4)):
            for _ in range(luck.choice([1, 1, 1, 2, 12])):
                name, content = self._new_file(f"drop{(number := number + 1)}x", luck)
                # In place or by a rename, as programs do either.
                draft = self._home / "inbox" / luck.choice([name, f"{name}.part"])
                draft.write_bytes(content)
                if draft.name != name:
                    draft.rename(draft.with_name(name))

    def _new_file(self, word: str, luck: random.Random) -> tuple[str, bytes]:
        (kind,) = luck.choices(["txt", "pdf", "zip", "png"], [80, 10, 8, 2])
        text = f"The harbour office confirms the arrival of {word} this morning."
        if kind == "zip":
            with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
                for inner in (f"{word}{letter}" for letter in "abc"):
                    archive.writestr(*self._expect(f"{inner}.txt", inner.encode(), inner))
            return self._expect(f"{word}.zip", file.getvalue(), f"name:{word}.zip")
        if kind == "png":
            return self._expect(f"{word}.png", image_file(text), f"name:{word}.png harbour")
        content = text_pdf(text) if kind == "pdf" else text.encode() + b" More words." * 500
        return self._expect(f"{word}.{kind}", content, f"{word} harbour")

    def _expect(self, name: str, content: bytes, query: str) -> tuple[str, bytes]:
        self.expected[hashlib.sha256(content).hexdigest()] = name, query
        return name, content

    def _give_commands(self) -> None:
        luck, number = random.Random(self._seed + 2), 0
        while not self._stop.wait(0.3):
            name, content = self._new_file(f"added{(number := number + 1)}x", luck)
            (self._folder / name).write_bytes(content)
            self._command("add", self._folder / name)
            # On documents that the daemon may be reading just now.
            with Memex(self._home) as memex:
                newest = memex.search("", sort="added", limit=3).hits
            for hit in newest:
                self._command("tag", hit.id, tag := f"tag{len(self.tags)}")
                self.tags.append((hit.id, tag))

    def _command(self, *arguments: str | Path) -> None:
        command = [MEMEX, "--home", self._home, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        if done.returncode:
            self.faults["failed commands"].append(f"{arguments}: {done.stderr}")

    def _judge(self) -> None:
        faults, home = self.faults, self._home
        left = [*home.glob("staging/*"), *home.glob("inbox/*"), *home.glob("processed/.*")]
        faults["leftovers"] += map(str, left)
        for process in psutil.process_iter(["environ", "cmdline"]):
            if (process.info["environ"] or {}).get("SOAK_RUN") == str(self._folder):
                faults["orphans"].append(" ".join(process.info["cmdline"]))
        with Memex(home) as memex:
            faults["verify"] += map(str, memex.verify().findings)
            stored = {each.id: each for each in memex.store.catalog.all()}
            faults["doubled"] += (stored[id].file_name for id in stored if id not in self.expected)
            for id, (name, query) in self.expected.items():
                document = stored.get(id)
                if not document or not document.visible or document.file_name != name:
                    faults["lost"].append(name)
                elif len(document.sources) > 1:
                    faults["doubled"].append(name)
                elif document.status != "ok" or memex.select(query).count(id) != 1:
                    faults["not read"].append(f"{name}: {document.status}, {document.reason}")
            faults["lost edits"] += (tag for id, tag in self.tags if tag not in stored[id].tags)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    soak = Soak(corpus.fresh("soak"), options.seed)
    soak.run(options.kills)
    title = (
        f"Soak: {soak.kills['daemon']} kills of the daemon and {soak.kills['worker']} of workers,"
        f" {len(soak.expected):,} documents, {len(soak.tags)} tag commands"
    )
    rows = [
        (name, len(found), verdict(not found), *found[:1]) for name, found in soak.faults.items()
    ]
    print_table(title, ("Fault", "Count", "Goal of none"), rows)
    sys.exit(any(soak.faults.values()))


if __name__ == "__main__":
    main()
