"""Options and output that the commands share."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from memex.errors import MemexError

if TYPE_CHECKING:
    from memex.document import Progress
    from memex.facade.memex import Memex
    from memex.ingest.report import Report

# What a terminal would act on, rather than show.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LISTED_PROBLEMS = 20


def _note_home(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value:
        context.meta["home"] = value


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False),
    expose_value=False,
    callback=_note_home,
    help="The home folder, instead of $MEMEX_HOME or ~/Memex.",
)


class Count(click.IntRange):
    """A whole number in a range, which the help calls N."""

    name = "whole number"

    def get_metavar(self, *_: Any, **__: Any) -> str:
        return "N"


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def home_path() -> str | None:
    """What `--home` said, before or after the command's name."""
    return click.get_current_context().meta.get("home")


def open_memex() -> "Memex":
    from memex.facade.memex import Memex

    return click.get_current_context().with_resource(Memex(home_path()))


def complete_id(context: click.Context, _: click.Parameter, start: str) -> list[str]:
    from memex.facade.memex import Memex

    try:
        with Memex(context.meta.get("home")) as memex:
            memex.store.refresh()
            return [each.id[:12] for each in memex.store.catalog.starting_with(start, 50)]
    except MemexError:
        return []


def query_of(words: Sequence[str]) -> str:
    """The query of a command that lets `-word` pass; a misspelt long option still is an error."""
    for word in words if len(words) > 1 and "--" not in sys.argv else ():
        if re.fullmatch("--[a-z][a-z-]+(=.*)?", word):
            raise click.NoSuchOption(word)
    return " ".join(words)


def plain(value: object, *, lines: bool = False) -> str:
    """Text from a document or a name, made safe for a terminal."""
    text = str(value) if lines else re.sub("[\t\n\r\f]+", " ", str(value))
    return _CONTROLS.sub("\ufffd", text)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.encode(value))


def print_table(headers: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    body = [[plain(cell) for cell in row] for row in rows]
    table = [list(headers), *body] if headers else body
    widths = [min(max(map(cell_len, column)), 80) for column in zip(*table, strict=True)]
    for number, row in enumerate(table):
        padded = (cell + " " * (w - cell_len(cell)) for cell, w in zip(row, widths, strict=True))
        click.secho("  ".join(padded).rstrip(), bold=True if headers and not number else None)


def print_problems(report: "Report") -> None:
    """Say what was not archived or not read, and why."""
    groups = (
        [f"Not archived: {each.path}: {each.reason}" for each in report.errors],
        [f"Left alone: {each.path}: {each.reason}" for each in report.skipped],
        [f"{e.status.title()}: {e.file_name} ({e.id[:12]}): {e.reason}" for e in report.unread],
    )
    for lines in groups:
        for line in lines[:_LISTED_PROBLEMS]:
            warn(line)
        if len(lines) > _LISTED_PROBLEMS:
            warn(f"... and {len(lines) - _LISTED_PROBLEMS} more; --json lists all.")


def warn(message: str) -> None:
    click.secho(plain(message), fg="yellow", err=True)


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """A bar for each long job, on a terminal."""
    if not sys.stderr.isatty():
        yield lambda job, done, total: None
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def update(job: str, done: int, total: int) -> None:
            if job not in tasks:
                tasks[job] = bars.add_task(job)
            bars.update(tasks[job], completed=done, total=total)

        yield update


class LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = plain(self.format(record), lines=bool(record.exc_info))
        # A closed terminal must not end the thread that logs.
        with suppress(OSError):
            click.secho(text, fg="yellow" if record.levelno > logging.INFO else None, err=True)
