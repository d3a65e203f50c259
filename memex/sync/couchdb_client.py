"""Talk to one CouchDB database, with time-outs, and errors that hold no secret."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from http.client import HTTPException
from typing import Any
from urllib.parse import unquote

import msgspec
from couchdb import http

from memex.config import Settings
from memex.document import Fields
from memex.errors import SettingsError, UnavailableError

log = logging.getLogger(__name__)

# Ample for a server that is up; only work on many documents gets longer.
_ANSWER_SECONDS = 3
_WORK_SECONDS = 120

_URL = re.compile(
    r"(?P<scheme>https?://)(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<rest>(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?(?:/[\w./~%-]*)?)",
    re.ASCII,
)
_STATUS = {
    http.Unauthorized: 401,
    http.Forbidden: 403,
    http.ResourceNotFound: 404,
    http.ResourceConflict: 409,
    http.PreconditionFailed: 412,
}
CONFLICT = "conflict"
UNREAD = "_unread"


class Refusal(UnavailableError):
    """The server answered, with an error."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        remedy = "Check couchdb.user and couchdb.password." if status in (401, 403) else ""
        super().__init__(f"CouchDB at {url} answered {status}: {reason.rstrip('.')}.", remedy)
        self.status, self.reason = status, reason


class _NoCache(http.Cache):  # type: ignore[misc]
    """The library would keep documents, purged ones too, and trust ETags across a wipe."""

    def put(self, url: str, response: object) -> None:
        pass


class Client:
    def __init__(self, settings: Settings) -> None:
        self._settings = given = settings.couchdb
        parts = _URL.fullmatch(given.url.strip())
        if not parts:
            raise SettingsError("couchdb.url is not a URL like http://127.0.0.1:5984.")
        if not re.fullmatch(r"[a-z][a-z0-9_$()+/-]*", given.database):
            raise SettingsError(
                f"`{given.database}` cannot name a CouchDB database.",
                "Use lower-case letters, digits, - and _, and start with a letter.",
            )
        self.url = parts["scheme"] + parts["rest"].rstrip("/")
        user = given.user or unquote(parts["user"] or "")
        password = given.password or unquote(parts["password"] or "")
        self._resources = {}
        for patient, seconds in ((False, _ANSWER_SECONDS), (True, _WORK_SECONDS)):
            session = http.Session(timeout=seconds)
            session.cache = _NoCache()
            server = http.Resource(self.url, session, {"Content-Type": "application/json"})
            server.credentials = (user, password) if user else None
            self._resources[patient] = server(given.database)

    def request(
        self, method: str, *path: str, body: Any = None, patient: bool = True, **parameters: Any
    ) -> Any:
        self._settings.require_ours("CouchDB")
        send = getattr(self._resources[patient](*path), method)
        content = {} if body is None else {"body": msgspec.json.encode(body)}
        try:
            _, _, reply = send(**content, **parameters)
            return msgspec.json.decode(reply.read() if reply else b"")
        except http.HTTPError as error:
            (told,) = error.args
            status, told = (_STATUS[type(error)], told) if type(error) in _STATUS else told
            # Anything else is not CouchDB's own answer, and might echo the request.
            reason = str(told[1] or told[0]) if isinstance(told, tuple) else "an error"
            raise Refusal(self.url, status, reason) from None
        except (OSError, HTTPException, http.RedirectLimit) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UnavailableError(
                f"CouchDB at {self.url} does not answer: {cause}.",
                "Start it, or check couchdb.url.",
            ) from None
        # The library raises TypeError for an error reply that has no content type.
        except (msgspec.DecodeError, ValueError, TypeError, AttributeError):
            raise UnavailableError(
                f"{self.url} does not answer as CouchDB does.", "Check couchdb.url."
            ) from None

    def get(self, *path: str) -> Fields | None:
        """One small thing, quickly; None if it, or the database, is not there."""
        try:
            return dict(self.request("get", *path, patient=False))
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return None

    def leaves(self, ids: Iterable[str], *, attachments: bool = False) -> dict[str, list[Fields]]:
        """The ends of each document's revision tree, with their histories, the winner first."""
        ids = list(ids)
        if not ids:
            return {}
        try:
            results = self._bulk_get([{"id": id} for id in ids], attachments)
        except RecursionError:
            if len(ids) == 1:
                return {ids[0]: [self._unread(ids[0])]}
            return {id: self.leaves([id], attachments=attachments)[id] for id in ids}
        return {
            result["id"]: sorted(
                (each["ok"] for each in result["docs"] if "ok" in each),
                key=lambda leaf: (is_live(leaf), generation(leaf), leaf["_rev"]),
                reverse=True,
            )
            for result in results
        }

    def ancestors(self, leaf: Fields, *, attachments: bool = False) -> Iterator[Fields]:
        """The revisions before it, the newest first, as far as no compaction has taken them."""
        for rev in history(leaf)[1:]:
            try:
                (result,) = self._bulk_get([{"id": leaf["_id"], "rev": rev}], attachments)
            except RecursionError:
                continue
            if "ok" not in result["docs"][0]:
                return
            yield result["docs"][0]["ok"]

    def write(
        self, documents: Sequence[Fields], *, new_edits: bool = True
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Write in bulk. Returns the new revisions, and the reasons for refusals, by id."""
        if not documents:
            return {}, {}
        try:
            body = {"docs": documents, "new_edits": new_edits}
            rows = self.request("post", "_bulk_docs", body=body)
        except Refusal as refusal:
            # One document that is too large or malformed fails its whole batch.
            if refusal.status not in (400, 413):
                raise
            if len(documents) == 1:
                return {}, {documents[0]["_id"]: refusal.cause}
            middle = len(documents) // 2
            first = self.write(documents[:middle], new_edits=new_edits)
            second = self.write(documents[middle:], new_edits=new_edits)
            return first[0] | second[0], first[1] | second[1]
        written = {row["id"]: row["rev"] for row in rows if "error" not in row}
        return written, {row["id"]: _why(row) for row in rows if "error" in row}

    def head(self, id: str) -> Fields:
        """A document's `rev` and whether it is `deleted`, without reading it."""
        (row,) = self.request("post", "_all_docs", body={"keys": [id]})["rows"]
        return dict(row.get("value", {}))

    def _bulk_get(self, wanted: list[Fields], attachments: bool) -> list[Fields]:
        reply = self.request(
            "post", "_bulk_get", body={"docs": wanted}, revs=True, attachments=attachments
        )
        return list(reply["results"])

    def _unread(self, id: str) -> Fields:
        """An empty stand-in, so that one document that cannot be parsed holds up no other."""
        log.warning("Ignoring what %r holds in CouchDB: it is nested too deeply.", id)
        rev = self.head(id)["rev"]
        start, _, hash = rev.partition("-")
        return {"_id": id, "_rev": rev, "_revisions": {"start": start, "ids": [hash]}, UNREAD: True}


def _why(row: Fields) -> str:
    return CONFLICT if row["error"] == CONFLICT else f"CouchDB refused it: {row.get('reason')}"


def is_live(leaf: Fields) -> bool:
    return not leaf.get("_deleted")


def generation(leaf: Fields) -> int:
    return int(leaf["_revisions"]["start"])


def history(leaf: Fields) -> list[str]:
    """Its revision and those before it, the newest first."""
    hashes = leaf["_revisions"]["ids"]
    return [f"{generation(leaf) - age}-{hash}" for age, hash in enumerate(hashes)]
