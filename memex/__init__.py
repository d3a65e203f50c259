"""A personal memex: drop a file in the inbox, find it a second later."""

from typing import TYPE_CHECKING, Any

from memex.errors import MemexError

if TYPE_CHECKING:
    from memex.facade.memex import Memex

__all__ = ["Memex", "MemexError"]


def __getattr__(name: str) -> Any:
    # On demand, since every worker process imports this package too.
    if name == "Memex":
        from memex.facade.memex import Memex

        return Memex
    raise AttributeError(f"module 'memex' has no attribute {name!r}")
