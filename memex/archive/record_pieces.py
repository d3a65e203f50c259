"""What a record has in place of a file's original and text. Both are made when asked for."""

from typing import Any

import msgspec

from memex.document import Record


def original_of(record: Record) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record.fields), indent=1) + b"\n"


def text_of(record: Record) -> str:
    """Its values, a line each."""
    return "\n".join(values_in(record.fields)).replace("\f", "\n")


def values_in(value: Any) -> list[str]:
    """All texts and numbers at any depth. Of a JSON-LD value, not its type, language or graph."""
    if isinstance(value, dict):
        if "@value" in value:
            return values_in(value["@value"])
        items = [value["@id"]] if value.keys() == {"@id", "@graph"} else value.values()
    else:
        items = value if isinstance(value, list | tuple) else (value,)
    found = []
    for item in items:
        if type(item) is str:
            found.append(item)
        elif isinstance(item, dict | list | tuple):
            found += values_in(item)
        elif item is not None and not isinstance(item, bool):
            found.append(str(item))
    return found
