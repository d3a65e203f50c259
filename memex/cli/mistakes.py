"""Answers to what users type from habit."""

from difflib import get_close_matches

import click

# What other programs call the same thing.
_SYNONYMS = {
    "import": "add",
    "index": "add",
    "find": "search",
    "query": "search",
    "list": "view by_name --no-reduce",
    "ls": "view by_name --no-reduce",
    "tags": "view by_tag --group",
    "cat": "show --text",
    "get": "show",
    "delete": "rm",
    "remove": "rm",
    "untag": "tag --remove",
    "run": "serve",
    "start": "serve",
    "init": "serve",
    "check": "verify",
    "load": "ingest",
    "version": "--version",
}


class HelpfulGroup(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `-h` cannot be an option of all: `search -house` and `ingest -h HOST` mean other things.
        if args[:1] == ["help"]:
            args = [*args[1:], "--help"]
        elif args[-1:] == ["-h"] and len(args) <= 3 and "--" not in args:
            args = [*args[:-1], "--help"]
        return super().parse_args(ctx, args)

    def no_such_command(self, ctx: click.Context, name: str) -> None:
        if not ctx.resilient_parsing:
            close = get_close_matches(name.lower(), self.list_commands(ctx), n=1)
            meant = _SYNONYMS.get(name.lower(), "".join(close))
            ctx.fail(f"No such command {name!r}." + (f" Did you mean `{meant}`?" if meant else ""))
