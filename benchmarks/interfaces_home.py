"""The homes that `benchmarks.interfaces` times, and the inputs of one round on them."""

import json
import os
import random
import re
import shutil
from email.message import EmailMessage
from functools import cache
from pathlib import Path

import pypdfium2

from benchmarks import corpus
from benchmarks.web import mistyped
from memex import Memex
from memex.document import Record

RECORD_SHARE, FILL_STEP = 20, 10_000
PDFS, TRASHED, STEPS, LOADED = 3, 10, 8, 100
_RULES = 'if any_contain("text", "spinlock")\n  add_field("tags[].$append", "locking")\nend\n'
_FLUX = '"{}" | open-file | as-lines | decode-json | encode-json | print;'
_GRAPH = """<Graph name="Copy"><Element>
<Node id="in" type="MEMEX_READER" query="type:pdf"/><Node id="out" type="JSON_WRITER" url="{}"/>
<Edge from="in" to="out"/></Element></Graph>"""
_FEED = """<rss version="2.0"><channel><title>News</title>
<item><guid>{0}</guid><title>News of {0}</title></item></channel></rss>"""


@cache
def _pieces() -> list[str]:
    return list(corpus.windows(1))


def _note(chance: random.Random) -> str:
    return f"Note, reference {chance.getrandbits(40):x}\n\n{chance.choice(_pieces())}"


def _fields(chance: random.Random) -> dict[str, str]:
    words = chance.choice(_pieces()).split()
    date = f"{chance.randrange(1990, 2025)}-{chance.randrange(1, 13):02}-15"
    return {"title": " ".join(words[:6]), "abstract": " ".join(words[6:40]), "date": date}


def filled_home(size: int) -> Path:
    """A large one is kept, and its filling goes on where an interrupted run left off."""
    name, notes = f"interfaces-{size}", size - size // RECORD_SHARE
    home = corpus.WORK / name if size > FILL_STEP else corpus.fresh(name)
    with Memex(home) as memex:
        if memex.trails():
            return home
        _add_other_kinds(memex)
        while (held := memex.status().documents) < notes:
            folder, chance = corpus.fresh("interfaces-notes"), random.Random(held)
            for number in range(held, min(held + FILL_STEP, notes)):
                (path := folder / f"note-{number}.txt").write_text(_note(chance))
                os.utime(path, (mtime := chance.uniform(1.1e9, 1.75e9), mtime))
            memex.add(folder)
            shutil.rmtree(folder)
        chance = random.Random(1)
        memex.write_records("books", (Record(str(n), _fields(chance)) for n in range(size - notes)))
        some = chance.sample(memex.select("name:note"), TRASHED + STEPS)
        memex.rm(some[:TRASHED])
        (home / "memex.toml").write_text("[web]\nport = 0\n")
        (home / "rules.fix").write_text(_RULES)
        memex.new_trail("Reading")
        for id in some[TRASHED:]:
            memex.add_step("Reading", id)
    return home


def _add_other_kinds(memex: Memex) -> None:
    folder = corpus.fresh("interfaces-notes")
    pdfs = sorted(corpus.documents("pdf"), key=lambda path: path.stat().st_size)
    pdfs = pdfs[len(pdfs) // 2 :][:PDFS]
    pypdfium2.PdfDocument(pdfs[0])[0].render(scale=3).to_pil().save(folder / "scan.png")
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.org", "b@example.org", "The manual"
    mail.set_content(_pieces()[0])
    mail.add_attachment(pdfs[0].read_bytes(), "application", "pdf", filename=pdfs[0].name)
    (folder / "mail.eml").write_bytes(bytes(mail))
    memex.add([folder, *pdfs])


class Inputs:
    """Each round gets other documents and words, so that no cache serves it."""

    def __init__(self, memex: Memex, served: Path, address: str) -> None:
        self._memex, self._served, self._address = memex, served, address
        self._chance = random.Random()
        on_trail = {step.id for step in memex.trail("Reading").steps}
        self._notes = [id for id in memex.select("name:note") if id not in on_trail]
        self._chance.shuffle(self._notes)

    def next(self) -> dict[str, str]:
        memex, chance = self._memex, self._chance
        while True:
            note = self._notes.pop()
            words = re.findall(r"\b[a-z]{6,}\b", memex.text(note))
            near = [hit.id for hit in memex.related(note)]
            far = [hit.id for id in near[:1] for hit in memex.related(id) if hit.id != note]
            if len(words) > 3 and far:
                break
        fresh, folder = f"x{chance.getrandbits(40):x}", corpus.fresh("interfaces-round")
        lines = (json.dumps(_fields(chance) | {"id": str(n)}) + "\n" for n in range(LOADED))
        files = {
            "file": ("letter.txt", _note(chance)),
            "records": ("records.jsonl", "".join(lines)),
            "flux": ("copy.flux", _FLUX.format(folder / "records.jsonl")),
            "graph": ("copy.xml", _GRAPH.format(folder / "copy.json")),
        }
        for name, text in files.values():
            (folder / name).write_text(text)
        (self._served / f"{fresh}.xml").write_text(_FEED.format(fresh))
        return {key: str(folder / name) for key, (name, _) in files.items()} | {
            "note": note,
            "goal": far[-1],
            "stranger": self._notes[0],
            "doomed": self._notes.pop(),
            "pdf": chance.choice(memex.select("type:pdf")),
            "scan": memex.select("name:scan.png")[0],
            "mail": memex.select("name:mail.eml")[0],
            "word": chance.choice(words),
            "typo": f"{mistyped(chance.choice(words), chance)} {chance.choice(words)}",
            "year": str(chance.randrange(2006, 2024)),
            "fresh": fresh,
            "folder": str(folder),
            "zip": str(folder / "trail.zip"),
            "feed": f"{self._address}/{fresh}.xml",
        }
