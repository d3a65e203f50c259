"""Send each item down several branches, in step, so that nothing piles up."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from greenlet import getcurrent, greenlet

from memex.flow.record import copied

_HUNGRY, _END = object(), object()


class Branch:
    """Turns a chain of generators, which pulls its items, into something to push them to."""

    def __init__(self, chain: Callable[[Iterator[Any]], Iterator[Any]]) -> None:
        self._results = chain(self._items())
        self._coroutine = greenlet(self._run)
        self._started = False

    def _items(self) -> Iterator[Any]:
        while (item := self._caller.switch(_HUNGRY)) is not _END:
            yield item

    def _run(self, _: object) -> object:
        for result in self._results:
            self._caller.switch(result)
        return _HUNGRY

    def _resume(self, item: object) -> Iterator[Any]:
        while not self._coroutine.dead:
            self._coroutine.parent = self._caller = getcurrent()
            if (result := self._coroutine.switch(item)) is _HUNGRY:
                return
            yield result

    def push(self, item: object) -> Iterator[Any]:
        """What the chain gives before it asks for another item."""
        if not self._started:
            self._started = True
            yield from self._resume(None)
        yield from self._resume(item)

    def finish(self) -> Iterator[Any]:
        return self.push(_END)

    def abandon(self) -> None:
        """Let a chain that has not finished close its files."""
        if self._coroutine:
            self._coroutine.parent = getcurrent()
            self._coroutine.throw()


def fork(
    items: Iterable[Any],
    chains: Sequence[Callable[[Iterator[Any]], Iterator[Any]]],
    copies: Callable[[Any, int], Iterable[Any]] | None = None,
) -> Iterator[Any]:
    """What the chains give. They are called at once, and each gets its own copy of every item."""
    return _in_step(items, [Branch(chain) for chain in chains], copies or copies_of)


def copies_of(item: Any, count: int) -> Iterator[Any]:
    for _ in range(count - 1):
        yield copied(item)
    yield item


def _in_step(
    items: Iterable[Any], branches: list[Branch], copies: Callable[[Any, int], Iterable[Any]]
) -> Iterator[Any]:
    try:
        for item in items:
            for copy, branch in zip(copies(item, len(branches)), branches, strict=False):
                yield from branch.push(copy)
        for branch in branches:
            yield from branch.finish()
    finally:
        for branch in branches:
            branch.abandon()
