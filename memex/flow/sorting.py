"""Keep and sort more items than memory holds."""

import heapq
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any, TypeVar

T = TypeVar("T")

RUN_BYTES = 100 << 20
_PAGE_BYTES = 256 << 10


class Spool:
    """Batches of values in a file that has no name, so not even a crash leaves it behind."""

    def __init__(self, resources: ExitStack) -> None:
        self._file: IO[bytes] = resources.enter_context(
            tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
        )

    def add(self, items: Any) -> None:
        self._file.write(pickle.dumps(items))

    def lists(self) -> Iterator[Any]:
        end = self._file.tell()
        self._file.seek(0)
        while self._file.tell() < end:
            yield pickle.load(self._file)


def _memory_of(item: object) -> int:
    """An estimate: objects take about three times the room of their pickles."""
    return 3 * len(pickle.dumps(item))


def _spooled(items: list[T], size: Callable[[T], int], files: ExitStack) -> Iterator[T]:
    """In pages, so that a merge holds little of each run."""
    spool, rest = Spool(files), iter(items)
    while page := _take(rest, _PAGE_BYTES, size)[0]:
        spool.add(page)
    return chain.from_iterable(spool.lists())


def sort_items(
    items: Iterable[T],
    key: Callable[[T], Any],
    reverse: bool = False,
    size: Callable[[T], int] = _memory_of,
) -> Iterator[T]:
    """Equal items keep their order. `size` tells an item's bytes in memory."""
    items = iter(items)
    with ExitStack() as files:
        runs: list[Iterator[T]] = []
        while True:
            run, is_full = _take(items, RUN_BYTES, size)
            run.sort(key=key, reverse=reverse)
            if not is_full:
                break
            runs.append(_spooled(run, size, files))
            run.clear()
        yield from heapq.merge(*runs, run, key=key, reverse=reverse) if runs else run


def _take(items: Iterator[T], limit: int, size: Callable[[T], int]) -> tuple[list[T], bool]:
    """Items up to a total size, and whether that was reached."""
    taken = []
    for item in items:
        taken.append(item)
        if (limit := limit - size(item)) <= 0:
            break
    return taken, limit <= 0
