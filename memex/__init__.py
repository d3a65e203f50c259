"""A personal memex: drop a file in the inbox, find it a second later."""

import importlib
from typing import TYPE_CHECKING, Any

from memex.errors import MemexError

if TYPE_CHECKING:
    from memex.document import Record
    from memex.facade.memex import Memex
    from memex.flow.graph.graph import Graph
    from memex.flow.graph.model import Field

__all__ = ["Field", "Graph", "Memex", "MemexError", "Record"]

# Imported on demand, since every worker process imports this package too.
_MODULES = {
    "Field": "flow.graph.model",
    "Graph": "flow.graph.graph",
    "Memex": "facade.memex",
    "Record": "document",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'memex' has no attribute {name!r}")
    return getattr(importlib.import_module(f"memex.{_MODULES[name]}"), name)
