"""Tell why a query may not mean what was meant. None is refused for its syntax."""

from collections.abc import Iterator
from typing import get_args

from memex.document import Status
from memex.errors import nearest
from memex.search.query import DATE_FILTERS, FILTERS, TOKEN, Between, Value, field_of, parse

_OPERATORS = {"NOT": "`-word`", "or": "`OR`", "|": "`OR`", "||": "`OR`"}


def hints(query: str, *, has_hits: bool) -> Iterator[str]:
    """Words such as `re:` and `or` are most often just words, unless they find nothing."""
    for token in TOKEN.finditer(query):
        typed, field = token[0].removeprefix("-"), field_of(token)
        node = parse(typed) if field in FILTERS else None
        if field in DATE_FILTERS and not isinstance(node, Between):
            yield (
                f"`{typed}` has no date that memex can read, so it was searched as words. "
                f"Write `{field}:2020`, `{field}:2020-03` or `{field}:2020-03-27`."
            )
        elif has_hits:
            continue
        elif isinstance(node, Between) and node.first > node.last:
            yield f"`{typed}` ends before it starts."
        elif isinstance(node, Value) and field == "status" and node.key not in get_args(Status):
            yield f"A status is one of {', '.join(get_args(Status))}."
        elif field and field not in FILTERS and "://" not in typed:
            yield (
                f"`{field}:` is no filter, so it was searched as a word. "
                f"Did you mean `{nearest(field, FILTERS)}:`?"
            )
        elif typed.endswith(":") and typed[:-1].lower() in FILTERS:
            yield f"`{typed}` was searched as a word. A filter has no space after its colon."
        elif typed in _OPERATORS:
            yield f"`{typed}` is no operator. Write {_OPERATORS[typed]}."
