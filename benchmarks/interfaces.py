"""Every command, library call, API route and page, on homes of 100 and of 100,000 documents.

A home has notes cut from real manuals, PDFs, a scan, mail, a trail and a trash, and one document
in twenty is a record. The large one is kept. Commands are whole processes with no daemon, calls
go to one open `Memex`, and routes and pages to `memex serve` over a kept loopback connection.
"""

import argparse
import importlib
import json
import os
import pkgutil
import re
import shlex
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import click

from benchmarks import corpus
from benchmarks import interfaces_jobs as listed
from benchmarks.interfaces_home import Inputs, filled_home
from benchmarks.interfaces_jobs import Job, Values
from benchmarks.report import MEMEX, print_table, timed
from benchmarks.scale import time_start
from benchmarks.web import Client, memex_serving
from memex import Memex
from memex.cli import cli
from memex.web import pages

SIZES = (100, 100_000)
INTERFACES = ("command", "library", "api", "page")
ROUNDS = {"command": 2, "library": 3, "api": 3, "page": 3}
# A job grows if it takes this many times as long on the large home, and a person could tell.
GROWTH, NOTICEABLE_SECONDS = 2, 0.1
# A run that takes longer is reported at once.
LONG_SECONDS = 3
QUICK = [*listed.FINDING, *listed.TRAILS, *listed.CHANGING]
JOBS = [*QUICK, *listed.PURGING, *listed.WHOLE_ARCHIVE]

Times = dict[tuple[str, str], list[float]]


def commands(group: click.Group, context: click.Context) -> Iterator[str]:
    for name in group.list_commands(context):
        if isinstance(command := group.get_command(context, name), click.Group):
            yield from (f"{name} {inner}" for inner in commands(command, context))
        else:
            yield name


def routes(client: Client) -> Iterator[str]:
    for path, methods in json.loads(client.fetch("GET", "/openapi.json")[1])["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)
    for module in pkgutil.iter_modules(pages.__path__, f"{pages.__name__}."):
        if router := getattr(importlib.import_module(module.name), "router", None):
            yield from (f"GET {route.path}" for route in router.routes)


def missing(client: Client) -> list[str]:
    """What memex offers and no job times."""
    typed = [f"{job.command} " for job in JOBS] + [f"{c} " for c in listed.UNTIMED_COMMANDS]
    called = {name for job in JOBS if job.library for name in job.library.__code__.co_names}
    asked = [line for job in JOBS for line in (job.api, f"GET {job.page}")]
    gaps = [
        f"memex {name}"
        for name in commands(cli, click.Context(cli))
        if not any(line.startswith(f"{name} ") for line in typed)
    ]
    gaps += [f"Memex.{name}" for name in dir(Memex) if name[0] != "_" and name not in called]
    for route in routes(client):
        pattern = re.sub(r"\{.*?\}", "[^/? ]+", route) + "([? ]|$)"
        gaps += [] if any(re.match(pattern, line) for line in asked) else [route]
    return gaps


def filled(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    return re.sub(r"<(\w+)>", lambda found: escape(values[found[1]]), template)


def run_command(home: Path, job: Job, values: Values) -> float:
    if job.command in ("watch", "serve"):
        return time_start(home, job.command)
    words = shlex.split(filled(job.command, values, shlex.quote))
    # With no programs to be found, `memex open` starts no viewer.
    changed = {"PATH": ""} if words[0] == "open" else {}
    return timed([MEMEX, "--home", home, *words], env=os.environ | changed)[0]


def run_call(memex: Memex, job: Job, values: Values) -> float:
    start = time.perf_counter()
    job.library(memex, values)
    return time.perf_counter() - start


def run_route(client: Client, interface: str, job: Job, values: Values) -> float:
    line = job.api if interface == "api" else f"GET {job.page}"
    method, path, body = [*line.split(" ", 2), ""][:3]
    body = filled(body, values)
    content = Path(body[1:]).read_bytes() if body[:1] == "@" else body.encode() or None
    return client.fetch(method, filled(path, values, quote), content)[0] / 1000


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def feed_server() -> Iterator[tuple[Path, str]]:
    folder = corpus.fresh("interfaces-feeds")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextmanager
def runner(memex: Memex, interface: str) -> Iterator[Callable[[Job, Values], float]]:
    if interface == "command":
        yield partial(run_command, memex.home.path)
    elif interface == "library":
        yield partial(run_call, memex)
    else:
        with memex_serving(memex.home.path) as (client, _):
            if gaps := missing(client):
                sys.exit(f"No job times {', '.join(gaps)}.")
            yield partial(run_route, client, interface)


def measure(home: Path, jobs: list[Job], interfaces: list[str], rounds: int | None) -> Times:
    times: Times = defaultdict(list)
    with Memex(home) as memex, feed_server() as feeds:
        inputs = Inputs(memex, *feeds)
        for interface in interfaces:
            os.sync()
            with runner(memex, interface) as run:
                for _ in range(rounds or ROUNDS[interface]):
                    values = inputs.next()
                    with open(values["zip"], "wb") as target:
                        memex.export_trail("Reading", target)
                    for job in filter(lambda job: getattr(job, interface), jobs):
                        times[job.name, interface].append(seconds := run(job, values))
                        if seconds > LONG_SECONDS:
                            print(f"{job.name}, {interface}: {seconds:.1f} s", file=sys.stderr)
                    # Or each run would leave more trails than the last.
                    memex.rm([each.id for each in memex.trails() if each.name != "Reading"])
    return times


def row(job: Job, small: Times, large: Times) -> list[str]:
    cells, grows = [], False
    for key in ((job.name, interface) for interface in INTERFACES):
        if key not in large:
            cells.append("")
            continue
        first, second = (statistics.median_low(times[key]) for times in (small, large))
        grows |= second > max(GROWTH * first, first + NOTICEABLE_SECONDS)
        cells.append(f"{first * 1000:,.0f} / {second * 1000:,.0f}")
    return [job.name, *cells, "GROWS" if grows and job not in listed.WHOLE_ARCHIVE else ""]


def main() -> None:
    parts = {
        "quick": (QUICK, INTERFACES, None),
        "purge": (listed.PURGING, INTERFACES[:3], 1),
        "whole": (listed.WHOLE_ARCHIVE, INTERFACES[:1], 1),
        "fill": ([], (), None),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=parts, help="`whole` is the jobs on every document, left out by default"
    )
    parser.add_argument("--interface", choices=INTERFACES, action="append")
    parser.add_argument("--sizes", type=int, nargs=2, default=SIZES)
    options = parser.parse_args()
    homes, rows = list(map(filled_home, options.sizes)), []
    for part in [options.only] if options.only else ["quick", "purge"]:
        jobs, interfaces, rounds = parts[part]
        small, large = (measure(h, jobs, options.interface or interfaces, rounds) for h in homes)
        rows += [row(job, small, large) for job in jobs]
    title = "Milliseconds with {:,} / {:,} documents".format(*options.sizes)
    print_table(title, ("Job", "Command", "Library", "API", "Page", ""), rows)


if __name__ == "__main__":
    main()
