"""The `memex` command: a thin skin on the library."""

import gc
import importlib
import logging
import signal
import sys

import click

from memex.cli.common import LogLines, home_option, plain
from memex.cli.mistakes import HelpfulGroup
from memex.errors import MemexError, describe

# Each command's module, in the order of the help. It is imported only when it is needed.
_COMMANDS = {
    "serve": ("serve",),
    "taking": ("watch", "add"),
    "finding": ("search", "view", "show", "open"),
    "trails": ("related", "trail"),
    "flux": ("flux",),
    "rules": ("rules",),
    "graphs": ("graph", "feed"),
    "loading": ("ingest",),
    "editing": ("tag", "edit", "rm", "trash", "restore", "purge"),
    "health": ("status", "doctor", "completion"),
    "upkeep": ("verify", "reindex", "retry", "export", "sync"),
    "stack": ("stack",),
}


class _Commands(HelpfulGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _COMMANDS.items():
            if cmd_name in names:
                members = vars(importlib.import_module(f"memex.cli.{module}")).values()
                return next(
                    c for c in members if isinstance(c, click.Command) and c.name == cmd_name
                )
        self.no_such_command(ctx, cmd_name)
        return None


@click.group(cls=_Commands)
@home_option
@click.option("--verbose", is_flag=True, help="Log more, with traces.")
@click.version_option(package_name="memex")
def cli(verbose: bool) -> None:
    """A personal memex: drop a file in the inbox, find it a second later."""
    logger = logging.getLogger("memex")
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)
    logger.handlers = [LogLines()]
    logger.propagate = False


def main() -> None:
    # So that a command cleans up after itself, as it does for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Records and documents hold no cycles, yet the collector would walk them again and again.
    gc.set_threshold(50_000)
    try:
        cli(prog_name="memex")
    except Exception as error:
        logging.getLogger("memex").debug("The trace:", exc_info=True)
        click.echo(f"{click.style('Error:', fg='red')} {plain(describe(error))}", err=True)
        sys.exit(error.exit_code if isinstance(error, MemexError) else 1)
