"""The language of a text."""

import pycld2

_SAMPLES = 3
_SAMPLE_CHARACTERS = 400
_MIN_LETTERS = 12
# CLD2 keeps some codes that ISO 639-1 has replaced.
_RENAMED = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "sr-ME": "sr"}


def detect_language(text: str) -> str | None:
    """The ISO 639-1 code of the main language, or None if the text gives too little to go on."""
    if len(text) > _SAMPLES * _SAMPLE_CHARACTERS:
        starts = range(0, len(text) - _SAMPLE_CHARACTERS, len(text) // _SAMPLES)
        text = " ".join(text[start : start + _SAMPLE_CHARACTERS] for start in starts)
    text = " ".join(text.split())
    # CLD2 refuses controls and other code points that are not meant for interchange.
    if not text.isprintable():
        text = "".join(filter(str.isprintable, text))
    reliable, letters, languages = pycld2.detect(text, isPlainText=True, bestEffort=True)
    code: str = _RENAMED.get(languages[0][1], languages[0][1])
    return (
        code if reliable and letters >= _MIN_LETTERS and len(code) == 2 and code != "un" else None
    )
