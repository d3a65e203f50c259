"""A few records, and ways to look at where they lie."""

from memex.document import Record, record_id

BOOKS = [
    Record("1", {"title": "Moby Dick", "author": "Melville", "year": 1851, "about": ["whales"]}),
    Record("2", {"title": "Walden", "about": ["ponds"], "publisher": "Ticknor"}, [("after", "1")]),
    Record("3", {"title": "Emma", "about": ["zanzibarish matchmaking"]}),
]
MOBY, WALDEN, EMMA = (record_id("books", book.key) for book in BOOKS)


def found(memex, query, **options):
    return {hit.id for hit in memex.search(query, **options).hits}


def batch_files(memex):
    return sorted((memex.home.processed / "records").iterdir())


def holding(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word in path.read_bytes()]


def everything(memex):
    memex.store.refresh()
    return {document.id: document for document in memex.store.catalog.all()}
