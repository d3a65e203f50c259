"""A million triples into memex, beside rdflib's parser and Oxigraph's bulk load.

Run `python -m benchmarks.loader [--triples N] [--scattered]`. Each figure is a whole process.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import psutil

from benchmarks.report import MEMEX, print_table, timed, verdict

_PER_SUBJECT = 10
_XSD = "http://www.w3.org/2001/XMLSchema#"
_RDFLIB = "import rdflib, sys; rdflib.Graph().parse(sys.argv[1], format='nt')"
_OXIGRAPH = """import pyoxigraph as ox, sys
store = ox.Store(sys.argv[2])
store.bulk_load(path=sys.argv[1], format=ox.RdfFormat.N_TRIPLES)
store.flush()"""


def catalogue(subjects: int) -> Iterator[str]:
    """Books with texts, typed values and references. Word frequencies follow Zipf's law."""
    chance = random.Random(1)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(50_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(count: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=count))

    for number in range(subjects):
        day = f"{chance.randint(1900, 2025)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        values = {
            "title": f'"{text(4)}"@en',
            "description": f'"{text(12)}"',
            "creator": f'"{text(2).title()}"',
            "publisher": f'"{text(1).title()}"',
            "identifier": f'"shelf{number}"',
            "issued": f'"{day}"^^<{_XSD}date>',
            "extent": f'"{chance.randint(10, 900)}"^^<{_XSD}integer>',
            "references": f"<http://example.org/book/{chance.randrange(subjects)}>",
            "subject": f"<http://example.org/topic/{chance.randrange(500)}>",
        }
        start = f"<http://example.org/book/{number}> <http://"
        yield f"{start}www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://schema.org/Book> .\n"
        yield from (f"{start}purl.org/dc/terms/{name}> {v} .\n" for name, v in values.items())


def measured(*command: object) -> tuple[float, int, str]:
    """Wall seconds, the peak of resident memory in MB (of child processes too), and the output."""
    os.sync()
    peak, start = 0, time.perf_counter()
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
    if process.returncode:
        sys.exit(f"{command[0]} failed ({process.returncode}).")
    return time.perf_counter() - start, peak >> 20, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, default=1_000_000)
    parser.add_argument("--scattered", action="store_true", help="shuffle the lines")
    options = parser.parse_args()
    subjects = options.triples // _PER_SUBJECT
    with tempfile.TemporaryDirectory() as scratch:
        data, home = Path(scratch, "books.nt"), ("--home", Path(scratch, "home"))
        lines = list(catalogue(subjects))
        if options.scattered:
            random.Random(2).shuffle(lines)
        data.write_text("".join(lines))
        load = (MEMEX, *home, "ingest", "--file", data, "--json")
        runs = {
            "memex ingest": measured(*load),
            "memex ingest, the same again": measured(*load),
            "rdflib, parsing only": measured(sys.executable, "-c", _RDFLIB, data),
            "Oxigraph bulk_load": measured(sys.executable, "-c", _OXIGRAPH, data, f"{scratch}/ox"),
        }
        first, again, rdflib, oxigraph = runs.values()
        _, found = timed([MEMEX, *home, "search", f'"shelf{subjects - 1}"', "--json"])
    counts = (json.loads(first[2])["ingested"], json.loads(again[2])["unchanged"])
    if counts != (subjects, subjects) or json.loads(found)["total"] != 1:
        sys.exit(f"The load is not whole: {counts}, {found}")
    print_table(
        f"{len(lines):,} triples about {subjects:,} subjects",
        ("", "Seconds", "Triples a second", "Peak MB"),
        ((name, f"{s:.1f}", f"{len(lines) / s:,.0f}", mb) for name, (s, mb, _) in runs.items()),
    )
    print(f"\nUnder 1 GB: {verdict(first[1] < 1000)}")
    for name, peer, wanted in (("rdflib", rdflib, 2), ("Oxigraph", oxigraph, 1)):
        ratio = peer[0] / first[0]
        print(
            f"{ratio:.2f} times as fast as {name}; the aim is {wanted}: {verdict(ratio >= wanted)}"
        )


if __name__ == "__main__":
    main()
