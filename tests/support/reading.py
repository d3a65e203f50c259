"""Read bytes as the pipeline would, but in this process."""

import os
import tempfile
from pathlib import Path

import msgspec

from memex.config import Settings
from memex.extract.model import Job
from memex.extract.read import members, read_each


def read_quickly(job):
    return next(read_each([job]))


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def job(self, data, name="file", password=None, **settings):
        descriptor, path = tempfile.mkstemp(dir=self.folder)
        with open(descriptor, "wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
        settings = msgspec.convert(settings, Settings)
        return Job(path=path, name=name, settings=settings, password=password)

    def __call__(self, *arguments, **options):
        return read_quickly(self.job(*arguments, **options))

    def fields(self, *arguments, **options):
        return self(*arguments, **options).fields

    def text(self, *arguments, **options):
        return text_of(self(*arguments, **options))

    def members(self, *arguments, **options):
        """The name and bytes of each member."""
        found = unpacked(self.job(*arguments, **options))
        return [(member.name, data) for member, data in found]


def text_of(extraction):
    return "\n".join(extraction.pages)


def unpacked(job, skip=0, max_bytes=1 << 40):
    for member in members(job, skip, max_bytes):
        data = Path(member.path).read_bytes()
        os.unlink(member.path)
        yield member, data
