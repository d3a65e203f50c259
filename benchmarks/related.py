"""How well `related` finds the pages that a manual links to, and how fast it answers."""

import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urldefrag

from selectolax.lexbor import LexborHTMLParser
from tantivy import Query

from benchmarks import corpus
from benchmarks.report import print_table, verdict
from memex import Memex, MemexError
from memex.search.embedded.schema import SCHEMA, stored_entry
from memex.text.normalise import fold

MANUAL = "usr/share/doc/python3.11/html"
TOP = 10


def strip_links(manual: Path, folder: Path) -> dict[str, set[str]]:
    """Copy each page's own text without navigation or links, and return what it linked to."""
    pages = {
        p for p in manual.rglob("*.html") if not p.name.startswith(("genindex", "py-modindex"))
    }
    linked = {}
    for page in sorted(pages):
        tree = LexborHTMLParser(page.read_text())
        if not (main := tree.css_first("[role=main]")):
            continue
        addresses = (urldefrag(a.attributes["href"] or "").url for a in main.css("a[href]"))
        targets = {(page.parent / address).resolve() for address in addresses} & pages - {page}
        main.unwrap_tags(["a"])
        copy = folder / page.relative_to(manual)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(f"<!doctype html>{tree.css_first('title').html}{main.html}")
        linked[str(copy)] = {str(folder / target.relative_to(manual)) for target in targets}
    return linked


def more_like_this(memex: Memex, id: str, terms: int) -> list[str]:
    """Tantivy's own, on the same index."""
    fields = {"text": fold(memex.text(id)).decode()}
    query = Query.more_like_this_document_fields_query(
        SCHEMA, fields, min_doc_frequency=2, min_term_frequency=2, max_query_terms=terms
    )

    def ask(now):
        return [
            stored_entry(now.searcher.doc(at)).id
            for _, at in now.searcher.search(query, TOP + 1).hits
        ]

    return [other for other in memex.followers.embedded_search.read(ask) if other != id][:TOP]


def quality(manual: Path) -> None:
    folder = corpus.fresh("manual").resolve()
    linked = strip_links(manual.resolve(), folder)
    with Memex(corpus.fresh("manual-home")) as memex:
        added = map(memex.get, memex.add(folder).ids)
        ids = {source["path"]: each["_id"] for each in added for source in each["sources"]}
        truth = {
            ids[page]: {ids[t] for t in targets if t in ids} for page, targets in linked.items()
        }
        truth = {id: targets for id, targets in truth.items() if targets}
        finders: dict[str, Callable[[str], list[str]]] = {
            "`related`": lambda id: [each.id for each in memex.related(id, TOP)],
            **{
                f"More-like-this, {n} terms": lambda id, n=n: more_like_this(memex, id, n)
                for n in (25, 100)
            },
        }
        rows = []
        for name, find in finders.items():
            found = {id: len(targets.intersection(find(id))) for id, targets in truth.items()}
            share = statistics.mean(found[id] / min(TOP, len(truth[id])) for id in truth)
            rows.append((name, f"{statistics.mean(found.values()):.2f}", f"{share:.1%}"))
    headers = ("Method", "Linked pages in the top ten", "Share of the possible")
    print_table(f"{len(truth)} pages with their links removed", headers, rows)


def speed() -> None:
    with Memex(corpus.fresh("related-home")) as memex:
        ids = sorted(set(memex.add(corpus.cut("related-texts", 20_000, 4)).ids))
        choose, chains, rows = random.Random(1), [], []

        def between() -> None:
            try:
                chains.append(len(memex.between(*choose.sample(ids, 2))))
            except MemexError:
                chains.append(0)

        def related() -> None:
            memex.related(choose.choice(ids))

        related()
        for name, call, runs, budget in (
            ("`related`", related, 300, 100),
            ("`trail between`, any two", between, 40, 1000),
        ):
            times = []
            for _ in range(runs):
                began = time.perf_counter()
                call()
                times.append(1000 * (time.perf_counter() - began))
            figures = (f"{each:.0f} ms" for each in (statistics.median(times), max(times)))
            rows.append((name, *figures, f"{budget} ms", verdict(max(times) < budget)))
    print_table(f"On {len(ids):,} documents", ("Call", "Median", "Worst", "Budget", ""), rows)
    print(f"\nA chain was found for {sum(map(bool, chains))} of {len(chains)} random pairs.")


def main() -> None:
    quality(corpus.root() / MANUAL)
    speed()


if __name__ == "__main__":
    main()
