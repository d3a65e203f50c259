"""One segment of a path: which keys of a hash it matches, and which element of an array."""

import re
from collections.abc import Callable

from memex.flow.fix.values import Hash, Value, spliced

_WILDCARD = re.compile(r"[?*|]|\[[^\]]+\]")
_PIECE = re.compile(r"\[([^\]]+)\]|.", re.S)
_REMEMBERED_KEYS = 20_000
# Past the end of any array.
_NOWHERE = 2**62


class KeyTest(dict[str, bool]):
    """Remembers its answers: records keep bringing the same keys, and a look-up runs in C."""

    def __init__(self, test: Callable[[str], object]) -> None:
        self._test = test

    def __missing__(self, key: str) -> bool:
        if len(self) > _REMEMBERED_KEYS:
            self.clear()
        answer = self[key] = bool(self._test(key))
        return answer


def _matcher(alternative: str) -> Callable[[str], bool]:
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
    return KeyTest(re.compile(runs[0] + rest, re.S).fullmatch).__getitem__


class Segment:
    __slots__ = ("_matchers", "index", "inserts", "is_number", "is_pattern", "is_star", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.is_star = text == "*"
        self.is_pattern = bool(_WILDCARD.search(text))
        self.is_number = text.isascii() and text.isdigit()
        self.inserts = text in ("$append", "$prepend")
        self.index = {"$first": 0, "$last": -1}.get(text)
        if self.is_number:
            self.index = int(text) - 1 if len(text) < 18 and int(text) else _NOWHERE
        self._matchers = [_matcher(part) for part in text.split("|")] if self.is_pattern else []

    def matches(self, key: str) -> bool:
        return key == self.text or any(matcher(key) for matcher in self._matchers)

    def keys(self, hash: Hash) -> list[str]:
        if not self.is_pattern:
            return [self.text] if self.text in hash else []
        if len(self._matchers) == 1:
            return list(filter(self._matchers[0], hash))
        return list({key: None for matcher in self._matchers for key in filter(matcher, hash)})

    def value(self, hash: Hash) -> Value:
        """Several matches give a new array."""
        if not self.is_pattern:
            return hash.get(self.text)
        keys = self.keys(hash)
        if len(keys) == 1:
            return hash[keys[0]]
        return spliced([hash[key] for key in keys]) if keys else None

    def position(self, array: list[Value]) -> int | None:
        """Of the one element that it names, if that is there."""
        if self.index is None or not array or self.index >= len(array):
            return None
        return self.index if self.index >= 0 else len(array) - 1
