"""`memex stack`: the local servers."""

from typing import TYPE_CHECKING

import click

from memex.cli.common import (
    home_option,
    home_path,
    json_option,
    open_memex,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from memex.stack import Stack


@click.group()
@home_option
def stack() -> None:
    """Run CouchDB, Meilisearch and Tika on this machine. They need neither root nor Docker."""


@stack.command()
@click.option("--with-tika", is_flag=True, help="Run the Tika server too.")
@json_option
@home_option
def up(with_tika: bool, as_json: bool) -> None:
    """Start the servers, and point this home at them. Missing ones are installed."""
    servers = open_stack()
    servers.up(with_tika)
    _show(servers, as_json)
    if not as_json:
        click.echo("`memex serve` or `memex sync` fills them.")


@stack.command()
@json_option
@home_option
def down(as_json: bool) -> None:
    """Stop the servers. Their data stays."""
    servers = open_stack()
    servers.down()
    _show(servers, as_json)
    if servers.status() and not as_json:
        click.echo("This home waits for `memex stack up`; `memex stack remove` ends that.")


@stack.command()
@click.confirmation_option(
    help="Do not ask.",
    prompt="Delete the servers' data and settings? Databases that you made there go too.",
)
@home_option
def remove() -> None:
    """Do without the servers again. They stop and their data goes; the archive stays."""
    servers = open_stack()
    if servers.status().get("couchdb", {}).get("running"):
        # The last edits there may not be in the archive yet.
        followers = open_memex().followers
        followers.settle([*filter(None, [followers.couchdb]), followers.embedded])
    servers.remove()
    click.echo("This home runs no servers of its own.")


@stack.command()
@json_option
@home_option
def status(as_json: bool) -> None:
    """Show where the servers listen. With --json, their secrets too."""
    _show(open_stack(), as_json, secrets=as_json)


def open_stack() -> "Stack":
    from memex.config import Home
    from memex.stack import Stack

    return Stack(Home(home_path()))


def _show(servers: "Stack", as_json: bool, *, secrets: bool = False) -> None:
    states = servers.status(secrets=secrets)
    if as_json:
        print_json(states)
    elif states:
        words = {True: "running", False: "stopped"}
        print_table(None, [(name, words[s["running"]], s["url"]) for name, s in states.items()])
    else:
        click.echo("This home runs no servers of its own.")
