"""Each job as a command, a library call, an API route and a page, in the order of a round.

`<name>` is one of the round's inputs. After a route comes its JSON body, or `@` and a file.
"""

import io
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memex import Memex
from memex.document import Record
from memex.errors import NotFoundError

Values = dict[str, str]


class Job(NamedTuple):
    name: str
    command: str = ""
    library: Callable[[Memex, Values], object] | None = None
    api: str = ""
    page: str = ""


def _reading(name: str, library: Callable[[Memex, Values], object], part: str, **others) -> Job:
    return Job(name, library=library, api=f"GET /api/documents/{part}", **others)


def _between_strangers(memex: Memex, values: Values) -> None:
    with suppress(NotFoundError):
        memex.between(values["note"], values["stranger"])


def _export_trail(memex: Memex, values: Values) -> None:
    with open(values["zip"], "wb") as target:
        memex.export_trail("Reading", target)


def _write_record(memex: Memex, values: Values) -> None:
    with memex.record_writer("single") as writer:
        writer.write(Record("one", {"title": values["fresh"]}))


def _start_and_stop(memex: Memex, _: Values) -> None:
    stop = threading.Event()
    with memex.scheduling():
        memex.watch(stop, stop.set)


def _open_and_close(memex: Memex, _: Values) -> None:
    Memex(memex.home.path).close()


_NOTE = '{"ids": ["<note>"]}'

FINDING = [
    Job("shell completion", "completion bash"),
    Job("open a home", "", _open_and_close),
    Job("status", "status", lambda m, v: m.status(), "GET /api/status", "/activity"),
    Job("failed files", "", lambda m, v: m.with_status("failed"), "GET /api/status/failed"),
    Job("doctor", "doctor", lambda m, v: m.doctor()),
    Job("the stack's status", "stack status"),
    Job(
        "search with a typo",
        "search <typo>",
        lambda m, v: m.search(v["typo"]),
        "GET /api/search?q=<typo>",
        "/?q=<typo>",
    ),
    Job(
        "search for a common word",
        "search the",
        lambda m, v: m.search("the", facets=True),
        "GET /api/search?q=the&facets=true",
        "/?q=the",
    ),
    Job(
        "everything, with facets",
        "search ''",
        lambda m, v: m.search("", facets=True),
        "GET /api/search?facets=true",
        "/",
    ),
    Job("a year of the timeline", page="/?date=<year>"),
    Job("select a few", "", lambda m, v: m.select("type:pdf"), "GET /api/select?q=type:pdf"),
    Job(
        "save a search",
        library=lambda m, v: m.save_search("Mine", v["word"]),
        api='POST /api/searches {"name": "Mine", "query": "<word>"}',
    ),
    Job("saved searches", "", lambda m, v: m.saved_searches(), "GET /api/searches"),
    Job("forget one", "", lambda m, v: m.forget_search("Mine"), "DELETE /api/searches?name=Mine"),
    Job("list the views", "", lambda m, v: m.views(), "GET /api/views"),
    Job(
        "a view's counts by year",
        "view by_date --group-level 1",
        lambda m, v: m.view("by_date", group_level=1),
        "GET /api/views/by_date?group_level=1",
        "/views",
    ),
    Job(
        "a view's first rows",
        "view by_name --include-docs --limit 50",
        lambda m, v: m.view("by_name", include_docs=True, limit=50),
        "GET /api/views/by_name?include_docs=true&limit=50",
        "/views/by_name",
    ),
    _reading("show", lambda m, v: m.get(v["note"]), "<note>", command="show <note>"),
    _reading(
        "text",
        lambda m, v: m.text(v["note"]),
        "<note>/text",
        command="show <note> --text",
        page="/documents/<note>?q=<word>",
    ),
    _reading("metadata", lambda m, v: m.metadata(v["pdf"]), "<pdf>/metadata"),
    _reading("original", lambda m, v: m.original(v["pdf"]), "<pdf>/original"),
    Job("open a copy", "open <pdf> --json", lambda m, v: m.named_copy(v["pdf"])),
    _reading("members", lambda m, v: m.children(v["mail"]), "<mail>/children"),
    _reading("versions", lambda m, v: m.versions(v["note"]), "<note>/versions"),
    _reading("thumbnail", lambda m, v: m.thumbnail(v["pdf"]), "<pdf>/thumbnail"),
    _reading("page image", lambda m, v: m.page_image(v["pdf"]), "<pdf>/pages/1/image"),
    _reading(
        "a scan's words",
        lambda m, v: m.page(v["scan"], 1, "the"),
        "<scan>/pages/1?q=the",
        page="/documents/<scan>/sheet?page=1&show=pages&q=the",
    ),
    _reading(
        "a PDF's outline",
        lambda m, v: m.outline(v["pdf"], "the"),
        "<pdf>/outline?q=the",
        page="/documents/<pdf>?q=the",
    ),
    _reading("excerpt", lambda m, v: m.excerpt(v["note"], query="the"), "<note>/excerpt?q=the"),
    _reading(
        "mail", lambda m, v: m.formatted(v["mail"]), "<mail>/formatted", page="/documents/<mail>"
    ),
    Job("a record", "", lambda m, v: m.record("books", "1")),
    _reading(
        "related",
        lambda m, v: m.related(v["note"]),
        "<note>/related",
        command="related <note>",
        page="/documents/<note>/related",
    ),
    Job("map", page="/documents/<note>/map"),
    Job(
        "between, two steps apart",
        "trail between <note> <goal>",
        lambda m, v: m.between(v["note"], v["goal"]),
        "GET /api/between?start=<note>&goal=<goal>",
        "/between?start=<note>&goal=<goal>",
    ),
    Job("between any two", "", _between_strangers),
]

