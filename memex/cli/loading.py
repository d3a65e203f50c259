"""The bulk loader's command."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from memex.cli.common import Count, home_option, json_option, open_memex, print_json, warn
from memex.flow.loader.formats import ENDINGS
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.flow.loader.tally import LoadReport

_LOG_SECONDS = 5
_ALIKE_LISTED = 10


@click.command()
@click.argument("path", metavar="[FILE]", required=False)
@click.option("-f", "--format", help=f"{', '.join(ENDINGS)}. By default the file's ending tells.")
@click.option(
    "--file",
    type=click.Path(readable=False, allow_dash=True),
    help="The same as FILE. Without one, standard input is loaded.",
)
@click.option("--gzip", is_flag=True, expose_value=False, help="Not needed: memex sees it.")
@click.option("--with-replace-mode", "replace", is_flag=True, help="Replace records, not merge.")
@click.option("--collection", help="Where the records go, instead of `rdf` or `jsonl`.")
@click.option("--key", metavar="FIELD", help="For jsonl: the key, instead of @id, id or _id.")
@click.option("--base", metavar="IRI", help="Where relative IRIs start, instead of the file.")
@click.option("--fetch-contexts", is_flag=True, help="Let JSON-LD fetch remote contexts.")
@click.option("-h", "--host", help="Send to this CM-Well or memex, not into this memex.")
@click.option("-p", "--port", type=int, help="The host's port (80).")
@click.option("--token", help="The host's token; or set $CMWELL_TOKEN.")
@click.option(
    "-b",
    "--backpressure",
    "--num-connections",
    type=Count(min=1),
    default=100,
    help="The most requests in flight (100).",
)
@click.option(
    "--patience",
    type=click.FloatRange(min=0),
    default=300,
    metavar="SECONDS",
    help="How long to wait for a host that takes nothing (300).",
)
@click.option("--priority", is_flag=True, help="Pass `priority` on to CM-Well.")
@click.option("--force", is_flag=True, help="Pass `force` on to CM-Well.")
@click.version_option(package_name="memex", prog_name="memex")
@json_option
@home_option
def ingest(
    path: str | None, file: str | None, priority: bool, force: bool, as_json: bool, **options: Any
) -> None:
    """Load RDF or JSON lines in bulk, one record for each subject."""
    if path is not None and file is not None:
        raise click.UsageError("Name one file at a time.")
    file = next(each for each in (path, file, "-") if each is not None)
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("There is nothing to load. Name a file, or pipe the data in.")
    if options["host"]:
        options["token"] = options["token"] or os.environ.get("CMWELL_TOKEN")
    flags = tuple(name for name, is_on in (("priority", priority), ("force", force)) if is_on)
    with _progress() as progress:
        source = sys.stdin.buffer if file == "-" else file
        report = open_memex().ingest(source, flags=flags, progress=progress, **options)
    _print_failures(report)
    if as_json:
        print_json(report)
    else:
        notes = [f"{report.unchanged:,} unchanged"] if report.unchanged else []
        notes += [f"{report.removed:,} left out as trashed or purged"] if report.removed else []
        done = f"Ingested {count(report.ingested, 'record')} in {report.seconds:.1f} s"
        click.echo(", ".join((f"{done} ({_rate(report)})", *notes, f"{report.failed:,} failed.")))
    sys.exit(1 if report.failed else 0)


def _print_failures(report: "LoadReport") -> None:
    # A host that is down fails every subject for one reason.
    for reason, same in groupby(report.errors, lambda each: each.reason):
        events = list(same)
        if len(events) > _ALIKE_LISTED and not any(each.line for each in events):
            warn(f"{events[0].key[:200]} and others: {reason}")
            continue
        for event in events:
            warn(f"{f'line {event.line}' if event.line else event.key[:200]}: {reason}")
    if report.rejects:
        warn(f"{count(report.failed, 'failure')} saved to {' and '.join(report.rejects)}")


def _rate(report: "LoadReport") -> str:
    return f"{report.statements / max(report.seconds, 0.001):,.0f} statements/s"


def _state(report: "LoadReport") -> str:
    if not report.ingested:
        done = f"Read {count(report.statements, 'statement')} ({_rate(report)})"
    else:
        rate = report.ingested / max(report.seconds, 0.001)
        done = f"{count(report.ingested, 'record')} so far ({rate:,.0f} a second)"
    return f"{done}, {report.failed:,} failed"


@contextmanager
def _progress() -> Iterator[Callable[["LoadReport"], None]]:
    """A live line on a terminal; elsewhere a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True).status("Reading") as status:
            yield lambda report: status.update(_state(report))
        return
    due: float = _LOG_SECONDS

    def log(report: "LoadReport") -> None:
        nonlocal due
        if report.seconds >= due:
            due = report.seconds + _LOG_SECONDS
            click.echo(_state(report), err=True)

    yield log
