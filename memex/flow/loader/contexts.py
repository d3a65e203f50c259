"""JSON-LD contexts that stand at an address. They are fetched only on request."""

from typing import Any
from urllib.parse import urljoin

import msgspec

from memex.errors import MemexError
from memex.flow.context import Context

_LARGEST = 16 << 20
_MOST_ADDRESSES = 100
_LONGEST_CHAIN = 50
_TYPE = "application/ld+json"


class Contexts:
    def __init__(self, base: str, may_fetch: bool) -> None:
        self._base, self._may_fetch = base, may_fetch
        # A text says why the context cannot be had.
        self._known: dict[str, list[Any] | str] = {}

    def inlined(self, context: Any, base: str | None = None) -> list[Any]:
        """A context as a list with no address left in it."""
        base = base or self._base
        parts: list[Any] = []
        for part in context if isinstance(context, list) else [context]:
            if isinstance(part, dict) and isinstance(part.get("@import"), str):
                part = dict(part)
                parts += self._at(part.pop("@import"), base)
            if isinstance(part, dict) and len(part) > _LONGEST_CHAIN:
                _refuse_long_chains(part)
            is_address = isinstance(part, str)
            parts += self._at(part, base) if is_address else [self.inlined_within(part, base)]
        return parts

    def inlined_within(self, value: Any, base: str | None = None) -> Any:
        if isinstance(value, list):
            return [self.inlined_within(each, base) for each in value]
        if not isinstance(value, dict):
            return value
        return value | {
            name: (self._same_shape if name == "@context" else self.inlined_within)(each, base)
            for name, each in value.items()
            if name != "@value"
        }

    def _same_shape(self, context: Any, base: str | None) -> Any:
        """In a list, `@propagate` would have no effect, and a JSON literal would be changed."""
        parts = self.inlined(context, base)
        return parts[0] if len(parts) == 1 and not isinstance(context, list) else parts

    def _at(self, address: str, base: str) -> list[Any]:
        if not self._may_fetch:
            raise SyntaxError(f"The remote context {address[:200]} needs --fetch-contexts.")
        try:
            url = urljoin(base, address)
        except ValueError:
            raise SyntaxError(f"The context {address[:200]} is not an address.") from None
        if url not in self._known:
            if len(self._known) >= _MOST_ADDRESSES:
                raise SyntaxError(f"There are more than {_MOST_ADDRESSES} remote contexts.")
            self._known[url] = "It refers to itself."
            try:
                self._known[url] = self.inlined(_fetch(url), url)
            except (MemexError, OSError, ValueError, SyntaxError, msgspec.DecodeError) as error:
                self._known[url] = str(error)
        if isinstance(known := self._known[url], str):
            raise SyntaxError(f"The context {address[:200]} cannot be had: {known}")
        return known


def _refuse_long_chains(context: dict[str, Any]) -> None:
    """Oxigraph's stack overflows on thousands of terms that each need the next."""
    needs = {}
    for term, definition in context.items():
        values = definition.values() if isinstance(definition, dict) else [definition]
        names = [term, *(value for value in values if isinstance(value, str))]
        needs[term] = {*names, *(name.partition(":")[0] for name in names)} - {term}
    for _ in range(_LONGEST_CHAIN):
        needs = {term: names for term, names in needs.items() if any(n in needs for n in names)}
    if needs:
        raise SyntaxError("The context's terms refer to each other in a circle, or too deeply.")


def _fetch(url: str, may_follow: bool = True) -> Any:
    from requests.utils import parse_header_links

    from memex.flow.http import open_http

    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("Only http and https addresses are fetched.")
    with open_http(Context(), url, headers={"Accept": f"{_TYPE}, application/json"}) as reply:
        if may_follow and "json" not in reply.headers.get("Content-Type", ""):
            for link in parse_header_links(reply.headers.get("Link", "")):
                if (link.get("rel"), link.get("type")) == ("alternate", _TYPE):
                    return _fetch(urljoin(reply.url, link["url"]), may_follow=False)
        text = reply.stream.read(_LARGEST + 1)
    if len(text) > _LARGEST:
        raise ValueError(f"It is larger than {_LARGEST >> 20} MB.")
    document = msgspec.json.decode(text, type=dict[str, Any])
    if "@context" not in document:
        raise ValueError("It holds no @context.")
    return document["@context"]
