"""The declared views as a design document, and queries of any view in CouchDB."""

from collections.abc import Mapping

import msgspec

from memex.catalog.store import Store
from memex.catalog.views import Row, View, ViewQuery
from memex.document import Fields
from memex.errors import NotFoundError, UnavailableError, UsageError, nearest
from memex.sync.couchdb_client import Client, Refusal
from memex.sync.couchdb_edits import body_of

DESIGN = "memex"


def design_document(stored: Fields, views: Mapping[str, View], archive: str) -> Fields:
    """The stored `_design/memex` with the declared views. What a user has added stays."""
    formerly = stored.get("declared", ())
    added = {name: view for name, view in stored.get("views", {}).items() if name not in formerly}
    return stored | {
        "language": "javascript",
        "views": added | {name: _definition(view) for name, view in views.items()},
        "declared": sorted(views),
        # Unlike the position, this is replicated, so a replica too tells whose it is.
        "archive": archive,
    }


def _definition(view: View) -> Fields:
    return {"map": view.javascript(), "reduce": "_count"}


class CouchViews:
    def __init__(self, store: Store) -> None:
        self._declared = store.views
        self._client = Client(store.home.settings)

    def query(self, name: str, query: ViewQuery) -> list[Row]:
        """Answer a declared view, such as `by_date`, or a user's own, as `design/name`."""
        design, slash, view = name.removeprefix("_design/").rpartition("/")
        design = design if slash else DESIGN
        is_declared = design == DESIGN and view in self._declared
        # This quick request also tells a dead server from one that is building an index.
        views = (self._client.get("_design", design) or {}).get("views", {})
        if is_declared and views.get(view) != _definition(self._declared[view]):
            raise UnavailableError(f"CouchDB lacks the view `{view}`.", "Run `memex sync`.")
        if view not in views:
            raise self._unknown(name)
        try:
            reply = self._client.request(
                "post", "_design", design, "_view", view, body=_parameters(query, views[view])
            )
        except Refusal as refusal:
            if refusal.status != 400:
                raise
            raise UsageError(f"CouchDB cannot answer that: {refusal.reason}") from None
        # A view that fails once the reply has begun says so at its end.
        if "error" in reply:
            raise UnavailableError(f"The view `{name}` failed: {reply.get('reason')}")
        rows: list[Row] = reply["rows"]
        for row in rows:
            if is_declared and row.get("doc"):
                row["doc"] = {"_id": row["id"], **body_of(row["doc"])}
        return rows

    def _unknown(self, name: str) -> NotFoundError:
        known = list(self._declared)
        for row in self._client.request("get", "_design_docs", include_docs=True)["rows"]:
            design = row["id"].removeprefix("_design/")
            known += [f"{design}/{view}" for view in row["doc"].get("views", ())]
        return NotFoundError(
            f"There is no view `{name}`.", f"Did you mean `{nearest(name, known)}`?"
        )


def _parameters(query: ViewQuery, definition: Fields) -> Fields:
    parameters: Fields = msgspec.to_builtins(query)
    if "key" in parameters:
        parameters["start_key"] = parameters["end_key"] = parameters.pop("key")
    parameters["reduce"] = query.reduces and "reduce" in definition
    if not query.group or query.group_level is not None:
        del parameters["group"]
    for name in ("group_level", "limit"):
        if parameters[name] is None:
            del parameters[name]
    return parameters
