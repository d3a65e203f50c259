"""Commands that find and show documents."""

import os
import re
import shutil
import sys
from typing import TYPE_CHECKING, Any, Literal

import click

from memex.cli.common import (
    Count,
    complete_id,
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_table,
    query_of,
    warn,
)
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.search.model import Hit


# Unknown options pass, since `-word` is part of the query language.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", type=Count(0), default=20, show_default=True, help="The most hits.")
@click.option("--offset", type=Count(0), default=0, help="Skip this many hits.")
@click.option(
    "--sort",
    type=click.Choice(["relevance", "newest", "oldest", "added"]),
    default="relevance",
    help="The order of the hits.",
)
@click.option("--exact", is_flag=True, help="No typos, other word forms or prefixes.")
@click.option(
    "--engine", type=click.Choice(["embedded", "meilisearch"]), help="Instead of `search.engine`."
)
@json_option
@home_option
def search(
    words: tuple[str, ...],
    engine: Literal["embedded", "meilisearch"] | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find documents. Typos are forgiven.

    \b
    All words must occur.  "a phrase"  -word  this OR that
    tag: type: name: path: author: lang: status: before: after: date: added:
    """
    results = open_memex().search(query_of(words), engine=engine, **options)
    if results.notice:
        warn(results.notice)
    for word in filter(re.compile("-[a-zA-Z][0-9]*").fullmatch, words):
        warn(f"`{word}` leaves out the word `{word[1:]}`. To limit the hits, write --limit N.")
    if as_json:
        return print_json(results)
    for hit in results.hits:
        _print_hit(hit)
    shown = f"{len(results.hits)} of " if len(results.hits) < results.total else ""
    return click.secho(shown + count(results.total, "document"), dim=True)


@click.command()
@click.argument("name", required=False)
@click.option("--key", metavar="JSON", help="Only this key.")
@click.option("--start-key", metavar="JSON", help="From this key on, such as [2024].")
@click.option("--end-key", metavar="JSON", help="Up to this key, such as [2024,{}].")
@click.option("--group", is_flag=True, help="A count for each key.")
@click.option("--group-level", type=Count(0), help="Count by the first N parts of a key.")
@click.option("--reduce/--no-reduce", default=True, help="Count the rows, or list them.")
@click.option("--include-docs", is_flag=True, help="List the rows with their documents.")
@click.option("--descending", is_flag=True, help="The last key first.")
@click.option("--limit", type=Count(0), help="The most rows.")
@click.option("--skip", type=Count(0), default=0, help="Skip this many rows.")
@json_option
@home_option
def view(name: str | None, as_json: bool, **options: Any) -> None:
    """Query a view as CouchDB would; without a name, list the views."""
    import msgspec

    from memex.catalog.views import parse_key

    memex = open_memex()
    if name is None:
        views = memex.views()
        rows = ((name, ", ".join(fields)) for name, fields in views.items())
        return print_json({"views": views}) if as_json else print_table(("view", "key"), rows)
    for option in ("key", "start_key", "end_key"):
        if (text := options.pop(option)) is not None:
            options[option] = parse_key(text)
    found = memex.view(name, **options)
    if as_json:
        return print_json({"rows": found})

    def shown(value: Any) -> str:
        return value if isinstance(value, str) else msgspec.json.encode(value).decode()

    if not found:
        fields = memex.views().get(name, ())
        shape = f" A key here is [{', '.join(fields)}]." if len(fields) > 1 else ""
        return click.echo(plain(f"No rows.{shape}"))
    if "id" in found[0]:
        listed = ((shown(row["key"]), row["id"][:12], shown(row["value"])) for row in found)
        return print_table(("key", "id", "value"), listed)
    counted = (("all" if r["key"] is None else shown(r["key"]), shown(r["value"])) for r in found)
    print_table(("key", "value" if "/" in name else "documents"), counted)
    if not options["group"] and options["group_level"] is None:
        click.secho("--group counts each key; --no-reduce lists the documents.", dim=True, err=True)
    return None


@click.command()
@click.argument("id", shell_complete=complete_id)
@click.option("--text", "wants_text", is_flag=True, help="Its text instead.")
@json_option
@home_option
def show(id: str, wants_text: bool, as_json: bool) -> None:
    """Show a document, or its text. An ID may be any unique prefix."""
    memex = open_memex()
    fields = memex.get(id)
    if as_json:
        print_json(fields | {"text": memex.text(id)} if wants_text else fields)
    elif wants_text and sys.stdout.isatty():
        click.echo(plain(memex.text(id).replace("\f", "\n\n").replace("\r", ""), lines=True))
    elif wants_text:
        click.echo(memex.text(id).encode(), nl=False)
    else:
        fields["sources"] = [source["path"] for source in fields["sources"]]
        fields["versions"] = [each["_id"] for each in memex.versions(id)]
        skipped = ("year", "month", "day")
        print_table(None, ((k, _joined(v)) for k, v in fields.items() if v and k not in skipped))


@click.command("open")
@click.argument("id", shell_complete=complete_id)
@json_option
@home_option
def open_(id: str, as_json: bool) -> None:
    """Open a copy of the original. It has its own name, and its path is printed."""
    from memex.ingest.arrival import displayable

    memex = open_memex()
    path = str(memex.named_copy(id))
    if as_json:
        print_json(memex.get(id) | {"path": displayable(path)})
    else:
        click.echo(plain(displayable(path)))
    # With no desktop the viewer is a pager, which must not share the terminal with the shell.
    has_desktop = sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    if click.launch(path, wait=sys.stdout.isatty() and not has_desktop):
        warn("No program here opens it; the copy is at that path.")


def _print_hit(hit: "Hit") -> None:
    details = [hit.date] + ([f"page {hit.page}"] if hit.page and hit.page > 1 else [])
    if hit.title != hit.file_name.rpartition(".")[0] and hit.title != hit.file_name:
        details.insert(0, hit.file_name)
        heading = hit.title
    else:
        heading = hit.file_name
    details += [f"#{tag}" for tag in hit.tags]
    click.echo(
        f"{click.style(hit.id[:12], fg='cyan')}  {click.style(plain(heading), bold=True)}"
        f"  {click.style(plain(' · '.join(details)), dim=True)}"
    )
    if hit.status != "ok":
        state = ": ".join(filter(None, [hit.status.title(), hit.reason]))
        click.secho(f"    {plain(state)}", fg="yellow")
    parts, done = [], 0
    for start, end in hit.highlights:
        marked = click.style(plain(hit.snippet[start:end]), fg="yellow", bold=True)
        parts += [plain(hit.snippet[done:start]), marked]
        done = end
    for line in _wrapped("".join(parts) + plain(hit.snippet[done:])) if hit.snippet else ():
        click.echo(f"    {line}")
    click.echo()


def _wrapped(styled: str) -> list[str]:
    """Lines that fit a terminal; for a pipe, one line."""
    width = shutil.get_terminal_size().columns - 4 if sys.stdout.isatty() else sys.maxsize
    first, *words = styled.split(" ")
    lines = [first]
    for word in words:
        if len(click.unstyle(f"{lines[-1]} {word}")) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _joined(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_joined(inner)}" for key, inner in value.items())
    return ", ".join(map(_joined, value)) if isinstance(value, list) else str(value)
