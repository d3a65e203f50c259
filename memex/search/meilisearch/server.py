"""Talk to Meilisearch, with time limits, checked tasks and errors that hold no secret."""

import time
from functools import partial, update_wrapper
from typing import Any

import msgspec

from memex.config.settings import Meilisearch
from memex.errors import MemexError, UnavailableError

_REQUEST_SECONDS = 60
_REMEDY = "Check that it runs, and the `meilisearch` settings."


class Refusal(UnavailableError):
    """The server is well, but will not take this request."""


class Missing(UnavailableError):
    """No such index or document."""


class Server:
    def __init__(self, settings: Meilisearch) -> None:
        self._settings = settings

    def call(
        self, method: str, path: str, body: object = None, seconds: int = _REQUEST_SECONDS
    ) -> Any:
        # The client takes 0.2 s to import, which only those who use it should pay.
        import requests
        from meilisearch import Client
        from meilisearch.errors import MeilisearchApiError, MeilisearchError

        self._settings.require_ours("Meilisearch")
        # Its typed calls send fields that 1.5 rejects, and one client is not safe across threads.
        client = Client(self._settings.url.rstrip("/"), self._settings.key or None, seconds)
        arguments = () if body is None else (msgspec.json.encode(body), "application/json")
        verb = getattr(requests, method)
        # A proxy named in the environment would get the key and every document.
        direct = update_wrapper(partial(verb, proxies={"no_proxy": "*"}), verb)
        try:
            return client.http.send_request(direct, path, *arguments)
        except MeilisearchApiError as error:
            raise _error(error.code, error.type, error.status_code) from None
        except (MeilisearchError, OSError, ValueError):
            # Their messages quote the URL or the key.
            raise UnavailableError("Meilisearch cannot be reached.", _REMEDY) from None

    def write(self, method: str, path: str, body: object = None) -> None:
        """Return once the change is carried out. An answer of 202 only says that it is queued."""
        self.finish(self.call(method, path, body)["taskUid"])

    def finish(self, uid: int) -> None:
        pause = 0.004
        while (task := self.call("get", f"tasks/{uid}"))["status"] in ("enqueued", "processing"):
            time.sleep(pause)
            pause = min(pause * 1.3, 0.1)
        if task["status"] != "succeeded":
            error = task.get("error") or {}
            raise _error(error.get("code", task["status"]), error.get("type"))


def _error(code: str | None, kind: str | None, status: int | None = None) -> MemexError:
    """Only the code is passed on: the server's message can quote a document."""
    if kind == "auth":
        return UnavailableError("Meilisearch refuses the key.", "Check `meilisearch.key`.")
    if code in ("index_not_found", "document_not_found"):
        return Missing("Meilisearch has no index of this archive yet.", "Run `memex sync`.")
    if kind == "invalid_request" or status == 413:
        return Refusal(f"Meilisearch refuses the request ({code or status}).")
    return UnavailableError(f"Meilisearch reports an error ({code or status}).", _REMEDY)
