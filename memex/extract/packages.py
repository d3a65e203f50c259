"""Tell apart the formats that share a zip or an OLE wrapper, by the parts inside."""

import re
import zipfile
import zlib

from memex.extract.detect import OOXML

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OOXML_PARTS = {
    "word/document.xml": f"{_OFFICE}.wordprocessingml.document",
    "xl/workbook.xml": f"{_OFFICE}.spreadsheetml.sheet",
    "ppt/presentation.xml": f"{_OFFICE}.presentationml.presentation",
}
_IWORK_BODIES = {"index.xml", "index.xml.gz", "index.apxl", "index.apxl.gz", "Index/Document.iwa"}
_IWORK_COMPANIONS = {"buildVersionHistory.plist", "QuickLook", "Metadata"}


def zip_type(path: str) -> str | None:
    """The type of a zip-based file, or None if its directory is damaged."""
    try:
        with zipfile.ZipFile(path) as package:
            names = set(package.namelist())
            if "mimetype" in names:
                with package.open("mimetype") as part:
                    declared = part.read(200).decode("latin-1").strip()
                if re.fullmatch(r"application/[\w.+-]+", declared, re.ASCII):
                    return declared
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
        return None
    tops = {name.partition("/")[0] for name in names}
    if "_rels" in tops and any(top.lower() == "[content_types].xml" for top in tops):
        return next((kind for part, kind in _OOXML_PARTS.items() if part in names), OOXML)
    if names & _IWORK_BODIES and tops & _IWORK_COMPANIONS:
        return "application/vnd.apple.iwork"
    if "META-INF/container.xml" in names and any(name.endswith(".opf") for name in names):
        return "application/epub+zip"
    if "META-INF/MANIFEST.MF" in names:
        return "application/java-archive"
    return "application/zip"


def ole_type(path: str) -> str | None:
    """The types that libmagic does not tell reliably."""
    import olefile

    try:
        with olefile.OleFileIO(path) as storage:
            if storage.exists("__properties_version1.0"):
                return "application/vnd.ms-outlook"
            if storage.exists("EncryptedPackage"):
                return f"{OOXML}-protected"
    except (OSError, ValueError):
        pass
    return None
