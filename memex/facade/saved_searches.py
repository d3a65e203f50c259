"""Library calls for searches that are kept under a name."""

from pathlib import Path

import msgspec
from msgspec import Struct

from memex.document import FORMAT, parse_stored
from memex.errors import ArchiveError, NotFoundError, UsageError
from memex.facade.base import Base, entry
from memex.facade.values import clean_text
from memex.search.model import Sort

_FILE = "searches.json"
_LONGEST_NAME = 100


class SavedSearch(Struct):
    name: str
    query: str
    sort: Sort = "relevance"


class _Stored(Struct):
    format: int
    searches: list[SavedSearch]


class SavedSearches(Base):
    @entry
    def saved_searches(self) -> list[SavedSearch]:
        """In the order of their names."""
        return self._read_searches()

    @entry
    def save_search(self, name: str, query: str, sort: Sort = "relevance") -> SavedSearch:
        """Keep a search. It replaces one of the same name, in any letter case."""
        from memex.search.query import parse

        given = {"name": _tidy(name), "query": clean_text(query), "sort": sort}
        try:
            search = msgspec.convert(given, SavedSearch)
        except msgspec.ValidationError as error:
            raise UsageError(f"The search cannot be saved: {error}.") from None
        if not 0 < len(search.name) <= _LONGEST_NAME:
            raise UsageError(f"A saved search needs a name of 1 to {_LONGEST_NAME} characters.")
        parse(search.query)
        with self.store.archive.lock():
            self._write_searches([*_without(name, self._read_searches()), search])
        return search

    @entry
    def forget_search(self, name: str) -> None:
        with self.store.archive.lock():
            searches = self._read_searches()
            if (others := _without(name, searches)) == searches:
                raise NotFoundError(f"No search is saved as {name!r}.")
            self._write_searches(others)

    @property
    def _searches_file(self) -> Path:
        return self.home.processed / _FILE

    def _read_searches(self) -> list[SavedSearch]:
        try:
            return parse_stored(self._searches_file.read_bytes(), _Stored).searches
        except FileNotFoundError:
            return []
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise ArchiveError(
                f"{self._searches_file} is damaged: {error}.",
                "Mend it, copy it back from a mirror, or delete it.",
            ) from None

    def _write_searches(self, searches: list[SavedSearch]) -> None:
        stored = _Stored(FORMAT, sorted(searches, key=lambda search: search.name.casefold()))
        self.store.archive.tie_to_home()
        content = msgspec.json.format(msgspec.json.encode(stored))
        self.store.archive.disk.replace(self._searches_file, content)


def _tidy(name: str) -> str:
    return " ".join(clean_text(name).split())


def _without(name: str, searches: list[SavedSearch]) -> list[SavedSearch]:
    return [each for each in searches if each.name.casefold() != _tidy(name).casefold()]
