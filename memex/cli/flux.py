"""Run Flux."""

import io
import sys
from functools import cache

import click

from memex.cli.common import home_option, open_memex


class _ListingCommands(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from memex.flow import reference, registry

        modules = map(registry.find, registry.names())
        with formatter.section("Flux commands"):
            formatter.write_dl([(each.name, reference.summary(each)) for each in modules])


def _explain(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None and not context.resilient_parsing:
        from memex.flow import reference, registry

        click.echo(reference.section(registry.find(name)) if name else reference.page(), nl=False)
        context.exit()


@click.command(cls=_ListingCommands)
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@click.argument("variables", nargs=-1, metavar="[NAME=VALUE]...")
@click.option(
    "--reference",
    metavar="[COMMAND]",
    is_flag=False,
    flag_value="",
    is_eager=True,
    expose_value=False,
    callback=_explain,
    help="Print the types and options of one Flux command, or of all.",
)
@home_option
def flux(file: str, variables: tuple[str, ...]) -> None:
    """Run a workflow in Metafacture's Flux."""
    from memex.flow.context import Context
    from memex.flow.flux import run_file

    if file.lower().endswith(".xml"):
        raise click.UsageError("That is not Flux; `memex graph` runs a graph's XML file.")
    pairs = [variable.partition("=") for variable in variables]
    for name, equals, value in pairs:
        if not (name and equals):
            raise click.UsageError(f"{name + equals + value!r} is not NAME=VALUE.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Records are data: the locale must not change their bytes.
        sys.stdout.reconfigure(encoding="utf-8", write_through=False)
    values = {name: value for name, _, value in pairs}
    try:
        run_file(file, Context(variables=values, open_memex=cache(open_memex), may_fork=True))
    finally:
        sys.stdout.flush()
