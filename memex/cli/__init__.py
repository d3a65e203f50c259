"""The `memex` command: a thin skin on the library."""

import importlib
import logging
import signal
import sys

import click

from memex.cli.common import LogLines, home_option, plain
from memex.errors import MemexError, describe, nearest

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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _COMMANDS.items():
            if cmd_name in names:
                members = vars(importlib.import_module(f"memex.cli.{module}")).values()
                return next(
                    c for c in members if isinstance(c, click.Command) and c.name == cmd_name
                )
        if not ctx.resilient_parsing:
            meant = nearest(cmd_name, self.list_commands(ctx))
            ctx.fail(f"No such command {cmd_name!r}. Did you mean `{meant}`?")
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
    try:
        cli(prog_name="memex")
    except Exception as error:
        logging.getLogger("memex").debug("The trace:", exc_info=True)
        click.echo(f"{click.style('Error:', fg='red')} {plain(describe(error))}", err=True)
        sys.exit(error.exit_code if isinstance(error, MemexError) else 1)
