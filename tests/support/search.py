"""Feed a search engine directly, without a catalog."""

import hashlib
from pathlib import PurePosixPath

from memex.catalog.follower import Change, Position
from memex.document import Document, Layers, Source
from memex.search.model import Request

ADDED = "2024-05-06T07:08:09.000+02:00"


class Shelf:
    """Documents and their texts, named by their file names."""

    def __init__(self, make_engine):
        self.texts = {}
        self.documents = {}
        self.seq = 0
        self.engine = make_engine(self.text)
        self.engine.position()

    def text(self, id):
        if id not in self.texts:
            raise FileNotFoundError(id)
        return self.texts[id]

    def make(self, path, text="", *, added=ADDED, root=None, user=None, rules=None, **extracted):
        id = hashlib.sha256(path.encode()).hexdigest()
        name = PurePosixPath(path).name
        self.texts[id] = text
        self.documents[name] = Document(
            id=id,
            size=len(text),
            added=added,
            sources=[Source(name=name, path=path, root=root, mtime=ADDED, via="add", seen=added)],
            status=extracted.pop("status", "ok"),
            layers=Layers(
                extracted={"content_type": "text/plain"} | extracted,
                rules=rules or {},
                user=user or {},
            ),
        )
        return self.documents[name]

    def put(self, *documents):
        return self.apply([Change(document.id, document) for document in documents])

    def add(self, path, text="", **fields):
        self.put(self.make(path, text, **fields))
        return self.documents[PurePosixPath(path).name]

    def purge(self, name):
        id = self.documents.pop(name).id
        del self.texts[id]
        self.apply([Change(id, None, purged=True)])

    def apply(self, changes):
        try:
            return self.engine.apply(changes, Position("archive", "epoch", self._next()))
        finally:
            self.engine.release()

    def search(self, query, **options):
        return self.engine.search(Request(query, **options))

    def names(self, query, **options):
        return [hit.file_name for hit in self.search(query, **options).hits]

    def _next(self):
        """The first batch is at 0, as in the follower loop."""
        self.seq += 1
        return self.seq - 1


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


def files_holding(folder, word):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if word.encode() in path.read_bytes()]
