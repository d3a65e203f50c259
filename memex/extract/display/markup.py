"""Markdown, mail and web pages as HTML that can run and load nothing. Runs in a worker."""

import base64
import html
import re
from collections.abc import Iterator
from email.message import Message

import msgspec
import nh3

from memex.extract.display.model import Formatted, within_limit
from memex.extract.model import Job
from memex.extract.readers.plain import load_text

_MOST_PICTURE_BYTES = 8_000_000
_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[\w+/=\s]+", re.ASCII)
_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?=\w+ *[:=]).*?\n\1[ \t]*\n", re.DOTALL)
_TASK = re.compile(r"(<li>\s*(?:<p>)?)\[([ xX])\] ")
# A document's own landmarks would compete with those of the page around it.
_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "aside"}
_ATTRIBUTES = {
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
}


def markdown(job: Job) -> bytes:
    from markdown_it import MarkdownIt

    text = _FRONT_MATTER.sub("", _source(job).replace("\r\n", "\n"))
    markup = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    markup = _TASK.sub(lambda task: task[1] + ("☐ " if task[2] == " " else "☑ "), markup)
    return msgspec.json.encode(Formatted(_harmless(markup)))


def web_page(job: Job) -> bytes:
    return msgspec.json.encode(Formatted(_harmless(_source(job))))


def mail(job: Job) -> bytes:
    from memex.extract.containers.message import open_message
    from memex.extract.mail import headers

    message = open_message(job)
    pictures = dict(_pictures(message))
    # Each on its own, so that a tag left open cannot swallow the next.
    bodies = [_harmless(within_limit(body), pictures) for body in _bodies(message)]
    shown = {name: value for name in _HEADERS if (value := headers.value(message, name))}
    return msgspec.json.encode(Formatted("<hr>".join(bodies), shown))


def _source(job: Job) -> str:
    return within_limit(load_text(job))


def _bodies(part: Message) -> list[str]:
    from memex.extract.mail import headers, parts

    if children := parts.children_of(part):
        found = list(filter(None, map(_bodies, children)))
        # The last alternative is the richest.
        shown = found[-1:] if part.get_content_subtype() == "alternative" else found
        return [body for bodies in shown for body in bodies]
    if not parts.is_body(part):
        return []
    text = headers.decode_as(parts.payload(part), part.get_content_charset()).strip()
    is_html = part.get_content_subtype() == "html"
    return [text if is_html else _plain(text)] if text else []


def _plain(text: str) -> str:
    """Plain text, with its quoted lines set off."""
    markup, depth = [], 0
    for line in text.splitlines():
        rest = line.lstrip("> ") if line.startswith(">") else line
        level = min(line[: len(line) - len(rest)].count(">"), 8)
        markup += ["<blockquote>" * (level - depth), "</blockquote>" * (depth - level)]
        markup.append(html.escape(rest).replace("  ", "\xa0 ") + "<br>")
        depth = level
    return "".join(markup)


def _pictures(message: Message) -> Iterator[tuple[str, str]]:
    """The pictures that a message brings along, as data addresses, by `cid:` address."""
    for part in message.walk():
        content_id = str(part.get("Content-ID", "")).strip("<> ")
        if content_id and isinstance(data := part.get_payload(decode=True), bytes):
            encoded = base64.b64encode(data).decode()
            yield f"cid:{content_id}", f"data:{part.get_content_type()};base64,{encoded}"


def _harmless(markup: str, pictures: dict[str, str] | None = None) -> str:
    room = _MOST_PICTURE_BYTES

    def checked(tag: str, attribute: str, value: str) -> str | None:
        nonlocal room
        if attribute == "href":
            return value if _LINK.match(value) else None
        if attribute == "src":
            source = (pictures or {}).get(value, value)
            room -= len(source)
            return source if room > 0 and _PICTURE.fullmatch(source) else None
        return value

    clean = nh3.clean(
        markup,
        tags=_TAGS,
        clean_content_tags={"script", "style", "title", "template", "iframe", "svg"},
        attributes=_ATTRIBUTES,
        attribute_filter=checked,
        url_schemes={"http", "https", "mailto", "cid", "data"},
    )
    return _without_lost_pictures(clean)


def _without_lost_pictures(clean: str) -> str:
    """A picture that is not loaded gives way to its description."""
    from selectolax.lexbor import LexborHTMLParser

    if "<img" not in clean:
        return clean
    tree = LexborHTMLParser(f"<body>{clean}")
    for image in tree.css("img"):
        description = image.attributes.get("alt") or ""
        if image.attributes.get("src"):
            image.attrs["alt"] = description
        else:
            image.replace_with(description)
    return (tree.body and tree.body.inner_html) or ""
