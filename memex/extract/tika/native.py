"""Tika in this process, as native code."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from memex.extract.model import Extraction, Job
from memex.extract.tika.leftovers import in_use, remove_leftovers
from memex.extract.tika.result import from_tika, text_limit

# What the binding's strings make of a character past U+FFFF, such as an emoji.
_MANGLED = "\ufffd" * 6


def read(job: Job) -> Extraction:
    limit = text_limit(job)
    extractor = _extractor().set_extract_string_max_length(limit)
    with _no_programs(), in_use():
        try:
            text, metadata = extractor.extract_file_to_string(job.path)
        # The binding raises TypeError for Tika's errors, but makes a warning of encryption.
        except TypeError as error:
            return from_tika("", {}, str(error))
        if _MANGLED in text and len(text) < limit:
            text = _streamed(extractor, job.path)
    metadata = {key: [v.replace(_MANGLED, "") for v in values] for key, values in metadata.items()}
    warnings = metadata.get("X-TIKA:warning", ())
    return from_tika(text, metadata, next((w for w in warnings if "Encrypted" in w), None))


def _streamed(extractor: Any, path: str) -> str:
    """The stream keeps every character, but tells neither the causes of errors nor all metadata."""
    stream, _ = extractor.extract_file(path)
    return b"".join(iter(lambda: bytes(stream.read(1 << 16)), b"")).decode(errors="replace")


@cache
def _extractor() -> Any:
    import iscc_tika

    remove_leftovers(patience=0)
    return (
        iscc_tika.Extractor()
        .set_ocr_config(iscc_tika.TesseractOcrConfig().set_skip_ocr(True))
        .set_pdf_config(
            iscc_tika.PdfParserConfig().set_ocr_strategy(iscc_tika.PdfOcrStrategy.NO_OCR)
        )
    )


@contextmanager
def _no_programs() -> Iterator[None]:
    """Tika probes for Tesseract, ffmpeg and others on every call, and runs those it finds."""
    path = os.environ.get("PATH", os.defpath)
    os.environ["PATH"] = os.devnull
    try:
        yield
    finally:
        os.environ["PATH"] = path
