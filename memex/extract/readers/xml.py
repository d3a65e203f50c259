"""XML of no known kind: the text of its elements and the values of its attributes."""

import re
from xml.parsers import expat

from memex.extract.model import Extraction, Job, collapse
from memex.extract.readers.html import html_text
from memex.extract.readers.plain import load_text, loaded

_DUBLIN_CORE = {"dc:title", "dc:creator", "dc:subject", "dc:description"}
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/=]{60,}+\s*+){4,}")


def read(job: Job) -> Extraction:
    markup = load_text(job).lstrip("\ufeff \t\r\n")
    try:
        text, metadata = _parse(markup)
    except expat.ExpatError:
        # An HTML parser forgives a bare ampersand, an unknown entity and a missing end.
        loose = markup.replace("<![CDATA[", "").replace("]]>", "").replace("<", "\n<")
        text, metadata = html_text(loose), {}
    extraction = loaded(job, [text])
    extraction.metadata = collapse(metadata)
    return extraction


def _parse(markup: str) -> tuple[str, dict[str, list[str]]]:
    lines: list[str] = []
    run: list[str] = []
    metadata: dict[str, list[str]] = {}

    def end(name: str) -> None:
        text = "".join(run).strip()
        run.clear()
        if text and not _BASE64.match(text):
            lines.append(text)
            if name in _DUBLIN_CORE:
                metadata.setdefault(name, []).append(text)

    def start(_name: str, attributes: dict[str, str]) -> None:
        end("")
        lines.extend(v for k, v in attributes.items() if v and not k.startswith(("xml", "xsi:")))

    # Expat fetches no external entities, and refuses those that expand out of proportion.
    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = run.append
    parser.Parse(markup, True)
    return "\n".join(lines), metadata
