"""Keep a CouchDB database in step with the archive, in both directions."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from memex.archive import layout
from memex.batched import batched
from memex.catalog.follower import Change, Follower, Position
from memex.catalog.store import Store
from memex.errors import UnavailableError
from memex.sync.couchdb_client import Client
from memex.sync.couchdb_documents import Documents
from memex.sync.couchdb_edits import BASE
from memex.sync.couchdb_own import OwnDocuments
from memex.sync.couchdb_upkeep import PROBE, check_fidelity, scrub
from memex.sync.couchdb_views import DESIGN, design_document

_STATE = ("_local", "memex")


class _State(msgspec.Struct, frozen=True):
    """Stored in the database, so that a wipe or an old backup takes it back too."""

    position: Position | None = None
    # How far CouchDB's own feed has been read.
    since: str = "0"
    # The version of the users' own documents in the archive that the server has.
    own: int = 0


class CouchDB(Follower):
    name = "couchdb"

    def __init__(self, store: Store) -> None:
        self._store = store
        self._client = Client(store.home.settings)
        self._documents = Documents(store, self._client, self._check)
        self._own = OwnDocuments(store, self._client)
        self._state: _State | None = None
        self._is_checked = False

    def position(self) -> Position | None:
        stored, uuid = self._stored_state(), self._store.archive.uuid
        if stored and stored == self._state and stored.own == self._own.version():
            return stored.position
        if stored is None and self._client.get() is None:
            self._client.request("put")
        state = stored or _State()
        design = self._client.get("_design", DESIGN) or {}
        owner = state.position.archive if state.position else design.get("archive", uuid)
        if owner != uuid:
            return Position(owner, "", 0)
        self._declare_views()
        if state.own != (own := self._own.version()):
            self._check()
            self._own.refill()
            state = replace(state, own=own)
        self._state = stored
        self._save(state)
        return state.position

    def ids(self) -> list[str]:
        rows = self._client.request("get", "_all_docs")["rows"]
        ids = [row["id"] for row in rows if layout.ID.fullmatch(row["id"])]
        # Users may name their own documents by a hash too.
        unknown = self._client.leaves(id for id in ids if not self._store.catalog.state(id))
        theirs = {id for id, leaves in unknown.items() if not leaves or BASE not in leaves[0]}
        return [id for id in ids if id not in theirs]

    def apply(self, changes: Sequence[Change], position: Position) -> dict[str, str]:
        refused = self._documents.reconcile({change.id: change.document for change in changes})
        self._erase([change.id for change in changes if change.purged])
        # Reading past our own writes now spares the next process from fetching them.
        self._save(replace(self._read_feed(), position=position))
        return refused

    def audit(self, visible: set[str]) -> set[str]:
        """Compare every document's content; hidden ones belong there too."""
        catalog = self._store.catalog
        wrong = {id for id in self.ids() if catalog.state(id) in (None, "purged", "dropped")}
        for batch in batched(catalog.all(), self.batch_size):
            wrong.update(self._documents.differing(batch))
        return wrong

    def pull(self) -> None:
        self._save(self._read_feed())

    def release(self) -> None:
        self._is_checked = False
        self._documents.written.clear()

    def _read_feed(self) -> _State:
        state = self._state or _State()
        while True:
            feed = self._client.request(
                "get", "_changes", since=state.since, limit=self.batch_size, style="all_docs"
            )
            rows = [row for row in feed["results"] if row["id"] != PROBE]
            if not rows:
                return state
            written = self._documents.written
            self._take([r["id"] for r in rows if r["changes"] != [{"rev": written.get(r["id"])}]])
            state = replace(state, since=feed["last_seq"], own=self._own.version())
            if len(feed["results"]) < self.batch_size:
                return state

    def _take(self, changed: list[str]) -> None:
        catalog = self._store.catalog
        states = {id: catalog.state(id) for id in changed}
        if states.pop(f"_design/{DESIGN}", False) is None:
            self._declare_views()
        if theirs := [id for id, state in states.items() if state is None]:
            self._check()
            self._own.keep(theirs)
        self._documents.reconcile({id: catalog.get(id) for id, state in states.items() if state})
        # A replica may send back what was purged.
        self._erase([id for id, state in states.items() if state == "purged"])

    def _erase(self, ids: list[str]) -> None:
        if self._documents.erase(ids):
            self._check()
            scrub(self._client)

    def _declare_views(self) -> None:
        stored = self._client.get("_design", DESIGN) or {}
        design = design_document(stored, self._store.views, self._store.archive.uuid)
        if design != stored:
            self._check()
            self._client.request("put", "_design", DESIGN, body=design)

    def _check(self) -> None:
        """Once in each turn that writes: the server may have restarted with other settings."""
        if not self._is_checked:
            check_fidelity(self._client)
            self._is_checked = True

    def _stored_state(self) -> _State | None:
        try:
            return msgspec.convert(self._client.get(*_STATE), _State)
        except msgspec.ValidationError:
            return None

    def _save(self, state: _State) -> None:
        if state == self._state:
            return
        self._check()
        # CouchDB checks no revision of a local document.
        if self._stored_state() != self._state:
            raise UnavailableError("The CouchDB database has just been replaced.", "Try again.")
        self._client.request("put", *_STATE, body=state)
        self._state = state
