"""Find what is missing on this machine, and say how to get it."""

import importlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from memex.archive.mounts import is_local
from memex.catalog.following import Following
from memex.catalog.store import Store
from memex.config import Home
from memex.errors import MemexError, describe
from memex.extract.ocr import languages
from memex.facade.followers import Followers
from memex.ingest.inbox import is_synced
from memex.workers.pool import Pool

_LOW_SPACE = 1 << 30
# A script's model, such as `Latin`, has a capital.
_LANGUAGE_CODE = re.compile(r"[a-z]{3}(_\w+)?|(script/)?[A-Z]\w+")
_REINSTALL = "Install memex again."


class Check(Struct):
    name: str
    ok: bool
    detail: str
    remedy: str = ""


def examine(store: Store, followers: Followers) -> list[Check]:
    checks = []
    for name, probe in _probes(store, followers):
        try:
            checks.append(Check(name, True, probe()))
        except MemexError as error:
            checks.append(Check(name, False, error.cause, error.remedy))
        except OSError as error:
            checks.append(Check(name, False, describe(error)))
    return checks


def _probes(store: Store, followers: Followers) -> Iterator[tuple[str, Callable[[], str]]]:
    home, settings = store.home, store.home.settings
    yield "archive", partial(_archive, store)
    yield "inbox", partial(_inbox, home)
    for folder in home.kept:
        yield "kept folder", partial(_folder, str(folder), os.R_OK)
    if home.rules.exists():
        yield "rules", partial(_rules, store)
    libmagic = "brew install libmagic" if sys.platform == "darwin" else "sudo apt install libmagic1"
    yield "file types", partial(_library, home, "magic", f"Install libmagic: {libmagic}")
    yield "Tika", partial(_library, home, "iscc_tika", _REINSTALL)
    if settings.ocr.engine == "pytesseract":
        yield "Tesseract", partial(_program, "tesseract", "tesseract-ocr")
    else:
        yield "Tesseract", partial(_library, home, "tesserocr", _REINSTALL)
    yield "OCR languages", partial(_languages, store)
    is_apart = home.processed.stat().st_dev != home.path.stat().st_dev
    if is_apart or settings.rsync.always or settings.rsync.mirrors:
        yield "rsync", partial(_program, "rsync", "rsync")
    if settings.tika.url:
        yield "Tika server", partial(_tika_server, home)
    for following in followers.outside:
        yield following.follower.name, partial(_follower, following)


def _archive(store: Store) -> str:
    store.refresh()
    _folder(str(store.home.processed), os.W_OK)
    free = shutil.disk_usage(store.home.processed).free
    detail = f"{store.home.processed}, {free / 1e9:,.1f} GB free"
    if free < _LOW_SPACE:
        raise MemexError(f"{detail}.", "Make room; files wait in the inbox while the disk is full.")
    if not is_local(store.home.path):
        return f"{detail}; the home is not on a known local file system, as its index should be"
    return detail


def _inbox(home: Home) -> str:
    path = _folder(str(home.inbox), os.W_OK)
    if is_synced(path) and not home.settings.watch.empty_synced_inbox:
        return f"{path} is synced with other devices, so it is treated as a kept folder"
    return path if is_local(path) else f"{path} is a share; removed files lie aside for a day"


def _folder(path: str, access: int) -> str:
    if not os.path.isdir(path):
        raise MemexError(f"{path} is not there.", "Mount its disk, or make the folder.")
    if not os.access(path, access | os.X_OK):
        raise MemexError(f"This user may not use {path}.", "Change its permissions.")
    return path


def _rules(store: Store) -> str:
    from memex.ingest.rules import Rules

    with store.pool() as pool:
        Rules(store, pool).checked()
    return str(store.home.rules)


def _library(home: Home, module: str, remedy: str) -> str:
    with Pool(home.settings.limits, home.staging) as pool:
        try:
            pool.run(load, module)
        except MemexError as error:
            raise MemexError(error.cause, remedy) from None
    return f"{module} loads"


def load(module: str) -> None:
    """Runs in a worker, under the limits that real reading has."""
    importlib.import_module(module)


def _program(name: str, package: str) -> str:
    if not (path := shutil.which(name)):
        raise MemexError(f"{name} is not installed.", f"Install it: sudo apt install {package}")
    return path


def _languages(store: Store) -> str:
    settings = store.home.settings
    installed = languages.installed_languages(settings)
    wanted = settings.ocr.languages or (() if installed else ("eng",))
    if missing := [language for language in wanted if language not in installed]:
        if not all(map(_LANGUAGE_CODE.fullmatch, missing)):
            raise MemexError(
                f"Tesseract knows no language {', '.join(missing)}, so scans wait as pending.",
                'Give `ocr.languages` as codes of three letters, such as ["eng", "deu"].',
            )
        raise MemexError(
            f"Tesseract has no data for {', '.join(missing)}, so scans wait as pending.",
            languages.install_hint(*missing),
        )
    catalog = store.catalog
    for work in filter(None, map(catalog.work.get, catalog.work.ids())):
        if work.languages == "+".join(sorted(installed)) and (waiting := catalog.get(work.id)):
            raise MemexError(f"{waiting.file_name} waits for other data.", waiting.reason or "")
    return ", ".join(installed)


def _tika_server(home: Home) -> str:
    from memex.extract.tika.client import version

    return version(home.settings)


def _follower(following: Following) -> str:
    with following.turn(wait=False) as note:
        if note:
            following.follower.position()
    return f"reachable, {following.lag()} behind"
