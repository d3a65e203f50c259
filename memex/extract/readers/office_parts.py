"""The text in the XML parts of an Office package, for those that Tika refuses (Strict xlsx)."""

import re
import zipfile
from typing import IO
from xml.parsers import expat

from memex.extract.model import Extraction

_TEXT_PART = re.compile(
    r"word/(?:document|header|footer|footnotes|endnotes|comments)\d*\.xml|content\.xml"
    r"|xl/(?:sharedStrings|comments\d*|(?:worksheets|drawings)/\w+)\.xml"
    r"|ppt/(?:slides|notesSlides|comments)/\w+\.xml"
)
_PROPERTY_PARTS = ("docProps/core.xml", "meta.xml")
_PROPERTIES = {
    "title": "dc:title",
    "creator": "dc:creator",
    "created": "dcterms:created",
    "creation-date": "dcterms:created",
}
_BREAKS = {"p", "h", "si", "c", "br", "line-break", "tab", "s", "comment", *_PROPERTIES}
# Formulas, field codes, deleted text and positions.
_NOT_TEXT = {"f", "instrText", "delText", "posOffset", "align", "col", "row", "colOff", "rowOff"}


def in_order(package: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The shorter name first puts slide9 before slide10."""
    return sorted(package.infolist(), key=lambda part: (len(part.filename), part.filename))


def read_parts(path: str) -> Extraction:
    lines, metadata = [], {}
    with zipfile.ZipFile(path) as package:
        for part in in_order(package):
            if _TEXT_PART.fullmatch(part.filename):
                lines += [text for _, text in _blocks(package.open(part))]
            elif part.filename in _PROPERTY_PARTS:
                blocks = _blocks(package.open(part))
                metadata = {_PROPERTIES[tag]: text for tag, text in blocks if tag in _PROPERTIES}
    return Extraction(pages=["\n".join(lines)] if lines else [], metadata=metadata)


def _blocks(part: IO[bytes]) -> list[tuple[str, str]]:
    """The text of each paragraph or cell, with the tag that ended it."""
    blocks: list[tuple[str, str]] = []
    run: list[str] = []
    is_text, in_shared_cell = True, False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal is_text, in_shared_cell
        tag = name.rpartition(":")[2]
        if tag in _PROPERTIES:
            run.clear()
        # A cell of type "s" holds only the number of a shared string.
        if tag == "c":
            in_shared_cell = attributes.get("t") == "s"
        is_text = tag not in _NOT_TEXT and not (in_shared_cell and tag == "v")

    def characters(text: str) -> None:
        if is_text:
            run.append(text)

    def end(name: str) -> None:
        if (tag := name.rpartition(":")[2]) in _BREAKS:
            if text := "".join(run).strip():
                blocks.append((tag, text))
            run.clear()

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = characters
    with part:
        parser.ParseFile(part)
    return blocks
