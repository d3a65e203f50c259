"""Time whole commands, and print the results."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

MEMEX = str(Path(sys.executable).with_name("memex"))


def timed(command: Sequence[object], **options: object) -> tuple[float, str]:
    """The wall seconds and the output of a command that must succeed."""
    # No earlier run's unwritten pages may be billed to this one.
    os.sync()
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command[0]} failed ({done.returncode}): {done.stderr[-2000:]}")
    return seconds, done.stdout


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for row in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
