"""Commands for `rules.fix`."""

import json
import sys

import click

from memex.cli.common import (
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    progress_bars,
    query_of,
    warn,
)
from memex.text.counting import count

_LISTED = 10
# They follow from the date.
_DERIVED = ("year", "month", "day", "date_source")


@click.group()
@home_option
def rules() -> None:
    """Try the rules in rules.fix, or run them again."""


@rules.command()
@click.argument("file", type=click.Path())
@json_option
@home_option
def test(file: str, as_json: bool) -> None:
    """Show what the rules would change for a file or an id. Nothing is stored."""
    trial = open_memex().test_rules(file)
    if as_json:
        print_json(trial)
    else:
        for name, change in trial.changes.items():
            if name not in _DERIVED:
                before, after = map(_shown, (change.before, change.after))
                click.echo(plain(f"{name}: {before} -> {after}"))
        if trial.rejected:
            click.echo("The rules reject it, so it would be archived as it is.")
        elif not trial.changes:
            click.echo("The rules change nothing.")
        for line in (*trial.notes, *trial.errors):
            warn(line)
    sys.exit(1 if trial.errors else 0)


@rules.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", nargs=-1)
@json_option
@home_option
def apply(query: tuple[str, ...], as_json: bool) -> None:
    """Run the rules again. Without a query, which must match exactly, they run on all files."""
    memex = open_memex()
    with progress_bars() as progress:
        applied = memex.apply_rules(query_of(query) if query else None, progress=progress)
    if as_json:
        print_json(applied)
    else:
        if not applied.has_rules:
            warn(f"There is no rules.fix in {memex.home.path}, so what rules did is undone.")
        for each in applied.errors[:_LISTED]:
            warn(f"{each.file_name} ({each.id[:12]}): {each.reason}")
        if applied.failed > _LISTED:
            warn(f"... and {applied.failed - _LISTED:,} more; --json lists all.")
        click.echo(f"Changed {applied.changed:,} of {count(applied.documents, 'document')}.")
    sys.exit(1 if applied.failed else 0)


def _shown(value: object) -> str:
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False)
