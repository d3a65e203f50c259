"""Read, set, add and remove at a path. Each path picks its quickest way once."""

from collections.abc import Callable
from copy import copy
from itertools import pairwise

from memex.flow.fix.segments import Segment
from memex.flow.fix.values import (
    ExecutionError,
    Hash,
    ProcessError,
    Value,
    add,
    mismatch,
    spliced,
)

Segments = tuple[Segment, ...]
Setter = Callable[[Value, Value], None]
CONTAINER = "Array or Hash"


class Path:
    """`read` gives None for nothing. `key` is set if the path is one plain key."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.segments: Segments = tuple(map(Segment, text.rstrip(".").split(".")))
        self.whole = Segment(text)
        self.key = None if self.segments[1:] or self.whole.is_pattern else self.segments[0].text
        self.read: Callable[[Hash], Value] = self._reader()
        self.set = _quick_setter(self.segments, _inserter(self.segments, adds=False))
        self.add = _inserter(self.segments, adds=True)

    def _reader(self) -> Callable[[Hash], Value]:
        text, key, segments, whole = self.text, self.key, self.segments, self.whole
        first, second = segments[0].text, segments[-1].text
        if key is not None:
            return lambda record: record.get(key)
        if whole.is_pattern:
            if "." not in text:
                return whole.value
            needs_dot = all("." in alternative for alternative in text.split("|"))

            def read_pattern(record: Hash) -> Value:
                if not needs_dot or "." in "".join(record):
                    found = whole.value(record)
                    if found is not None:
                        return found
                return find(record, segments)

            def read_elements(record: Hash) -> Value:
                array = record.get(first)
                return spliced(array) if type(array) is list else read_pattern(record)

            is_each = len(segments) == 2 and segments[1].is_star and not segments[0].is_pattern
            return read_elements if is_each else read_pattern

        def read(record: Hash) -> Value:
            return record[text] if text in record else find(record, segments)

        def read_pair(record: Hash) -> Value:
            parent = record.get(first)
            if type(parent) is dict and text not in record:
                return parent.get(second)
            return record.get(text) if parent is None else read(record)

        return read_pair if len(segments) == 2 else read

    def exists(self, record: Hash) -> bool:
        if self.key is not None:
            return self.key in record
        try:
            return self.read(record) is not None
        except ExecutionError:
            return False

    def remove(self, record: Hash) -> None:
        if self.key is not None:
            record.pop(self.key, None)
            return
        node: Value = record
        last = self.segments[-1]
        for segment in self.segments:
            if type(node) is dict:
                if segment is last:
                    for key in segment.keys(node):
                        del node[key]
                elif (node := segment.value(node)) is None:
                    return
            elif type(node) is not list:
                raise mismatch(CONTAINER, node)
            elif segment.is_star:
                node.clear()
                return
            elif not segment.is_number or (position := segment.position(node)) is None:
                return
            elif segment is last:
                del node[position]
            else:
                node = node[position]

    def parent(self) -> "Path | None":
        way = self.segments[:-1]
        return Path(".".join(segment.text for segment in way)) if way else None


def find(node: Value, segments: Segments) -> Value:
    """Walk the segments from a hash or an array."""
    left = len(segments)
    for segment in segments:
        left -= 1
        if type(node) is dict:
            if not segment.is_pattern:
                node = node.get(segment.text)
            elif not (segment.is_star and left):
                node = segment.value(node)
            if node is None:
                return None
            if left and isinstance(node, str):
                raise mismatch(CONTAINER, node)
        elif type(node) is not list:
            return node
        elif segment.is_star:
            rest = segments[len(segments) - left :]
            return spliced([find(element, rest) for element in node] if left else node)
        elif segment.index is not None:
            if not node or segment.index >= len(node):
                return None
            node = node[segment.index]
        elif segment.inserts:
            return None
        else:
            rest = segments[-left - 1 :]
            return [found for element in node if (found := find(element, rest)) is not None]
    return node


def _quick_setter(segments: Segments, insert: Setter) -> Setter:
    """Short cuts for the commonest paths, which leave all surprises to `insert`."""
    first, second, key = segments[0].text, segments[1 % len(segments)].text, segments[-1].text

    def append(record: Hash, value: Value) -> None:
        array = record.get(first)
        if type(array) is list:
            array.append(value)
        else:
            insert(record, value)

    def append_hash(record: Hash, value: Value) -> None:
        array = record.get(first)
        if type(array) is list:
            array.append({key: value})
        else:
            insert(record, value)

    def set_in_last(record: Hash, value: Value) -> None:
        array = record.get(first)
        if type(array) is list and array and type(element := array[-1]) is dict:
            element[key] = value
        else:
            insert(record, value)

    def set_key(record: Hash, value: Value) -> None:
        record[key] = value

    if len(segments) == 1:
        return set_key
    short_cuts = {("$append", 2): append, ("$append", 3): append_hash, ("$last", 3): set_in_last}
    return insert if segments[0].is_pattern else short_cuts.get((second, len(segments)), insert)


def _inserter(segments: Segments, adds: bool) -> Setter:
    """Sets a value below a hash or an array, or adds it as one more repeat."""
    way, last = list(pairwise(segments)), segments[-1]

    def insert(node: Value, value: Value, way: list[tuple[Segment, Segment]] = way) -> None:
        for segment, following in way:
            if type(node) is dict:
                child = segment.value(node) if segment.is_pattern else node.get(segment.text)
                if child is None:
                    child = node[segment.text] = [] if following.inserts else {}
                elif following.inserts and isinstance(child, str):
                    child = node[segment.keys(node)[0]] = [child]
            elif type(node) is not list:
                raise mismatch(CONTAINER, node)
            elif segment.index is not None:
                if not node or segment.index >= len(node):
                    raise _no_element(segment, node)
                child = node[segment.index]
            elif segment.inserts:
                child = {}
                node.insert(len(node) if segment.text == "$append" else 0, child)
            else:
                if segment.is_star:
                    rest = way[way.index((segment, following)) + 1 :]
                    for element in node[:]:
                        insert(element, copy(value), rest)
                return
            node = child
        if type(node) is dict:
            if adds:
                add(node, last.text, value)
            else:
                node[last.text] = value
        elif type(node) is not list:
            raise mismatch(CONTAINER, node)
        elif adds or last.inserts:
            node.insert(0 if last.text == "$prepend" and not adds else len(node), value)
        elif last.index is None:
            raise mismatch("Hash", node)
        elif (position := last.position(node)) is None:
            raise _no_element(last, node)
        else:
            node[position] = value

    return insert


def _no_element(segment: Segment, array: list[Value]) -> ProcessError:
    return ProcessError(f"An array of length {len(array)} has no element {segment.text}.")
