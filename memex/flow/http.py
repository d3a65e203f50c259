"""Downloads."""

from collections.abc import Mapping
from email.message import Message
from functools import partial

import requests
import urllib3

from memex.flow.context import Context
from memex.flow.errors import FlowError, shown
from memex.flow.source import Chunks, Source, unpacked

TIMEOUT_SECONDS = 30.0
_FAILURES = (requests.RequestException, urllib3.exceptions.HTTPError, ValueError)


class HttpSource(Source):
    def __init__(self, response: requests.Response, encoding: str | None, timeout: float) -> None:
        self.status, self.headers, self.url = response.status_code, response.headers, response.url
        content_type = Message()
        content_type["Content-Type"] = self.headers.get("Content-Type", "")
        body = Chunks(partial(_read, response, timeout), response.close).buffered()
        encoding = encoding or content_type.get_content_charset() or None
        super().__init__(shown(self.url), unpacked(body), encoding)

    @property
    def validators(self) -> dict[str, str]:
        """The headers with which a later request gets status 304 if nothing has changed."""
        names = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        return {ask: self.headers[name] for name, ask in names.items() if name in self.headers}


def open_http(
    context: Context,
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    encoding: str | None = None,
    timeout: float = TIMEOUT_SECONDS,
    any_status: bool = False,
) -> HttpSource:
    """`timeout` bounds the wait for the connection, and for each further piece of the answer."""
    context.leave_sandbox(shown(url))
    sent = requests.structures.CaseInsensitiveDict({"User-Agent": "memex"})
    sent.update(headers or {})
    try:
        response = requests.request(
            method, url, headers=sent, data=body, timeout=timeout, stream=True
        )
    except _FAILURES as error:
        raise _explained(error, url, timeout) from None
    if response.status_code >= 400 and not any_status:
        response.close()
        raise FlowError(f"{shown(url)} answered {response.status_code} {response.reason}.")
    return HttpSource(response, encoding, timeout)


def _read(response: requests.Response, timeout: float, size: int) -> bytes:
    try:
        return bytes(response.raw.read(size, decode_content=True))
    except _FAILURES as error:
        raise _explained(error, response.url, timeout) from None


def _explained(error: Exception, url: str, timeout: float) -> FlowError:
    """In our words, since those of the library hold the whole address."""
    name = shown(url)
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return FlowError(f"{name} sent nothing for {timeout:g} s.")
    if isinstance(error, requests.exceptions.SSLError):
        return FlowError(f"{name} has no valid certificate, or does not speak TLS.")
    if isinstance(error, requests.TooManyRedirects):
        return FlowError(f"{name} redirects without end.")
    if isinstance(error, requests.ConnectionError):
        return FlowError(f"Cannot reach {name}, or it hung up.")
    if isinstance(error, ValueError):
        remedy = "An address starts with http:// or https://, and a header fills one line."
        return FlowError(f"Cannot make a request to {name}.", remedy)
    return FlowError(f"The answer of {name} is damaged or cut short.")
