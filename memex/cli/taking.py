"""Commands that take files in."""

import sys
from typing import TYPE_CHECKING

import click

from memex.cli.common import (
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_problems,
    progress_bars,
)
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.facade.memex import Memex
    from memex.ingest.report import Report


@click.command()
@click.option("--once", is_flag=True, help="Empty the inbox, read all that waits, and exit.")
@json_option
@home_option
def watch(once: bool, as_json: bool) -> None:
    """Take in what arrives in the inbox and the kept folders."""
    if once:
        with progress_bars() as progress:
            report = open_memex().watch_once(progress)
        _finish(report, as_json)
    else:
        from memex.daemon import Daemon

        Daemon(open_memex()).run(announce)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False, allow_dash=True))
@click.option("--tag", "tags", multiple=True, help="Tag all that is added.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.option("--name", default="stdin", help="The file name for what comes from `-`.")
@click.option("--dry-run", is_flag=True, help="Only say what would be added.")
@json_option
@home_option
def add(
    paths: tuple[str, ...],
    tags: tuple[str, ...],
    exclude: tuple[str, ...],
    name: str,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Copy files, folders or `-` (standard input) in. The source is never touched."""
    from memex.facade.values import typed_tags

    memex, files = open_memex(), [path for path in paths if path != "-"]
    tags = tuple(typed_tags(tags))
    with progress_bars() as progress:
        report = memex.add(files, tags=tags, exclude=exclude, dry_run=dry_run, progress=progress)
        if "-" in paths:
            stream = sys.stdin.buffer
            piped = memex.add_stream(stream, name, tags=tags, dry_run=dry_run, progress=progress)
            report.absorb(piped)
    _finish(report, as_json, "Would add" if dry_run else "Added")


def _finish(report: "Report", as_json: bool, verb: str = "Added") -> None:
    print_problems(report)
    if as_json:
        print_json(report)
    else:
        parts = [f"{verb} {count(report.added, 'file')}"]
        parts += [f"{report.duplicates:,} already there"] if report.duplicates else []
        parts += [f"{report.failed:,} failed"] if report.failed else []
        only = f" ({report.ids[0][:12]})" if len(report.ids) == 1 else ""
        click.echo(f"{', '.join(parts)}{only}.")
    sys.exit(1 if report.failed else 0)


def announce(memex: "Memex") -> None:
    click.echo(f"Drop files into {click.style(plain(memex.home.inbox), bold=True)}")
    for folder in memex.home.kept:
        click.echo(f"Keeping up with {plain(folder)}")
    click.echo("Ctrl-C stops memex.")
