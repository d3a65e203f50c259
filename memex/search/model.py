"""What is asked of a search engine, and what it answers."""

from typing import Literal, Protocol

from msgspec import Struct

from memex.errors import MemexError, UsageError

Sort = Literal["relevance", "newest", "oldest", "added"]
Span = tuple[int, int]
# Counts by facet and value, the largest first.
Facets = dict[str, dict[str, int]]

FACETS = ("type", "tag", "year", "author", "language")
FACET_VALUES = 200


class DamagedIndexError(MemexError):
    """The embedded index is missing, outdated or damaged. Clearing and refilling it helps."""


class Request(Struct, frozen=True):
    query: str
    limit: int = 20
    offset: int = 0
    sort: Sort = "relevance"
    facets: bool = False
    # Words match only as typed: no typos, other forms or prefixes.
    exact: bool = False
    # For a second try: short words have typos too.
    lenient: bool = False

    def __post_init__(self) -> None:
        if self.limit < 0 or self.offset < 0:
            raise UsageError("The limit and the offset of a search cannot be negative.")


class Hit(Struct):
    id: str
    file_name: str
    title: str
    # Counts from 1; None if the document has no text.
    page: int | None
    snippet: str
    # The character ranges of `snippet` that match.
    highlights: list[Span]
    date: str
    content_type: str
    tags: list[str]
    # Comparable only within one search; 0 unless sorted by relevance.
    score: float
    status: str
    # Why it is pending, locked or failed.
    reason: str | None = None


class Results(Struct):
    total: int
    hits: list[Hit]
    facets: Facets
    engine: str
    notice: str | None = None

    def note(self, sentence: str) -> None:
        self.notice = f"{self.notice} {sentence}" if self.notice else sentence


class Engine(Protocol):
    name: str

    def search(self, request: Request) -> Results: ...

    def matching(self, query: str) -> list[str]:
        """The ids of all documents that match exactly, for commands that change them."""


def top_values(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:FACET_VALUES])
