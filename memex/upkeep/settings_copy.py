"""Keep the settings, less their secrets, with the documents; and bring them back in a new home."""

import logging
from contextlib import suppress

from memex.archive import layout
from memex.archive.archive import Archive
from memex.config import Home, without_secrets
from memex.errors import MemexError, SettingsError

log = logging.getLogger(__name__)

# The rest name folders and servers, which a restored copy must not take over unasked.
_PORTABLE = ("exclude", "views", "dates", "limits")


def save(home: Home, archive: Archive) -> None:
    if not home.settings_file.exists():
        return
    import tomli_w

    content = tomli_w.dumps(without_secrets(home.settings_file))
    copy = home.processed / layout.SETTINGS
    # A full or missing disk must not stop the work that the copy only goes along with.
    with suppress(OSError, MemexError):
        if not copy.exists() or copy.read_bytes() != content.encode():
            with archive.lock():
                archive.require_present()
                archive.disk.replace(copy, content.encode())


def restore(home: Home, archive: Archive) -> bool:
    """Give a home that has only a copy of `processed/` its settings. True if that was done."""
    copy = home.processed / layout.SETTINGS
    if not archive.is_new_to_home or home.settings_file.exists() or not copy.exists():
        return False
    import tomli_w

    try:
        values = without_secrets(copy)
    except SettingsError as error:
        log.warning("The settings are not restored. %s", error)
        return False
    portable = {name: values.pop(name) for name in _PORTABLE if name in values}
    notes = ["From the home that this archive came from; take over what holds here.", ""]
    comment = "".join(f"# {line}\n" for line in [*notes, *tomli_w.dumps(values).splitlines()])
    with archive.lock():
        content = (comment if values else "") + tomli_w.dumps(portable)
        archive.disk.replace(home.settings_file, content.encode())
        archive.tie_to_home()
    log.warning("Restored %s from the archive's copy.", home.settings_file)
    return True
