"""Commands for graphs and feeds."""

import io
import sys
from functools import cache
from typing import TYPE_CHECKING

import click

from memex.cli.common import (
    Count,
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_table,
    warn,
)
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.flow.record import Fields
    from memex.workflows.schedules import LastRun

_PREVIEW_CHARACTERS = 200


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.argument("properties", nargs=-1, metavar="[NAME=VALUE]...")
@click.option("--dump", is_flag=True, help="Check and describe the graph; run nothing.")
@click.option("--break", "node", metavar="NODE", help="Show what reaches it; write nothing.")
@click.option("--offset", type=Count(0), help="Records to pass over before the preview.")
@click.option("--rows", type=Count(0), help="Records in the preview, instead of 10.")
@json_option
@home_option
def graph(
    file: str,
    properties: tuple[str, ...],
    dump: bool,
    node: str | None,
    offset: int | None,
    rows: int | None,
    as_json: bool,
) -> None:
    """Run an ETL graph from its XML file."""
    from memex.flow.graph.graph import Graph
    from memex.flow.graph.model import Break
    from memex.flow.record import plain as built_in

    if not all("=" in each for each in properties):
        raise click.UsageError("Give each property as NAME=VALUE.")
    if file.lower().endswith(".flux"):
        raise click.UsageError("That is a Flux file; `memex flux` runs it.")
    given = dict(each.split("=", 1) for each in properties)
    loaded = Graph("", given, open_memex=cache(open_memex)).load(file)
    if stop := Break(node) if node is not None else loaded.break_node:
        offset, rows = (
            stop.offset if offset is None else offset,
            stop.rows if rows is None else rows,
        )
        loaded.set_break_node(stop.node, offset, rows)
    elif (offset, rows) != (None, None):
        raise click.UsageError("--offset and --rows go with --break NODE.")
    if dump:
        text = loaded.dump()
        return print_json({"dump": text}) if as_json else click.echo(plain(text, lines=True))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A writer's output is data, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    result = loaded.run()
    for warning in result.warnings:
        warn(warning)
    if as_json:
        result.preview = built_in(result.preview)
        print_json(result)
    elif stop and result.preview is not None:
        _print_preview(result.preview, offset or 0)
        shown = count(len(result.preview), "record")
        click.echo(plain(f"{shown} at `{stop.node}`. Nothing was written."), err=True)
    else:
        for line in result.lines:
            click.echo(plain(line), err=True)
    return None


def _print_preview(records: "list[Fields]", offset: int) -> None:
    from memex.flow.graph.values import as_text

    for number, record in enumerate(records, offset + 1):
        click.secho(f"Record {number}", bold=True)
        cells = ((name, as_text(value)) for name, value in record.items())
        print_table(None, [("", name, _shortened(text)) for name, text in cells])


def _shortened(text: str) -> str:
    return f"{text[:_PREVIEW_CHARACTERS]}…" if len(text) > _PREVIEW_CHARACTERS else text


@click.group()
@home_option
def feed() -> None:
    """Follow RSS and Atom feeds."""


@feed.command("add")
@click.argument("url")
@click.option("--name", default="", help="Instead of one made from its title.")
@click.option("--every", default="", metavar="SPAN", help="Such as 15m or 1d, instead of 1h.")
@click.option("--tag", "tags", multiple=True, help="Tag its entries.")
@click.option("--no-fetch", is_flag=True, help="Add it without asking its server.")
@json_option
@home_option
def add_feed(
    url: str, name: str, every: str, tags: tuple[str, ...], no_fetch: bool, as_json: bool
) -> None:
    """Fetch a feed now, and have the daemon keep up with it."""
    memex = open_memex()
    added, last = memex.add_feed(url, name=name, every=every, tags=tags, fetch=not no_fetch)
    if as_json:
        print_json({"name": added.name, "collection": added.collection, "last": last})
    else:
        outcome = f": {last.message.rstrip('.')}" if last else ""
        click.echo(plain(f"Following {added.name}{outcome}."))
        daemon = "The daemon" if memex.followers.has_daemon else "While it runs, `memex serve`"
        click.echo(f"{daemon} fetches it {added.job().schedule.in_words}.")
        click.echo(plain(f"`memex search collection:{added.collection}` lists its entries."))
        if added.shows_secret:
            where = f"{memex.home.feed_addresses}, not in the archive or its mirrors"
            click.echo(plain(f"Its address may hold a secret, so it is kept in {where}."))
    sys.exit(1 if last and not last.ok else 0)


@feed.command("list")
@click.option("--urls", is_flag=True, help="Show whole addresses, which may hold secrets.")
@json_option
@home_option
def list_feeds(urls: bool, as_json: bool) -> None:
    """The feeds, each with its last result."""
    from msgspec.structs import asdict

    from memex.cli.health import last_result
    from memex.flow.errors import shown
    from memex.workflows.schedules import schedule_status

    memex = open_memex()
    feeds, has_daemon = memex.feeds(), memex.followers.has_daemon
    states = [schedule_status(memex.home, each.job(), has_daemon=has_daemon) for each in feeds]
    addresses = [each.url if urls else shown(each.url) for each in feeds]
    rows = list(zip(feeds, addresses, states, strict=True))
    if as_json:
        print_json({"feeds": [asdict(f) | {"url": url, "last": s.last} for f, url, s in rows]})
    elif rows:
        table = [(f.name, url, state.when, last_result(state)) for f, url, state in rows]
        print_table(("name", "address", "when", "last result"), table)
    else:
        click.echo("No feeds yet; `memex feed add URL` adds one.")


@feed.command("remove")
@click.argument("name")
@home_option
def remove_feed(name: str) -> None:
    """Stop following a feed, by its name or URL. Its entries stay."""
    removed = open_memex().remove_feed(name)
    click.echo(
        plain(f"Removed {removed.name}. Its entries stay in collection:{removed.collection}.")
    )


@feed.command("fetch")
@click.argument("names", nargs=-1)
@json_option
@home_option
def fetch_feeds(names: tuple[str, ...], as_json: bool) -> None:
    """Fetch the named feeds now, or all."""
    runs: dict[str, LastRun] = open_memex().fetch_feeds(*names)
    if as_json:
        print_json({"feeds": runs})
    for name, run in () if as_json else runs.items():
        (click.echo if run.ok else warn)(plain(f"{name}: {run.message}"))
    sys.exit(0 if all(run.ok for run in runs.values()) else 1)
