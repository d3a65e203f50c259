"""The keys under which tags, types, languages and states are indexed and asked for."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from memex.catalog.ties import TRAIL_TYPE
from memex.document import RECORD_TYPE
from memex.text.spelling import STEMMED

QUOTES = '"“”„«»「」＂'

# A pattern of media types, and what people call them. The first name found labels the facet.
# Indexes hold these names, so a change needs a new version of both.
_TYPE_NAMES = {
    r"application/pdf": "pdf",
    r"image/.*": "image images picture photo",
    r"audio/.*": "audio",
    r"video/.*": "video",
    r"message/.*|.*/vnd\.ms-outlook|application/mbox": "mail email e-mail",
    r".*(msword|ms-word|wordprocessingml|opendocument\.text|/rtf).*": "word office",
    r".*(ms-excel|spreadsheet).*": "spreadsheet excel office",
    r".*(ms-powerpoint|presentation).*": "slides presentation powerpoint office",
    r"text/html|application/xhtml\+xml": "html htm web",
    r"text/(x-)?(web-)?markdown": "markdown md",
    r"text/csv": "spreadsheet csv",
    r"text/plain": "txt",
    r"text/.*": "text",
    re.escape(RECORD_TYPE): "record records",
    re.escape(TRAIL_TYPE): "trail trails",
    r"application/epub\+zip": "ebook epub",
    r"application/(x-)?(zip|tar|gzip|bzip2|xz|7z-compressed|rar|rar-compressed)": "archive",
    r"image/jpeg": "jpg jpeg",
    r"image/png": "png",
    r"image/gif": "gif",
    r"image/tiff": "tif tiff",
    r"image/hei[cf]": "heic heif",
    r"audio/mpeg": "mp3",
    r"message/rfc822": "eml",
    r".*/vnd\.ms-outlook": "msg",
    r"application/msword": "doc",
    r".*/vnd\.ms-excel": "xls",
    r".*/vnd\.ms-powerpoint": "ppt",
    r".*wordprocessingml.*": "docx",
    r".*spreadsheetml.*": "xlsx",
    r".*presentationml.*": "pptx",
    r".*opendocument\.text": "odt",
    r".*opendocument\.spreadsheet": "ods",
    r".*opendocument\.presentation": "odp",
}
_KNOWN_NAMES = frozenset(" ".join(_TYPE_NAMES.values()).split())
_LANGUAGE_CODES = {name: code for code, name in STEMMED.items()} | {
    "chinese": "zh",
    "japanese": "ja",
    "korean": "ko",
}


def _key(text: str) -> str:
    whole = text.encode(errors="replace").decode()
    return unicodedata.normalize("NFKC", whole).casefold().strip()


def tag_key(tag: str) -> str:
    # A query cannot spell a quotation mark inside a quoted tag.
    return re.sub(f"[{QUOTES}]", "", _key(tag)).removeprefix("#")


def type_key(name: str) -> str:
    return _key(name).partition(";")[0].removesuffix("/*").strip("*. ")


def language_key(language: str) -> str:
    key = re.split("[-_]", _key(language))[0]
    return _LANGUAGE_CODES.get(key, key)


VALUE_KEYS: dict[str, Callable[[str], str]] = {
    "tag": tag_key,
    "collection": tag_key,
    "type": type_key,
    "lang": language_key,
    "status": _key,
}


@lru_cache(maxsize=512)
def type_names(content_type: str, extension: str) -> tuple[str, ...]:
    """All that `type:` accepts for a file, the plainest name first."""
    media_type, extension = type_key(content_type), type_key(extension)
    names = [
        name
        for pattern, listed in _TYPE_NAMES.items()
        if re.fullmatch(pattern, media_type)
        for name in listed.split()
    ]
    subtype = media_type.partition("/")[2].removeprefix("x-").partition("+")[0]
    names += ["other" if subtype == "octet-stream" else subtype, media_type]
    # The content decides; an extension only tells apart what the content cannot.
    plain = media_type == "text/plain" and extension in ("md", "csv")
    if plain or extension not in _KNOWN_NAMES:
        names.append(extension)
    return tuple(dict.fromkeys(filter(None, names)))
