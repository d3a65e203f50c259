"""Keep the daemon's loops going through errors."""

import logging
from contextlib import suppress

from memex.catalog.store import Store
from memex.errors import Interrupted, describe

log = logging.getLogger(__name__)


class Survivor:
    """Swallows the error of one turn of a loop, and logs it once rather than at every turn."""

    def __init__(self, store: Store, job: str, *, quiet: bool = False) -> None:
        self._store, self._job = store, job
        self._level = logging.DEBUG if quiet else logging.WARNING
        self._last: str | None = None

    @property
    def failed(self) -> bool:
        return self._last is not None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if error is None:
            if self._last:
                log.info("%s works again.", self._job)
            self._last = None
        elif isinstance(error, Exception):
            if describe(error) != self._last and not isinstance(error, Interrupted):
                log.log(self._level, "%s: %s", self._job, describe(error))
                log.debug("The trace:", exc_info=error)
            self._last = describe(error)
            with suppress(Exception):
                self._store.notice_damage(error)
            return True
        return False
