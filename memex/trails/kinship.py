"""Associations through where documents came from: one container, or one mail thread."""

from collections.abc import Iterator

from memex.catalog.catalog import Catalog
from memex.document import Document
from memex.trails.evidence import Evidence

_MOST = 50
_FEW_MEMBERS = 5


def by_container(catalog: Catalog, document: Document) -> Iterator[Evidence]:
    for parent in filter(None, map(catalog.get, document.parents[:_MOST])):
        siblings = len(catalog.tied_ids("parent", parent.id, _MOST))
        yield Evidence(parent.id, _closeness(siblings), _inside(document, parent))
    members = catalog.tied("parent", document.id, _MOST)
    for member in members:
        yield Evidence(member.id, _closeness(len(members)), _inside(member, document))


def by_thread(catalog: Catalog, mail: Document) -> Iterator[Evidence]:
    facts = mail.layers.extracted
    ids = {facts[field] for field in ("thread_id", "message_id", "in_reply_to") if field in facts}
    others = {each.id: each for id in sorted(ids) for each in catalog.tied("thread", id, _MOST)}
    for other in others.values():
        if _answers(mail, other) or _answers(other, mail):
            yield Evidence(other.id, 0.95, "One is the reply to the other")
        else:
            yield Evidence(other.id, 0.85, "Both are in the same mail thread")


def _closeness(members: int) -> float:
    """A mail belongs with its few attachments; a mailbox hardly with any one message."""
    return 0.9 * min(1, _FEW_MEMBERS / max(members, 1))


def _inside(member: Document, container: Document) -> str:
    return f"{member.file_name} came inside {container.file_name}"


def _answers(reply: Document, mail: Document) -> bool:
    answered = reply.layers.extracted.get("in_reply_to")
    return bool(answered) and answered == mail.layers.extracted.get("message_id")
