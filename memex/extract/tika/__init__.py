"""Apache Tika: in this process as native code, or on the configured server."""

from memex.extract.model import Extraction, Job


def read(job: Job) -> Extraction:
    if job.settings.tika.url:
        from memex.extract.tika import server

        return server.read(job)
    from memex.extract.tika import native

    return native.read(job)