TRAILS = [
    Job("list trails", "trail list", lambda m, v: m.trails(), "GET /api/trails", "/trails"),
    Job(
        "show a trail",
        "trail show Reading",
        lambda m, v: m.trail("Reading"),
        "GET /api/trails/Reading",
        "/trails/Reading",
    ),
    Job("next steps", "", lambda m, v: m.next_steps("Reading"), "GET /api/trails/Reading/next"),
    Job(
        "new trail",
        "trail new <fresh>",
        lambda m, v: m.new_trail(v["fresh"]),
        'POST /api/trails {"name": "<fresh>"}',
    ),
    Job(
        "edit a trail",
        "trail edit <fresh> --note <word>",
        lambda m, v: m.edit_trail(v["fresh"], note=v["word"]),
        'PATCH /api/trails/<fresh> {"note": "<word>"}',
    ),
    Job(
        "add a step",
        "trail add Reading <note>",
        lambda m, v: m.add_step("Reading", v["note"]),
        'POST /api/trails/Reading/steps {"id": "<note>"}',
    ),
    Job(
        "move a step",
        "trail move Reading 9 1",
        lambda m, v: m.edit_step("Reading", 9, to=1),
        'PATCH /api/trails/Reading/steps/9 {"to": 1}',
    ),
    Job(
        "remove a step",
        "trail remove Reading 1",
        lambda m, v: m.remove_step("Reading", 1),
        "DELETE /api/trails/Reading/steps/1",
    ),
    Job(
        "export a trail",
        "trail export Reading <folder>/own.zip",
        _export_trail,
        "GET /api/trails/Reading/export",
    ),
    Job(
        "import a trail",
        "trail import <zip>",
        lambda m, v: m.import_trail(v["zip"]),
        "POST /api/trails/import @<zip>",
    ),
    Job("delete a trail", "trail delete <fresh>"),
]

CHANGING = [
    Job(
        "add a file",
        "add <file>",
        lambda m, v: m.add(v["file"]),
        "POST /api/documents?name=letter.txt @<file>",
    ),
    Job(
        "add a note",
        library=lambda m, v: m.add_stream(io.BytesIO(v["fresh"].encode()), "jotted.md"),
        api='POST /api/notes {"text": "<fresh>"}',
    ),
    Job("an empty inbox", "watch --once", lambda m, v: m.watch_once()),
    Job("start watching", "watch", _start_and_stop),
    Job("start serving", "serve"),
    Job(
        "tag",
        "tag <note> <word>",
        lambda m, v: m.tag(v["note"], [v["word"]]),
        'POST /api/tags {"ids": ["<note>"], "add": ["<word>"]}',
    ),
    Job(
        "edit",
        "edit <note> --note <fresh>",
        lambda m, v: m.edit(v["note"], note=v["fresh"]),
        'PATCH /api/documents/<note> {"note": "<fresh>"}',
    ),
    Job("rm", "rm <note>", lambda m, v: m.rm(v["note"]), f"POST /api/trash {_NOTE}"),
    Job("list the trash", "trash", lambda m, v: m.trash(), "GET /api/trash"),
    Job(
        "restore", "restore <note>", lambda m, v: m.restore(v["note"]), f"POST /api/restore {_NOTE}"
    ),
    Job("retry", "retry", lambda m, v: m.retry(), "POST /api/retry {}"),
    Job("sync", "sync", lambda m, v: m.sync()),
    Job("try the rules", "rules test <file>", lambda m, v: m.test_rules(v["file"])),
    Job("rules on a few", "rules apply type:pdf", lambda m, v: m.apply_rules("type:pdf")),
    Job("write a record", "", _write_record),
    Job("write ten", "", lambda m, v: m.write_records("ten", [Record(k, v) for k in "0123456789"])),
    Job(
        "load 100 records",
        "ingest --format jsonl --with-replace-mode --file <records>",
        lambda m, v: m.ingest(Path(v["records"]), replace=True),
        "POST /_in?format=jsonl&replace-mode @<records>",
    ),
    Job(
        "a view after that",
        "view by_type",
        lambda m, v: m.view("by_type"),
        "GET /api/views/by_type",
    ),
    Job(
        "Flux",
        "flux <flux>",
        lambda m, v: m.flux(v["flux"], out=io.StringIO()),
        'POST /api/playground {"flux": "inputFile | open-file | as-lines | print;"}',
        "/playground",
    ),
    Job("a graph", "graph <graph>", lambda m, v: m.graph(v["graph"]).run()),
    Job(
        "add a feed", "feed add <feed> --name news", lambda m, v: m.add_feed(v["feed"], name="news")
    ),
    Job("list feeds", "feed list", lambda m, v: m.feeds()),
    Job("fetch feeds", "feed fetch", lambda m, v: m.fetch_feeds()),
    Job("remove a feed", "feed remove news", lambda m, v: m.remove_feed("news")),
]

# These are run once.
PURGING = [
    Job(
        "purge an old note",
        "purge <doomed> --yes",
        lambda m, v: m.purge(v["doomed"]),
        'POST /api/purge {"ids": ["<doomed>"]}',
    )
]
WHOLE_ARCHIVE = [
    Job("rules on all", "rules apply", lambda m, v: m.apply_rules()),
    Job("verify", "verify", lambda m, v: m.verify()),
    Job("export", "export <folder>/tree", lambda m, v: m.export(Path(v["folder"], "tree"))),
    Job("reindex", "reindex", lambda m, v: m.reindex()),
]

# They install, start and stop other programs; `benchmarks.stack` times those servers at work.
UNTIMED_COMMANDS = {"stack up", "stack down", "stack remove"}
