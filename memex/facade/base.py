"""What every part of the library stands on."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memex.archive.disk import Disk
from memex.catalog.store import Store
from memex.config import Home
from memex.facade.followers import Followers
from memex.ingest import rules_copy
from memex.upkeep import settings_copy
from memex.workflows.feed_list import move_secrets_home

P = ParamSpec("P")
T = TypeVar("T")
B = TypeVar("B", bound="Base")


class Base:
    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        *,
        disk: Disk | None = None,
    ) -> None:
        """Open a home, making it if need be. `settings` override those of its `memex.toml`."""
        self.home = Home(home, settings)
        is_new = not self.home.locks.exists()
        self.store = Store(self.home, disk)
        rules_copy.restore(self.home, self.store.archive)
        if settings_copy.restore(self.home, self.store.archive):
            self.home = Home(home, settings)
            self.store = Store(self.home, disk)
        if is_new and self.home.inbox.parent == self.home.path:
            self.home.inbox.mkdir(0o700, exist_ok=True)
        move_secrets_home(self.home, self.store.archive)
        self.followers = Followers(self.store)

    def close(self) -> None:
        self.followers.close()
        self.store.idle_workers.end_all()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def entry(method: Callable[Concatenate[B, P], T]) -> Callable[Concatenate[B, P], T]:
    """A library call. It finds the catalog in step with the archive, and outlasts its damage."""

    @functools.wraps(method)
    def call(self: B, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            self.store.refresh()
            return method(self, *arguments, **keywords)
        except Exception as error:
            if not self.store.notice_damage(error):
                raise
        self.store.refresh()
        return method(self, *arguments, **keywords)

    return call
