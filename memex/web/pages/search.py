"""The search page: results, facets and the timeline."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from memex.errors import ArchiveError, UsageError
from memex.facade.memex import Memex
from memex.search.model import Facets, Results
from memex.web.api.replies import Library
from memex.web.pages.chart import Bar, without_gaps
from memex.web.pages.render import MONTHS, language_name, render
from memex.web.pages.search_state import FILTERS, SearchState

router = APIRouter()

_PER_PAGE = 20
_ONE_YEAR = re.compile(r"([0-9]{4})(?:-[0-9]{2})?")


@router.get("/")
def search_page(
    memex: Library, request: Request, state: Annotated[SearchState, Query()]
) -> Response:
    values: dict[str, Any] = {"problem": None, "years": [], "months": [], "saved": []}
    try:
        results = _results(memex, state)
        last_page = max(1, math.ceil(results.total / _PER_PAGE))
        if state.page > last_page:
            state = state.but(page=last_page)
            results = _results(memex, state)
        values |= {"years": _years(memex, state, results), "months": _months(memex, state)}
    except UsageError as error:
        # Half a date is no failure while one is still typing.
        results, last_page, values["problem"] = Results(0, [], {}, ""), 1, error
    # Searching must go on if that file is damaged; saving a search names the damage.
    with suppress(ArchiveError):
        values["saved"] = memex.saved_searches()
    is_empty = not results.total and not state.query
    return render(
        request,
        "search.html",
        state=state,
        results=results,
        last_page=last_page,
        facets=_facets(state, results.facets),
        chips=[_bar(state, name, value, 0) for name, value in state.filters],
        home=memex.status() if is_empty else None,
        **values,
    )


def _results(memex: Memex, state: SearchState) -> Results:
    offset = (state.page - 1) * _PER_PAGE
    return memex.search(state.query, limit=_PER_PAGE, offset=offset, sort=state.sort, facets=True)


def _facets(state: SearchState, facets: Facets) -> dict[str, list[Bar]]:
    if years := facets.get("year"):
        facets = facets | {"year": dict(sorted(years.items(), reverse=True))}
    return {
        facet: [_bar(state, FILTERS[facet], value, number) for value, number in counts.items()]
        for facet, counts in facets.items()
        if counts
    }


def _bar(state: SearchState, name: str, value: str, number: int) -> Bar:
    label = language_name(value) if name == "lang" else value
    return Bar(label, number, state.toggled(name, value).href, (name, value) in state.filters)


def _years(memex: Memex, state: SearchState, results: Results) -> list[Bar]:
    """Counted without the choice of a period, so that another can be chosen."""
    if state.date:
        results = memex.search(state.but(date="").query, limit=0, facets=True)
    counts = without_gaps({int(year): n for year, n in results.facets.get("year", {}).items()})
    first, _, last = state.date.partition("..")
    bars = [_bar(state, "date", f"{year:04}", number) for year, number in counts.items()]
    return [bar._replace(is_chosen=first[:4] <= bar.label <= (last or first)[:4]) for bar in bars]


def _months(memex: Memex, state: SearchState) -> list[Bar]:
    if not (chosen := _ONE_YEAR.fullmatch(state.date)):
        return []
    bars = []
    for number, name in enumerate(MONTHS, 1):
        month = state.but(date=f"{chosen[1]}-{number:02}")
        is_chosen = month.date == state.date
        href = state.but(date=chosen[1]).href if is_chosen else month.href
        bars.append(Bar(name, memex.search(month.query, limit=0).total, href, is_chosen))
    return bars
