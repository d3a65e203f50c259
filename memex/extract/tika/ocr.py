"""OCR by the Tika server's Tesseract, for `tika.all_files`."""

import io

from PIL import Image

from memex.config import Settings
from memex.errors import MemexError, UnavailableError
from memex.extract.ocr.languages import installed_languages
from memex.extract.ocr.model import Grey, Reading
from memex.extract.ocr.scripts import shortlist
from memex.extract.tika import client


def read_picture(grey: Grey, settings: Settings) -> Reading:
    picture = io.BytesIO()
    Image.fromarray(grey).save(picture, "PNG", compress_level=1)
    headers = {
        "X-Tika-OCRLanguage": "+".join(_languages(settings)),
        "X-Tika-OCRtimeoutSeconds": str(round(settings.limits.parse_seconds) + 1),
        # Otherwise it puts spaces between Chinese characters.
        "X-Tika-OCRpreserveInterwordSpacing": "true",
    }
    part = client.parse(settings, picture.getvalue(), "text", headers)[0]
    if error := client.error_of(part):
        raise MemexError(f"The Tika server says: {error.strip().splitlines()[0][:300]}")
    text = client.text_of(part).strip()
    if not text and not client.had_ocr(part):
        raise UnavailableError("The Tika server has no Tesseract.", "Install it there.")
    return Reading(text=text.replace("\f", "\n"))


def _languages(settings: Settings) -> list[str]:
    """Tika does not tell which it has. Tesseract passes over those that it lacks."""
    installed = installed_languages(settings) or ["eng", "chi_sim"]
    return list(settings.ocr.languages) or shortlist(settings, installed)
