"""Which of Tesseract's languages to try for a script, a locale or a text."""

import os

from memex.config import Settings
from memex.extract.facts.language import detect_language

# By the script detector's names; the most written language first. All others count as Latin.
_LANGUAGES = {
    "Arabic": ("ara", "fas", "urd", "pus", "uig", "snd"),
    "Bengali": ("ben", "asm"),
    "Cyrillic": ("rus", "ukr", "bul", "srp", "bel", "mkd", "kaz", "kir", "tgk", "tat", "mon"),
    "Devanagari": ("hin", "mar", "nep", "san"),
    "Greek": ("ell", "grc"),
    "Han": ("chi_sim", "chi_tra"),
    "Hebrew": ("heb", "yid"),
    "Japanese": ("jpn",),
    "Kannada": ("kan",),
    "Korean": ("kor",),
    "Malayalam": ("mal",),
    "Tamil": ("tam",),
    "Telugu": ("tel",),
    "Thai": ("tha",),
}
_ALIASES = {"Hangul": "Korean", "Hiragana": "Japanese", "Katakana": "Japanese", "Fraktur": "Latin"}
_SCRIPTS = {language: script for script, names in _LANGUAGES.items() for language in names}
# With more languages installed than this, the rest are tried only when a page points to them.
_MOST_TRIED = 5


def script_of(language: str) -> str:
    return _SCRIPTS.get(language, "Latin")


def languages_of(script: str) -> tuple[str, ...]:
    script = _ALIASES.get(script, script)
    return ("eng",) if script == "Latin" else _LANGUAGES.get(script, ())


def shortlist(settings: Settings, installed: list[str]) -> list[str]:
    """The languages to try on every page that the first does not read well."""
    if settings.ocr.languages:
        return list(settings.ocr.languages)
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    usual = ["eng", "chi_sim"]
    if len(installed) > _MOST_TRIED:
        usual.append(_tesseract_name(locale.partition("_")[0]))
    else:
        usual += (name for name in installed if not name.endswith("_vert"))
    return [name for name in dict.fromkeys(usual) if name in installed] or installed[:_MOST_TRIED]


def language_of(text: str) -> str | None:
    code = detect_language(text)
    return _tesseract_name(code) if code else None


def _tesseract_name(code: str) -> str:
    if code in (common := {"en": "eng", "zh": "chi_sim", "nb": "nor"}):
        return common[code]
    from icu import Locale

    return str(Locale(code).getISO3Language())
