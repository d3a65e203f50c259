"""Associations through a reference from one record to another."""

import re
from collections.abc import Iterator

from memex.catalog.catalog import Catalog
from memex.document import Document
from memex.trails.evidence import Evidence

_MOST = 200
_FEW_REFERRING = 20


def by_reference(catalog: Catalog, document: Document) -> Iterator[Evidence]:
    if not document.record:
        return
    for label, id in document.record.targets()[:_MOST]:
        if target := catalog.get(id):
            yield Evidence(id, 0.95, _reason(document, label, target))
    referring = list(catalog.records.referring_to(document.id, _MOST))
    # What very many refer to, such as a country, says little about any one of them.
    strength = 0.9 * min(1, _FEW_REFERRING / max(len(referring), 1)) ** 0.2
    for source in referring:
        for label, id in source.record.targets() if source.record else ():
            if id == document.id:
                yield Evidence(source.id, strength, _reason(source, label, document))


def _reason(source: Document, label: str, target: Document) -> str:
    name = re.split("[/#]", label)[-1] or label
    return f"{source.fields()['title']} refers to {target.fields()['title']} ({name})"
