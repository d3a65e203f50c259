"""What the address of the search page says, and the query that it means."""

import re
from typing import Any, Self

from pydantic import BaseModel, Field

from memex.search.model import Sort
from memex.search.values import QUOTES
from memex.web.pages.render import address

# The query language's filter for each facet.
FILTERS = {"type": "type", "tag": "tag", "year": "date", "author": "author", "language": "lang"}
_QUOTES = re.compile(f"[{QUOTES}]")


class SearchState(BaseModel):
    q: str = ""
    type: list[str] = []
    tag: list[str] = []
    author: list[str] = []
    lang: list[str] = []
    # A year, a month such as 2019-03, or a range such as 2017..2019.
    date: str = ""
    sort: Sort = "relevance"
    page: int = Field(1, ge=1, le=10**7)

    @property
    def filters(self) -> list[tuple[str, str]]:
        return [(name, value) for name in FILTERS.values() for value in self._values(name)]

    @property
    def query(self) -> str:
        # The words come last, where the last of them may be unfinished.
        return " ".join([*(_filter(*each) for each in self.filters), self.q]).strip()

    @property
    def href(self) -> str:
        return address("/", **self.model_dump(exclude_defaults=True))

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update={"page": 1} | changes)

    def toggled(self, name: str, value: str) -> Self:
        values = self._values(name)
        others = [each for each in values if each != value]
        if name == "date":
            return self.but(date="" if value in values else value)
        return self.but(**{name: others if value in values else [*others, value]})

    def _values(self, name: str) -> list[str]:
        return list(filter(None, [self.date] if name == "date" else getattr(self, name)))


def _filter(name: str, value: str) -> str:
    if re.search(r"\s", value) or _QUOTES.match(value) or name == "author":
        return f'{name}:"{_QUOTES.sub("", value)}"'
    return f"{name}:{value}"
