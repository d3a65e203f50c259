"""Web pages."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from memex.extract.model import Extraction, Job, collapse
from memex.extract.readers.plain import load_text, loaded
from memex.text.dates import iso_date

_BLOCKS = (
    "p|div|li|td|tr|th|dd|dt|ul|ol|dl|br|hr|h[1-6]|pre|table|caption|blockquote|center|form"
    "|section|article|aside|header|footer|nav|main|address|figure|figcaption|details|summary"
    "|option|button|label|legend|textarea|img|text"
)
# A line break before these tags keeps the words of neighbouring blocks apart, while a word
# with markup inside stays whole. That is several times faster than walking the tree.
_BLOCK_START = re.compile(
    # The commonest tags are dismissed at once, and case is slow to ignore.
    rf"<(?!/?+(?:span|a[ >]|code))(?=/?+(?:{_BLOCKS}|(?=[A-Z])(?i:{_BLOCKS}))[\s/>])",
    re.ASCII,
)
# Parsing takes time by the square of the depth, and logs that never close a tag go very deep.
_MAX_DEPTH = 2000
_MANY_TAGS = 50_000
_NESTING = re.compile(
    r"<(/?)(?:div|span|font|[bisu]|em|strong|[uod]l|blockquote|section|article|center)\b[^<>]*+>",
    re.IGNORECASE | re.ASCII,
)
_META_NAMES = {
    "author": "dc:creator",
    "dc.creator": "dc:creator",
    "citation_author": "dc:creator",
    "description": "dc:description",
    "keywords": "dc:subject",
    "citation_doi": "prism:doi",
}
_PUBLISHED = (
    *("article:published_time", "datepublished", "citation_publication_date", "citation_date"),
    *("dc.date", "dcterms.date", "dcterms.created", "date"),
)


def read(job: Job) -> Extraction:
    tree = _parse(load_text(job))
    metadata: dict[str, Any] = {}
    for element in _head_elements(tree, "meta"):
        attributes = element.attributes
        name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop")
        if name and (content := attributes.get("content")):
            name = name.lower()
            metadata.setdefault(_META_NAMES.get(name, name), []).append(content)
    metadata = collapse(metadata)
    if title := next(_head_elements(tree, "title"), None) or tree.css_first("h1"):
        metadata["dc:title"] = title.text()
    extraction = loaded(job, [_text(tree)])
    extraction.metadata = metadata
    if date := next(filter(None, (iso_date(metadata.get(name)) for name in _PUBLISHED)), None):
        extraction.fields = {"date": date, "date_source": "metadata"}
    return extraction


def html_text(markup: str) -> str:
    return _text(_parse(markup))


def _parse(markup: str) -> LexborHTMLParser:
    markup = _BLOCK_START.sub("\n<", markup)
    if markup.count("<") > _MANY_TAGS:
        steps = (-1 if closing else 1 for closing in _NESTING.findall(markup))
        if max(accumulate(steps, lambda depth, step: max(0, depth + step)), default=0) > _MAX_DEPTH:
            markup = _NESTING.sub("", markup)
    return LexborHTMLParser(markup)


def _head_elements(tree: LexborHTMLParser, tag: str) -> Iterator[LexborNode]:
    """A tracking pixel in the head ends it early, and the rest of it falls into the body."""
    children = (child for part in (tree.head, tree.body) if part for child in part.iter())
    return (child for child in children if child.tag == tag)


def _text(tree: LexborHTMLParser) -> str:
    if not tree.body:
        return ""
    tree.body.strip_tags(["script", "style"])
    text = tree.body.text_lexbor()
    return "\n".join(filter(None, map(str.strip, text.splitlines())))
