"""Associations through wiki and Markdown links. They are resolved when asked for, so a target
may arrive, move or change after the note that links to it."""

import os
from collections.abc import Iterator

from memex.catalog.catalog import Catalog
from memex.catalog.ties import link_key, name_key, other_names
from memex.document import Document
from memex.trails.evidence import Evidence

_MOST = 200


def by_link(catalog: Catalog, document: Document) -> Iterator[Evidence]:
    resolver = _Resolver(catalog)
    for target in _targets(document)[:_MOST]:
        if linked := resolver.resolve(document, target):
            yield Evidence(linked.id, 0.95, _reason(document, linked))
    names = (*(source.name for source in document.sources), *other_names(document))
    for key in dict.fromkeys(map(name_key, names)):
        for note in catalog.tied("link", key, _MOST):
            meant = (resolver.resolve(note, t) for t in _targets(note) if link_key(t) == key)
            if any(each and each.id == document.id for each in meant):
                yield Evidence(note.id, 0.9, _reason(note, document))


class _Resolver:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._named: dict[str, list[tuple[str, Document]]] = {}

    def resolve(self, note: Document, target: str) -> Document | None:
        """Of several with that name: the one at the path given, else the nearest to the note."""
        key, wanted = link_key(target), name_key(target)
        here = name_key(os.path.dirname(note.source.path))
        exact = os.path.normpath(os.path.join(here, wanted))

        def fit(named: tuple[str, Document]) -> tuple[object, ...]:
            path, document = named
            ends_so = f"/{path}".endswith(f"/{wanted.lstrip('./')}")
            nearness = len(os.path.commonpath([f"/{here}", f"/{path}"]))
            return path == exact, ends_so, nearness, -path.count("/"), document.added

        if key not in self._named:
            self._named[key] = [
                (name_key(source.path), document)
                for document in self._catalog.tied("name", key, _MOST)
                for source in document.sources
            ]
        best = max(self._named[key], key=fit, default=None)
        return best and best[1]


def _targets(note: Document) -> list[str]:
    return list(note.layers.extracted.get("links", ()))


def _reason(note: Document, linked: Document) -> str:
    return f"{note.file_name} links to {linked.file_name}"
