"""Commands that look after the archive."""

import os
import re
import sys
from typing import IO

import click

from memex.cli.common import (
    complete_id,
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_problems,
    progress_bars,
    query_of,
    warn,
)
from memex.cli.health import print_status
from memex.errors import NotFoundError
from memex.text.counting import count


@click.command()
@click.option(
    "--repair", is_flag=True, help="Remake derived pieces; fetch originals from a mirror."
)
@json_option
@home_option
def verify(repair: bool, as_json: bool) -> None:
    """Check the archive: its structure and every hash.

    The catalog, the search index, the servers and the mirrors are compared with it.
    """
    with progress_bars() as progress:
        result = open_memex().verify(repair=repair, progress=progress)
    if as_json:
        print_json(result)
    else:
        for each in result.findings:
            about = f" ({each.id[:12]})" if each.id and each.id not in each.where else ""
            click.echo(plain(f"{each.where}{about}: {each.problem} {each.remedy}"))
        repaired = f", {len(result.repaired):,} repaired" if result.repaired else ""
        problems = count(len(result.findings), "problem") if result.findings else "no problems"
        click.echo(f"Checked {count(result.checked, 'document')}{repaired}: {problems}.")
    sys.exit(1 if result.findings else 0)


@click.command()
@click.option("--extract", is_flag=True, help="Read every file again too. Your edits stay.")
@json_option
@home_option
def reindex(extract: bool, as_json: bool) -> None:
    """Build the catalog and the search index anew from the archive."""
    with progress_bars() as progress:
        report = open_memex().reindex(extract=extract, progress=progress)
    print_problems(report)
    if as_json:
        print_json({"documents": len(report.ids), "failed": report.failed, "unread": report.unread})
    else:
        click.echo(f"Reindexed {count(len(report.ids), 'document')}.")
    sys.exit(1 if report.failed else 0)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...", shell_complete=complete_id)
@click.option("--password", "asks", is_flag=True, help="Ask for the password of locked files.")
@click.option("--password-file", type=click.File(encoding="utf-8-sig"), help="Read it from here.")
@json_option
@home_option
def retry(ids: tuple[str, ...], asks: bool, password_file: IO[str] | None, as_json: bool) -> None:
    """Read failed, locked and pending documents again. A password is never stored."""
    password = password_file.readline().rstrip("\r\n") if password_file else None
    if asks and sys.stdin.isatty():
        password = click.prompt("Password", hide_input=True, err=True)
    elif asks:
        password = sys.stdin.readline().rstrip("\r\n")
    with progress_bars() as progress:
        report = open_memex().retry(ids or None, password=password, progress=progress)
    print_problems(report)
    read = len(report.ids) - len(report.unread)
    if as_json:
        print_json({"read": read, "ids": report.ids, "unread": report.unread})
    else:
        click.echo(f"Read {read:,} of {count(len(report.ids), 'document')}.")
    sys.exit(1 if report.unread else 0)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False))
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--query", help="Only what matches this exactly; the same as QUERY.")
@click.option(
    "--by",
    "layout",
    default="date",
    show_default=True,
    help="date, tag, type, folder, or a pattern such as '{year}/{title}{ext}'.",
)
@json_option
@home_option
def export(
    folder: str, words: tuple[str, ...], query: str | None, layout: str, as_json: bool
) -> None:
    """Write a tree to browse without memex. `memex add` takes it back with your edits."""
    if re.match(r"[a-z]+:[^/]", folder) and not os.path.exists(folder):
        raise click.UsageError(f"The folder comes before the query. To make one, say ./{folder}.")
    words += () if query is None else (query,)
    memex, query = open_memex(), query_of(words)
    if words and not memex.select(query):
        raise NotFoundError(f"No document matches {query!r} exactly.")
    with progress_bars() as progress:
        result = memex.export(folder, query, layout=layout, progress=progress)
    for error in result.errors:
        warn(f"Not exported: {error.path}: {error.reason}")
    if as_json:
        print_json(result)
    else:
        click.echo(f"Exported {count(result.exported, 'document')} to {plain(result.folder)}.")
    sys.exit(1 if result.failed else 0)


@click.command()
@json_option
@home_option
def sync(as_json: bool) -> None:
    """Bring the index, servers and mirrors up to date, and exit."""
    state = open_memex().sync()
    print_status(state, as_json)
    sys.exit(1 if any(each.error or each.refused for each in state.followers.values()) else 0)
