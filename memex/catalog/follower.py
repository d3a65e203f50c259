"""What a follower of the change feed must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from msgspec import Struct

from memex.document import Document


class Position(Struct, frozen=True):
    """How far a target has followed which build of which archive's catalog."""

    archive: str
    epoch: str
    seq: int


class Change(Struct, frozen=True, gc=False):
    """The latest state of one document. Trashed and superseded ones are changes too."""

    id: str
    # None once it has left the archive for good.
    document: Document | None
    # It was purged, so the target must keep no trace of its content.
    purged: bool = False


class Follower(ABC):
    """Keeps one target in step with the archive.

    The target stores its own position, so one that was wiped or rolled back is noticed.
    Methods run under the follower's cross-process lock, and raise `UnavailableError`
    when the target cannot be reached.
    """

    name: str
    batch_size = 500
    # In a batch, so many records count as one file.
    records_per_file = 4
    # Its target lies under `index/`, so another archive's is replaced rather than refused.
    is_disposable = False
    # How often an idle daemon looks at the target.
    poll_seconds: float = 2

    @abstractmethod
    def position(self) -> Position | None:
        """Make the target ready, and say how far it has got; None if it is new."""

    @abstractmethod
    def ids(self) -> Iterable[str]:
        """Every document in the target, for a full comparison."""

    @abstractmethod
    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        """Bring in the changes, idempotently, and once they are confirmed store `position`.

        Returns the reason for each document that the target refused, by id.
        """

    def audit(self, visible: set[str]) -> set[str]:
        """The documents that the target lacks or holds wrongly, given the visible ones."""
        return visible.symmetric_difference(self.ids())

    def pull(self) -> None:  # noqa: B027
        """Carry what users changed in the target back into the archive."""

    def release(self) -> None:  # noqa: B027
        """Let go of whatever another process would need in order to follow."""
