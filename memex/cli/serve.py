"""`memex serve`: the daemon with the web app."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

import click

from memex.cli.common import Count, home_option, open_memex, plain, warn
from memex.cli.stack import open_stack
from memex.cli.taking import announce

if TYPE_CHECKING:
    from memex.facade.memex import Memex


@click.command()
@click.option("--host", metavar="ADDRESS", help="Listen here, instead of on 127.0.0.1.")
@click.option("--port", type=Count(0, 65535), help="Instead of 8765; 0 takes a free one.")
@click.option("--stack", is_flag=True, help="Run CouchDB and Meilisearch too.")
@home_option
def serve(host: str | None, port: int | None, stack: bool) -> None:
    """Watch the inbox, and serve the web app and the API."""
    from msgspec.structs import replace

    from memex.daemon import Daemon
    from memex.web.access import is_loopback
    from memex.web.server import serving

    given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}

    @contextmanager
    def web_app(memex: "Memex") -> Iterator[None]:
        settings = replace(memex.home.settings.web, **given)
        with serving(memex, settings) as site:
            if not settings.port:
                # The link must outlast a change of the settings.
                given["port"] = urlsplit(site.url).port or 0
            if not is_loopback(settings.host):
                warn("Other machines can connect, unencrypted. Use a TLS proxy; see docs/web.md.")
            if _prints_to_journal():
                click.echo(f"Open {site.url} and give the token in {plain(memex.home.token)}")
            else:
                link = f"{site.url}?token={quote(site.token, safe='')}"
                click.echo(f"Open {click.style(link, bold=True)}")
            yield

    if stack:
        click.get_current_context().with_resource(open_stack().running())
    Daemon(open_memex(), web_app).run(announce)


def _prints_to_journal() -> bool:
    """systemd names the stream that it logs, which others may be able to read."""
    stream = os.fstat(sys.stdout.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"
