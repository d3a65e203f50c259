"""`memex add` against Recoll's `recollindex`, each from nothing until searchable."""

import json
import statistics
from pathlib import Path

from benchmarks import corpus
from benchmarks.report import MEMEX, print_table, timed, verdict

SETS = (("3,000 notes", "txt", 3000), ("1,000 web pages", "html", 1000), ("100 PDFs", "pdf", 100))
ROUNDS = 3
# Recoll turns its threads off on two cores unless told otherwise.
RECOLL_THREADS = "thrQSizes = 2 2 2\nthrTCounts = 2 2 1\n"


def time_memex(folder: Path, count: int) -> float:
    home = corpus.fresh("home")
    seconds, output = timed([MEMEX, "--home", home, "add", folder, "--json"])
    report = json.loads(output)
    status = json.loads(timed([MEMEX, "--home", home, "status", "--json"])[1])
    assert report["added"] + report["duplicates"] == count, report["errors"]
    assert not report["unread"] and not status["followers"]["embedded"]["lag"], report["unread"]
    return seconds


def time_recoll(folder: Path, count: int) -> float:
    config = corpus.fresh("recoll")
    (config / "recoll.conf").write_text(f"topdirs = {folder}\nloglevel = 1\n{RECOLL_THREADS}")
    seconds, _ = timed(["recollindex", "-c", config])
    _, found = timed(["recollq", "-c", config, "-b", "-n", "0-10000", f"dir:{folder}"])
    assert len(found.splitlines()) >= 0.95 * count, "Recoll left files out"
    return seconds


def main() -> None:
    rows = []
    for name, extension, count in SETS:
        folder = corpus.sample(extension, count)
        rounds = [(time_memex(folder, count), time_recoll(folder, count)) for _ in range(ROUNDS)]
        memex, recoll = map(statistics.median, zip(*rounds, strict=True))
        size = sum(path.stat().st_size for path in folder.iterdir())
        ratio = recoll / memex
        figures = (f"{size / 1e6:.0f} MB", f"{memex:.2f} s", f"{recoll:.2f} s", f"{ratio:.1f}x")
        rows.append((name, *figures, verdict(ratio >= 2)))
    headers = ("Input", "Size", "memex", "Recoll", "Ratio", "Goal of 2x")
    print_table(f"Ingest, median of {ROUNDS} alternating runs", headers, rows)


if __name__ == "__main__":
    main()
