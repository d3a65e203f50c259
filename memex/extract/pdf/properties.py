"""A PDF's own description of itself, under Tika's key names."""

import re
from datetime import datetime

from pypdfium2 import PdfDocument, raw

from memex.extract.model import Extraction
from memex.extract.pdf.extras import wide_string

_KEYS = {
    "Title": ("dc:title", "pdf:docinfo:title"),
    "Author": ("dc:creator", "pdf:docinfo:creator"),
    "Subject": ("dc:description", "pdf:docinfo:subject"),
    "Keywords": ("dc:subject", "pdf:docinfo:keywords"),
    "Creator": ("xmp:CreatorTool", "pdf:docinfo:creator_tool"),
    "Producer": ("pdf:producer", "pdf:docinfo:producer"),
    "CreationDate": ("dcterms:created", "pdf:docinfo:created"),
    "ModDate": ("dcterms:modified", "pdf:docinfo:modified"),
}
_DATE = re.compile(r"(?:D:)?(\d{8})(\d{6})?(?:(Z)|([+-]\d\d)'?(\d\d)?)?")


def describe(document: PdfDocument) -> Extraction:
    encrypted = raw.FPDF_GetSecurityHandlerRevision(document) >= 0
    metadata = {"xmpTPg:NPages": str(len(document)), "pdf:encrypted": str(encrypted).lower()}
    if version := document.get_version():
        metadata["pdf:PDFVersion"] = f"{version / 10:.1f}"
    for name, keys in _KEYS.items():
        value = wide_string(raw.FPDF_GetMetaText, document, name.encode()).strip()
        if value := _iso_date(value) if name.endswith("Date") else value:
            metadata |= dict.fromkeys(keys, value)
    return Extraction(metadata=metadata)


def _iso_date(value: str) -> str:
    """With the writer's own offset, so that the day is the one that the writer saw."""
    if not (match := _DATE.match(value)):
        return ""
    day, time, utc, hours, minutes = match.groups("")
    try:
        return datetime.fromisoformat(f"{day}T{time or '00'}{utc}{hours}{minutes}").isoformat()
    except ValueError:
        return ""
