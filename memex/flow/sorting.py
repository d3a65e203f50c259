"""Keep and sort more items than memory holds."""

import heapq
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, Any, TypeVar

T = TypeVar("T")

RUN_ITEMS = 50_000
RUN_BYTES = 100 << 20
_PAGE_ITEMS = 100
_PAGE_BYTES = 256 << 10


@contextmanager
def spooled(items: Iterable[T], size: Callable[[T], int] | None = None) -> Iterator[Iterator[T]]:
    """Read all items into a nameless temporary file, and give them back."""
    items = iter(items)
    with tempfile.TemporaryFile() as file:
        while page := _take(items, _PAGE_BYTES if size else _PAGE_ITEMS, size)[0]:
            pickle.dump(page, file, pickle.HIGHEST_PROTOCOL)
        yield _unspooled(file, file.tell())


def _unspooled(file: IO[bytes], size: int) -> Iterator[Any]:
    file.seek(0)
    while file.tell() < size:
        yield from pickle.load(file)


def sort_items(
    items: Iterable[T],
    key: Callable[[T], Any],
    reverse: bool = False,
    size: Callable[[T], int] | None = None,
) -> Iterator[T]:
    """Equal items keep their order. With `size`, memory is bounded in bytes and not in items."""
    items = iter(items)
    with ExitStack() as files:
        runs: list[Iterator[T]] = []
        while True:
            run, is_full = _take(items, RUN_BYTES if size else RUN_ITEMS, size)
            run.sort(key=key, reverse=reverse)
            if not is_full:
                break
            runs.append(files.enter_context(spooled(run, size)))
            run.clear()
        yield from heapq.merge(*runs, run, key=key, reverse=reverse) if runs else run


def _take(items: Iterator[T], limit: int, size: Callable[[T], int] | None) -> tuple[list[T], bool]:
    """Items up to a number or a total size, and whether that was reached."""
    if size is None:
        taken = list(islice(items, limit))
        return taken, len(taken) == limit
    taken = []
    for item in items:
        taken.append(item)
        if (limit := limit - size(item)) <= 0:
            break
    return taken, limit <= 0
