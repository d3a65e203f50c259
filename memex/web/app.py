"""Put the API, the pages and the guard together."""

import logging
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Scope

from memex.errors import (
    ArchiveError,
    Interrupted,
    MemexError,
    NotFoundError,
    UnavailableError,
    UsageError,
    describe,
)
from memex.facade.memex import Memex
from memex.web.access import Access
from memex.web.api import changes, documents, finding, loading, playground, trails, uploads
from memex.web.api.replies import describe_api, is_api, problem
from memex.web.guard import Guard
from memex.web.pages import activity, document, search, views
from memex.web.pages import playground as playground_page
from memex.web.pages import trails as trail_pages
from memex.web.pages.render import STATIC_FOLDER, STATIC_PATH, render

log = logging.getLogger(__name__)

# Room for a hundred thousand ids, or a very long note.
_JSON_BYTES = 8_000_000
_STATUSES = (
    (UsageError, 400),
    (NotFoundError, 404),
    ((ArchiveError, UnavailableError, Interrupted, OSError), 503),
    # What is left says that a file cannot be read or taken.
    (MemexError, 422),
)


def create_app(memex: Memex, access: Access) -> ASGIApp:
    app = FastAPI(
        title="memex",
        version=version("memex"),
        # Their pages load scripts from the network.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=_JSON_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.memex = memex
    for routes in (finding, documents, changes, trails):
        app.include_router(routes.router, prefix="/api")
    app.include_router(uploads.router(memex.home.settings.web), prefix="/api")
    app.include_router(playground.router(), prefix="/api")
    app.include_router(loading.router())
    for page in (search, document, trail_pages, views, playground_page, activity):
        app.include_router(page.router, include_in_schema=False)
    app.mount(STATIC_PATH, _LastingFiles(directory=STATIC_FOLDER))
    expected = (MemexError, OSError, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in (*expected, RecursionError, Exception):
        app.add_exception_handler(kind, _explain)
    describe_api(app)
    return Guard(app, access)


class _LastingFiles(StaticFiles):
    """Their address changes with them, so a browser need not ask again."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
        return response


async def _explain(request: Request, error: Exception) -> Response:
    status = next((status for kinds, status in _STATUSES if isinstance(error, kinds)), 500)
    cause, remedy, headers = describe(error), "", None
    if isinstance(error, MemexError):
        cause, remedy = error.cause, error.remedy
    elif isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, cause = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
    elif isinstance(error, ClientDisconnect):
        status, cause = 400, "The request was cut off."
    elif isinstance(error, RecursionError):
        status, cause = 400, "The request is nested too deeply."
    elif status == 500:
        log.error("A request failed: %s", cause)
        log.debug("The trace:", exc_info=error)
    if is_api(request):
        response = problem(status, cause, remedy)
    else:
        response = render(request, "error.html", status, cause=cause, remedy=remedy)
    response.headers.update(headers or {})
    return response
