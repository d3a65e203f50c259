"""Read input as the loader does, without a memex."""

import io

from memex.flow.loader.pieces import Reading
from memex.flow.loader.shape import json_record, rdf_record
from memex.flow.loader.subjects import read_subjects
from memex.flow.loader.tally import Tally

EX = "http://example.org/"


def subjects(data, format, **options):
    """The subjects, and the failures."""
    tally = Tally()
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return list(read_subjects(stream, format, Reading(tally, **options))), tally.report.errors


def fields(data, format, **options):
    """The fields under each key, and the numbers of the bad lines."""
    found, errors = subjects(data, format, **options)
    record = json_record if format == "jsonl" else rdf_record
    return {each.key: record(*each).fields for each in found}, [each.line for each in errors]


def triples(count, each=3):
    """Lines about `count` subjects, each scattered through all."""
    return [
        f'<{EX}s{subject}> <{EX}p{number}> "value {number} of thing {subject}" .'
        for number in range(each)
        for subject in range(count)
    ]
