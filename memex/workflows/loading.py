"""Bring the loader's subjects into this memex."""

import io
from collections import deque
from collections.abc import Iterable

from memex.document import Record
from memex.errors import UsageError
from memex.flow.loader import shape
from memex.flow.loader.pieces import Reading
from memex.flow.loader.subjects import Subject, read_subjects
from memex.flow.loader.tally import LoadEvent, Tally
from memex.workflows.records import Library, Outcome


def default_collection(format: str) -> str:
    """All RDF shares one, so that a reference finds its subject whichever file brought it."""
    return "jsonl" if format == "jsonl" else "rdf"


def write_subjects(
    library: Library,
    subjects: Iterable[Subject],
    format: str,
    collection: str,
    replace: bool,
    tally: Tally,
) -> None:
    unreported: deque[Subject] = deque()

    def report(outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            key, text = unreported.popleft()
            if outcome.state != "refused":
                tally.succeed(outcome.state, key, outcome.id)
            elif outcome.removed:
                tally.succeed("removed", key, outcome.id)
            else:
                tally.fail(outcome.reason or "", text, key=key)
        tally.tick()

    merge = None if replace else shape.merged
    with library.record_writer(collection, merge=merge, report=report) as writer:
        for subject in subjects:
            unreported.append(subject)
            writer.write(_record(subject, format))


def request_records(body: bytes, format: str, key: str | None, most_bytes: int) -> list[Record]:
    """The records in the body of a `POST /_in`. One bad line refuses all, as CM-Well does."""

    def refuse(event: LoadEvent) -> None:
        raise UsageError(f"Line {event.line}: {event.reason}" if event.line else event.reason)

    reading = Reading(Tally(on_event=refuse), key=key, most_bytes=most_bytes)
    return [_record(each, format) for each in read_subjects(io.BytesIO(body), format, reading)]


def _record(subject: Subject, format: str) -> Record:
    return (shape.json_record if format == "jsonl" else shape.rdf_record)(*subject)
