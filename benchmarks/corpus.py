"""Real documents to measure on: the manuals in some of Debian's packages."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

WORK = Path(__file__).resolve().parents[1] / ".bench"
_PIECE_CHARACTERS = 1_450
_PACKAGES = (
    *("linux-doc-6.1", "python3.11-doc", "r-doc-pdf", "texlive-latex-recommended-doc"),
    *(f"debian-reference-{language}" for language in ("en", "de", "fr", "ja", "zh-cn")),
)


def root() -> Path:
    """The unpacked packages, downloaded on first use. Nothing is installed."""
    corpus = WORK / "corpus"
    if not corpus.exists():
        WORK.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=WORK) as folder:
            subprocess.run(["apt-get", "download", "-qq", *_PACKAGES], cwd=folder, check=True)
            for package in Path(folder).glob("*.deb"):
                subprocess.run(["dpkg-deb", "-x", package, f"{folder}/all"], check=True)
            Path(folder, "all").rename(corpus)
    return corpus


def documents(extension: str) -> list[Path]:
    return sorted(p for p in root().rglob(f"*.{extension}") if p.is_file() and not p.is_symlink())


def sample(extension: str, count: int, seed: int = 1) -> Path:
    """A folder with a seeded choice of the documents of one kind."""
    folder = WORK / f"{extension}-{count}-{seed}"
    if not folder.exists():
        draft = fresh("draft")
        for number, path in enumerate(random.Random(seed).sample(documents(extension), count)):
            shutil.copyfile(path, draft / f"{number}-{path.name}")
        draft.rename(folder)
    return folder


def windows(length: int) -> dict[str, Path]:
    """The notes cut into pieces: each run of up to that many, with the note that it is from."""
    found = {}
    for path in documents("txt"):
        pieces = [""]
        for line in path.read_text(errors="replace").splitlines(keepends=True):
            pieces[-1] += line
            if len(pieces[-1]) >= _PIECE_CHARACTERS:
                pieces.append("")
        for start in range(len(pieces) - 1):
            found["".join(pieces[start : start + length])] = path
    return found


def cut(name: str, count: int, length: int) -> Path:
    """More documents than the packages have: seeded windows, in a folder for each section."""
    folder, chance = fresh(name), random.Random(1)
    for number, (text, path) in enumerate(chance.sample(list(windows(length).items()), count)):
        file = folder / path.parent.name / f"{path.name.split('.')[0]}-{number}.txt"
        file.parent.mkdir(exist_ok=True)
        file.write_text(text)
        os.utime(file, (mtime := chance.uniform(1.1e9, 1.75e9), mtime))
    return folder


def fresh(name: str) -> Path:
    """An empty folder on the same disk as the checkout."""
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
