"""Search without a server, on a Tantivy index."""

from memex.search.embedded.engine import EmbeddedSearch

__all__ = ["EmbeddedSearch"]
