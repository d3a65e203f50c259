"""What every request passes first: the checks of host, origin and token, and the safety headers."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memex.web.access import Access
from memex.web.api.replies import is_api, problem
from memex.web.pages.render import locked_page

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_RAW_HEADERS = {name.lower().encode(): value.encode() for name, value in _HEADERS.items()}
_READING = ("GET", "HEAD")
_COOKIE_SECONDS = 365 * 24 * 3600


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message["headers"]
                missing = _RAW_HEADERS.keys() - dict(own)
                message["headers"] = [*own, *((name, _RAW_HEADERS[name]) for name in missing)]
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_safely)

    def _intercept(self, request: Request) -> Response | None:
        access, headers = self._access, request.headers
        if not access.is_own_host(headers.get("host", "")):
            return problem(400, "Memex does not answer to this name.", "Add it to `web.names`.")
        if _is_cross_site(request):
            return problem(403, "The request came from another site.")
        is_page = request.method in _READING and not is_api(request)
        if is_page and "token" in request.query_params:
            return self._log_in(request)
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and access.is_token(credentials):
            return None
        # Where CM-Well's loader sends it.
        if access.is_token(headers.get("x-cm-well-token", "")):
            return None
        if access.is_cookie(request.cookies.get(access.cookie_name, "")):
            if request.method in _READING or "origin" in headers:
                return None
            return problem(403, "A change needs an Origin header, or the Bearer token.")
        remedy = "Send the content of the home's `token` file as a Bearer token."
        refusal = (
            locked_page() if is_page else problem(401, "The token is missing or wrong.", remedy)
        )
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _log_in(self, request: Request) -> Response:
        """Trade the token for a cookie, and take it out of the address."""
        access = self._access
        if not access.is_token(request.query_params["token"]):
            return locked_page(was_wrong=True)
        url = request.url.remove_query_params("token")
        # Two slashes would name another host.
        path = "/" + url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{url.query}" if url.query else path, 303)
        response.set_cookie(
            access.cookie_name,
            access.cookie,
            max_age=_COOKIE_SECONDS,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )
        return response


def _is_cross_site(request: Request) -> bool:
    """Another port of this machine is another site too. Following a link here is harmless."""
    headers = request.headers
    own = (f"{scheme}://{headers['host']}".lower() for scheme in ("http", "https"))
    if "origin" in headers and headers["origin"].lower() not in own:
        return True
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link
