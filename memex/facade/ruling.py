"""Library calls that try the user's rules, and run them again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from memex.catalog.ties import is_trail
from memex.document import Document, Fields, Progress, no_progress, timestamp
from memex.errors import MemexError, NotFoundError, UsageError, describe
from memex.facade.base import entry
from memex.facade.editing import Editing

if TYPE_CHECKING:
    from memex.ingest.rules import Case, Rulebook, Rules, Verdict
    from memex.workers.pool import Pool

_GROUP_DOCUMENTS, _GROUP_CHARACTERS = 500, 16 << 20


class FieldChange(Struct):
    before: Any
    after: Any


class RulesTrial(Struct):
    file_name: str
    changes: dict[str, FieldChange]
    rejected: bool
    errors: list[str]
    notes: list[str]
    # The fields that the rules saw, besides `text` and `metadata`.
    fields: Fields


class RulesFailure(Struct):
    id: str
    file_name: str
    reason: str


class RulesApplied(Struct):
    has_rules: bool
    documents: int
    changed: int = 0
    failed: int = 0
    errors: list[RulesFailure] = []


class Ruling(Editing):
    @entry
    def test_rules(self, file: str | os.PathLike[str]) -> RulesTrial:
        """What the rules would do to a file, or to the document with this id. Nothing is stored."""
        with self._rules() as (rules, book, pool):
            if book is None:
                raise NotFoundError(f"There is no {rules.path}.", "Write your rules there.")
            document, case = self._trial_case(os.fspath(file), pool)
            (verdict,) = rules.judge(book, [case], pool)
        document.layers.rules = verdict.layer or {}
        before = case.fields
        changes = {
            name: FieldChange(before.get(name), value)
            for name, value in document.fields().items()
            if value != before.get(name)
        }
        return RulesTrial(
            document.file_name, changes, verdict.rejected, verdict.errors, verdict.notes, before
        )

    @entry
    def apply_rules(
        self, query: str | None = None, *, progress: Progress = no_progress
    ) -> RulesApplied:
        """Run the rules on all documents, or on what matches the query exactly.

        What they did before is replaced; without `rules.fix` it is undone.
        """
        from memex.ingest.rules import Verdict

        with self._rules() as (rules, book, pool):
            rules.keep_copy(book)
            ids = self._all_ids() if query is None else self.select(query)
            applied, done = RulesApplied(book is not None, len(ids)), 0
            for documents, cases in self._groups(ids, applied):
                undone = [Verdict({}) for _ in cases]
                verdicts = list(rules.judge(book, cases, pool)) if book else undone
                self._store_verdicts(documents, verdicts, applied)
                progress("Applying rules", done := done + len(cases), len(ids))
        self.followers.settle()
        return applied

    @contextmanager
    def _rules(self) -> Iterator[tuple["Rules", "Rulebook | None", "Pool"]]:
        from memex.ingest.rules import Rules
        from memex.workers.pool import Pool

        with Pool(self.home.settings.limits, self.home.staging) as pool:
            rules = Rules(self.store, pool)
            yield rules, rules.checked(), pool

    def _all_ids(self) -> list[str]:
        return [each.id for each in self.store.catalog.all() if not is_trail(each)]

    def _trial_case(self, name: str, pool: "Pool") -> tuple[Document, "Case"]:
        from memex.archive.layout import digest
        from memex.extract.model import Job
        from memex.extract.read import read_fully
        from memex.ingest.arrival import new_source
        from memex.ingest.publish import record_reading
        from memex.ingest.rules import Case

        path = os.path.abspath(os.path.expanduser(name))
        if not os.path.lexists(path):
            if not name or name.lower().strip("0123456789abcdef"):
                raise NotFoundError(f"There is no file {name}.")
            document = self.store.catalog.resolve(name)
            return document, self._case(document)
        if not os.path.isfile(path) or (id := digest(path)) is None:
            raise UsageError(f"{name} is not a file that can be read.")
        found = os.stat(path)
        source = new_source(path, found.st_mtime, "add")
        document = Document(id=id, size=found.st_size, added=timestamp(), sources=[source])
        extraction = read_fully(Job(path=path, name=source.name, settings=self.home.settings), pool)
        record_reading(document, extraction)
        return document, Case.of_reading(document, extraction)

    def _case(self, document: Document) -> "Case":
        from memex.ingest.rules import Case

        archive = self.store.archive
        return Case.of(document, archive.text(document.id), archive.metadata(document.id))

    def _groups(
        self, ids: list[str], applied: RulesApplied
    ) -> Iterator[tuple[list[Document], list["Case"]]]:
        documents: list[Document] = []
        cases: list[Case] = []
        size = 0
        for document in filter(None, map(self.store.catalog.get, ids)):
            if is_trail(document):
                continue
            try:
                cases.append(self._case(document))
            except (OSError, MemexError, ValueError) as error:
                _note_failure(applied, document, f"{describe(error)} Run `memex verify --repair`.")
                continue
            documents.append(document)
            size += len(cases[-1].text)
            if len(cases) >= _GROUP_DOCUMENTS or size >= _GROUP_CHARACTERS:
                yield documents, cases
                documents, cases, size = [], [], 0
        if documents:
            yield documents, cases

    def _store_verdicts(
        self, documents: list[Document], verdicts: list["Verdict"], applied: RulesApplied
    ) -> None:
        with self.store.change() as transaction:
            for judged, verdict in zip(documents, verdicts, strict=True):
                if verdict.errors:
                    _note_failure(applied, judged, " ".join(verdict.errors))
                document = transaction.get(judged.id)
                # A reading that came meanwhile has been through the rules itself.
                if not document or (document.pieces, document.record) != (
                    judged.pieces,
                    judged.record,
                ):
                    continue
                before = msgspec.json.encode(document.layers.rules)
                verdict.apply_to(document)
                if msgspec.json.encode(document.layers.rules) != before:
                    transaction.put(document)
                    applied.changed += 1


def _note_failure(applied: RulesApplied, document: Document, reason: str) -> None:
    applied.failed += 1
    applied.errors.append(RulesFailure(document.id, document.file_name, reason))
