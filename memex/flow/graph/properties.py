"""`${name}` in a graph's attributes."""

import re
from collections.abc import Mapping

from memex.flow.errors import Place, suggestion
from memex.flow.graph.model import refusal

_REFERENCE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_LONGEST = 1 << 20


def expand(text: str, properties: Mapping[str, str], place: Place | None) -> str:
    """Put in the properties' values, as they are. `$${` stands for `${`."""
    added = 0

    def value(match: re.Match[str]) -> str:
        nonlocal added
        escape, name = match.groups()
        if escape:
            return match[0][1:]
        if name not in properties:
            remedy = f"Declare it, give it as {name}=VALUE, or write $${{ for a plain ${{."
            cause = f"The property `{name}` has no value. {suggestion(name, properties)}"
            raise refusal(place, cause.strip(), remedy)
        added += len(properties[name])
        if added > _LONGEST:
            raise refusal(place, f"The properties make this longer than {_LONGEST:,} characters.")
        return properties[name]

    return _REFERENCE.sub(value, text)


def references(text: str) -> set[str]:
    return {name for escape, name in _REFERENCE.findall(text) if not escape}
