"""Bytes to text."""

import chardet

# Ordinary ASCII, such as `~{name~}`, can pass for these.
_LOOK_ALIKES = ("hz", "utf-7")


def encoding_of(data: bytes) -> str | None:
    """The encoding of `data`, or None if it does not look like text."""
    # By default chardet stops early, and misses a first umlaut far into the file.
    return chardet.detect(
        data, max_bytes=len(data) or 1, prefer_superset=True, exclude_encodings=_LOOK_ALIKES
    )["encoding"]


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data) or "utf-8", errors="replace")
