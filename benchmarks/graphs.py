"""Whole `memex graph` runs against petl scripts that write the same rows."""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.report import MEMEX, print_table, timed, verdict

GRAPH = """<Graph><Element>
<Node id="0" type="CSV_READER" url="in.csv"/>{nodes}
<Node id="out" type="CSV_WRITER" url="ours.csv"/>
<Edge from="0" to="1" metadata="m"/><Edge from="1" to="2"/><Edge from="2" to="out"/>
</Element><Metadata><DataRecord name="m">
<DataField name="id" type="integer"/><DataField name="title" trim="true" size="40"/>
<DataField name="town" rename="place"/><DataField name="link"/>
</DataRecord></Metadata></Graph>"""
PETL = """import petl
table = petl.fromcsv("in.csv", encoding="utf-8").cut("id", "title", "town", "link")
table = table.convert({{"id": int, "title": lambda text: text.strip()[:40]}})
table.rename("town", "place"){steps}.tocsv("theirs.csv", encoding="utf-8")
"""
CASES = {
    "reshape": ('<Node id="1" type="DUMMY"/><Node id="2" type="DUMMY"/>', ""),
    "filter": (
        '<Node id="1" type="FILTER">any_contain(title, "ab")</Node><Node id="2" type="DUMMY"/>',
        '.selectcontains("title", "ab")',
    ),
    "unique, sort": (
        '<Node id="1" type="UNIQUE" key="id"/><Node id="2" type="SORT" key="id"/>',
        '.distinct("id")',
    ),
}


def write_table(file: Path, rows: int) -> None:
    dice = random.Random(rows)
    words = [
        "".join(dice.choices("abcdefghiklmnoprstuö", k=dice.randint(3, 9))) for _ in range(5000)
    ]
    with file.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["id", "title", "town", "link", "note"])
        for number in range(rows):
            title, note = (" ".join(dice.choices(words, k=count)) for count in (6, 9))
            town = dice.choice(words) + (", old town" if number % 10 == 0 else "")
            table.writerow([dice.randrange(rows), title, town, f"https://a.example/{number}", note])


def measured(command: list[str], folder: Path) -> tuple[float, int]:
    """Seconds, and the peak in MB."""
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    seconds, output = timed([sys.executable, "-S", "-c", peak, *command], cwd=folder)
    return seconds, int(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[100, 1_000_000])
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in parser.parse_args().rows:
            write_table(folder / "in.csv", rows)
            for case, (nodes, steps) in CASES.items():
                (folder / "graph.xml").write_text(GRAPH.format(nodes=nodes))
                ours, our_peak = measured([MEMEX, "graph", "graph.xml"], folder)
                theirs, peak = measured([sys.executable, "-c", PETL.format(steps=steps)], folder)
                if (folder / "ours.csv").read_bytes() != (folder / "theirs.csv").read_bytes():
                    sys.exit(f"The outputs of {case} differ.")
                figures = f"{ours:.2f} s, {our_peak} MB", f"{theirs:.2f} s, {peak} MB"
                ratio = f"{theirs / ours:.2f} ({verdict(theirs >= 2 * ours)})"
                results.append((case, f"{rows:,}", *figures, ratio))
    print_table("CSV to CSV", ("graph", "rows", "memex", "petl", "ratio"), results)


if __name__ == "__main__":
    main()
