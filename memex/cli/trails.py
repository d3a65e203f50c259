"""Commands for associations and trails."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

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
    progress_bars,
)
from memex.errors import UsageError
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.trails.book import Trail


@click.command()
@click.argument("id", shell_complete=complete_id)
@click.option("--limit", type=Count(1), default=10, show_default=True, help="The most hits.")
@json_option
@home_option
def related(id: str, limit: int, as_json: bool) -> None:
    """Show what belongs with a document, and why."""
    hits = open_memex().related(id, limit)
    if as_json:
        return print_json({"hits": hits})
    for hit in hits:
        _print_entry(hit.id, hit.file_name, hit.reasons)
    return None if hits else click.echo("Nothing is related to it yet.")


@click.group()
@home_option
def trail() -> None:
    """Make and follow trails. A trail is an ordered, annotated path through documents."""


def _subcommand(name: str) -> Callable[[Callable[..., None]], click.Command]:
    return lambda function: trail.command(name)(json_option(home_option(function)))


@_subcommand("new")
@click.argument("name")
@click.option("--note", default="", help="What the trail is about.")
def new(name: str, note: str, as_json: bool) -> None:
    """Start an empty trail."""
    _print_trail(open_memex().new_trail(name, note=note), as_json)


@_subcommand("add")
@click.argument("name")
@click.argument("id", shell_complete=complete_id)
@click.option("--page", type=int, metavar="N", help="The page that the step is on.")
@click.option("--quote", default="", help="A passage of the document.")
@click.option("--note", default="", help="Why this step is here.")
def add(name: str, id: str, as_json: bool, **options: Any) -> None:
    """Add a document, or a passage of it, as the last step."""
    _print_trail(open_memex().add_step(name, id, **options), as_json)


@_subcommand("show")
@click.argument("name")
def show(name: str, as_json: bool) -> None:
    """Show a trail's steps."""
    _print_trail(open_memex().trail(name), as_json)


@_subcommand("list")
@click.option("--through", metavar="ID", help="Only trails with a step on this document.")
def list_(through: str | None, as_json: bool) -> None:
    """List the trails."""
    trails = open_memex().trails(through)
    if as_json:
        print_json({"trails": trails})
    elif trails:
        print_table(("id", "steps", "name"), ((t.id[:12], t.steps, t.name) for t in trails))
    else:
        click.echo("No trails; `memex trail new NAME` starts one.")


@_subcommand("move")
@click.argument("name")
@click.argument("step", type=int)
@click.argument("to", type=int)
def move(name: str, step: int, to: int, as_json: bool) -> None:
    """Move a step to another place."""
    _print_trail(open_memex().edit_step(name, step, to=to), as_json)


@_subcommand("edit")
@click.argument("name")
@click.argument("step", type=int, required=False)
@click.option("--note", help="The note of the step, or of the trail.")
@click.option("--branch", metavar="TRAIL", help="A side trail that starts at the step.")
@click.option("--rename", metavar="NAME", help="The trail's new name.")
def edit(
    name: str,
    step: int | None,
    note: str | None,
    branch: str | None,
    rename: str | None,
    as_json: bool,
) -> None:
    """Change a trail or one step. An empty value removes a note or a branch."""
    if (branch if step is None else rename) is not None:
        raise UsageError("--branch is for a step, and --rename for a whole trail.")
    memex = open_memex()
    if step is None:
        _print_trail(memex.edit_trail(name, rename=rename, note=note), as_json)
    else:
        _print_trail(memex.edit_step(name, step, note=note, branch=branch), as_json)


@_subcommand("remove")
@click.argument("name")
@click.argument("step", type=int)
def remove(name: str, step: int, as_json: bool) -> None:
    """Remove a step."""
    _print_trail(open_memex().remove_step(name, step), as_json)


@_subcommand("delete")
@click.argument("name")
def delete(name: str, as_json: bool) -> None:
    """Move a trail to the trash. Its documents stay."""
    memex = open_memex()
    (trashed,) = memex.rm(memex.trail(name).id)
    if as_json:
        print_json(trashed)
    else:
        click.echo(f"Trashed; `memex restore {trashed['_id'][:12]}` brings it back.")


@_subcommand("between")
@click.argument("start", metavar="A", shell_complete=complete_id)
@click.argument("goal", metavar="B", shell_complete=complete_id)
@click.option("--save", metavar="NAME", help="Keep the chain as a trail.")
def between(start: str, goal: str, save: str | None, as_json: bool) -> None:
    """Propose the strongest chain of associations from A to B."""
    memex = open_memex()
    chain = memex.between(start, goal)
    if save is not None:
        _print_trail(memex.new_trail(save, chain=chain), as_json)
    elif as_json:
        print_json({"steps": chain})
    else:
        for hop in chain:
            _print_entry(hop.id, hop.file_name, hop.reasons)
        click.secho("--save NAME keeps this as a trail.", dim=True)


@_subcommand("export")
@click.argument("name")
@click.argument("file", required=False, type=click.Path(dir_okay=False))
def export(name: str, file: str | None, as_json: bool) -> None:
    """Write one zip with a readable page and the originals."""
    from memex.trails.book import file_name

    memex = open_memex()
    shown = memex.trail(name)
    path = file or file_name(shown.name, ".zip")
    if os.path.lexists(path):
        raise UsageError(f"{path} exists already.", "Name another file.")
    with open(path, "xb") as target:
        try:
            memex.export_trail(shown.id, target)
        except BaseException:
            os.unlink(path)
            raise
    if as_json:
        print_json({"file": plain(path)})
    else:
        click.echo(f"Wrote {plain(path)}.")


@_subcommand("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
def import_(file: str, as_json: bool) -> None:
    """Take in an exported trail with its documents."""
    with progress_bars() as progress:
        imported = open_memex().import_trail(file, progress)
    _print_trail(imported, as_json)


def _print_entry(label: str, heading: str, lines: list[str]) -> None:
    click.echo(f"{click.style(label[:12], fg='cyan')}  {click.style(plain(heading), bold=True)}")
    for line in filter(None, lines):
        click.echo(f"    {plain(line)}")


def _print_trail(shown: "Trail", as_json: bool) -> None:
    if as_json:
        return print_json(shown)
    click.echo(f"{click.style(plain(shown.name), bold=True)}: {count(len(shown.steps), 'step')}")
    if shown.note:
        click.echo(plain(shown.note))
    for step in shown.steps:
        heading = step.title + (f", page {step.page}" if step.page else "")
        lines = [
            f"“{step.quote}”" if step.quote else "",
            "(This passage is no longer in the document.)"
            if step.quote and not step.phrase
            else "",
            "(This document is in the trash.)" if step.trashed else "",
            step.note,
            f"Side trail: {step.branch_name}" if step.branch else "",
        ]
        click.echo(f"{step.number:>2}. ", nl=False)
        _print_entry(step.id or "", heading, lines)
    return None
