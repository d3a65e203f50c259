"""Listen, and answer requests in a thread beside the daemon."""

import asyncio
import errno
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from anyio import to_thread

from memex.config.web import Web
from memex.errors import MemexError
from memex.facade.memex import Memex
from memex.web.access import Access, load_token
from memex.web.app import create_app

_REQUEST_THREADS = 16
_GRACE_SECONDS = 1


class Site:
    """Where a running web app is found."""

    def __init__(self, listener: socket.socket, token: str) -> None:
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
        self.token = token


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_GRACE_SECONDS / 2, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        """An upload that is cut off cleans up after itself."""
        for connection in list(self.server_state.connections):
            connection.transport.abort()


@contextmanager
def serving(memex: Memex, settings: Web) -> Iterator[Site]:
    access = Access(load_token(memex.home.token), settings)
    config = uvicorn.Config(
        create_app(memex, access),
        # The log-in link holds the token, so no address may be logged.
        access_log=False,
        log_config=None,
        log_level=logging.CRITICAL,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    with _listen(settings.host, settings.port) as listener:
        thread = threading.Thread(
            target=asyncio.run, args=[_serve(server, listener)], name="memex-web", daemon=True
        )
        site = Site(listener, access.token)
        thread.start()
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join(_GRACE_SECONDS + 0.5)


async def _serve(server: uvicorn.Server, listener: socket.socket) -> None:
    to_thread.current_default_thread_limiter().total_tokens = _REQUEST_THREADS
    await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host:
        raise MemexError("The host is empty.", "Name an address, such as 127.0.0.1.")
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause, remedy = f"Port {port} is in use.", "Choose another with --port or `web.port`."
        else:
            cause, remedy = f"Memex cannot listen on {host}: {error.strerror}.", "Check the host."
        raise MemexError(cause, remedy) from None
    # Otherwise a reply's body waits for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
