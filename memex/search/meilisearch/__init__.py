"""Search on a Meilisearch server."""

from memex.search.meilisearch.engine import MeilisearchSearch

__all__ = ["MeilisearchSearch"]
