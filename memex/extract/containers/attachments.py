"""The files attached to a PDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap

from memex.extract import pdf
from memex.extract.containers.unpack import Entry
from memex.extract.model import Job


@contextmanager
def entries(job: Job) -> Iterator[Iterator[Entry]]:
    yield starmap(Entry.of, pdf.attachments(job))
