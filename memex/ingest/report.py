"""What a run of the pipeline did."""

from msgspec import Struct

from memex.ingest.arrival import Outcome, displayable


class Problem(Struct):
    path: str
    reason: str


class Unread(Struct):
    id: str
    file_name: str
    status: str
    reason: str | None


class Report(Struct):
    added: int = 0
    duplicates: int = 0
    # Files that are not in the archive; `errors` says why.
    failed: int = 0
    ids: list[str] = []
    errors: list[Problem] = []
    # Links, pipes and the like, which are left alone.
    skipped: list[Problem] = []
    # Archived, but their content is not searchable, or not yet.
    unread: list[Unread] = []

    def count(self, outcome: Outcome, *, keep_id: bool = True) -> None:
        self.added += outcome.kind == "added"
        self.duplicates += outcome.kind == "duplicate"
        if keep_id and outcome.kind != "purged":
            self.ids.append(outcome.id)

    def leave(self, path: str, reason: str, *, failed: bool = False) -> None:
        self.failed += failed
        (self.errors if failed else self.skipped).append(Problem(*map(displayable, (path, reason))))

    def absorb(self, other: "Report") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))
