"""Requests to a Tika server, 3.x or 4.x, through the `tika` package."""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import IO, Any

import msgspec
import requests

from memex.config import Settings
from memex.errors import MemexError, UnavailableError

# What Tika found in one file: its metadata, with its text and any error among them.
Part = dict[str, Any]

_PROMPT_SECONDS = 5
_NOT_TIKA = ("does not answer as Tika does", "Check tika.url.")


def parse(
    settings: Settings, data: IO[bytes] | bytes, form: str, headers: Mapping[str, str]
) -> list[Part]:
    """The file's own part, then one for each file inside it. `form` is "text" or "xml"."""
    # Any other type would override Tika's own detection.
    fixed = {"Accept": "application/json", "Content-Type": "application/octet-stream"}
    # A little under the worker's limit, which leaves time to find out who is to blame.
    seconds = 0.9 * settings.limits.parse_seconds
    body = _call(settings, "put", f"/rmeta/{form}", data, {**fixed, **headers}, seconds)
    try:
        parts = msgspec.json.decode(body, type=list[Part])
    except msgspec.MsgspecError:
        parts = []
    if not parts:
        raise _unavailable(settings, *_NOT_TIKA)
    return parts


def version(settings: Settings) -> str:
    reply = _call(settings, "get", "/version", None, {"Accept": "text/plain"}, _PROMPT_SECONDS)
    if not (found := re.search(rb"Apache Tika [\w.-]+", reply)):
        raise _unavailable(settings, *_NOT_TIKA)
    return found[0].decode()


def _call(
    settings: Settings,
    verb: str,
    path: str,
    data: IO[bytes] | bytes | None,
    headers: Mapping[str, str],
    seconds: float,
) -> bytes:
    """Raises `UnavailableError` if the server is at fault, and `MemexError` if the file is."""
    settings.tika.require_ours("The Tika server")
    options = {
        "timeout": (_PROMPT_SECONDS, seconds),
        "verify": True,
        # Documents go to the configured server and nowhere else.
        "allow_redirects": False,
        "proxies": {"no_proxy": "*"},
    }
    endpoint = settings.tika.url.rstrip("/")
    try:
        status, body = _package().callServer(
            verb, endpoint, path, data, headers, rawResponse=True, requestOptions=options
        )
    # Their messages may hold the URL with its password.
    except requests.exceptions.SSLError:
        raise _unavailable(settings, "has no TLS certificate that can be trusted") from None
    except ValueError:
        raise UnavailableError("tika.url is not a URL such as http://127.0.0.1:9998.") from None
    except requests.RequestException as error:
        if data is not None and isinstance(error, requests.ReadTimeout) and version(settings):
            raise MemexError(f"The Tika server took more than {seconds:g} s over it.") from None
        raise _unavailable(settings, "does not answer") from None
    if status == 200:
        return bytes(body)
    if status == 413:
        raise MemexError("It is too large for the Tika server.")
    if status in (415, 422, 500) and data is not None:
        raise MemexError(f"The Tika server could not read it (status {status}).")
    if status == 503 and (cause := _crash_cause(body)):
        raise MemexError(f"It made the Tika server's parser give up ({cause}).")
    if status in (429, 503):
        raise _unavailable(settings, "is busy or restarting")
    raise _unavailable(settings, f"answers with status {status}", "Check tika.url.")


def text_of(part: Part) -> str:
    return str(part.get("X-TIKA:content") or part.get("tk:content") or "")


def error_of(part: Part) -> str | None:
    keys = ("X-TIKA:EXCEPTION:container_exception", "tk:exception:container-exception")
    return next((str(part[key]) for key in keys if key in part), None)


def had_ocr(part: Part) -> bool:
    parsers = (str(value) for key, value in part.items() if key.lower().endswith("parsed-by"))
    return any("Tesseract" in names for names in parsers)


@cache
def _package() -> Any:
    """Left to itself, it downloads a server, starts it, and logs to a file that all can read."""
    os.environ["TIKA_LOG_FILE"] = ""
    from tika import tika

    tika.TikaClientOnly = True
    tika.log.disabled = True
    return tika


def _crash_cause(body: bytes) -> str | None:
    """With 4.x, a 503 that names a cause blames the file; any other only means "later"."""
    try:
        cause = str(msgspec.json.decode(body, type=Part).get("status"))
    except msgspec.MsgspecError:
        return None
    return cause if any(word in cause for word in ("TIMEOUT", "OOM", "CRASH")) else None


def _unavailable(settings: Settings, problem: str, remedy: str = "") -> UnavailableError:
    place = settings.tika.url.rpartition("@")[2].rpartition("://")[2]
    return UnavailableError(f"The Tika server at {place} {problem}.", remedy)
