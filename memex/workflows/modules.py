"""Memex's own Flux commands: documents out, records in, and files read."""

import os
from collections.abc import Iterator
from typing import Annotated, Any, Never

from memex.archive.record_pieces import values_in
from memex.document import PAGE_BREAK, Fields, Record
from memex.errors import MemexError
from memex.flow.context import Context
from memex.flow.errors import FlowError
from memex.flow.module import Kind, module
from memex.flow.record import id_of, new_record, plain
from memex.workflows.records import Library, Written
from memex.workflows.sealing import checked_collection

_EVERYTHING = ("", "*")
_ERRORS_SHOWN = 10


@module("read-memex", Kind.STRING, Kind.RECORD)
def read_memex(
    queries: Iterator[str],
    context: Context,
    *,
    text: Annotated[bool, "Add each document's text, as the field `text`."] = False,
    as_written: Annotated[
        bool, "Give only records, with just the fields that were written."
    ] = False,
) -> Iterator[Fields]:
    """Give the documents that match a query, with the fields that `memex show` has.

    The query is matched as written, without typos or prefixes; `*` matches all.
    """
    for query in queries:
        yield from read_documents(context.memex(), query, text=text, as_written=as_written)


@module("write-memex", Kind.RECORD, Kind.NOTHING)
def write_memex(
    records: Iterator[Fields],
    context: Context,
    collection: Annotated[str, "The collection to write to."],
    *,
    key: Annotated[str, "The field that names a record; `_id` is the id that its decoder gave it."],
    references: Annotated[
        str, "Fields that hold other records' keys, as `field` or `field>collection`, with commas."
    ] = "",
    revive: Annotated[bool, "Bring back records that were trashed or purged."] = False,
) -> Iterator[Never]:
    """Store each record as a document. It replaces the one with the same collection and key."""
    collection = checked_collection(collection)
    pointers = [list(map(str.strip, each.split(">", 1))) for each in references.split(",") if each]

    def write() -> Iterator[Never]:
        library: Library = context.memex()
        keyless: list[str] = []
        with library.record_writer(collection, revive=revive) as writer:
            for number, record in enumerate(records, 1):
                fields = plain(record)
                is_id = key == "_id" and key not in fields
                keys = [id_of(record)] if is_id else _values_at(fields, key)
                if len(keys) != 1 or not keys[0].strip():
                    keyless.append(_no_key(number, fields, key, len(keys)))
                    continue
                targets = [(p, to, *rest) for p, *rest in pointers for to in _values_at(fields, p)]
                writer.write(Record(keys[0].strip(), fields, targets))
        _sum_up(context, collection, writer.written, keyless)
        yield from ()

    return write()


@module("amplify", Kind.STRING, Kind.RECORD)
def amplify(paths: Iterator[str], context: Context) -> Iterator[Fields]:
    """Read a file as the inbox would, OCR included, and give its text and metadata.

    Nothing is stored. A file that cannot be read has the status `failed`, and a reason.
    """
    from memex.extract import read
    from memex.extract.model import Extraction, Job
    from memex.workers.pool import Pool

    home = context.memex().home
    with Pool(home.settings.limits, home.staging) as pool:
        for name in paths:
            path = os.path.abspath(context.path(name))
            if not os.path.isfile(path):
                raise FlowError(f"There is no file {path}.")
            job = Job(path=path, name=os.path.basename(path), settings=home.settings)
            try:
                found = read.read_fully(job, pool)
            except MemexError as error:
                found = Extraction(status="failed", reason=str(error))
            about = {"path": name, "file_name": job.name, "status": found.status}
            fields = about | ({"reason": found.reason} if found.reason else {}) | found.fields
            content = {"text": PAGE_BREAK.join(found.pages), "metadata": found.metadata}
            yield new_record(fields | content, name)


def read_documents(
    library: Library, query: str, *, text: bool = False, as_written: bool = False
) -> Iterator[Fields]:
    """The visible documents that match, in the order of their ids; all for an empty query."""
    store = library.store
    store.refresh()
    is_all = query.strip() in _EVERYTHING
    for id in sorted(store.catalog.ids("visible")) if is_all else library.select(query):
        document = store.catalog.get(id)
        if not document or not document.visible or (as_written and not document.record):
            continue
        record = document.record if as_written else None
        fields = (
            new_record(record.fields, record.key) if record else new_record(document.fields(), id)
        )
        if text:
            fields["text"] = store.archive.text(id)
        yield fields


def _values_at(fields: Fields, path: str) -> list[str]:
    """By its name, or else by a dotted path through objects and lists."""
    if path in fields:
        return values_in(fields[path])
    found: list[Any] = [fields]
    for step in path.replace("[]", "").split("."):
        items = (i for each in found for i in (each if isinstance(each, list) else [each]))
        found = [item[step] for item in items if isinstance(item, dict) and step in item]
    return values_in(found)


def _no_key(number: int, fields: Fields, key: str, count: int) -> str:
    if count > 1:
        return f"Record {number} has {count} values in `{key}`."
    return f"Record {number} has no `{key}`; its fields are {', '.join(list(fields)[:10])}."


def _sum_up(context: Context, collection: str, written: Written, keyless: list[str]) -> None:
    counts = f"{written.new:,} new, {written.changed:,} changed, {written.unchanged:,} unchanged"
    removed = f", {written.removed:,} trashed or purged earlier" if written.removed else ""
    print(f"{collection}: {counts}{removed}.", file=context.log)
    if failed := len(keyless) + written.refused:
        first, *others = [*keyless, *(f"{each.key}: {each.reason}" for each in written.errors)]
        for problem in others[:_ERRORS_SHOWN]:
            print(problem, file=context.log)
        raise FlowError(
            f"{failed:,} of the records could not be written; the rest is stored.", first
        )
