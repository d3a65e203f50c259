"""Put documents straight into a store, without the pipeline."""

import hashlib

from memex.archive.layout import METADATA, TEXT
from memex.document import Document, Layers, Source, timestamp


def put(store, *contents, name="note.txt", **extracted):
    """Store each text as a document with the given extracted fields, and return the ids."""
    ids = []
    with store.change() as transaction:
        for text in contents:
            data = text.encode()
            id = hashlib.sha256(data).hexdigest()
            staged = store.home.path / f"staged-{id}"
            store.archive.disk.write(staged, [data], 0o400)
            now = timestamp()
            document = Document(
                id=id,
                size=len(data),
                added=now,
                sources=[Source(name=name, path=name, mtime=now, via="inbox", seen=now)],
                status="ok",
                layers=Layers(extracted={"content_type": "text/plain", "pages": 1} | extracted),
            )
            transaction.put(document, original=staged, pieces={TEXT: data, METADATA: b"{}"})
            ids.append(id)
    return ids
