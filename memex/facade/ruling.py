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
# Each is a file of its own, so it is read only if the rules can reach it.
_PIECES = ["text", "metadata"]
_GIVEN_UP = "The rules kept hanging, so this document and all after it were left as they are."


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
            pieces = rules.reached(book, _PIECES) if book else []
            applied = RulesApplied(book is not None, documents=0)
            for documents, cases in self._groups(ids, pieces, applied):
                verdicts = (
                    list(rules.judge(book, cases, pool)) if book else [Verdict({})] * len(cases)
                )
                self._store_verdicts(documents, verdicts, applied)
                if len(verdicts) < len(cases):
                    _note_failure(applied, documents[len(verdicts)], _GIVEN_UP)
                    break
                progress("Applying rules", applied.documents, len(ids))
        self.followers.settle()
        return applied

    @contextmanager
    def _rules(self) -> Iterator[tuple["Rules", "Rulebook | None", "Pool"]]:
        from memex.ingest.rules import Rules

        with self.store.pool() as pool:
            rules = Rules(self.store, pool)
            yield rules, rules.checked(), pool

    def _all_ids(self) -> list[str]:
        return sorted(self.store.catalog.ids("visible", "trashed", "superseded"))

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

    def _case(self, document: Document, pieces: list[str] = _PIECES) -> "Case":
        from memex.ingest.rules import Case

        archive = self.store.archive
        text = archive.text(document.id) if "text" in pieces else ""
        return Case.of(
            document, text, archive.metadata(document.id) if "metadata" in pieces else {}
        )

    def _groups(
        self, ids: list[str], pieces: list[str], applied: RulesApplied
    ) -> Iterator[tuple[list[Document], list["Case"]]]:
        documents: list[Document] = []
        cases: list[Case] = []
        size = 0
        for document in filter(None, map(self.store.catalog.get, ids)):
            if is_trail(document):
                continue
            applied.documents += 1
            try:
                cases.append(self._case(document, pieces))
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
        outdated = []
        for judged, verdict in zip(documents, verdicts, strict=False):
            if verdict.errors:
                _note_failure(applied, judged, " ".join(verdict.errors))
            if _changes(verdict, judged):
                outdated.append((judged, verdict))
        if not outdated:
            return
        with self.store.change() as transaction:
            for judged, verdict in outdated:
                document = transaction.get(judged.id)
                # A reading that came meanwhile has been through the rules itself.
                if document and _reading(document) == _reading(judged):
                    verdict.apply_to(document)
                    transaction.put(document)
                    applied.changed += 1


def _reading(document: Document) -> object:
    return document.pieces, document.record


def _changes(verdict: "Verdict", document: Document) -> bool:
    """Compared as JSON, in which 1, 1.0 and true differ."""
    layer = document.layers.rules
    return msgspec.json.encode(verdict.layer_after(layer)) != msgspec.json.encode(layer)


def _note_failure(applied: RulesApplied, document: Document, reason: str) -> None:
    applied.failed += 1
    applied.errors.append(RulesFailure(document.id, document.file_name, reason))
