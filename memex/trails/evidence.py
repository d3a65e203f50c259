"""One reason why two documents belong together."""

from msgspec import Struct


class Evidence(Struct, frozen=True):
    # The other document.
    id: str
    # Between 0 and 1: roughly how sure one may be that a person would agree.
    strength: float
    # Reads the same from either side.
    reason: str
