"""Every setting and its default. `config/memex.toml` explains each."""

from typing import Annotated, Literal

from msgspec import Meta, field

from memex.config.schedule import Schedule
from memex.config.section import Positive, Seconds, Section
from memex.config.web import Web


class Watch(Section, frozen=True):
    settle: Seconds = 0.25
    grace: Seconds = 60
    scan_interval: Annotated[float, Meta(gt=0)] = 5
    empty_synced_inbox: bool = False


class Limits(Section, frozen=True):
    """What is read. A file past a limit is archived all the same, with the reason."""

    workers: Annotated[int, Meta(ge=0)] = 0
    parse_seconds: Annotated[float, Meta(gt=0)] = 300
    memory_mb: Positive = 3072
    file_mb: Positive = 2048
    megapixels: Positive = 1000
    pages: Positive = 20_000
    text_characters: Positive = 50_000_000
    container_depth: Positive = 10
    container_members: Positive = 5_000_000
    container_expansion: Positive = 200


class Ocr(Section, frozen=True):
    engine: Literal["tesserocr", "pytesseract"] = "tesserocr"
    languages: tuple[str, ...] = ()
    data: str = ""


class Dates(Section, frozen=True):
    order: Literal["auto", "DMY", "MDY"] = "auto"


class Search(Section, frozen=True):
    engine: Literal["embedded", "meilisearch"] = "embedded"


class Semantic(Section, frozen=True):
    enabled: bool = False
    model: str = "Xenova/all-MiniLM-L6-v2"


class Server(Section, frozen=True):
    url: str = ""
    stack_folder: str = ""

    def require_ours(self, title: str) -> None:
        """Call this before each request."""
        if self.stack_folder:
            from memex.config.local_server import require_listening

            require_listening(self.stack_folder, title)


class Tika(Server, frozen=True):
    all_files: bool = False


class CouchDB(Server, frozen=True):
    user: str = ""
    password: str = ""
    database: str = "memex"


class Meilisearch(Server, frozen=True):
    key: str = ""
    index: str = "memex"


class Rsync(Section, frozen=True):
    always: bool = False
    mirrors: tuple[str, ...] = ()


class Settings(Section, frozen=True):
    inbox: str = "inbox"
    processed: str = "processed"
    keep: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    views: dict[str, str | tuple[str, ...]] = field(default_factory=dict)
    schedules: dict[str, Schedule] = field(default_factory=dict)
    watch: Watch = Watch()
    limits: Limits = Limits()
    ocr: Ocr = Ocr()
    dates: Dates = Dates()
    search: Search = Search()
    semantic: Semantic = Semantic()
    tika: Tika = Tika()
    couchdb: CouchDB = CouchDB()
    meilisearch: Meilisearch = Meilisearch()
    rsync: Rsync = Rsync()
    web: Web = Web()
