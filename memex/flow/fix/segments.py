"""One segment of a path: which keys of a hash it matches, and which element of an array."""

import re
from collections.abc import Callable
from typing import TypeVar

from memex.flow.fix.values import Hash, Value, spliced

T = TypeVar("T")

_WILDCARD = re.compile(r"[?*|]|\[[^\]]+\]")
_PIECE = re.compile(r"\[([^\]]+)\]|.", re.S)
_REMEMBERED_KEYS = 20_000
# Past the end of any array.
_NOWHERE = 2**62


class _Answers(dict[str, T]):
    def __init__(self, question: Callable[[str], T]) -> None:
        self._question = question

    def __missing__(self, key: str) -> T:
        if len(self) > _REMEMBERED_KEYS:
            self.clear()
        answer = self[key] = self._question(key)
        return answer


def by_key(question: Callable[[str], T]) -> Callable[[str], T]:
    """Remember the answers: records keep bringing the same keys, and a look-up runs in C."""
    return _Answers(question).__getitem__


def _matcher(alternative: str) -> Callable[[str], object]:
    runs = [""]
    for piece in _PIECE.finditer(alternative):
        if piece[0] == "*":
            runs.append("")
        elif piece[1]:
            runs[-1] += f"[{re.escape(piece[1])}]"
        else:
            runs[-1] += "." if piece[0] == "?" else re.escape(piece[0])
    # Atomic groups keep many stars from taking exponential time.
    rest = "".join(f"(?>.*?{run})" for run in runs[1:-1]) + f".*{runs[-1]}" * (len(runs) > 1)
    return re.compile(runs[0] + rest, re.S).fullmatch


class Segment:
    __slots__ = ("_rank", "index", "inserts", "is_number", "is_pattern", "is_star", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_star = text == "*"
        self.is_pattern = bool(_WILDCARD.search(text))
        self.is_number = text.isascii() and text.isdigit()
        self.inserts = text in ("$append", "$prepend")
        self.index = {"$first": 0, "$last": -1}.get(text)
        if self.is_number:
            self.index = int(text) - 1 if len(text) < 18 and int(text) else _NOWHERE
        matchers = [_matcher(part) for part in text.split("|")] if self.is_pattern else []

        def rank(key: str) -> int:
            """The number of the first alternative that matches, or 0."""
            return next((number for number, match in enumerate(matchers, 1) if match(key)), 0)

        self._rank = by_key(rank)

    def matches(self, key: str) -> bool:
        return key == self.text or bool(self._rank(key))

    def keys(self, hash: Hash) -> list[str]:
        if not self.is_pattern:
            return [self.text] if self.text in hash else []
        return sorted(filter(self._rank, hash), key=self._rank)

    def value(self, hash: Hash) -> Value:
        """Several matches give a new array."""
        if not self.is_pattern:
            return hash.get(self.text)
        keys = [*filter(self._rank, hash)]
        if len(keys) < 2:
            return hash[keys[0]] if keys else None
        return spliced([hash[key] for key in sorted(keys, key=self._rank)])

    def position(self, array: list[Value]) -> int | None:
        """Of the one element that it names, if that is there."""
        if self.index is None or not array or self.index >= len(array):
            return None
        return self.index if self.index >= 0 else len(array) - 1
