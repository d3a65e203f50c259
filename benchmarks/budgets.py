"""What a person waits for, and what the idle daemon costs, on a home with 3,000 notes."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, timed, verdict
from memex import Memex
from memex.workers.idle import IDLE_SECONDS
from tests.support.scans import ENGLISH, scan, scanned_pdf

QUERIES = ("kernel", "memroy barier", "intterupt handl", '"device tree" binding', "usb type:text")
DROPS = 3
IDLE_WATCH_SECONDS = 30


@contextmanager
def daemon(home: Path, command: str) -> Iterator[psutil.Process]:
    arguments = [MEMEX, "--home", home, command]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, **quiet) as process:
        try:
            process.stdout.readline()
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def drop_latency(memex: Memex, word: str) -> float:
    began = time.perf_counter()
    (memex.home.inbox / f"{word}.md").write_text(f"# A note\n\nAbout the {word} and so on.\n")
    while not memex.search(word, exact=True).total:
        assert time.perf_counter() - began < 30, "the note never showed"
        time.sleep(0.02)
    return time.perf_counter() - began


def cold_drops(memex: Memex, label: str) -> float:
    """The worst of several drops, each after the idle workers have exited."""
    latencies = []
    for number in range(DROPS):
        time.sleep(IDLE_SECONDS + 1)
        latencies.append(drop_latency(memex, f"{label}{number}x"))
    return max(latencies)


def idle_cost(process: psutil.Process) -> tuple[float, float]:
    """Resident megabytes, and the percentage of a core."""
    time.sleep(IDLE_SECONDS + 1)
    before = sum(process.cpu_times()[:4])
    time.sleep(IDLE_WATCH_SECONDS)
    share = (sum(process.cpu_times()[:4]) - before) / IDLE_WATCH_SECONDS
    memory = sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return memory / 1e6, 100 * share


def main() -> None:
    home = corpus.fresh("home")
    (home / "memex.toml").write_text("[web]\nport = 0\n")
    timed([MEMEX, "--home", home, "add", corpus.sample("txt", 3000)])
    searches = [timed([MEMEX, "--home", home, "search", query])[0] for query in QUERIES * 3]
    long_scan = scanned_pdf(*[scan(" ".join([ENGLISH] * 6))] * 400)
    rows = [
        ("`memex search`, whole process, median", statistics.median(searches), 0.3, "s"),
        ("`memex search`, whole process, worst", max(searches), 0.3, "s"),
    ]
    with Memex(home) as memex:
        with daemon(home, "watch") as process:
            drop_latency(memex, "firstword")
            memory, share = idle_cost(process)
        rows += [("Idle `memex watch`", memory, 100, "MB"), ("Idle `memex watch`", share, 1, "%")]
        with daemon(home, "serve") as process:
            rows.append(("Dropped note searchable", cold_drops(memex, "calm"), 1, "s"))
            memory, share = idle_cost(process)
            rows += [
                ("Idle `memex serve`", memory, 100, "MB"),
                ("Idle `memex serve`", share, 1, "%"),
            ]
            (memex.home.inbox / "long-scan.pdf").write_bytes(long_scan)
            rows.append(("The same during a long scan", cold_drops(memex, "busy"), 1, "s"))
            assert memex.status().pending == 1, "the scan was not being read all along"
    print_table(
        "Budgets",
        ("What", "Measured", "Budget", ""),
        (
            (what, f"{value:.2f} {unit}", f"{budget} {unit}", verdict(value < budget))
            for what, value, budget, unit in rows
        ),
    )


if __name__ == "__main__":
    main()
