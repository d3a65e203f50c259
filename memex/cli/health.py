"""Commands that tell how things stand."""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from memex.cli.common import (
    home_option,
    json_option,
    open_memex,
    plain,
    print_json,
    print_table,
)
from memex.text.counting import count

if TYPE_CHECKING:
    from memex.facade.status import FollowerStatus, Status
    from memex.workflows.schedules import ScheduleStatus


@click.command()
@json_option
@home_option
def status(as_json: bool) -> None:
    """Show counts, the backlog, each follower's lag and schedules."""
    print_status(open_memex().status(), as_json)


@click.command()
@json_option
@home_option
def doctor(as_json: bool) -> None:
    """Say what is missing on this machine, and how to get it."""
    checks = open_memex().doctor()
    is_well = all(check.ok for check in checks)
    if as_json:
        print_json({"ok": is_well, "checks": checks})
    for check in () if as_json else checks:
        mark = click.style("ok     ", fg="green") if check.ok else click.style("PROBLEM", fg="red")
        click.echo(
            f"{mark}  {plain(check.name)}: {plain(check.detail)} {plain(check.remedy)}".rstrip()
        )
    sys.exit(0 if is_well else 1)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the shell's completion script. Use it so: `eval "$(memex completion bash)"`."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "memex", "_MEMEX_COMPLETE", f"{shell}_source")


def print_status(state: "Status", as_json: bool) -> None:
    if as_json:
        return print_json(state)
    from rich.filesize import decimal

    rows = [("documents", f"{state.documents:,} ({decimal(state.bytes)} archived)")]
    for name, hint in (
        ("pending", "memex search status:pending"),
        ("locked", "memex retry --password"),
        ("failed", "memex search status:failed"),
        ("trashed", "memex trash"),
    ):
        if number := getattr(state, name):
            rows.append((name, f"{number:,} (`{hint}`)"))
    rows.append(("daemon", "running" if state.daemon else "not running; `memex serve` starts it"))
    if left := state.backlog.seconds_left:
        waiting = f"{count(state.backlog.files, 'file')}, {count(state.backlog.pages, 'page')}"
        rows.append(("backlog", f"{waiting} to read; about {timedelta(seconds=left)} left"))
    rows += [(name, _progress_of(follower)) for name, follower in state.followers.items()]
    rows += [(f"{s.kind} {s.name}", f"{s.when}; {last_result(s)}") for s in state.schedules]
    errors = {"feeds": state.feeds_error, "rules": state.rules_error}
    rows += [(name, error) for name, error in errors.items() if error]
    return print_table(None, [*rows, ("inbox", state.inbox)])


def last_result(schedule: "ScheduleStatus") -> str:
    parts = ["running now"] if schedule.running else []
    if last := schedule.last:
        parts.append(
            f"{'ok' if last.ok else 'FAILED'} {last.started:%Y-%m-%d %H:%M}: {last.message}"
        )
    return "; ".join(parts) or "not run yet"


def _progress_of(follower: "FollowerStatus") -> str:
    parts = [f"{follower.lag:,} behind"] if follower.lag else []
    if follower.refused:
        parts.append(f"refused {count(len(follower.refused), 'document')} (`memex verify`)")
    return "; ".join([*parts, follower.error] if follower.error else parts) or "up to date"
