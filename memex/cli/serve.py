"""`memex serve`: the daemon with the web app."""

import click

from memex.cli.common import home_option, home_path, open_memex
from memex.cli.taking import announce


@click.command()
@click.option("--stack", is_flag=True, help="Run CouchDB and Meilisearch too.")
@home_option
def serve(stack: bool) -> None:
    """Run the daemon."""
    from memex.daemon import Daemon

    Daemon(open_memex()).run(announce)
