"""Flux and Fix beside Metafacture and Catmandu, on the same files and with equal results.

Run `python -m benchmarks.flux [--records N] [--marc-records N]`. Each figure is a whole process.
It needs Java, Maven, and Debian's libcatmandu-perl and libcatmandu-marc-perl.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path

from benchmarks.flux_inputs import LESSON_FIX, json_lines, long_fix, marcxml
from benchmarks.report import MEMEX, print_table, timed, verdict

# The modules that do the work are of 8.0.1; those that read the script are not published for it.
_JARS = ("metafix:8.0.1", "metafacture-biblio:8.0.1", "metafacture-xml:8.0.1")
_JARS += ("metafacture-flux:7.0.0", "metafacture-runner:5.7.0")
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1], shell=True, check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak >> (20 if sys.platform == "darwin" else 10))"""


def fetch_metafacture(folder: Path) -> str:
    """The command that runs a Flux file."""
    dependencies = "".join(
        "<dependency><groupId>org.metafacture</groupId>"
        "<artifactId>{}</artifactId><version>{}</version></dependency>".format(*jar.split(":"))
        for jar in _JARS
    )
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>memex</groupId>"
        "<artifactId>peer</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
    timed(["mvn", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"], cwd=folder)
    return "java -Dfile.encoding=UTF-8 -cp 'jars/*' org.metafacture.runner.Flux"


def measure(command: str, folder: Path) -> tuple[float, int]:
    """Seconds, and the peak megabytes of its largest process."""
    seconds, output = timed([sys.executable, "-c", _PEAK, command], cwd=folder)
    return seconds, int(output)


def check_equal(ours: Path, theirs: Path) -> None:
    """Catmandu orders its keys at random, and keeps numbers where the others write text."""
    with ours.open() as one, theirs.open() as other:
        for a, b in zip_longest(filter(str.strip, one), filter(str.strip, other), fillvalue="null"):
            if a != b and json.loads(a, parse_int=str) != json.loads(b, parse_int=str):
                sys.exit(f"{theirs.name} differs:\n{a}{b}")


def compare(
    title: str,
    folder: Path,
    metafacture: str,
    make: Callable[[int], Iterator[str]],
    count: int,
    decoder: str,
    importer: str,
    fixes: tuple[str, str],
) -> None:
    flux = f'"input" | open-file | {decoder} | fix("ours.fix") | encode-json | write(out);'
    for name, text in zip(("run.flux", "ours.fix", "catmandu.fix"), (flux, *fixes), strict=True):
        (folder / name).write_text(text)
    exporter = "JSON --line_delimited 1 --fix catmandu.fix"
    commands = {
        "memex": f"{shlex.quote(MEMEX)} flux run.flux out=memex",
        "Metafacture": f"{metafacture} run.flux out=Metafacture",
        "Catmandu": f"catmandu convert {importer} to {exporter} < input > Catmandu",
    }
    rows = []
    for size in (count // 100, count):
        with (folder / "input").open("w") as file:
            file.writelines(make(size))
        results = {name: measure(command, folder) for name, command in commands.items()}
        for name, (seconds, megabytes) in results.items():
            check_equal(folder / "memex", folder / name)
            ratio = seconds / results["memex"][0]
            against = "" if name == "memex" else f"{ratio:.1f}x, {verdict(ratio >= 2)}"
            rows.append(
                (f"{size:,}", name, f"{seconds:.2f}", f"{size / seconds:,.0f}", megabytes, against)
            )
    megabytes = os.path.getsize(folder / "input") / 1e6
    headers = ("Records", "Program", "Seconds", "Records/s", "Peak MB", "Memex's speed (goal 2x)")
    print_table(f"{title} ({megabytes:,.0f} MB)", headers, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=500_000)
    parser.add_argument("--marc-records", type=int, default=30_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        metafacture = fetch_metafacture(folder)
        if options.records:
            formats = "as-lines | decode-json", "JSON --line_delimited 1"
            title, fixes = "JSON lines, the lesson's Fix", (LESSON_FIX, LESSON_FIX)
            compare(title, folder, metafacture, json_lines, options.records, *formats, fixes)
            title, fixes = "JSON lines, a Fix that keeps all fields", ("upcase(title)",) * 2
            compare(title, folder, metafacture, json_lines, options.records // 5, *formats, fixes)
        if options.marc_records:
            formats = "decode-xml | handle-marcxml", "MARC --type XML"
            title, fixes = "MARCXML, a long Fix", (long_fix(False), long_fix(True))
            compare(title, folder, metafacture, marcxml, options.marc_records, *formats, fixes)


if __name__ == "__main__":
    main()
