"""Keep the last good rules with the documents, and bring them back in a new home."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from memex.archive.layout import RULES

if TYPE_CHECKING:
    from memex.archive.archive import Archive
    from memex.config import Home

log = logging.getLogger(__name__)

_RETIRED = b"# These rules were deleted from the home.\n"


def read(home: "Home") -> bytes | None:
    with suppress(OSError):
        content = (home.processed / RULES).read_bytes()
        return None if content.startswith(_RETIRED) else content
    return None


def save(home: "Home", archive: "Archive", content: bytes | None) -> None:
    """Rules that the user deleted stay as comments: not lost, and not in force again."""
    copied = read(home)
    if content == copied:
        return
    if content is None:
        if copied is None or archive.is_new_to_home:
            return
        from memex.text.decode import decode

        content = _RETIRED + "".join(f"# {line}\n" for line in decode(copied).splitlines()).encode()
    else:
        # The user may have taken the retired copy back.
        content = content.removeprefix(_RETIRED)
    # A full disk must not stop the work that the copy only goes along with.
    with suppress(OSError), archive.lock():
        archive.disk.replace(home.processed / RULES, content)


def restore(home: "Home", archive: "Archive") -> None:
    """Give a home that has only a copy of `processed/` its rules."""
    own = home.rules
    if archive.is_new_to_home and not own.exists() and (content := read(home)):
        with archive.lock():
            archive.disk.replace(own, content)
        log.warning("Restored %s from the archive's copy.", own)
