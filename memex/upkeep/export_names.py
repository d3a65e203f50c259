"""Where in an export each document goes."""

import itertools
import os
import re
from collections.abc import Iterator
from string import Formatter

from memex.archive.record_pieces import file_name_of
from memex.document import Document
from memex.errors import UsageError, nearest
from memex.ingest.arrival import disk_path

LAYOUTS = {
    "date": "{year}/{month}/{name}",
    "tag": "{tag}/{name}",
    "type": "{type}/{name}",
    "folder": "{folder}/{name}",
}
PLACEHOLDERS = (
    *("name", "stem", "ext", "title", "id", "date", "year", "month", "day"),
    *("tag", "author", "type", "language", "folder"),
)
_NAME_BYTES = 255


def pattern_for(layout: str) -> str:
    pattern = LAYOUTS.get(layout, layout)
    try:
        parts = list(Formatter().parse(pattern))
        if any("{" in (form or "") for _, _, form, _ in parts):
            raise ValueError("placeholders cannot be nested")
        used = {field for _, field, _, _ in parts if field is not None}
        for unknown in used.difference(PLACEHOLDERS):
            hint = f"Did you mean {{{nearest(unknown, PLACEHOLDERS)}}}?"
            raise UsageError(f"The pattern has no placeholder {{{unknown}}}.", hint)
        pattern.format_map(dict.fromkeys(PLACEHOLDERS, ""))
    except (ValueError, LookupError) as error:
        raise UsageError(f"The pattern {pattern!r} is not valid: {error}.") from None
    if not used:
        raise UsageError(
            f"There is no layout {layout!r}.",
            f"Choose {', '.join(LAYOUTS)}, or a pattern such as '{{year}}/{{title}}{{ext}}'.",
        )
    names_the_file = used & {"name", "stem", "title", "id", "ext"}
    return pattern if names_the_file else pattern + "/{name}"


def paths_for(document: Document, pattern: str) -> list[str]:
    """Relative paths: one for each tag or author, where the pattern has those."""
    fields, name = document.fields(), own_name(document)
    stem, extension = os.path.splitext(name)
    values = {
        "name": name,
        "stem": stem,
        "ext": extension,
        "title": _flat(fields["title"]),
        "id": document.id,
        "date": fields["date"],
        **dict(zip(("year", "month", "day"), fields["date"].split("-"), strict=True)),
        "type": _flat(fields["content_type"]),
        "language": _flat(fields["language"] or "unknown"),
        "folder": document.source.path if document.record else "/".join(document.source.folders),
    }
    # A tag such as `tax/2020` is a folder in a folder.
    choices = itertools.product(fields["tags"] or ["untagged"], fields["authors"] or ["unknown"])
    filled = (pattern.format(**values, tag=tag, author=_flat(author)) for tag, author in choices)
    paths = ("/".join(map(_fit, filter(None, each.split("/")))) for each in filled)
    return list(dict.fromkeys(path or document.id for path in paths))


def own_name(document: Document) -> str:
    """The name that it arrived under, byte for byte."""
    if document.record:
        return _fit(file_name_of(document.record))
    return _fit(os.path.basename(disk_path(document.source)) or document.id)


def alternatives(relative: str) -> Iterator[str]:
    """The path itself, and then others for when it is taken."""
    folder, name = os.path.split(relative)
    yield relative
    for number in itertools.count(2):
        yield os.path.join(folder, _fit(name, f" ({number})"))


def portable(relative: str) -> str:
    """For file systems that refuse some characters, such as a memory stick's."""
    return re.sub(r'[\x00-\x1f<>:"\\|?*\ud800-\udfff]', "_", relative)


def _flat(text: object) -> str:
    return str(text).replace("/", "-")


def _fit(name: str, mark: str = "") -> str:
    """One name that stays inside its folder and within the length limit, extension kept."""
    stem, extension = os.path.splitext("_" if name in (".", "..") else name.replace("\0", "_"))
    if len(extension) > 16:
        stem, extension = stem + extension, ""
    stem = stem[:_NAME_BYTES]
    while len(os.fsencode(stem + mark + extension)) > _NAME_BYTES:
        stem = stem[:-1]
    return stem + mark + extension
