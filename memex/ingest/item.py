"""A file inside the pipeline."""

from concurrent.futures import Future

from msgspec import Struct, field

from memex.extract.model import Extraction
from memex.ingest.arrival import Arrival, Outcome
from memex.ingest.rules import Verdict


class Item(Struct, kw_only=True):
    """An arrival with what the stages have made of it so far."""

    arrival: Arrival
    size: int
    id: str = ""
    # A copy in staging, unless the archive already has a good one.
    staged: str | None = None
    extraction: Extraction | None = None
    # The earlier document under the same inbox name that these bytes continue.
    continues: str | None = None
    verdict: Verdict | None = None
    # Why a stage has left it out.
    error: Exception | None = None
    outcome: Future[Outcome] = field(default_factory=Future)
