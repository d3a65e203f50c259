"""Run the user's rules on records before they are stored."""

from typing import TYPE_CHECKING

import msgspec

from memex.archive import batches
from memex.archive.record_pieces import text_of
from memex.batched import batched
from memex.catalog.store import Store
from memex.document import Document

if TYPE_CHECKING:
    from memex.ingest.rules import Rules, Verdict
    from memex.workers.pool import Pool

_AT_ONCE = 500

# By the JSON of the record that was judged.
Verdicts = dict[bytes, "Verdict"]


class RecordRules:
    """Starts its worker only if there are rules."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._running: tuple[Rules, Pool] | None = None

    def in_force(self) -> bool:
        return self._store.home.rules.exists() and bool(self._start()[0].current())

    def judge(self, documents: list[Document]) -> Verdicts:
        from memex.ingest.rules import Case

        rules, pool = self._start()
        verdicts: Verdicts = {}
        for some in batched(documents, _AT_ONCE):
            unpacked = (batches.parse_line(batches.line_of(each)) for each in some)
            cases = [Case.of(d, text_of(d.record), d.record.fields) for d in unpacked if d.record]
            if book := rules.current():
                found = rules.verdicts(book, cases, pool)
                verdicts.update(zip(map(_key, some), found, strict=True))
        return verdicts

    @staticmethod
    def apply(verdicts: Verdicts, documents: list[Document]) -> list[Document]:
        """Returns those that have not been judged as they are now."""
        unjudged = []
        for document in documents:
            if verdict := verdicts.get(_key(document)):
                verdict.apply_to(document)
            else:
                unjudged.append(document)
        return unjudged

    def close(self) -> None:
        if self._running:
            self._running[1].close()

    def _start(self) -> tuple["Rules", "Pool"]:
        from memex.ingest.rules import Rules

        if self._running is None:
            pool = self._store.pool(size=1)
            self._running = Rules(self._store, pool), pool
        return self._running


def _key(document: Document) -> bytes:
    return msgspec.json.encode(document.record)
