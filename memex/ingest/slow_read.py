"""Read one archived document in full: OCR, large files and the members of containers."""

import logging
import time

from memex.catalog.store import Store
from memex.catalog.work import Work
from memex.document import Document
from memex.errors import Interrupted, MemexError, UnavailableError, WorkerCrash, describe
from memex.extract import ocr, read
from memex.extract.model import Extraction
from memex.files.locks import locked
from memex.ingest.arrival import Changed
from memex.ingest.copying import require_intact
from memex.ingest.pipeline import Pipeline
from memex.ingest.publish import replace_reading
from memex.ingest.quick_read import job_for
from memex.ingest.rules import Case, Verdict
from memex.ingest.unpack import Unpacker
from memex.workers.pool import Pool

log = logging.getLogger(__name__)

# A crash of its parser speaks against a file; the death of all of memex much less so.
_MAX_STRIKES, _STRIKES_FOR_A_CRASH = 12, 4
_FIRST_DELAY, _LONGEST_DELAY = 2.0, 600.0


class SlowReader:
    def __init__(self, store: Store, pipeline: Pipeline) -> None:
        self._store = store
        self._rules = pipeline.rules
        self._unpacker = Unpacker(store, pipeline)

    def languages(self) -> str:
        return "+".join(sorted(ocr.installed_languages(self._store.home.settings)))

    def read(self, id: str, pool: Pool, password: str | None = None) -> int | None:
        """Read a queued document and return its pages; None if another reader is in the way."""
        with locked(self._store.home.locks / f"read-{id[:2]}", wait=False) as held:
            if not held:
                return None
            pages = 0
            # Before the attempt is counted: a death of memex meanwhile is not this file's doing.
            read.wait_for_worker(pool)
            while begun := self._begin(id, password):
                document, work = begun
                pages = work.pages
                if self._attempt(document, work, pool, password):
                    break
            return pages

    def _begin(self, id: str, password: str | None) -> tuple[Document, Work] | None:
        queue = self._store.catalog.work
        with self._store.change() as transaction:
            document = transaction.get(id)
            if document and password:
                queue.enqueue(document)
            work = queue.get(id)
            if not document or not work:
                queue.finish(id)
                return None
            work.strikes += 1
            queue.save(work)
        return document, work

    def _attempt(self, document: Document, work: Work, pool: Pool, password: str | None) -> bool:
        """False if it is worth another attempt at once."""
        if work.strikes > _MAX_STRIKES:
            self._fail(work, None, "Memex was ended each time that it read this file.")
            return True
        job, languages = job_for(self._store, document, password), self.languages()
        extraction = verdict = None
        try:
            require_intact(self._store, document.id)
            extraction = read.read_fully(job, pool)
            if book := self._rules.current():
                (verdict,) = self._rules.verdicts(
                    book, [Case.of_reading(document, extraction)], pool
                )
            if extraction.has_members and extraction.status in ("ok", "pending"):
                self._unpacker.unpack(document, job, work, pool)
        except Interrupted:
            work.strikes -= 1
            self._save(work)
            raise
        except (OSError, UnavailableError, Changed) as error:
            log.warning("%s will be read later: %s", document.file_name, describe(error))
            self._save(_put_off(work))
        except MemexError as error:
            work.strikes += _STRIKES_FOR_A_CRASH - 1
            if isinstance(error, WorkerCrash) and work.strikes < _MAX_STRIKES:
                self._save(work)
                return False
            self._fail(work, extraction, str(error), verdict)
        else:
            if extraction.waits_for == "language":
                work.languages, work.strikes = languages, 0
            elif extraction.status == "pending":
                _put_off(work)
            self._finish(work, extraction, verdict)
        return True

    def _save(self, work: Work) -> None:
        with self._store.change() as transaction:
            if transaction.catalog.work.get(work.id):
                transaction.catalog.work.save(work)

    def _finish(self, work: Work, extraction: Extraction, verdict: Verdict | None) -> None:
        with self._store.change() as transaction:
            if document := transaction.get(work.id):
                replace_reading(transaction, document, extraction, verdict)
            if document and extraction.status == "pending":
                transaction.catalog.work.save(work)
            else:
                transaction.catalog.work.finish(work.id)

    def _fail(
        self, work: Work, extraction: Extraction | None, reason: str, verdict: Verdict | None = None
    ) -> None:
        """Record the failure, keeping whatever text there is."""
        if extraction:
            extraction.status, extraction.reason = "failed", reason
            return self._finish(work, extraction, verdict)
        with self._store.change() as transaction:
            document = transaction.get(work.id)
            if document and document.status != "ok":
                document.status, document.reason = "failed", reason
                transaction.put(document)
            transaction.catalog.work.finish(work.id)
        return None


def _put_off(work: Work) -> Work:
    work.due = time.time() + min(_FIRST_DELAY * 2 ** min(work.delays, 20), _LONGEST_DELAY)
    work.delays += 1
    work.strikes = 0
    return work
