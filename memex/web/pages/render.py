"""The templates, and how values are worded in them. All that they are given is escaped."""

import re
import zlib
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlencode

import msgspec
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from memex.document import RECORD_TYPE
from memex.facade.viewing import best_form
from memex.search.model import Span
from memex.search.values import type_names
from memex.text.counting import count

_WEB = Path(__file__).parents[1]
STATIC_FOLDER = _WEB / "static"
_STATIC_VERSION = zlib.crc32(b"".join(map(Path.read_bytes, sorted(STATIC_FOLDER.iterdir()))))
STATIC_PATH = f"/static/{_STATIC_VERSION:08x}"

_MARKDOWN_SYNTAX = re.compile(r"\*\*|`+|\[\[|\]\]|(?<!\S)(?:#{1,6} |\|[-:| ]{3,}|\[[ xX]\] |---)")

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def render(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    shared = {"path": request.scope["path"], "q": request.query_params.get("q", "")}
    html = _TEMPLATES.get_template(template).render(shared | values)
    return HTMLResponse(html.encode(errors="replace"), status)


def locked_page(*, was_wrong: bool = False) -> HTMLResponse:
    """It shows nothing of the user's, and brings its style along: files need the token too."""
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    html = _TEMPLATES.get_template("locked.html").render(was_wrong=was_wrong)
    return HTMLResponse(html, 401, {"Content-Security-Policy": policy})


def address(path: str, **parameters: Any) -> str:
    """A link. Empty parameters are left out, and a list repeats its name."""
    query = urlencode({name: value for name, value in parameters.items() if value}, doseq=True)
    return f"{path}?{query}" if query else path


def language_name(code: str) -> str:
    from icu import Locale

    return str(Locale(code).getDisplayLanguage(Locale("en"))) or code


def _marked(text: str, highlights: Iterable[Span]) -> Markup:
    pieces, done = [], 0
    for start, end in highlights:
        pieces += [text[done:start], Markup("<mark>%s</mark>") % text[start:end]]
        done = end
    return Markup("").join([*pieces, text[done:]])


def _with_code(message: str) -> Markup:
    """Messages put commands between backticks."""
    pieces = enumerate(re.split("`([^`]+)`", message))
    return Markup("").join(Markup("<code>%s</code>") % p if at % 2 else p for at, p in pieces)


def _without_syntax(markdown: str) -> str:
    """Invisible characters take its place, so that ranges in the text still hold."""
    return _MARKDOWN_SYNTAX.sub(lambda syntax: "\u2060" * len(syntax[0]), markdown)


def _day(moment: str) -> str:
    day = date.fromisoformat(moment[:10])
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def _duration(seconds: int) -> str:
    if seconds < 90:
        return count(seconds, "second")
    minutes = round(seconds / 60)
    return count(minutes, "minute") if minutes < 90 else count(round(minutes / 60), "hour")


def _kind(content_type: str) -> str:
    return next(iter(type_names(content_type, "")), "other")


def _label(content_type: str, file_name: str) -> str:
    """What a thumbnail without a picture says: five letters at most."""
    if content_type == RECORD_TYPE:
        return "data"
    names = (PurePosixPath(file_name).suffix[1:], _kind(content_type))
    return next((name for name in names if name.isalnum() and len(name) <= 5), "file")


def _shown(value: Any) -> str:
    """Any JSON value, as a line."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_shown(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


_TEMPLATES = Environment(
    loader=FileSystemLoader(_WEB / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"static": STATIC_PATH, "address": address, "best_form": best_form}
_TEMPLATES.filters |= {
    "counted": count,
    "day": _day,
    "duration": _duration,
    "kind": _kind,
    "label": _label,
    "language": language_name,
    "marked": _marked,
    "number": "{:,}".format,
    "plain": msgspec.to_builtins,
    "shown": _shown,
    "with_code": _with_code,
    "without_syntax": _without_syntax,
}
