"""Bytes to text."""

from collections.abc import Iterable

import chardet

_LOOK_ALIKES = (
    # Ordinary ASCII, such as `~{name~}`, can pass for these.
    *("hz", "utf-7"),
    # Far more short tables in Windows-1252 pass for these than there are files in them.
    *("mac-latin2", "mac-iceland"),
)


def encoding_of(data: bytes, among: Iterable[str] | None = None) -> str | None:
    """The encoding of `data`, or None if it does not look like text."""
    return chardet.detect(
        data,
        # By default it stops early, and misses a first umlaut far into the file.
        max_bytes=len(data) or 1,
        prefer_superset=True,
        include_encodings=among,
        exclude_encodings=_LOOK_ALIKES,
    )["encoding"]


def decode(data: bytes, among: Iterable[str] | None = None) -> str:
    return data.decode(encoding_of(data, among) or "utf-8", errors="replace")
