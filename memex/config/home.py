"""The home folder and the places in it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from memex.config.load import load_settings
from memex.errors import SettingsError


class Home:
    """A home folder with its settings. It is made on first use, for its owner alone."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.path = Path(path or os.environ.get("MEMEX_HOME") or "~/Memex").expanduser().resolve()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.staging = self.path / "staging"
        self.index = self.path / "index"
        self.locks = self.path / "locks"
        self.daemon_lock = self.locks / "daemon"
        self.log = self.path / "memex.log"
        self.token = self.path / "token"
        self.feed_addresses = self.path / "feed-addresses.json"
        self.cache = self.index / "cache"
        self.stack = self.path / "stack"
        self.rejects = self.path / "rejects"
        self.rules = self.path / "rules.fix"
        self.settings_file = self.path / "memex.toml"
        self.stack_settings_file = self.stack / "settings.toml"
        self.settings = load_settings(self.settings_file, self.stack_settings_file, settings)
        self.inbox = self.resolve(self.settings.inbox)
        self.processed = self.resolve(self.settings.processed)
        self.kept = [self.resolve(folder) for folder in self.settings.keep]
        self._refuse_overlaps()

    def resolve(self, setting: str) -> Path:
        """A path from the settings; a relative one starts at the home."""
        return (self.path / Path(setting).expanduser()).resolve()

    @property
    def own_paths(self) -> list[Path]:
        """What memex must never take in: its archive, its working files and its secrets."""
        folders = [self.processed, self.staging, self.index, self.locks, self.stack, self.rejects]
        others = [self.rules, self.path / "archive-id", self.path / "mirrors"]
        return [*folders, self.token, self.feed_addresses, self.settings_file, self.log, *others]

    def _refuse_overlaps(self) -> None:
        # The inbox is emptied, so it must not hold, or lie in, anything that has to stay.
        for own in (self.path, self.processed):
            if own.is_relative_to(self.inbox):
                raise SettingsError(f"The inbox {self.inbox} holds {own}.", "Choose another.")
        for own in self.own_paths:
            if self.inbox.is_relative_to(own):
                raise SettingsError(f"The inbox {self.inbox} lies in {own}.", "Choose another.")
        for own in (self.staging, self.index):
            if self.processed.is_relative_to(own):
                raise SettingsError(f"The archive lies in {own}, which memex may clear.")
        for kept in self.kept:
            if kept == self.path or any(map(kept.is_relative_to, self.own_paths)):
                raise SettingsError(f"The kept folder {kept} is part of this memex.")
            if kept.is_relative_to(self.inbox):
                raise SettingsError(
                    f"The kept folder {kept} lies in the inbox, which is emptied.",
                    "Move one of them.",
                )
