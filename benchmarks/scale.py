"""One 5 GB file of each of three kinds, and a home of 10,000 documents against one of 100,000."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tarfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, timed, verdict
from memex import Memex

LARGE_BYTES, MEMORY_GOAL_MB = 5 * 10**9, 500
SIZES = (10_000, 100_000)
FILL_STEP, ROUNDS, ROUND_NOTES = 10_000, 3, 3_000
FIRST_PAGE = ("--limit", "50")
QUICK_COMMANDS = (
    ("status",),
    ("view", "by_date", "--no-reduce", "--include-docs", *FIRST_PAGE),
    ("view", "by_date", "--group-level", "1", *FIRST_PAGE),
    ("view", "by_name", "--group-level", "1", *FIRST_PAGE),
    ("view", "by_type"),
    ("search", "memroy barier"),
)


def write_large(path: Path, block: bytes, header: bytes = b"") -> Path:
    with open(path, "wb") as file:
        file.write(header)
        for start in range(0, LARGE_BYTES, len(block)):
            file.write(block[: LARGE_BYTES - start])
        # A tar ends in empty blocks.
        file.write(bytes(1024 if header else 0))
    return path


def large_files(folder: Path) -> Iterator[tuple[str, Path]]:
    """One at a time, to spare the disk."""
    noise = random.Random(1).randbytes(8 << 20)
    yield "Random bytes", write_large(folder / "disk.img", noise)
    member = tarfile.TarInfo("disk.img")
    member.size = LARGE_BYTES
    yield "A tar of those", write_large(folder / "backup.tar", noise, member.tobuf())
    prose = b"".join(path.read_bytes() for path in corpus.documents("txt"))
    yield "Text", write_large(folder / "manuals.txt", prose)


def peak_memory(command: list[object]) -> float:
    """The most megabytes that a command and its workers had resident together."""
    peak = 0
    with psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = (process, *process.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.01)
    assert process.returncode == 0
    return peak / 1e6


def memory() -> None:
    rows = []
    for kind, path in large_files(corpus.fresh("scale-file")):
        home = corpus.fresh("scale-home")
        (home / "inbox").mkdir()
        path.rename(home / "inbox" / path.name)
        peak = peak_memory([MEMEX, "--home", home, "watch", "--once"])
        with Memex(home) as memex:
            status = memex.status()
        assert status.bytes >= LARGE_BYTES and not (status.pending or status.failed), status
        shutil.rmtree(home)
        rows.append((kind, f"{peak:.0f} MB", verdict(peak < MEMORY_GOAL_MB)))
    headers = ("Content", "Peak of all processes", f"Goal of {MEMORY_GOAL_MB} MB")
    print_table("A 5 GB file through the inbox", headers, rows)


class Notes:
    """As many different notes as asked for: pieces of the manuals under a numbered heading."""

    def __init__(self) -> None:
        self._pieces = list(corpus.windows(1))

    def folder(self, first: int, count: int) -> Path:
        folder, chance = corpus.fresh("scale-notes"), random.Random(first)
        for number in range(first, first + count):
            heading = f"Note {number}, reference {chance.getrandbits(40):x}\n\n"
            (path := folder / f"note-{number}.txt").write_text(
                heading + chance.choice(self._pieces)
            )
            os.utime(path, (mtime := chance.uniform(1.1e9, 1.75e9), mtime))
        return folder


def home_of(size: int) -> Path:
    return corpus.WORK / f"scale-{size}"


def fill() -> None:
    """Goes on where an interrupted run left off."""
    notes = Notes()
    for size in SIZES:
        with Memex(home_of(size)) as memex:
            while (held := memex.status().documents) < size:
                memex.add(notes.folder(held - held % FILL_STEP, FILL_STEP))
            memex.sync()
        (home_of(size) / "memex.toml").write_text("[web]\nport = 0\n")


def time_per_note(home: Path, folder: Path) -> float:
    seconds, output = timed([MEMEX, "--home", home, "add", folder, "--json"])
    assert json.loads(output)["added"] == ROUND_NOTES
    return seconds / ROUND_NOTES


def time_start(home: Path, command: str) -> float:
    began = time.perf_counter()
    with subprocess.Popen([MEMEX, "--home", home, command], stdout=subprocess.PIPE) as process:
        try:
            assert any(b"Ctrl-C" in line for line in process.stdout), "the daemon did not start"
            return time.perf_counter() - began
        finally:
            process.terminate()


def time_command(home: Path, *arguments: str) -> float:
    return timed([MEMEX, "--home", home, *arguments])[0]


def growth() -> None:
    fill()
    notes, homes, rows = Notes(), list(map(home_of, SIZES)), []
    starts = [(time_start, (command,)) for command in ("watch", "serve")]
    for measure, arguments in (*starts, *((time_command, each) for each in QUICK_COMMANDS)):
        rounds = [[measure(home, *arguments) for home in homes] for _ in range(ROUNDS)]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        what = f"`memex {' '.join(arguments)}`{', until ready' if measure is time_start else ''}"
        rows.append((what, f"{small:.2f} s", f"{large:.2f} s", "1 s", verdict(large < 1)))
    firsts = (max(SIZES) + number * ROUND_NOTES for number in range(ROUNDS))
    folders = (notes.folder(first, ROUND_NOTES) for first in firsts)
    rounds = [[time_per_note(home, folder) for home in homes] for folder in folders]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    figures = f"{small * 1e3:.2f} ms", f"{large * 1e3:.2f} ms ({large / small - 1:+.0%})"
    what = f"`memex add` of {ROUND_NOTES:,} more notes, for each"
    rows.append((what, *figures, "+30%", verdict(large < 1.3 * small)))
    headers = ("What", *(f"{size:,} documents" for size in SIZES), "Goal", "")
    print_table(f"Scale, median of {ROUNDS} alternating runs of whole processes", headers, rows)
    for folder in (*homes, corpus.WORK / "scale-notes"):
        shutil.rmtree(folder)


def main() -> None:
    parts = {part.__name__: part for part in (memory, fill, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="`fill` only prepares the homes of `growth`")
    only = parser.parse_args().only
    for part in [parts[only]] if only else [memory, growth]:
        part()


if __name__ == "__main__":
    main()
