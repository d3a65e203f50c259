"""Find Tesseract's language data without loading Tesseract."""

import os
from glob import glob
from pathlib import Path

from memex.config import Settings

# Where Debian, Fedora, Arch, source builds, Homebrew and MacPorts put the data.
_FOLDERS = (
    "/usr/share/tesseract-ocr/*/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
    "/opt/homebrew/share/tessdata",
    "/opt/local/share/tessdata",
)
# These models tell the script and find equations; they read no language.
SCRIPT_MODEL = "osd"
_NOT_LANGUAGES = {SCRIPT_MODEL, "equ", "snum"}


def data_folder(settings: Settings) -> Path | None:
    if chosen := settings.ocr.data or os.environ.get("TESSDATA_PREFIX"):
        folder = Path(chosen).expanduser()
        # Before Tesseract 4 the variable named the folder above.
        return folder / "tessdata" if (folder / "tessdata").is_dir() else folder
    found = (Path(path) for pattern in _FOLDERS for path in sorted(glob(pattern), reverse=True))
    return next((folder for folder in found if _models(folder)), None)


def installed_languages(settings: Settings) -> list[str]:
    """Tesseract's names of the languages that have data now."""
    folder = data_folder(settings)
    return sorted(_models(folder) - _NOT_LANGUAGES) if folder else []


def has_script_model(folder: Path) -> bool:
    return SCRIPT_MODEL in _models(folder)


def install_hint(*languages: str) -> str:
    packages = " ".join(f"tesseract-ocr-{name.replace('_', '-')}" for name in languages)
    return f"Install Tesseract's data for it (on Debian: apt install {packages})."


def _models(folder: Path) -> set[str]:
    return {path.stem for path in folder.glob("*.traineddata")}
