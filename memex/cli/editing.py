"""Commands for the user's own changes. Each takes ids or a query."""

import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memex.cli.common import (
    complete_id,
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_table,
    warn,
)
from memex.errors import NotFoundError, UsageError
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.document import Fields
    from memex.facade.memex import Memex

F = TypeVar("F", bound=Callable[..., Any])

_LISTED = 20
_HEX = re.compile("[0-9a-f]+", re.IGNORECASE)


def _selecting(metavar: str = "[ID]...") -> Callable[[F], F]:
    def decorate(command: F) -> F:
        query = click.option("--query", "-q", help="All documents that match this query exactly.")
        ids = click.argument("ids", nargs=-1, metavar=metavar, shell_complete=complete_id)
        return ids(query(json_option(home_option(command))))

    return decorate


@click.command()
@_selecting("[ID]... [TAG]...")
@click.option("--add", "added", multiple=True, metavar="TAG", help="A tag that looks like an id.")
@click.option("--remove", "removed", multiple=True, metavar="TAG", help="Take a tag off.")
def tag(
    ids: tuple[str, ...],
    query: str | None,
    added: tuple[str, ...],
    removed: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add or remove tags. For example: `memex tag 3f2a9c tax 2024 --remove draft`."""
    from memex.facade.values import typed_tags, typed_unwanted_tags

    memex = open_memex()
    named = [*ids[:1], *(word for word in ids[1:] if _is_id(memex, word))] if query is None else []
    tags = [word for word in ids if word not in named] + list(added)
    if named and not _HEX.fullmatch(named[0].strip()):
        raise UsageError(f"{named[0]!r} is not an id.", "The ids come first: memex tag ID TAG...")
    if not tags and not removed:
        raise UsageError("Name a tag to add, or one to --remove: memex tag ID TAG...")
    unwanted = typed_unwanted_tags(removed)
    _report("Tagged", memex.tag(_select(memex, named, query), typed_tags(tags), unwanted), as_json)


@click.command()
@_selecting()
@click.option("--title", help="The title to show and search.")
@click.option("--date", metavar="DATE", help="The document's own date, such as 2017-11-27.")
@click.option("--note", help="Your words about it, which are searched too.")
def edit(ids: tuple[str, ...], query: str | None, as_json: bool, **values: str | None) -> None:
    """Set the title, date or note. An empty value undoes your edit."""
    if all(value is None for value in values.values()):
        raise UsageError("Give --title, --date or --note.")
    memex = open_memex()
    _report("Edited", memex.edit(_select(memex, ids, query), **values), as_json)


@click.command()
@_selecting()
def rm(ids: tuple[str, ...], query: str | None, as_json: bool) -> None:
    """Move documents to the trash."""
    memex = open_memex()
    _report("Trashed", memex.rm(_select(memex, ids, query)), as_json)


@click.command()
@json_option
@home_option
def trash(as_json: bool) -> None:
    """List the trash."""
    documents = open_memex().trash()
    _report("The trash holds", documents, as_json, limit=len(documents))


@click.command()
@_selecting()
def restore(ids: tuple[str, ...], query: str | None, as_json: bool) -> None:
    """Take documents out of the trash."""
    memex = open_memex()
    chosen = _select(memex, ids, query, live=False, trashed=True)
    documents = memex.restore(chosen)
    _report("Restored", documents, as_json)
    for each in documents:
        if each["superseded"]:
            warn(f"{each['_id'][:12]} stays out of results, as a later version has replaced it.")


@click.command()
@_selecting()
@click.option("--trash", "whole_trash", is_flag=True, help="All that is in the trash.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def purge(
    ids: tuple[str, ...], query: str | None, whole_trash: bool, yes: bool, as_json: bool
) -> None:
    """Remove documents for good. They leave the archive, the index and the servers."""
    memex = open_memex()
    if whole_trash and (ids or query is not None):
        raise UsageError("--trash takes no ids and no query.")
    if whole_trash:
        chosen = [each["_id"] for each in memex.trash()]
    else:
        chosen = _select(memex, ids, query, trashed=True)
    if not chosen and not as_json:
        return click.echo("The trash is empty.")
    if chosen and not yes:
        doomed = memex.purge(chosen, dry_run=True).documents
        for each in doomed:
            click.echo(f"{each['_id'][:12]}  {plain(each['file_name'])}", err=True)
        question = f"Remove {count(len(doomed), 'document')} for good? This cannot be undone."
        click.confirm(question, abort=True, err=True)
    purged = memex.purge(chosen)
    if as_json:
        print_json(purged)
    else:
        click.echo(f"Purged {count(len(purged.documents), 'document')}.")
        for each in purged.containers:
            click.echo(f"Still inside {plain(each['file_name'])} ({each['_id'][:12]}).")
        for mirror in purged.mirrors:
            click.echo(f"Still on the mirror {plain(mirror)}.")
        for path in purged.kept_files:
            click.echo(f"Still in a kept folder, as {plain(path)}.")
    for problem in purged.problems:
        warn(problem)
    sys.exit(1 if purged.problems else 0)


def _is_id(memex: "Memex", word: str) -> bool:
    """Tell a further id from a tag, such as `2024` or `cafe`."""
    if not _HEX.fullmatch(word) or len(word) < (6 if word.isdigit() or word.isalpha() else 4):
        return False
    try:
        memex.get(word)
    except NotFoundError:
        return len(word) >= 12
    except UsageError:
        pass
    if len(word) < 8:
        raise UsageError(
            f"{word!r} may be a tag or the start of an id.",
            f"Give more of the id, or write --add {word}.",
        )
    return True


def _select(memex: "Memex", ids: Sequence[str], query: str | None, **where: bool) -> list[str]:
    if bool(ids) == (query is not None):
        raise UsageError("Give either ids or --query.")
    for word in ids:
        if not _HEX.fullmatch(word.strip()):
            raise NotFoundError(
                f"{word!r} is not an id.",
                "`memex search` shows ids; or use --query to match words.",
            )
    chosen = list(ids) if query is None else memex.select(query, **where)
    if not chosen:
        raise NotFoundError(f"No document matches {query!r} exactly.")
    return chosen


def _report(verb: str, documents: list["Fields"], as_json: bool, limit: int = _LISTED) -> None:
    if as_json:
        return print_json({"documents": documents})
    print_table(
        None,
        (
            (each["_id"][:12], each["date"], each["title"], " ".join(f"#{t}" for t in each["tags"]))
            for each in documents[:limit]
        ),
    )
    if len(documents) > limit:
        click.echo(f"... and {len(documents) - limit:,} more.")
    return click.echo(f"{verb} {count(len(documents), 'document')}.")
