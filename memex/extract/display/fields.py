"""A record's fields as HTML. Names and values stay text."""

import re
from html import escape
from typing import Any

_WEB_ADDRESS = re.compile(r"https?://\S+")


def fields_html(value: Any) -> str:
    if isinstance(value, dict):
        if "@value" in value or ("@id" in value and value.keys() <= {"@id", "@graph"}):
            return fields_html(value.get("@value", value.get("@id")))
        rows = (f"<dt>{escape(name)}</dt><dd>{fields_html(v)}</dd>" for name, v in value.items())
        return f'<dl class="fields">{"".join(rows)}</dl>' if value else ""
    if isinstance(value, list):
        return "".join(f"<div>{fields_html(each)}</div>" for each in value)
    if not isinstance(value, str):
        return "" if value is None else str(value).lower()
    if _WEB_ADDRESS.fullmatch(value):
        return f'<a href="{escape(value)}" rel="noreferrer" target="_blank">{escape(value)}</a>'
    return escape(value)
